"""The documents that the viewer was started with: keeping their index current, and what it lacks."""

import math
import time
from collections.abc import Sequence

from thinkact.core import activity
from thinkact.core.bugs import attributed
from thinkact.core.errors import InputError
from thinkact.core.threads import in_thread
from thinkact.documents import Library
from thinkact.documents.library import existing
from thinkact.documents.pages import Warn
from thinkact.recipes import Recipe

INDEXING = "Indexing the documents"
_LOOK_EVERY = 10  # times as long as a look for changed files took
_RETRY_SECONDS = 10.0


class ViewerDocuments:
    def __init__(self, recipe: Recipe, warn: Warn) -> None:
        self._recipe, self._warn = recipe, warn
        self._state: object = None
        self._next_look = 0.0
        self.left_out: dict[str, list[str]] = {}  # each file's reasons
        self.problem = ""

    @property
    def is_due(self) -> bool:
        return bool(self._recipe.docs) and time.monotonic() >= self._next_look

    async def index(self) -> None:
        """Index what has changed, so that a question does not wait and the pages list what is left out."""
        from thinkact.documents.sources import state_of

        if not self.is_due:
            return
        began, pause, self._next_look = time.monotonic(), _RETRY_SECONDS, math.inf
        try:
            state = await in_thread(lambda: [state_of(existing(path), ()) for path in self._recipe.docs])
            took = time.monotonic() - began
            if state != self._state:
                await self._update()
            self._state, self.problem, pause = state, "", _LOOK_EVERY * took
        except Exception as error:  # no caller waits for this job
            self._state, self.left_out, self.problem = None, {}, str(attributed(error))
        finally:
            self._next_look = time.monotonic() + pause

    def left_out_of(self, docs: Sequence[str]) -> dict[str, list[str]]:
        """Other documents than the viewer's own are not indexed for this, so their last index tells."""
        if list(docs) == self._recipe.to_json()["docs"] or not docs:
            return self.left_out if docs else {}
        try:
            return _left_out(docs)
        except InputError:  # such as a folder that has moved
            return {}

    async def _update(self) -> None:
        recipe = self._recipe
        library = Library(
            *recipe.docs, embed=recipe.embed, progress=activity.reporter(INDEXING), warn=self._warn
        )
        try:
            tools = await library.tools()
            self.left_out = await in_thread(_left_out, recipe.docs)
            for tool in tools:
                await tool.prepare()
        finally:
            await library.aclose()


def _left_out(docs: Sequence[str]) -> dict[str, list[str]]:
    from thinkact.documents.sources import left_out_of

    return {file: reasons for path in docs for file, reasons in left_out_of(existing(path)).items()}
