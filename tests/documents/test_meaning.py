"""Search by meaning, with the real search models."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import pairwise

import pytest

from tests.command import thinkact
from tests.documents.samples import Actions, titles, write
from tests.servers import ChatServer, Turn
from tests.servers.hub import Hub
from thinkact import Agent, InputError, Library, ScriptedModel
from thinkact.core.files import cache
from thinkact.documents.search import embedding, encoder, ranking, vectors
from thinkact.documents.search.encoder import Encoder, load_encoder
from thinkact.documents.search.models import ENGLISH

HANDBOOK = {
    "benefits.md": "# Benefits\n## Health\nDental cover pays for two cleanings a year.\n"
    "## Travel\nTrain fares are refunded within 30 days.\n",
    "leave.md": "# Time away\n## Holidays\nStaff get 25 days of paid leave a year.\n"
    "## Bereavement\nTake up to 5 days of leave after a death in the family.\n"
    "## Long service\nSabbaticals of 8 weeks are open after five years.\n",
    "office.md": "# Office\nThe doors open at seven. Bicycles go in the cellar.\n",
}
# Each query, the text that holds it, and one that is close to it in words and meaning.
EXACT = {
    "INV-2024-001": ("Invoice INV-2024-001 was paid late.", "Invoice INV-2024-010 followed INV-2023-001."),
    "v2.1": ("Exports came with v2.1 of the tool.", "Version v1.2 and v2.10 fixed v2."),
    "C++": ("The engine is written in C++ by one team.", "C is used, and C# too."),
    "12500": ("The grant came to 12,500 in all.", "It was 125,000 or 1,250 or 12 and 500."),
    "getUserById": ("Call getUserById once you have signed in.", "Get a user by id with getUsersByName."),
}


@pytest.fixture
def handbook(tmp_path):
    return write(tmp_path / "handbook", HANDBOOK)


@pytest.fixture
def embedded(monkeypatch):
    """The texts that the real embedder is given."""
    texts, vector = [], Encoder.vector
    monkeypatch.setattr(Encoder, "vector", lambda self, text: texts.append(text) or vector(self, text))
    return texts


def test_other_words_and_spellings_find_the_passage(handbook):
    library = Library(handbook)
    expected = {
        "dentist": "Dental cover",
        "sabatical": "Sabbaticals",
        "How many days of leave do I get?": "Staff get 25 days",
        "where can I park my bike": "Bicycles",
    }
    for query, text in expected.items():
        hits = library.search(query)
        assert text in hits[0].text, query
        assert all(1 >= hit.score >= later.score > 0 for hit, later in pairwise(hits))


@pytest.mark.parametrize("search", ["meaning", "words"])
def test_exact_things_stay_exact(tmp_path, monkeypatch, search):
    monkeypatch.setenv("THINKACT_SEARCH", search)
    texts = [text for pair in EXACT.values() for text in reversed(pair)]
    library = Library(write(tmp_path / "notes", {f"note{'x' * n}.txt": text for n, text in enumerate(texts)}))
    for query, (text, _) in EXACT.items():
        assert library.search(query)[0].text == text
        assert Actions(library).search(query).evidence[0].text == text


def test_a_question_in_another_language_finds_its_passage(tmp_path):
    files = {
        "de.md": "# Regeln\n## Kinder\nDie Firma zahlt die Betreuung für den Nachwuchs.\n"
        "## Autos\nDer Parkplatz ist hinter dem Haus und kostet nichts.\n",
        "ru.md": "# Правила\n## Обед\nСтоловая работает с полудня до трёх.\n"
        "## Отпуск\nОтпуск длится 28 дней.\n",
    }
    library = Library(write(tmp_path / "notes", files))
    assert "Parkplatz" in library.search("Wo kann ich meinen Wagen abstellen?")[0].text
    assert "Столовая" in library.search("Когда можно поесть?")[0].text


def test_search_shows_several_passages_of_one_file_each_with_its_source(handbook):
    output = Actions(Library(handbook)).search("days of leave")
    assert '] Time away (handbook/leave.md, section "Holidays")\nStaff get 25 days' in output.text
    assert 'section "Bereavement")\nTake up to 5 days' in output.text
    assert all(part.source in output.text for part in output.evidence)


@pytest.mark.parametrize("sentence", ["The pump needs oil at hour {}. ", "水泵在第{}小时需要加油。"])
def test_an_observation_is_short_and_repeats_no_passage(tmp_path, sentence):
    heading = "Pumps and their care " * 30
    text = f"# {heading}\n" + "".join(map(sentence.format, range(400)))
    run = Actions(Library(write(tmp_path / "notes", {"pump.md": text})))
    first, second = run.search(sentence.format("")), run.search(sentence.format(7))
    assert max(len(first.text), len(second.text)) < 3000
    assert first.evidence and second.evidence and not set(first.evidence) & set(second.evidence)


def test_the_question_ranks_too_and_a_name_in_no_document_is_told(handbook):
    library = Library(handbook)
    output = Actions(library, question="Does the firm pay for my dentist?").search("firm pay policy")
    assert "Dental cover" in output.evidence[0].text and "No document" not in output.text
    output = Actions(library, question="How much leave does Tesla give?").search("leave")
    assert output.text.endswith('\nNo document mentions "Tesla".')


def test_lookup_reads_every_page_that_search_showed(handbook):
    run = Actions(Library(handbook))
    run.search("within how many days")
    assert {run.lookup(word).evidence[0].source for word in ("cleanings", "weeks")} == {
        'handbook/benefits.md, section "Health"',
        'handbook/leave.md, section "Long service"',
    }


def test_vectors_are_made_once_with_progress_and_only_for_what_changed(handbook, embedded):
    reports = []
    Library(handbook, progress=lambda done, total: reports.append((done, total))).search("dentist")
    assert len(embedded) == 7 and reports[-1][0] == reports[-1][1] > 100
    embedded.clear()
    (handbook / "benefits.md").write_text(HANDBOOK["benefits.md"].replace("Dental cover", "Eye care"))
    (handbook / "office.md").unlink()
    assert "Eye care" in Library(handbook).search("optician")[0].text
    assert embedded == ["Benefits > Health\nEye care pays for two cleanings a year.", "optician"]
    assert "Office" not in titles(Library(handbook), "where can I park my bike")


def test_a_large_corpus_is_usable_at_once_and_embedded_on_request(handbook, embedded, monkeypatch):
    monkeypatch.setattr(embedding, "UNASKED_CHARACTERS", 10)
    warnings = []
    for _ in range(2):
        assert "25 days" in Library(handbook, warn=warnings.append).search("How much paid leave?")[0].text
    assert not embedded and len(warnings) == 1 and "--embed" in warnings[0]
    assert titles(Library(handbook), "dentist") == []
    assert titles(Library(handbook, embed=True), "dentist")[0] == "Benefits"
    assert titles(Library(handbook), "dentist")[0] == "Benefits"


def test_a_long_file_costs_only_itself_its_vectors_as_it_grows(handbook, embedded):
    warnings = []
    for lines in (58_000, 59_000):
        log = "".join(
            f"The worker finished job {n} and the queue was checked for more work.\n" for n in range(lines)
        )
        write(handbook, {"a.log": log + "Job XK-7 failed."})
        library = Library(handbook, warn=warnings.append)
        assert titles(library, "teeth")[0] == "Benefits" and titles(library, "XK-7")[0] == "a"
    assert len(warnings) == 1 and warnings[0].startswith("Embedding handbook/a.log (")
    assert not any("worker" in text for text in embedded)


def test_what_was_too_much_is_not_embedded_a_part_at_each_use_but_a_new_file_is(
    handbook, embedded, monkeypatch
):
    monkeypatch.setattr(embedding, "UNASKED_CHARACTERS", 230)
    Library(handbook, warn=print).search("bike")
    assert {text.split()[0] for text in embedded} == {"Office", "Benefits", "bike"}
    embedded.clear()
    write(handbook, {"pets.md": "Dogs are welcome."})
    assert titles(Library(handbook, warn=pytest.fail), "puppy")[0] == "pets"
    assert embedded == ["pets\nDogs are welcome.", "puppy"]


@pytest.mark.parametrize("kind", ["automatic", "built", "built, with damaged vectors"])
def test_an_index_that_was_left_without_vectors_gets_them(handbook, tmp_path, embedded, kind):
    by_words = {"THINKACT_SEARCH": "words"}
    path = handbook if kind == "automatic" else tmp_path / "built"
    command = ("search", "x", "--docs", path) if kind == "automatic" else ("index", handbook, "--out", path)
    assert thinkact(*command, env=by_words).returncode == 0
    if "damaged" in kind:
        (path / vectors.FILE).write_bytes(b"not a database" * 100)
    before = {file: file.read_bytes() for file in path.glob("*.*")}
    for _ in range(2):
        assert titles(Library(path, warn=print), "dentist")[0] == "Benefits"
    assert len(embedded) == 6 + 2 and before == {file: file.read_bytes() for file in path.glob("*.*")}


def test_progress_says_what_it_counts(handbook, tmp_path):
    lines = thinkact("index", handbook, "--out", tmp_path / "built").stderr.splitlines()
    assert lines[0] == f"Reading 3 files: 0 bytes of {sum(map(len, HANDBOOK.values()))} bytes"
    assert re.fullmatch(r"Embedding: (\d+) of \1 characters", lines[-1])


def test_a_built_index_carries_its_vectors(handbook, tmp_path):
    assert thinkact("index", handbook, "--out", tmp_path / "built").returncode == 0
    moved = (tmp_path / "built").rename(tmp_path / "moved")
    best = json.loads(thinkact("search", "dentist", "--docs", moved, "--json").stdout)[0]
    assert "Dental cover" in best["text"] and 0 < best["score"] < 1


def test_damaged_vectors_are_made_again(handbook, home):
    Library(handbook).search("dentist")
    (file,) = home.rglob(vectors.FILE)
    file.write_bytes(b"not a database" * 100)
    assert titles(Library(handbook), "dentist")[0] == "Benefits"


@pytest.mark.parametrize("held", [[], [ENGLISH.embedder]], ids=["neither", "no reranker"])
def test_without_the_models_ask_stops_before_the_model_is_asked_unless_words_are_chosen(
    handbook, tmp_path, held
):
    for name in held:
        load_encoder(name)
        shutil.copytree(encoder._folder(name), tmp_path / encoder._folder(name).relative_to(cache()))
    ask = ["ask", "How much paid leave?", "--docs", handbook, "--model", "openai:test-model"]
    script = [Turn(calls=[("search", {"query": "paid leave"})]), Turn("25 days a year.")]
    with Hub({}, tmp_path) as hub, ChatServer(script) as service:
        env = hub.environment | service.environment
        stopped = thinkact(*ask, env=env)
        assert (stopped.returncode, stopped.stdout, service.bodies) == (2, "", [])
        assert "MiniLM" in stopped.stderr and "set THINKACT_SEARCH=words" in stopped.stderr.splitlines()[-1]
        hub.requests.clear()
        chosen = thinkact(*ask, env=env | {"THINKACT_SEARCH": "words"})
    assert chosen.stdout == "25 days a year.\n" and "Warning" not in chosen.stderr and not hub.requests


def test_a_model_that_is_first_needed_in_a_search_stops_the_run_too(handbook, monkeypatch):
    def english_only(name):
        if name not in ENGLISH:
            raise InputError("There is no network.")
        return load_encoder(name)

    monkeypatch.setattr(encoder, "load_encoder", english_only)
    write(
        handbook, {"de.md": "Der Parkplatz ist hinter dem Haus.", **{f"{n}.md": "The end." for n in range(5)}}
    )
    monkeypatch.setattr(ranking, "_POOL", 1)
    agent = Agent(ScriptedModel(["Action: search[Parkplatz]", "Answer: Nowhere."]), tools=[Library(handbook)])
    with pytest.raises(InputError, match=r"no network.*THINKACT_SEARCH=words"):
        agent.run("Parkplatz?")


def test_a_changed_api_of_the_tokenizer_raises(handbook, monkeypatch):
    monkeypatch.setattr(encoder, "_loaded", {})
    monkeypatch.setattr("tokenizers.Tokenizer", type("Tokenizer", (), {"from_buffer": lambda data: object()}))
    with pytest.raises(AttributeError, match="no_padding"):
        Library(handbook).search("dentist")


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json"])
@pytest.mark.parametrize("length", [0, 1000])
def test_a_damaged_copy_of_a_model_is_named(tmp_path, name, length):
    load_encoder(ENGLISH.embedder)
    folder = shutil.copytree(encoder._folder(ENGLISH.embedder), tmp_path / "copy")
    os.truncate(folder / name, length)
    with pytest.raises(InputError, match=r"copy is damaged\. Delete"):
        Encoder(folder)


def test_search_needs_no_torch(handbook):
    code = "import sys, thinkact; thinkact.Library(sys.argv[1]).search('dentist'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code, handbook], capture_output=True, text=True).stdout
    assert {"torch", "transformers", "onnxruntime"} & set(loaded.split()) == {"onnxruntime"}


def test_an_unknown_way_of_searching_is_refused(handbook, monkeypatch):
    monkeypatch.setenv("THINKACT_SEARCH", "vibes")
    with pytest.raises(InputError, match="meaning or words"):
        Library(handbook)
