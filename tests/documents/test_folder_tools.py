"""`list_documents`, `read_document` and `find_text`, and what `search` shows beside them."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.documents.samples import Actions, pdf, write
from tests.scripts import Answer, both_formats, calls, scripted
from thinkact import Library, tool
from thinkact.core.errors import Mistake

CHAPTERS = {f"Chapter {n}": " ".join(f"Fact {n}.{m} is here." for m in range(40)) for n in range(1, 21)}
FILES = {
    "book.md": "# The Book\n" + "".join(f"## {name}\n{text}\n" for name, text in CHAPTERS.items()),
    "team/README.md": "# Team\n## Perks\nSome.\n### Gym\nIt is free.\n### Tea\nMüller's TEA.\n## Rules\nNo.",
    "team/cats.txt": "A cat, and a second Cat. No category.\n\nTwo cats.",
    "sites/README.md": "# Cat flap\nIt is shut.",
    "sites/report.pdf": pdf(["First page"], ["Second page with a cat"], ["Third page"]),
    "sites/old.doc": "x",
    ".secret.txt": "cat",
}


@pytest.fixture(autouse=True)
def by_words(monkeypatch):
    monkeypatch.setenv("THINKACT_SEARCH", "words")


def opened(tmp_path, files=FILES, **options):
    library = Library(write(tmp_path / "notes", files), warn=lambda message: None)
    return Actions(library, search="library", **options)


def every_part(act, *args, **named):
    """Follow each part's own advice, as a model would."""
    parts = [act(*args, **named)]
    while following := re.search(r"For the next: \w+\[.*part=(\d+)\]", parts[-1].text):
        parts.append(act(*args, **named, part=int(following[1])))
    return parts


@pytest.mark.parametrize(
    ("folder", "count"),
    [("", 6), ("team", 2), ("notes/Team/", 2), ("*.md", 3), ("sites/*", 3), ("**/*.pdf", 1), ("cats.txt", 1)],
)
def test_files_are_counted_by_folder_or_pattern(tmp_path, folder, count):
    listing = opened(tmp_path).list(folder=folder).text.split("\n")
    assert listing[0].startswith(f"{count} file") and len(listing) == count + 1


def test_a_listing_has_sizes_and_marks_what_could_not_be_read(tmp_path):
    run = opened(tmp_path)
    assert "notes/team/cats.txt (48 bytes)" in run.list().text
    assert re.search(r"old\.doc \(.*not readable\)", run.list().text)
    with pytest.raises(Mistake, match="nearest folders: notes/team"):
        run.list(folder="teem")


def test_many_files_are_listed_and_found_whole_in_parts_that_fit(tmp_path):
    run = opened(
        tmp_path, {f"box{n % 3}/file{n}.txt": f"Heron {n}." for n in range(300)}, max_observation=2000
    )
    for parts in (every_part(run.list), every_part(run.find, "heron")):
        assert len(parts) > 2 and all(len(part.text) <= 2000 and "300 files" in part.text for part in parts)
        assert sorted(int(n) for part in parts for n in re.findall(r"file(\d+)\.txt", part.text)) == [
            *range(300)
        ]
    assert "notes/box1/ (100 files)" in run.list().text
    with pytest.raises(Mistake, match="no part 99"):
        run.list(part=99)


def test_a_long_file_is_read_whole_in_order_after_its_outline(tmp_path):
    parts = every_part(opened(tmp_path, max_observation=3000).read, "book.md")
    assert all(len(part.text) <= 3000 for part in parts)
    assert all(f"- {name}\n" in parts[0].text for name in CHAPTERS)
    read = re.findall(r"Fact \S+ is here\.", " ".join(part.text for part in parts))
    assert " ".join(read) == " ".join(CHAPTERS.values())


@pytest.mark.parametrize(
    ("options", "parts", "ending"),
    [({}, 14, "answered"), ({"max_steps": 10}, 10, "max_steps"), ({"max_observation": 400}, 60, "max_steps")],
    ids=["by default", "with a chosen limit", "past 50 further parts"],
)
def test_reading_on_in_a_long_file_does_not_use_up_the_steps(tmp_path, options, parts, ending):
    moves = [("read_document", {"name": "book.md", "part": part}) for part in range(1, parts + 1)]
    library = Library(write(tmp_path / "notes", FILES), warn=lambda message: None)
    options = {"max_observation": 1200, "store": True} | options
    agent = scripted([*moves, Answer("Fact 1.1 is here.")], "text", [library], **options)
    result = agent.run("Summarise book.md")
    assert (len(calls(result)), result.stop_reason) == (parts, ending)
    assert agent.replay(result.id).stop_reason == ending


@pytest.mark.parametrize(
    ("name", "section", "has", "lacks"),
    [
        ("team/README.md", "perks", "It is free", "Rules"),
        ('notes/team/README.md, section "Gym"', None, "It is free", "TEA"),
        ("The Book", "Chapter 1", "Fact 1.39", "Fact 10."),
        ("report", 2, "[page 2] Second", "Third"),
        ("sites\\REPORT.PDF", "pages 2-3", "Third", "First"),
    ],
)
def test_a_section_is_read_with_all_that_is_under_it(tmp_path, name, section, has, lacks):
    read = opened(tmp_path).read(name, section=section)
    assert has in read.text and lacks not in read.text
    assert all(", " in part.source for part in read.evidence)


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ({"name": "README.md"}, "2 files are named"),
        ({"name": "bok.md"}, "nearest names: notes/book.md"),
        ({"name": "book.md", "section": "Index"}, "- Chapter 20"),
        ({"name": "old.doc"}, "save it as DOCX"),
        ({"name": "book.md", "part": 0}, "whole number"),
        ({"name": ".secret.txt"}, "no document"),
        ({"name": "../outside.txt"}, "no document"),
    ],
)
def test_what_cannot_be_read_is_explained(tmp_path, args, said):
    (tmp_path / "outside.txt").write_text("private")
    with pytest.raises(Mistake, match=said):
        opened(tmp_path).read(**args)


def test_whole_words_are_found_in_any_case_with_counts_places_and_other_forms(tmp_path):
    run = opened(tmp_path)
    found = run.find("cat")
    assert found.text.startswith('"cat" is in 3 files, 4 times in all:')
    assert "notes/team/cats.txt (2 times)" in found.text and "  page 2: Second page with a cat" in found.text
    assert '"cats"' in found.text and "1 file could not be read" in found.text
    assert "notes/sites/report.pdf, page 2" in {part.source for part in found.evidence}
    assert "in 1 file, 1 time" in run.find("muller's tea").text
    assert "in 1 file, 2 times" in run.find("cat", within="team").text
    assert "none of the 6 files" in run.find("zebra").text


WORDS = ["the", "run", "running", "C++", "1,200", "Café", "東京", "京都", "->", "a.b"]


@settings(
    max_examples=12, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=6), min_size=1, max_size=5))
def test_find_text_agrees_with_reading_every_file(tmp_path_factory, texts):
    files = {f"n{n}.txt": "Start " + " ".join(text) for n, text in enumerate(texts)}
    run = opened(tmp_path_factory.mktemp("words"), files)
    for word in WORDS:
        listed = re.findall(r"n(\d)\.txt \((\d) time", run.find(word).text)
        assert listed == [(str(n), str(text.count(word))) for n, text in enumerate(texts) if word in text]


@both_formats
def test_an_answer_cites_what_the_tools_gave(tmp_path, format):
    library = Library(write(tmp_path / "notes", FILES), warn=lambda message: None)
    moves = [("list_documents", {"folder": "team"}), ("read_document", {"name": "report.pdf"})]
    result = scripted(
        [*moves, Answer("There are 2 files. The second page has a cat.")], format, [library]
    ).run("?")
    assert (
        result.grounded and [one.source for one in result.citations][-1] == "notes/sites/report.pdf, page 2"
    )


@pytest.mark.parametrize(("protocol", "tuned"), [("paper", {}), ("default", {"search": "passages"})])
def test_the_papers_protocol_and_tuned_models_keep_their_two_tools(tmp_path, protocol, tuned):
    agent = scripted(
        [Answer("No.")] * 2, "native", [Library(write(tmp_path / "n", {"a.txt": "x"}), protocol=protocol)]
    )
    agent.model.prompt_settings = tuned
    agent.run("Hello.")
    assert [spec.name for spec in agent.model.requests[0].tools] == ["search", "lookup", "read_more"]


def test_a_users_tool_keeps_its_name(tmp_path):
    own = tool(name="read_document")(lambda: "Mine.")
    moves = [("read_document", {}), ("library_read_document", {"name": "a.txt"}), Answer("Mine.")]
    result = scripted(moves, tools=[Library(write(tmp_path / "n", {"a.txt": "Ours."})), own]).run("?")
    assert [call.observation for call in calls(result)] == ["Mine.", "[1] n/a.txt\nOurs."]


def test_a_heading_is_found_by_its_words_and_a_title_is_shown(tmp_path):
    files = {
        f"n{n}.md": f"# Notes {n}\nFamily matters, and leave for family: leave early." for n in range(30)
    }
    files["get-users.md"] = "# GET /users\n## Family Leave\nSixteen weeks are paid."
    assert (
        opened(tmp_path, files).search("family leave").text.startswith("[1] GET /users (notes/get-users.md")
    )


def test_a_row_is_never_cut_in_a_cell(tmp_path):
    notes = " ".join(f"Remark {n} is about nothing much." for n in range(12))
    rows = "".join(f"| Plan{n} | {notes} Extra{n} is included. {notes} | {n}00 |\n" for n in range(1, 9))
    run = opened(
        tmp_path, {"plans.md": f"| Plan | Notes | Price |\n|---|---|---|\n{rows}"}, max_observation=4096
    )
    for n in range(1, 9):
        run.memory = {}
        assert (
            f"Plan: Plan{n}; Notes: {notes} Extra{n} is included. {notes}; Price: {n}00"
            in run.search(f"Extra{n}").text
        )


def test_a_large_context_gets_whole_sections_and_several_hits_at_once(tmp_path):
    files = {
        "long.md": "## Birds\n"
        + " ".join(f"Bird {n} sings at dawn." for n in range(130))
        + " The heron waits."
    }
    large, small = opened(tmp_path, files), opened(tmp_path, files, max_observation=4096)
    assert "Bird 0 " in large.search("heron").text and "Bird 0 " not in small.search("heron").text
    assert (large.lookup("sings").text.count("(Result"), small.lookup("sings").text.count("(Result")) == (
        10,
        1,
    )


def test_each_question_of_a_query_gets_its_evidence(tmp_path):
    files = {f"desk{n}.md": f"A desk of kind {n} costs {n}0. " * 12 for n in range(1, 12)} | {
        "lamp.md": "Lamps: 7."
    }
    run = opened(tmp_path, files, max_observation=4096)
    assert "Lamps: 7." in run.search("What does a desk of any kind cost? And lamps?").text
