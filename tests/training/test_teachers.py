import gzip
import json
import re
import tarfile
from dataclasses import replace

import pytest

from tests.command import thinkact
from tests.training.runs import store
from thinkact import Library
from thinkact.benchmarks import Source, open_world
from thinkact.benchmarks.alfworld import games
from thinkact.benchmarks.hotpotqa import normalise
from thinkact.core.steps import Step
from thinkact.training.collection import Sources, collect
from thinkact.training.teachers import alfworld, open_teacher
from thinkact.training.teachers.episode import act, argument, observation, search


@pytest.fixture(scope="module")
def training_games(shared, tmp_path_factory):
    """The first games of the archive for each type."""
    folder, left = tmp_path_factory.mktemp("games"), dict.fromkeys(games.KINDS, 8)
    with tarfile.open(shared("data/alfworld/train_games.tar.xz")) as archive:
        for member in archive:
            kind = next((kind for kind in left if f"/{kind}-" in member.name), None)
            if member.isfile() and left.get(kind) and "Sliced" not in member.name:
                left[kind] -= 1
                archive.extract(member, folder, filter="data")
    return folder


def taught(tmp_path, *words):
    done = thinkact("teach", *words, "--out", tmp_path / "runs.jsonl")
    assert done.returncode == 0, done.stderr
    return collect(store(), Sources(files=[tmp_path / "runs.jsonl"])).runs


def corpus(folder, pages):
    rows = (json.dumps({"title": title, "text": text}) + "\n" for title, text in pages.items())
    (folder / "pages.jsonl").write_text("".join(rows))
    return folder / "pages.jsonl"


def attempt(teacher, case, steps):
    """The steps with their observations, as a model's run has them."""
    episode = teacher.episode(case)
    return [Step(step.thought, tuple(map(episode.execute, step.calls)), step.answer) for step in steps]


@pytest.mark.parametrize("kind", games.KINDS.values())
def test_observations_from_the_facts_are_those_of_the_real_engine(training_games, kind):
    pytest.importorskip("alfworld")
    teacher = alfworld.teacher(Source(training_games), 0)
    case = next(case for case in teacher.cases if case.kind == kind)
    run = teacher.episode(case).play()
    real, computed = open_world(case.world), alfworld.open_game(case)
    assert run.question == f"{case.question}\n{real.reset()}"
    for step in run.steps:
        # A step is tried twice, since the second try shows when the game refuses an action.
        feedback = real.step(action := step.calls[0].args["action"])
        assert feedback == computed.step(action)
        assert feedback.done or real.step(action) == computed.step(action)
    assert feedback.reward == 1
    real.close()


def test_the_taught_games_reach_training_unchanged(training_games, tmp_path):
    read = taught(tmp_path, "alfworld", "--data", training_games)
    played = list(alfworld.teacher(Source(training_games), 0).runs())
    assert len(read) >= 6
    long = taught(tmp_path, "alfworld", "--data", training_games, "--min-steps", 12)
    assert {run.question for run in long} == {run.question for run in read if len(run.steps) >= 12} != set()
    assert [run.turns()[:-1] for run in read] == [run.turns()[:-1] for run in played]


@pytest.mark.parametrize("mistake", ["go to sofa 29", "take apple 9 from sofa 1", "use toaster 1"])
def test_a_game_is_won_from_a_mistake_at_any_step_and_the_mistake_is_not_learned(training_games, mistake):
    teacher, recoveries = alfworld.teacher(Source(training_games), 0), 0
    for number, case in enumerate(teacher.cases):
        own = teacher.episode(case).play(mistakes=False)
        if not own or len(own.steps) > 40:
            continue
        sound = own.steps[: 1 + number % (len(own.steps) - 1)]
        run = teacher.episode(case).correct(attempt(teacher, case, [*sound, act("Oops.", mistake)]))
        assert run.steps[: len(sound)] == sound
        assert observation(run.steps[-1]) == observation(own.steps[-1])
        assert not any(turn.learned and "Oops" in turn.message.text for turn in run.turns())
        recoveries += any(step.thought == "Oops." for step in run.steps)
    assert 5 < recoveries < len(teacher.cases) - 5


def test_a_success_is_kept_as_the_model_wrote_it_less_its_mistakes(training_games):
    teacher = alfworld.teacher(Source(training_games), 0)
    first, *rest = teacher.episode(case := teacher.cases[0]).play(mistakes=False).steps
    steps = [act("Mine.", argument(first)), act("Oops.", "use toaster 1"), *rest]
    said = {
        t.message.text: t.learned
        for t in teacher.episode(case).mask_mistakes(attempt(teacher, case, steps)).turns()
    }
    assert said[f"Thought: Mine.\nAction: {argument(first)}"]
    assert not said["Thought: Oops.\nAction: use toaster 1"]


def test_the_shopper_wins_most_goals_and_leaves_a_product_that_lacks_an_option(shared, tmp_path):
    runs = taught(tmp_path, "webshop", "--data", shared("data/webshop"), "--protocol", "paper", "--limit", 80)
    assert len(runs) == 80 and all(argument(run.steps[-1]) == "click[Buy Now]" for run in runs)
    refusals = [(r, at) for r in runs for at, s in enumerate(r.steps) if observation(s) == "Invalid action!"]
    assert sum(argument(run.steps[at + 1]) == "click[< Prev]" for run, at in refusals) > 10
    teacher = open_teacher("webshop", Source(shared("data/webshop"), protocol="paper"), None, 0)
    ends = [
        observation(run.steps[-1]) for case in teacher.cases[:100] if (run := teacher.episode(case).play())
    ]
    assert sum(end.endswith(": 1.0") for end in ends) >= 60


MULTI_HOP = {"hotpotqa": "hotpotqa/train.json.gz", "2wiki": "more/2wiki/train.json.gz"}
MULTI_HOP["musique"] = "more/musique/train.jsonl.gz"


@pytest.mark.parametrize("name", MULTI_HOP)
def test_a_multi_hop_teacher_copies_its_queries_and_answers_from_what_it_saw(shared, tmp_path, name):
    with gzip.open(shared(f"data/{MULTI_HOP[name]}")) as file:
        records = (list(map(json.loads, file)) if name == "musique" else json.load(file))[:60]
    pages = {title: " ".join(text) for record in records for title, text in record.get("context", ())}
    pages |= {p["title"]: p["paragraph_text"] for record in records for p in record.get("paragraphs", ())}
    (tmp_path / "train.json").write_text(json.dumps(records))
    runs = taught(tmp_path, name, "--data", tmp_path / "train.json", "--docs", corpus(tmp_path, pages))
    gold = {record["question"].strip(): record["answer"] for record in records}
    assert len(runs) >= 30
    for run in runs:
        seen = run.question
        for step in run.steps[:-1]:
            assert set(re.findall(r"\w+", argument(step).lower())) <= set(re.findall(r"\w+", seen.lower()))
            seen += f"\n{observation(step)}"
        answer = run.steps[-1].answer
        assert answer == gold[run.question]
        assert answer in ("yes", "no") or set(normalise(answer).split()) & set(normalise(seen).split())
    searches = {sum(step.calls[0].tool == "search" for step in run.steps[:-1]) for run in runs}
    assert {2, 3} <= searches <= {1, 2, 3, 4}


PAGES = {
    "Glass Harbour": "Glass Harbour is a 1987 novel, published by Tindle Press, about a fishing town.",
    "Salt Road": "Salt Road is a 1962 novel about a caravan.",
    "Tindle Press": "Tindle Press is a publishing house. "
    + "It prints verse, maps and almanacs for the whole of the north. " * 12
    + "Its founder was a Dundee printer.",
    "Marl Books": "Marl Books is a publishing house in Leeds.",
}


def hopping(folder, question, answer, kind, facts, pages=PAGES, **choices):
    context = [[title, [sentence]] for title, sentence in facts.items()]
    record = {"question": question, "answer": answer, "type": kind, "context": context}
    (folder / "train.json").write_text(json.dumps([record | {"supporting_facts": [[t, 0] for t in facts]}]))
    library = Library(corpus(folder, pages))
    return open_teacher("hotpotqa", Source(folder / "train.json"), library, 0, **choices)


def founder(folder, **choices):
    facts = {"Glass Harbour": PAGES["Glass Harbour"], "Tindle Press": "Its founder was a Dundee printer."}
    return hopping(
        folder, "What was Glass Harbour's founder?", "a Dundee printer", "bridge", facts, **choices
    )


NOVELS = {title: PAGES[title] for title in ("Salt Road", "Glass Harbour")}


@pytest.mark.parametrize(
    ("question", "answer", "conclusion"),
    [
        ("Which came first, Glass Harbour or Salt Road?", "Salt Road", "earlier of 1987 and 1962 is 1962"),
        (
            "Of Glass Harbour and Salt Road, which is newer?",
            "Glass Harbour",
            "later of 1987 and 1962 is 1987",
        ),
    ],
)
def test_a_comparison_gives_both_values_in_the_questions_order(tmp_path, question, answer, conclusion):
    (run,) = hopping(tmp_path, question, answer, "comparison", NOVELS).runs()
    assert [step.thought for step in run.steps] == [
        "I need Glass Harbour and Salt Road, to compare their years.",
        "Glass Harbour: 1987. I still need Salt Road.",
        f"Glass Harbour: 1987. Salt Road: 1962. {question} The {conclusion}, for {answer}.",
    ]


@pytest.mark.parametrize(("answer", "conclusion"), [("no", " Welsh and Irish are different."), ("yes", "")])
def test_nationalities_are_compared_only_if_they_lead_to_the_answer(tmp_path, answer, conclusion):
    question = "Are Marl Books and Fen Books from the same country?"
    facts = {"Marl Books": "Marl Books is a Welsh house.", "Fen Books": "Fen Books was a small Irish house."}
    (run,) = hopping(tmp_path, question, answer, "comparison", facts, pages=facts).runs()
    assert run.steps[-1].thought.endswith(question + conclusion)


@pytest.mark.parametrize("origin", ["Scottish-", "Polish-born ", "South African-born "])
def test_an_origin_is_not_taken_for_the_nationality(tmp_path, origin):
    question = "Are Marl Books and Fen Books from the same country?"
    facts = {"Marl Books": f"Marl Books is a {origin}Irish house.", "Fen Books": "Fen Books is a Welsh one."}
    (run,) = hopping(tmp_path, question, "no", "comparison", facts, pages=facts).runs()
    assert run.steps[-1].thought.endswith("Irish and Welsh are different.")


def test_years_that_contradict_the_answer_are_not_given_as_its_reason(tmp_path):
    question = "Which came first, Glass Harbour or Salt Road?"
    (run,) = hopping(tmp_path, question, "Glass Harbour", "comparison", NOVELS).runs()
    assert run.steps[-1].thought == f"{PAGES['Glass Harbour']} {PAGES['Salt Road']} {question}"


def test_an_answer_on_the_first_page_is_given_after_a_second_that_does_not_help(tmp_path):
    facts = {title: PAGES[title] for title in ("Glass Harbour", "Marl Books")}
    teacher = hopping(tmp_path, "Who published Glass Harbour?", "Tindle Press", "bridge", facts)
    episode = teacher.episode(teacher.cases[0])
    episode.steps = attempt(teacher, episode.case, [search("", "Glass Harbour"), search("", "Salt Road")])
    assert episode.expert_step().thought == (
        "Who published Glass Harbour? It is Tindle Press. "
        "Glass Harbour is a 1987 novel, published by Tindle Press."
    )


@pytest.mark.parametrize(("answer", "runs"), [("Leeds", 1), ("in Leeds", 0), ("Leeds,", 0)])
def test_an_oddly_worded_label_is_not_taught(tmp_path, answer, runs):
    facts = {"Marl Books": PAGES["Marl Books"]}
    assert len(list(hopping(tmp_path, "Where is Marl Books?", answer, "bridge", facts).runs())) == runs


def test_a_fact_past_the_opening_of_a_page_is_looked_up(tmp_path):
    teacher = founder(tmp_path)
    _, second, third, last = teacher.episode(teacher.cases[0]).play(mistakes=False).steps
    assert (
        second.thought
        == "I still need Tindle Press. Glass Harbour is a 1987 novel, published by Tindle Press. "
        "I search for Tindle Press."
    )
    assert (third.calls[0].tool, argument(third)) == ("lookup", "founder")
    assert last.thought.endswith("founder? It is a Dundee printer. Its founder was a Dundee printer.")


def test_a_bad_search_is_replaced_or_recovered_from(tmp_path):
    teacher, endings = founder(tmp_path), set()
    case = teacher.cases[0]
    steps = [search("", "Glass Harbour"), search("Oops.", "Marl Books"), Step(answer="Leeds")]
    for seed in range(8):
        run = replace(teacher, seed=seed).episode(case).correct(attempt(teacher, case, steps))
        assert argument(run.steps[0]) == "Glass Harbour" and run.steps[-1].answer == "a Dundee printer"
        endings.add(
            re.fullmatch("I still need Tindle Press. (.*) I search for Tindle Press.", run.steps[-3].thought)[
                1
            ]
        )
    assert endings == {
        "That page does not help.",
        "Glass Harbour is a 1987 novel, published by Tindle Press.",
    }


@pytest.mark.parametrize(
    ("plan", "kept"), [("I need to find Glass Harbour's founder.", True), ("I need Tindle Press.", False)]
)
def test_a_lent_thought_is_used_only_if_it_gives_nothing_away(tmp_path, plan, kept):
    (run,) = founder(tmp_path, plans={"What was Glass Harbour's founder?": plan}).runs()
    assert (run.steps[0].thought == plan) == kept


def checking(folder, claim, label, page):
    evidence = [[[0, 0, None if label[0] == "N" else page, 0]]]
    (folder / "train-from-test.jsonl").write_text(
        json.dumps({"id": 1, "claim": claim, "label": label, "evidence": evidence})
    )
    library = Library(corpus(folder, PAGES), protocol="paper")
    return open_teacher("fever", Source(folder / "train-from-test.jsonl"), library, 0)


@pytest.mark.parametrize(
    ("page", "said"),
    [("Salt_Road", 'lacks: 1970. It says "Salt Road is a 1962 novel'), ("Ember_Lane", "so I guess that")],
)
def test_nothing_before_the_conclusion_depends_on_a_claims_label(tmp_path, page, said):
    beginnings = set()
    for label in ("SUPPORTS", "REFUTES", "NOT ENOUGH INFO"):
        (run,) = checking(tmp_path, f"{page.replace('_', ' ')} is a 1970 novel.", label, page).runs()
        assert run.steps[-1].answer == label
        beginnings.add(repr((run.steps[:-1], run.steps[-1].thought.rpartition(" ")[0])))
    (beginning,) = beginnings
    assert said in beginning


def test_a_claims_teacher_recovers_from_a_name_that_has_no_page(tmp_path):
    teacher = checking(tmp_path, "Salt Road is set in Upper Quenmore.", "REFUTES", "Salt_Road")
    runs = [replace(teacher, seed=seed).episode(teacher.cases[0]).play() for seed in range(60)]
    slipped = [run for run in runs if len(run.steps) == 3]
    assert {run.steps[1].thought for run in slipped} == {
        "The similar page that fits is Salt Road.",
        "No similar page fits, so I try Salt Road.",
    }
    assert all(run.steps[0].calls[0].error and run.steps[-1].answer == "REFUTES" for run in slipped)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["fever"], "needs the corpus as --docs"),
        (["webshop", "--docs", "."], "Leave out --docs"),
        (["alfworld", "--one-search"], "for multi-hop questions"),
        (["musique", "--docs", "."], "name its file with --data"),
    ],
)
def test_a_teacher_names_what_it_lacks(words, cause):
    done = thinkact("teach", *words)
    assert done.returncode == 2 and cause in done.stderr


def test_a_teacher_never_plays_an_evaluation_split(shared):
    done = thinkact(
        "teach", "hotpotqa", "--data", shared("data/hotpotqa/dev.json.gz"), "--docs", shared("data/wikipedia")
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert "holds the dev split, not train. Name a file of train with --data." in done.stderr
