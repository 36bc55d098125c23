import bz2
import re
import sys

import pytest

from tests.documents.samples import Actions, titles, write
from thinkact.core.errors import InputError
from thinkact.core.files import home
from thinkact.documents import Library

ZIM = "data/wikipedia/wikipedia_en_ray_charles_mini_2020-03.zim"


def test_a_real_archive_is_searched_through_its_own_index(shared):
    pytest.importorskip("libzim")
    library = Library(shared(ZIM))
    run = Actions(library)
    output = run.search("RAY CHARLES")
    assert output.text.startswith(
        f"[1] {output.evidence[0].source}\nRay Charles Robinson (September 23, 1930"
    )
    assert output.evidence[0].source == "Ray Charles (https://en.wikipedia.org/wiki/Ray_Charles)"
    assert run.lookup("Albany").text == (
        "(Result 1 / 1) Born: September 23, 1930, Albany, Georgia, U.S.\n"
        "(In Ray Charles (https://en.wikipedia.org/wiki/Ray_Charles#Infobox))"
    )
    assert "issued from" not in library.page("Ray Charles").text
    assert library.page("Georgia on my Mind").title == "Georgia on My Mind"
    assert titles(library, "Dedicated to You")[0] == "Dedicated to You (Ray Charles album)"
    assert titles(library, "Who lost his vision to glaucoma, zzzq?")[0] == "Ray Charles"
    assert titles(library, '"(*') == []
    assert not (home() / "indexes").exists()


@pytest.mark.parametrize("indexed", [True, False])
def test_an_archive_in_a_folder_follows_redirects(tmp_path, indexed):
    writer = pytest.importorskip("libzim.writer")

    class Article(writer.Item):
        def __init__(self, title, html):
            super().__init__()
            self.get_path = self.get_title = lambda: title
            self.get_mimetype = lambda: "text/html"
            self.get_contentprovider = lambda: writer.StringProvider(html)
            self.get_hints = lambda: {writer.Hint.FRONT_ARTICLE: True}

    notes = write(tmp_path / "notes", {"a.txt": "A fjord trip."})
    with writer.Creator(notes / "w.zim").config_indexing(indexed, "eng").config_nbworkers(1) as archive:
        archive.add_item(
            Article("Oslo", "<body><p>It lies on a fjord.<sup class='reference'>[1]</sup></body>")
        )
        archive.add_item(Article("Old town", '<meta http-equiv="refresh" content="0;URL=\'./Oslo#Old\'">'))
        archive.add_redirection("Christiania", "Christiania", "Oslo", {writer.Hint.FRONT_ARTICLE: True})
    library = Library(notes, warn=pytest.fail)
    assert library.page("christiania").text == library.page("Old town").text == "It lies on a fjord."
    assert sorted(titles(library, "fjord")) == ["Oslo", "a"]


def test_an_archive_that_cannot_be_opened_says_why(tmp_path, monkeypatch):
    pytest.importorskip("libzim")
    archive = write(tmp_path, {"w.zim": b"ZIM\x04" + bytes(99)}) / "w.zim"
    monkeypatch.setitem(sys.modules, "libzim.reader", None)
    with pytest.raises(InputError, match=r"w\.zim.*pip install"):
        Library(archive).search("x")
    monkeypatch.delitem(sys.modules, "libzim.reader")
    with pytest.raises(InputError, match=r"w\.zim.*damaged"):
        Library(archive).search("x")


def test_a_real_dump_gives_clean_prose(shared, tmp_path):
    opening = bz2.BZ2Decompressor().decompress(
        shared("data/wikipedia/enwiki-shortened.xml.bz2").read_bytes(), 10**6
    )
    dump = write(tmp_path, {"enwiki.xml-p1p99.bz2": bz2.compress(opening, 1)}) / "enwiki.xml-p1p99.bz2"
    library = Library(dump, warn=(warnings := []).append)
    page = library.page("Anarchism")
    assert page.text.startswith("Anarchism is a political philosophy that advocates self-governed societies")
    assert page.source == "Anarchism (https://en.wikipedia.org/wiki/Anarchism)"
    for title in ("Anarchism", "Autism", "Albedo", "Alabama"):
        assert not re.search(r"\{\{|\[\[|<ref|'''|thumb\||Category:", library.page(title).text)
    assert ["cut short" in warning for warning in warnings] == [True]


def test_a_dump_has_redirects_disambiguation_and_only_articles(tmp_path):
    def page(title, *texts, ns=0):
        revisions = "".join(f"<revision><text>{text}</text></revision>" for text in texts)
        return f"<page><title>{title}</title><ns>{ns}</ns>{revisions}</page>"

    pages = [
        page("Quicksilver", "#REDIRECT [[Hg]]"),
        page("Hg", "#redirect [[Mercury_(element)#Name]]"),
        page("Circle", "#REDIRECT [[Circle]]"),
        page("Mercury", "Two things. {{disambiguation}}"),
        page("Mercury (element)", "An old draft.", "Mercury is a metal."),
        page("Talk:Mercury", "Mercury chatter.", ns=1),
    ]
    dump = write(tmp_path, {"w.xml": f"<mediawiki>{''.join(pages)}</mediawiki>"}) / "w.xml"
    run = Actions(Library(dump, protocol="paper"))
    assert run.search("quicksilver").text == "Mercury is a metal."
    assert run.search("Mercury").text == "Could not find Mercury. Similar: ['Mercury (element)']."
    assert run.search("Circle").text == "Could not find Circle. Similar: []."
