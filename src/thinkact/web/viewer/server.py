"""The routes, and the server that answers them on loopback."""

import asyncio
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from thinkact.core.errors import ThinkactError
from thinkact.html.page import styles
from thinkact.recipes import Recipe
from thinkact.store import RunStore, open_store
from thinkact.web.listener import Listener, listen
from thinkact.web.viewer.actions import Actions, form_endpoint
from thinkact.web.viewer.agents import Agents
from thinkact.web.viewer.auth import TokenMiddleware
from thinkact.web.viewer.background_runs import BackgroundRuns
from thinkact.web.viewer.evaluations import EvaluationPages
from thinkact.web.viewer.responses import error_page
from thinkact.web.viewer.runs import RunPages
from thinkact.web.viewer.sources import SourcePages

_DEFAULT_PORT = 8422
# Windows takes media types from its registry, where they are often wrong.
_ASSETS = {"viewer.css": "text/css", "viewer.js": "text/javascript", "icon.svg": "image/svg+xml"}


class Viewer(Listener):
    """Serves the viewer, and listens at once. With no port it takes the default, or else any free one."""

    def __init__(
        self,
        store: Path | str | bool,
        recipe: Recipe,
        port: int | None = None,
        warn: Callable[[str], None] | None = None,
    ) -> None:
        # Runs write through a connection of their own, so that a slow search does not hold them up.
        agents = Agents(recipe, open_store(store), warn)
        shown = open_store(store)
        listening, self._runner = listen("127.0.0.1", port, _DEFAULT_PORT), BackgroundRuns(shown)
        auth = TokenMiddleware(_app(shown, agents, self._runner), listening.getsockname()[1])
        self.address = auth.address
        self._runner.start_task(agents.documents.index)
        super().__init__(auth, listening)

    async def stop_runs(self) -> None:
        await asyncio.to_thread(self._runner.stop_all)


def _app(store: RunStore, agents: Agents, runner: BackgroundRuns) -> Starlette:
    runs, actions = RunPages(store, agents, runner), Actions(store, agents, runner)
    evaluations, sources = EvaluationPages(store), SourcePages(store, agents)
    changes = (actions.follow, actions.fork, actions.resume, actions.stop, actions.mark, actions.decide)
    routes = [
        Route("/", runs.listing),
        Route("/runs", form_endpoint(actions.ask), methods=["POST"]),
        Route("/runs/{id}", runs.run),
        Route("/runs/{id}/prompt", runs.prompt),
        Route("/runs/{id}/draft", runs.draft),
        Route("/runs/{id}/sources/{number:int}", sources.source),
        Route("/runs/{id}/sources/{number:int}/page.png", sources.picture),
        Route("/runs/{id}/compare", runs.comparison),
        *(
            Route(f"/runs/{{id}}/{change.__name__}", form_endpoint(change), methods=["POST"])
            for change in changes
        ),
        Route("/evaluations", evaluations.listing),
        Route("/evaluations/compare", evaluations.comparison),
        Route("/evaluations/{id}", evaluations.evaluation),
        Route("/evaluations/{id}/table", evaluations.table),
        Route("/evaluations/{id}/mark", form_endpoint(actions.mark_cases), methods=["POST"]),
        Route("/static/{name}", _asset),
    ]
    handlers = dict.fromkeys((HTTPException, ThinkactError, Exception), error_page)
    return Starlette(routes=routes, exception_handlers=handlers)


def _asset(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _ASSETS:
        raise HTTPException(404)
    text = (files("thinkact.web.viewer") / "static" / name).read_text("utf-8")
    # The address changes with each start, so a cached copy is never stale.
    headers = {"Cache-Control": "private, max-age=86400"}
    return Response(styles() + text if name.endswith(".css") else text, 200, headers, _ASSETS[name])
