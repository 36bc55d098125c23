from tests.training.runs import CAPITALS, agent, question, replies, store
from thinkact.evaluation import Case, evaluate
from thinkact.training.rewards import contrasts


def sample(*scripts):
    countries = ("Peru", "Norway", "Italy")
    cases = [Case(question(country), CAPITALS[country], row={"split": "train"}) for country in countries]
    script = [reply for each in scripts for reply in each]
    return evaluate(agent(script), cases, split="train", concurrency=1)["id"]


def test_the_shortest_best_run_of_a_case_is_set_against_its_worst():
    guess = ["Thought: I know.\nAnswer: Paris"]
    samples = [
        sample([replies("Cuba")[0], *replies("Peru")], replies("Norway"), guess),
        sample(guess, replies("Norway"), guess),
        sample(replies("Peru"), replies("Norway"), guess),
    ]
    (run,) = contrasts(store(), samples).runs  # the other two cases always scored the same
    assert [call.args for step in run.steps for call in step.calls] == [{"country": "Peru"}]
    assert len(run.steps) == len(run.worse.steps) == 1  # they part at the first step
    assert (run.worse.question, run.worse.steps[-1].answer) == (question("Peru"), "Paris")


def test_a_seed_changes_what_is_sampled_for_each_question():
    def seed(country, **options):
        asked = agent(["Answer: No."], **options)
        asked.run(question(country))
        return asked.model.requests[0].seed

    drawn = [seed(country, temperature=0.8, seed=n) for country in ("Peru", "Cuba") for n in (0, 1)]
    assert len(set(drawn)) == 4 and seed("Peru", temperature=0.8, seed=0) == drawn[0]
    assert seed("Peru", seed=1) is None
