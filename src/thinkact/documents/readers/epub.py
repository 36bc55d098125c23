"""An e-book, in its reading order, cut where its table of contents says that chapters start."""

from collections.abc import Iterator, Mapping

from lxml import etree

from thinkact.documents import limits
from thinkact.documents.pages import Page
from thinkact.documents.readers.archive import Archive, Element, opened, resolved
from thinkact.documents.readers.encoding import decode
from thinkact.documents.readers.file import File, Part
from thinkact.documents.readers.html import HtmlReader
from thinkact.documents.readers.outline import Outline

Contents = dict[tuple[str, str], str]  # each chapter's name, by its part and the id at which it starts


def read(file: File) -> Iterator[Page]:
    with opened(file, "EPUB") as archive:
        root = archive.xml("META-INF/container.xml").xpath("string(//rootfile/@full-path)")
        if not root:
            raise limits.Unreadable("it is damaged, or no EPUB file: it names no package")
        package = archive.xml(root)
        items = {item.get("id"): item for item in package.iterfind("manifest/item")}
        names = {key: resolved(root, item.get("href", "")) for key, item in items.items()}
        spine = [
            names[ref.get("idref")] for ref in package.iterfind("spine/itemref") if ref.get("idref") in names
        ]
        limits.check_count(len(spine), limits.PARTS, "chapters")
        locked = archive.optional_xml("META-INF/encryption.xml").iter("CipherReference")
        if not {resolved("", one.get("URI", "")) for one in locked}.isdisjoint(spine):
            raise limits.Unreadable("it is encrypted against copying")
        title = " ".join(package.findtext("metadata/title", "").split())
        book = _Book(title, _contents(archive, items, names))
        for name in names.values():
            if name.endswith(".css") and name in archive.names:
                book.add_styles(archive.read(name).decode(errors="replace"))
        for name in dict.fromkeys(spine):
            if name not in archive.names:
                file.notes.append(f"the part {name} is missing")
            elif not name.lower().endswith((".jpg", ".jpeg", ".png", ".gif")):
                book.add(name, decode(archive.read(name)))
    authors = ", ".join(filter(None, (one.text for one in package.iterfind("metadata/creator"))))
    parts = list(book.parts())
    yield file.page(title, [("", f"{title}\n{authors}".strip(), ()), *parts] if parts and authors else parts)


def _contents(archive: Archive, items: dict[str, Element], names: dict[str, str]) -> Contents:
    links: list[tuple[str, str, str]] = []
    for key, item in items.items():
        name = names[key]
        if name in archive.names and "nav" in item.get("properties", "").split():
            page = etree.HTML(decode(archive.read(name)).encode(), etree.HTMLParser(encoding="utf-8"))
            entries = [] if page is None else page.xpath("(//nav)[1]//a[@href]")
            links += [(name, one.get("href"), "".join(one.itertext())) for one in entries]
        elif name in archive.names and name.endswith(".ncx"):
            points = archive.xml(name).iterfind(".//navPoint[content]")
            links += [
                (name, one.find("content").get("src", ""), one.findtext("navLabel/text", ""))
                for one in points
            ]
    return {
        (resolved(name, link), link.partition("#")[2]): " ".join(label.split())[:150]
        for name, link, label in links
    }


class _Book(HtmlReader):
    def __init__(self, title: str, contents: Contents) -> None:
        super().__init__(Outline(title))
        self._title, self._contents, self._part = title, contents, ""
        self._chapters = [("", self.outline)]

    def add(self, part: str, html: str) -> None:
        self._part = part
        self._turn_to("")
        self.feed(html)

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if anchor := attributes.get("id") or attributes.get("name"):
            self._turn_to(anchor)
        super().start(tag, attributes)

    def _turn_to(self, anchor: str) -> None:
        if name := self._contents.get((self._part, anchor)):
            self.flush()
            self.outline = Outline(self._title or name)
            self._chapters.append((name, self.outline))

    def parts(self) -> Iterator[Part]:
        for name, outline in self._chapters:
            for _, text, headings in outline.parts():
                chapter = name or "".join(headings[-1:])
                above = tuple(dict.fromkeys(filter(None, (name, *headings))))
                yield chapter and f'chapter "{chapter}"', text, above
