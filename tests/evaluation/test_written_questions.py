import asyncio
import csv
import json
import re

import pytest

from tests.command import GRANITE_REPOSITORY, thinkact
from thinkact import InputError, Library, ScriptedModel
from thinkact.core.errors import ModelError
from thinkact.evaluation import evaluate_benchmark
from thinkact.evaluation.prompted import prompt
from thinkact.evaluation.question_writer import QuestionWriter, Written
from thinkact.evaluation.written_questions import _repeats, write_questions

SHIPS = ["Alba", "Brisa", "Corvo", "Delfin", "Eider", "Fulmar"]


@pytest.fixture
def docs(tmp_path, monkeypatch):
    monkeypatch.setenv("THINKACT_SEARCH", "words")
    (folder := tmp_path / "docs").mkdir()
    for name, line in (("fleet", "was built in year 190{}"), ("routes", "always sails from pier 7{}")):
        parts = (f"## Part {n}\n\nThe big ship {ship} {line.format(n)}." for n, ship in enumerate(SHIPS))
        (folder / f"{name}.md").write_text("\n\n".join(parts))
    (folder / "tiny.md").write_text("The old ship Gannet was built in year 1850.")
    return folder


def honest(request):
    """Writes from the last passage, and answers a question that names or describes its ship."""
    system, text = request.messages[0].text, request.messages[-1].text
    facts = re.findall(r"ship (\w+) .* (year|pier) (\d+)", text)
    ship, what, number = facts[-1]
    if system == prompt("fact")["system"]:
        return f"**Question:** Which {what} has {ship}?\n**Answer:** {number}."
    if system == prompt("bridge")["system"]:
        return f"Description: the ship of {facts[0][2]}\nQuestion: Which {what} has {ship}?\nAnswer: {number}"
    if system == prompt("gap")["system"]:
        return f"Question: Who commands {ship}?"
    return "Not found." if "Who commands" in text else number


def write(docs, out, model=honest, limit=10):
    writer = QuestionWriter(ScriptedModel(model), Library(docs, exclude=[out]))
    return asyncio.run(write_questions(writer, out, limit, lambda done, total: None))


def rows_of(file):
    lines = file.read_text("utf-8-sig").splitlines()
    return list(csv.DictReader(lines) if file.suffix == ".csv" else map(json.loads, lines))


def test_questions_of_three_kinds_cover_every_file_and_eval_says_who_wrote_them(docs):
    tally = write(docs, out := docs / "questions.jsonl")
    assert tally.types == {"one fact": 6, "two steps": 2, "not found": 2}
    rows = rows_of(out)
    assert {row["source"].partition(".")[0] for row in rows} == {"docs/fleet", "docs/routes", "docs/tiny", ""}
    assert all(row["answer"] in row["quote"] for row in rows if row["source"])
    assert all("fleet" in row["source"] and "routes" in row["source"] for row in rows if "two" in row["type"])
    assert not any(ship in row["question"] for ship in SHIPS for row in rows if "two" in row["type"])
    [found] = evaluate_benchmark(out, model=ScriptedModel(lambda request: "Answer: not found"))
    assert (found["n"], found["metrics"]["em"], found["kinds"]["not found"]["metrics"]["em"]) == (10, 0.2, 1)
    assert found["notes"] == ["A model wrote these questions and their expected answers: scripted."]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Question: Which number has it?\nAnswer: 4444", "4444"),  # not in its source
        ("Question: What is it?\nAnswer: ship", "a number"),  # in it, but no answer to the question
        ("Question: Is it a ship?\nAnswer: ship", "ship"),
        ("Question: What is the passage about?\nAnswer: ship", "ship"),
        ("I cannot do that.", "ship"),
    ],
)
def test_what_its_source_does_not_bear_out_is_dropped_and_a_hopeless_model_is_given_up(docs, written, read):
    def model(request):
        return read if request.messages[0].text == prompt("reader")["system"] else written

    tally = write(docs, out := docs.with_name("questions.csv"), model)
    assert (tally.types, tally.dropped, out.exists()) == ({}, 25, False)


@pytest.mark.parametrize(
    ("asked", "kept"),
    [
        ("Which pier has the Alba?", "Which pier has the old ship?"),
        ("Which Albanian pier has Alba?", "Which Albanian pier has the old ship?"),
        ("Which Albanian pier is it?", None),
    ],
)
def test_a_description_takes_the_place_of_a_whole_name_only(docs, asked, kept):
    def model(request):
        is_reader = request.messages[0].text == prompt("reader")["system"]
        return "70" if is_reader else f"Description: the old ship\nQuestion: {asked}\nAnswer: 70"

    library = Library(docs)
    piece = next(
        one for some in library.corpora().pieces("Alba 1900", 5) for one in some if "1900" in one.text
    )
    written = asyncio.run(QuestionWriter(ScriptedModel(model), library).two_steps(piece, piece))
    assert (written and written.question) == kept


def test_two_ways_to_the_same_fact_make_one_question():
    first = Written(
        "Which pier has the old ship?", "70", "two steps", quote="Alba is old. … Alba has pier 70."
    )
    again = Written(
        "Which pier has the red ship?", "70", "two steps", quote="Alba is red. … Alba has pier 70."
    )
    other = Written(
        "Which pier has the new ship?", "70", "two steps", quote="Brisa is new. … Brisa has pier 70."
    )
    assert [_repeats(one, vars(first)) for one in (again, other)] == [True, False]


def test_where_no_name_leads_on_two_facts_are_asked_for(docs):
    (docs / "routes.md").unlink()
    write(docs, out := docs.with_name("questions.csv"))
    double = next(row for row in rows_of(out) if row["type"] == "two facts")
    asked = [part for row in rows_of(out) for part in re.findall(r"\w[^?]*", row["question"])]
    assert len(asked) == len(set(asked))
    assert double["question"].count("?") == len(set(double["answer"].split("; "))) == 2


@pytest.mark.parametrize("name", ["questions.csv", "questions.jsonl"])
def test_a_stopped_command_goes_on_where_it_was_and_keeps_a_persons_edits(docs, name):
    asked = []

    def counted(request):
        asked.append(request)
        return ModelError("Down.") if len(asked) == 9 else honest(request)

    write(docs, whole := docs.with_name(f"whole-{name}"))
    with pytest.raises(ModelError):
        write(docs, out := docs / name, counted)
    out.write_text(out.read_text().replace("Which", "What"))
    assert (write(docs, out, counted).earlier, len(asked)) == (4, 21)
    assert [row["id"] for row in rows_of(out)] == [row["id"] for row in rows_of(whole)]
    assert rows_of(out)[0]["question"].startswith("What")


def test_a_users_own_file_is_never_written_to(docs):
    (own := docs.with_name("own.csv")).write_text("question,answer\nWhy?,Because\n")
    with pytest.raises(InputError, match="did not write"):
        write(docs, own)


@pytest.mark.heavy
def test_a_real_small_model_writes_a_question_that_its_source_bears_out(docs):
    out = docs.with_name("questions.csv")
    ended = thinkact(
        "questions", "--docs", docs, "--out", out, "--limit", 1, "--model", f"local:{GRANITE_REPOSITORY}"
    )
    assert ended.returncode == 0 and "1 model-written question" in ended.stderr, ended.stderr
    assert GRANITE_REPOSITORY in rows_of(out)[0]["written_by"]
