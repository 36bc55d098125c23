import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.documents.samples import Actions, jsonl, titles, write
from thinkact.core.errors import InputError, Mistake
from thinkact.core.steps import Evidence
from thinkact.documents import Library

PAGES = {
    "Málaga": "Málaga is a port. It lies in Spain. The port is old. Ships call. Figs grow. A sixth sentence.",
    "Mercury (planet)": "Mercury is the planet nearest the Sun.",
    "Mercury (element)": "Mercury is a liquid metal.",
    "C": "C is a letter.",
    "C++": "A programming language.",
    "Red Sea": "An inlet of the Indian Ocean.",
    "Red sea": "A colour of paint.",
    "Lighthouse": "A tower. "
    + "It is tall and white and stands by the water. " * 20
    + "Keepers burned colza oil.",
    "Harbour Song": "Harbour Song is a film shot in Red Sea towns.",
    "东京": "东京是日本的首都。它的人口约为一千四百万。",
    "富士山": "富士山は日本で最も高い山です。標高は3776メートルです。",
    "서울": "서울은 대한민국의 수도이다. 한강이 도시를 가로지른다.",
}


@pytest.fixture
def corpus(tmp_path):
    return write(tmp_path, {"pages.jsonl": jsonl(PAGES)}) / "pages.jsonl"


def test_the_best_page_comes_first(corpus):
    library = Library(corpus)
    expected = {
        "MALAGA": "Málaga",
        "Ma\u0301laga (city)": "Málaga",
        "mercury (metal)": "Mercury (element)",
        "Mercury planet": "Mercury (planet)",
        "c++": "C++",
        "c": "C",
        "Red sea": "Red sea",
        "Red Sea": "Red Sea",
        "keeper burning": "Lighthouse",
        "日本的首都是哪里": "东京",
        "高い山": "富士山",
        "한강": "서울",
        'title:(figs AND -"spain* \\ [': "Málaga",
    }
    assert {query: titles(library, query)[0] for query in expected} == expected
    assert [titles(library, query) for query in ("", "*", "\ud800", "zzz")] == [[], [], [], []]


def test_a_page_named_by_the_best_one_comes_next(corpus):
    found = titles(Library(corpus), "Where was the film Harbour Song shot, by an old Spain port or a sea?")
    assert found[:2] == ["Harbour Song", "Red Sea"]


def test_paper_protocol_has_the_papers_words(corpus):
    run = Actions(Library(corpus, protocol="paper"))
    assert run.lookup("port").text == "No more results."
    assert run.search("málaga").text == PAGES["Málaga"].removesuffix(" A sixth sentence.")
    assert run.lookup("PORT").text == "(Result 1 / 2) Málaga is a port."
    missed = run.search("Mercury (star)")
    assert missed.text.startswith("Could not find Mercury (star). Similar: ['Mercury (")
    assert missed.evidence == ()
    assert run.lookup("port").text == "(Result 2 / 2) The port is old."
    assert run.lookup("port").text == "No more results."
    assert run.search("zzz").text == "Could not find zzz. Similar: []."


def test_a_title_that_two_corpora_share_is_suggested_once(tmp_path):
    for name in ("one", "two"):
        page = {"title": "Red Sea", "text": f"The Red Sea is in corpus {name}."}
        (tmp_path / f"{name}.jsonl").write_text(json.dumps(page))
    run = Actions(Library(tmp_path / "one.jsonl", tmp_path / "two.jsonl", protocol="paper"))
    assert run.search("Red").text == "Could not find Red. Similar: ['Red Sea']."


def test_search_by_page_shows_the_best_passage_and_other_pages(corpus):
    output = Actions(Library(corpus), search="page").search("burned colza oil, or liquid")
    passage, others = output.text.split("\n")
    assert passage.startswith("Lighthouse: ") and passage.endswith("Keepers burned colza oil.")
    assert len(passage) < 620
    assert others == "Other pages: Mercury (element)"
    assert output.evidence == (Evidence("Lighthouse (pages.jsonl, line 8)", passage),)


def test_lookup_reads_unspaced_scripts_and_other_word_forms(corpus):
    run = Actions(Library(corpus))
    run.search("富士山")
    assert run.lookup("標高").text == "(Result 1 / 1) 標高は3776メートルです。"
    run.search("Malaga")
    assert run.lookup("which ship calls").text == "(Result 1 / 1) Ships call."
    assert run.lookup("mayor").evidence == ()


def test_lookup_of_a_heading_shows_what_is_under_it(tmp_path):
    run = Actions(
        Library(write(tmp_path / "notes", {"a.md": "# Rules\nRead them.\n## Leave\nIt is 25 days."}))
    )
    run.search("a.md")
    assert run.lookup("leave").text == "(Result 1 / 1) Leave\nIt is 25 days."


def test_a_resumed_run_goes_on_from_its_memory_even_if_the_corpus_has_moved_on(corpus):
    first = Actions(Library(corpus))
    first.search("Málaga")
    first.lookup("port")
    corpus.write_text(jsonl({"Oslo": "A port."} | PAGES))
    assert Actions(Library(corpus), first.memory).lookup("port").text == "(Result 2 / 2) The port is old."


@pytest.mark.heavy
def test_runs_that_share_a_library_keep_their_own_page(corpus):
    library = Library(corpus)

    def run(title):
        actions = Actions(library)
        actions.search(title)
        return actions.lookup("Mercury").text

    names = ["Mercury (planet)", "Mercury (element)"] * 4
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, names)) == [f"(Result 1 / 1) {PAGES[name]}" for name in names]


def test_a_long_document_does_not_crowd_out_the_rest(tmp_path):
    rows = "item,colour\n" + "".join(f"Kettle {number},teal\n" for number in range(50))
    library = Library(
        write(tmp_path / "notes", {"stock.csv": rows, "a.txt": "The big hall door is teal too."})
    )
    assert sorted(titles(library, "teal")) == ["a", "stock"]
    assert library.search("kettle 42")[0].source == "notes/stock.csv, row 44"
    assert library.page("stock").text.count("\n") == 49


def test_naming_a_document_does_not_pull_the_search_to_its_opening(tmp_path, corpus):
    text = "# Handbook\nWelcome.\n## Leave\nIt is 25 days."
    library = Library(write(tmp_path / "notes", {"a.md": text, "pages.jsonl": corpus.read_bytes()}))
    assert library.search("What does the Handbook say of leave?")[0].text == "Leave\nIt is 25 days."


@pytest.mark.heavy
def test_a_small_source_competes_with_a_large_one(tmp_path, corpus):
    notes = write(tmp_path / "notes", {"trip.txt": "The ferry leaves the old port at noon."})
    assert titles(Library(corpus, notes), "ferry from the old port")[:2] == ["trip", "Málaga"]


def test_arguments_are_coerced_or_explained(corpus):
    search = Actions(Library(corpus)).tools["search"]
    assert search.bind({"query": 1984}) == {"query": "1984"}
    for args in ({}, {"q": "x"}, {"query": "x", "limit": 2}, {"query": None}, {"query": " "}):
        with pytest.raises(Mistake, match='"query"'):
            search.bind(args)


def test_bad_settings_are_refused_at_once(corpus):
    for paths, options, cause in (
        (["nowhere"], {}, "nowhere"),
        ([""], {}, "no file"),
        ([], {}, "--docs"),
        ([], {"wiki": "English!"}, "language code"),
        ([corpus], {"protocol": "x"}, "paper"),
    ):
        with pytest.raises(InputError, match=cause):
            Library(*paths, **options)


def test_importing_loads_no_engine_or_reader():
    code = "import sys, thinkact.documents; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "thinkact.documents.library" in loaded
    assert not {"tantivy", "lxml", "httpx2", "thinkact.documents.readers"} & set(loaded)
