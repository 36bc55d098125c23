"""A MediaWiki XML dump, streamed one page at a time."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from unicodedata import normalize
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from thinkact.core.errors import MissingExtra
from thinkact.documents import limits
from thinkact.documents.pages import Page
from thinkact.documents.readers.file import File
from thinkact.documents.readers.outline import url_part, wiki_outline

_REDIRECT = re.compile(r"\s*#REDIRECT\s*:?\s*\[\[([^\]|]+)", re.IGNORECASE)
_UNSHOWN_NAMESPACES = ("-2", "6", "14")  # media, files and categories, whatever the wiki calls them


def read(file: File) -> Iterator[Page]:
    with file.open() as stream:
        if b"<mediawiki" not in stream.read(4096).replace(b"\0", b""):
            raise limits.Unreadable("it is not a MediaWiki dump, the one kind of XML that can be read")
    if not find_spec("mwparserfromhell"):
        file.read_again = True  # not part of the version, or an index would lose its dumps with the extra
        raise MissingExtra("Reading a MediaWiki dump", "wikidump")
    from mwparserfromhell.parser import ParserError

    from thinkact.documents.readers.wikitext import Wikitext

    base, wikitext, text = "", Wikitext(), ""
    for element in _elements(file):
        if element.tag == "siteinfo":
            main_page = element.findtext("base", "")
            base = re.sub(r"[^/=]*$", "", main_page)
            spaces = [
                one.text or "" for one in element.iter("namespace") if one.get("key") in _UNSHOWN_NAMESPACES
            ]
            wikitext = Wikitext(spaces)
        elif element.tag == "revision":
            text = normalize("NFC", element.findtext("text", ""))  # the newest comes last
        else:
            title = normalize("NFC", element.findtext("title", "").strip())
            if title and element.findtext("ns", "0").strip() == "0":
                if target := _redirect(element, text):
                    yield Page(title, redirect=target)
                else:
                    try:
                        lines, ambiguous = wikitext.prose(text)
                    except (RecursionError, ParserError):
                        file.notes.append(f'the page "{title}" is skipped: its markup cannot be parsed')
                        continue
                    yield wiki_outline(title, lines).article(
                        base and base + url_part(title), file.name, ambiguous
                    )
            text = ""


def _redirect(page: Element, text: str) -> str:
    marked, written = page.find("redirect"), _REDIRECT.match(text)
    target = (marked is not None and marked.get("title")) or (written[1] if written else "")
    return target.partition("#")[0].replace("_", " ").strip()


def _elements(file: File) -> Iterator[Element]:
    """The site's details, each revision and each page, forgotten as soon as they are read."""
    parser: XMLPullParser[Element] = XMLPullParser(["start", "end"])
    parents: list[Element] = []
    held = 0
    with file.open() as stream:
        try:
            while block := stream.read1(2**16):
                limits.check_size(held := held + len(block), limits.RECORD_BYTES, "one page")
                parser.feed(block)
                element: Element
                for event, element in parser.read_events():  # type: ignore[misc,assignment]
                    if event == "start":
                        parents.append(element)
                        limits.check_nesting(len(parents))
                        continue
                    parents.pop()
                    element.tag = element.tag.rpartition("}")[2]
                    if element.tag in ("siteinfo", "revision", "page") and parents:
                        yield element
                        parents[-1].remove(element)
                        held = 0
            parser.close()
        except ParseError as error:
            raise limits.Unreadable(f"its XML is cut short or damaged ({error})") from error
