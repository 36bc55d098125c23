"""The pages that open a cited document at its quote. An address names a run's source, and never a file."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from thinkact.core.errors import InputError
from thinkact.core.record import Record
from thinkact.core.steps import Citation
from thinkact.results.result import read_result
from thinkact.store import RunStore
from thinkact.web.viewer.agents import Agents
from thinkact.web.viewer.quotes import Located, from_documents, locate
from thinkact.web.viewer.responses import render
from thinkact.web.viewer.runs import find_run

if TYPE_CHECKING:
    from thinkact.documents.readers.pdf_picture import Picture

_AROUND = 60  # passages on each side; a sheet may have a million
_PDF_PAGE = re.compile(r"(?i)\.pdf, page (\d+)")


@dataclass(frozen=True)
class SourcePages:
    store: RunStore
    agents: Agents

    def source(self, request: Request) -> Response:
        record, cited, located, problem = self._find(request)
        if not located:
            return render(request, "source.html", record=record, cited=cited, located=None, problem=problem)
        middle, count = request.query_params.get("at", ""), len(located.page.passages)
        at = min(int(middle), count - 1) if middle.isdecimal() and len(middle) < 10 else located.passage
        shown = range(max(0, at - _AROUND), min(count, at + _AROUND + 1))
        return render(
            request,
            "source.html",
            record=record,
            cited=cited,
            number=request.path_params["number"],
            located=located,
            picture=None if middle else _picture(located, drawn=False),
            shown=shown,
            earlier=max(0, shown.start - _AROUND - 1) if shown.start else None,
            later=shown.stop + _AROUND if shown.stop < count else None,
        )

    def picture(self, request: Request) -> Response:
        located = self._find(request)[2]
        if not (located and (picture := _picture(located, drawn=True))):
            raise HTTPException(404)
        return Response(picture.png, media_type="image/png")

    def _find(self, request: Request) -> tuple[Record, Citation, Located | None, str]:
        """The last value says why the documents cannot be searched, if they cannot."""
        record, number = find_run(self.store, request), request.path_params["number"]
        entries = self.store.entries(record.id)
        result = read_result(record, entries)
        sources = result.citations or result.nearest
        cited = sources[number - 1] if 1 <= number <= len(sources) else None
        quoted = cited and from_documents(record, result, entries, cited)
        if not quoted or not (docs := self.agents.docs_for(record)):
            raise HTTPException(404)
        try:
            return record, quoted.cited, locate(docs, quoted), ""
        except InputError as error:
            return record, quoted.cited, None, self.agents.moved(docs) or str(error)


def _picture(located: Located, *, drawn: bool) -> "Picture | None":
    if not (
        located.file and located.file.suffix.lower() == ".pdf" and (page := _PDF_PAGE.findall(located.source))
    ):
        return None
    from thinkact.documents.readers.pdf_picture import picture_of

    return picture_of(located.file, int(page[-1]), located.marked, drawn=drawn)
