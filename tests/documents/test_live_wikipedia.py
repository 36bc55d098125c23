import json
import os
import time

import pytest

from tests.documents.samples import Actions, titles, write
from tests.documents.wikipedia import Wikipedia
from thinkact.core.errors import ThinkactError
from thinkact.core.files import home
from thinkact.documents import Library
from thinkact.documents.search import mediawiki


@pytest.fixture
def site():
    site = Wikipedia()
    site.pages = {
        "Mercury": "Mercury is one of several things.",
        "Mercury (planet)": "A planet.\n\n\n== Orbit ==\nA year there lasts 88 days.\n\n== Notes ==",
        "Red Sea": "An inlet.",
        "C": "A letter.",
    }
    site.redirects, site.ambiguous = {"Erythraean Sea": "Red Sea"}, {"Mercury"}
    yield site
    site.shutdown()
    site.server_close()
    assert site.violations == []


def test_recorded_replies_are_understood(site, shared):
    def recorded(name):
        return json.loads(shared(f"data/wikipedia/api/{name}.json").read_bytes())

    site.recorded = {"Python (programming language)": recorded("extract"), "Pythn": recorded("missing-page")}
    site.recorded |= {"pythn": recorded("search"), "hallelujah": recorded("search-suggestion")}
    for pair in recorded("pairs-2014"):
        if pair["params"].get("srsearch") == "hallelulejah":
            site.recorded["hallelulejah"] = pair["response"]
    run = Actions(Library(wiki=site.url, protocol="paper"))
    assert run.search("Python (programming language)").text.startswith("Python is a high-level, general")
    assert (
        run.lookup("conceived in").evidence[0].source.endswith("/wiki/Python_(programming_language)#History)")
    )
    assert "Similar: ['Python (programming language)', 'History of Python', " in run.search("Pythn").text
    assert Library(wiki=site.url).search("hallelulejah")[0].text.startswith("Python is a high-level")


def test_redirects_case_disambiguation_and_missing_pages(site):
    run = Actions(Library(wiki=site.url, protocol="paper"))
    assert run.search("erythraean Sea").text == run.search("red sea").text == "An inlet."
    assert run.search("Mercury").text == "Could not find Mercury. Similar: ['Mercury (planet)']."
    assert run.search("Atlantis").text == "Could not find Atlantis. Similar: []."


def test_default_search_quotes_the_page_and_not_the_snippet(site):
    output = Actions(Library(wiki=site.url)).search("How many days is a year there?")
    assert output.text == f"[1] {output.evidence[0].source}\nA year there lasts 88 days."
    assert output.evidence[0].source.endswith("/wiki/Mercury_(planet)#Orbit)")


def test_a_query_is_never_syntax(site):
    library = Library(wiki=site.url)
    for query in ("C#", "Atlantis|Red Sea", 'intitle:"sea" NOT -red*', "long " * 99):
        assert library.page(query) is None


def test_replies_are_cached_on_disk_and_outlive_an_outage(site):
    assert Library(wiki=site.url).page("Red Sea") == Library(wiki=site.url).page("Red Sea")
    assert len(site.requests) == 1
    for path in (home() / "wikipedia").rglob("*.json"):
        os.utime(path, (0, 0))
    site.troubles = [(503, 0, "down")] * 10
    assert Library(wiki=site.url, warn=(warnings := []).append).page("Red Sea").text == "An inlet."
    assert "over a week old" in warnings[0]


def test_pauses_are_kept_and_refusals_are_not_cached(site, monkeypatch):
    monkeypatch.setattr(mediawiki, "_LAG_WAIT", 0.3)
    site.troubles = [(429, 1, "slow down"), (200, 0, {"error": {"code": "maxlag"}})]
    started = time.monotonic()
    assert Library(wiki=site.url).page("Red Sea").text == "An inlet."
    assert time.monotonic() - started >= 1.3
    assert [request["maxlag"] for request in site.requests] == ["5"] * 3


def test_a_long_pause_is_reported_and_binds_later_searches(site, monkeypatch):
    monkeypatch.delenv("THINKACT_CONTACT", raising=False)
    site.troubles = [(429, 3600, "slow down")]
    library = Library(wiki=site.url)
    for query in ("Red Sea", "C"):
        with pytest.raises(ThinkactError, match=r"busy.*THINKACT_CONTACT"):
            library.search(query)
    assert len(site.requests) == 1


def test_the_operators_contact_is_sent(site, monkeypatch):
    monkeypatch.setenv("THINKACT_CONTACT", "ops@example.org")
    Library(wiki=site.url).page("C")
    (agent,) = site.agents
    assert agent.startswith("thinkact/") and agent.endswith(" (ops@example.org)")


def test_documents_still_answer_when_wikipedia_does_not(site, tmp_path):
    notes = write(tmp_path / "notes", {"trip.txt": "We sail the sea in May."})
    assert titles(Library(notes, wiki=site.url), "Red Sea") == ["Red Sea", "trip"]
    site.troubles = [(200, None, "<html>Sign in to this network</html>")]
    assert titles(Library(notes, wiki=site.url, warn=(warnings := []).append), "sail") == ["trip"]
    assert "not an API reply" in warnings[0]


def test_languages_name_their_wikipedia():
    assert Library(wiki=["JA", "zh-min-nan", "https://wiki.example.org/"]).wikis == (
        "https://ja.wikipedia.org/w/api.php",
        "https://zh-min-nan.wikipedia.org/w/api.php",
        "https://wiki.example.org/w/api.php",
    )
