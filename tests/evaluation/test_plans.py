import pytest

from thinkact import Agent, Library, ScriptedModel
from thinkact.benchmarks import Case, Sample, get_benchmark
from thinkact.evaluation.plans import Choices, make_plans, name_strategies

SAMPLE = Sample([Case(f"Q{n}", "A", kind="heat") for n in range(5)], "dev")


def arguments(benchmark, strategy="react", tuned=None, **choices):
    model = ScriptedModel([])
    model.prompt_settings = tuned or {}
    cases, (plan,) = make_plans(get_benchmark(benchmark), SAMPLE, [strategy], model, Choices(**choices))
    return plan.arguments_for(cases[0])


@pytest.mark.parametrize(
    ("benchmark", "strategy", "steps", "shots"),
    [
        ("hotpotqa", "react", 7, 6),
        ("hotpotqa", "react-cot-sc:5", 7, 6),
        ("fever", "react", 7, 3),
        ("fever", "react-cot-sc", 5, 3),
        ("alfworld", "react-im", 49, 2),
        ("webshop", "react-im", 14, 1),
    ],
)
def test_the_paper_protocol_sets_the_papers_limits(benchmark, strategy, steps, shots):
    found = arguments(benchmark, strategy, protocol="paper")
    assert (found["max_steps"], len(found["examples"])) == (steps, shots)
    assert (found["temperature"], found["max_tokens"]) == (0, 100)


def test_the_users_choices_outrank_the_protocol():
    found = arguments(
        "hotpotqa", protocol="paper", shots=0, options={"max_tokens": 900, "instructions": "Be brief."}
    )
    assert (found["max_tokens"], found["examples"], found["instructions"]) == (900, (), "Be brief.")


def test_a_tuned_model_keeps_its_own_prompt_but_not_its_own_step_limit():
    found = arguments("alfworld", tuned={"instructions": "Play.", "examples": [], "max_steps": 80})
    assert (found["examples"], found.get("instructions"), found["max_steps"]) == (None, None, 49)


def test_the_authors_games_are_used_two_at_a_time(shared):
    path = shared("data/paper-prompts/alfworld_3prompts.json")
    examples = arguments("alfworld", protocol="paper", examples=path)["examples"]
    assert len(examples) == 2
    assert all("heat" in example.steps[0].thought for example in examples)


@pytest.mark.parametrize("strategy", ["standard", "cot", "act", "react"])
@pytest.mark.parametrize(
    ("benchmark", "file", "count"),
    [
        ("hotpotqa", None, 6),
        ("hotpotqa", "prompts_naive.json", 6),
        ("fever", None, 3),
        ("fever", "fever.json", 3),
    ],
)
def test_each_method_is_shown_its_own_parts_of_the_exemplars(
    shared, tmp_path, benchmark, file, count, strategy
):
    acts, thinks = strategy in ("act", "react"), strategy in ("cot", "react")
    (tmp_path / "page.txt").write_text("The Loire is a river.")
    given = arguments(
        benchmark, strategy, protocol="paper", examples=file and shared(f"data/paper-prompts/{file}")
    )
    model = ScriptedModel(["Answer: yes"])
    Agent(model, tools=[Library(tmp_path)] if acts else [], strategy=strategy, **given).run("Q")
    said = "\n".join(message.text for message in model.requests[0].messages if message.role == "assistant")
    assert (said.count("Answer:"), "Action: search[" in said, "Thought:" in said) == (count, acts, thinks)


def test_a_question_that_is_an_exemplar_is_left_out():
    sample = Sample([Case("Are Pam Veasey and Jon Jost both American?", "yes"), *SAMPLE.cases], "train")
    choices = Choices(offset=1, limit=2)
    cases, (plan,) = make_plans(get_benchmark("hotpotqa"), sample, ["cot"], ScriptedModel([]), choices)
    assert [case.question for case in cases] == ["Q1", "Q2"]
    assert plan.settings["notes"] == ["Cases left out because they are exemplars: 1."]


def test_all_is_the_papers_rows_and_votes_go_to_those_that_vote():
    names = name_strategies(["all", "cot, cot-sc:9"], 5, get_benchmark("fever"), ScriptedModel([]))
    assert " ".join(names) == "standard cot cot-sc:5 act react cot-sc-react:5 react-cot-sc:5 cot-sc:9"
