"""Live Wikipedia, or any MediaWiki with the TextExtracts extension."""

import re
from html import unescape

from thinkact.documents import passages
from thinkact.documents.pages import Hit, Page, Passage, Piece, Unavailable, Warn
from thinkact.documents.readers.outline import url_part, wiki_outline
from thinkact.documents.search.mediawiki import Api
from thinkact.language.words import STOP_WORDS, title_key, without_suffix, words

_NO_TITLE = re.compile(r"[#<>\[\]|{}\x00-\x1f]|^.{256}")  # `|` would ask for two pages, and `C#` for `C`
_LONGEST_SEARCH = 300
_PAGES_READ = 3  # for one search; each is a request


class Wiki:
    def __init__(self, url: str, warn: Warn) -> None:
        self.name, self._api = url, Api(url, warn)

    def titled(self, title: str) -> list[Hit]:
        page = self.open(title)
        if page and not page.ambiguous:
            return [passages.opening(page, self.name, page.title)]
        found = self.matching(title, 10)
        # Wikipedia's titles are case-sensitive after their first letter.
        same = next((hit for hit in found if title_key(hit.title) == title_key(title)), None)
        page = page or (self.open(same.key) if same else None)
        hits = [passages.opening(page, self.name, page.title)] if page else []
        stem = title_key(without_suffix(title))
        return hits + [
            hit for hit in found if hit is not same and title_key(without_suffix(hit.title)) == stem
        ]

    def matching(self, query: str, limit: int) -> list[Hit]:
        # Bare lower-case words, since the search reads quotes, `-`, `*`, `?`, `intitle:` and `NOT` as syntax.
        plain = words(query)
        if not plain:
            return []
        hits, suggestion = self._search(" ".join(plain), limit)
        second = suggestion or " ".join(word for word in plain if word not in STOP_WORDS)
        if not hits and second:
            hits, _ = self._search(second, limit)
        return hits[:limit]

    def pieces(self, query: str, limit: int) -> list[Piece]:
        pages = (self.open(hit.key) for hit in self.matching(query, _PAGES_READ))
        return passages.pieces_among({page.title: page for page in pages if page}, self.name, query, limit)

    def open(self, key: str) -> Page | None:
        if _NO_TITLE.search(key):
            return None
        wanted = {"prop": "extracts|pageprops|info", "ppprop": "disambiguation", "inprop": "url"}
        reply = self._api.query(titles=key, redirects="1", explaintext="1", exsectionformat="wiki", **wanted)
        for found in reply.get("pages", {}).values():
            if "missing" in found or "invalid" in found or found.get("ns") != 0:
                continue
            if "extract" not in found:
                raise Unavailable(f"{self.name} gives no page text. It needs the TextExtracts extension.")
            outline = wiki_outline(found["title"], found["extract"].split("\n"))
            url = found.get("fullurl") or self._url(found["title"])
            page = outline.article(url, ambiguous="disambiguation" in found.get("pageprops", {}))
            return page if page.passages or page.ambiguous else None
        return None

    def close(self) -> None:
        self._api.close()

    def _search(self, text: str, limit: int) -> tuple[list[Hit], str]:
        # At least ten, so that searches which differ only in their limit share a cached reply.
        wanted = {"srlimit": str(min(max(limit, 10), 50)), "srprop": "snippet", "srinfo": "suggestion"}
        reply = self._api.query(list="search", srsearch=text[:_LONGEST_SEARCH], srnamespace="0", **wanted)
        hits = []
        for found in reply.get("search", []):
            title, snippet = found["title"], unescape(re.sub(r"<[^<>]*>", "", found.get("snippet", "")))
            passage = Passage(f"{title} ({self._url(title)})", " ".join(snippet.split()))
            hits.append(Hit(title, (passage,), self.name, title, snippet=True))
        return hits, reply.get("searchinfo", {}).get("suggestion", "")

    def _url(self, title: str) -> str:
        if self.name.endswith("/w/api.php"):
            return f"{self.name.removesuffix('/w/api.php')}/wiki/{url_part(title)}"
        return f"{self.name.removesuffix('api.php')}index.php?title={url_part(title)}"
