"""The pages that show evaluations."""

from dataclasses import dataclass
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from thinkact.core.errors import InputError
from thinkact.evaluation.reports import compare, list_evaluations, report
from thinkact.evaluation.scores import current_scores
from thinkact.store import RunStore
from thinkact.store.evaluations import Evaluation
from thinkact.web.viewer.responses import render, unchanged
from thinkact.web.viewer.runs import PAGE_SIZE, fingerprint
from thinkact.web.viewer.scores import FILTERS, ScoreLabel, group_named

T = TypeVar("T")
_REPORTS_A_PAGE = 20
_SIDES = ("baseline", "other")


def find_evaluation(store: RunStore, request: Request) -> Evaluation:
    try:
        return store.evaluations.get(request.path_params["id"])
    except InputError as error:
        raise HTTPException(404, str(error)) from error


@dataclass(frozen=True)
class EvaluationPages:
    store: RunStore

    def listing(self, request: Request) -> Response:
        every = list_evaluations(self.store)
        version = fingerprint(every)
        if response := unchanged(request, version):
            return response
        shown, paging = _page(request, every, _REPORTS_A_PAGE)
        reports = [report(self.store, one["id"]) for one in shown]
        chosen = [request.query_params.get(name) for name in _SIDES]
        return render(
            request,
            "evaluations.html",
            tables=[
                ids
                for one in shown
                if (ids := self.store.evaluations.group(one["id"]))[1:] and ids[-1] == one["id"]
            ],
            version=version,
            every=every,
            chosen=chosen,
            reports=reports,
            **paging,
        )

    def evaluation(self, request: Request) -> Response:
        evaluation = find_evaluation(self.store, request)
        group = request.query_params.get("cases", "")
        chosen, good = group_named(group), self.store.good_runs(evaluation.id)
        version = fingerprint(
            evaluation.finished, evaluation.running, self._pending_state(evaluation), sorted(good)
        )
        if response := unchanged(request, version):
            return response
        every = list(current_scores(self.store, evaluation))
        scores = list(filter(chosen.holds, every))
        labelled = all(score.labelled for score in every)
        # Nobody means to learn from the wrong cases, unless they have chosen them.
        to_mark = group or ("correct" if labelled else "")
        shown, paging = _page(request, scores, PAGE_SIZE)
        return render(
            request,
            "evaluation.html",
            version=version,
            report=report(self.store, evaluation.id),
            command=evaluation.command,
            rows=len(self.store.evaluations.group(evaluation.id)),
            from_python="recipe" not in evaluation.settings,
            cases=list(map(ScoreLabel, shown)),
            total=len(scores),
            group=group,
            heading=chosen.label,
            labelled=labelled,
            good=good,
            to_mark=to_mark,
            markable={score.run for score in every if group_named(to_mark).holds(score)},
            filters=[(name, label, sum(map(holds, every))) for name, (label, holds) in FILTERS.items()],
            **paging,
        )

    def table(self, request: Request) -> Response:
        """Show the evaluations that one command began, a row each."""
        kept = self.store.evaluations
        rows = [kept.get(id) for id in kept.group(find_evaluation(self.store, request).id)]
        version = fingerprint([(row.finished, row.running, self._pending_state(row)) for row in rows])
        if response := unchanged(request, version):
            return response
        reports = [report(self.store, row.id) for row in rows]
        return render(request, "table.html", version=version, reports=reports)

    def _pending_state(self, evaluation: Evaluation) -> object:
        """It changes when such a case does: anyone may resume its run."""
        attempted = self.store.evaluations.attempted(evaluation.id)
        if evaluation.running or all(attempted.values()):
            return len(attempted)
        return [score.stop_reason for score in current_scores(self.store, evaluation)]

    def comparison(self, request: Request) -> Response:
        ids = [request.query_params.get(name, "") for name in _SIDES]
        if ids[0] == ids[1]:
            raise InputError("Choose two different evaluations to compare.")
        difference = compare(self.store, *ids)
        changed, paging = _page(request, difference["changed"], PAGE_SIZE)
        reports = [report(self.store, id) for id in ids]
        return render(
            request,
            "difference.html",
            difference=difference,
            every=list_evaluations(self.store),
            reports=reports,
            changed=changed,
            **paging,
        )


def _page(request: Request, items: list[T], size: int) -> tuple[list[T], dict[str, int]]:
    asked, pages = request.query_params.get("page", ""), max(1, -(-len(items) // size))
    page = min(max(int(asked), 1), pages) if asked.isdecimal() and len(asked) < 10 else 1
    return items[(page - 1) * size : page * size], {"page": page, "pages": pages}
