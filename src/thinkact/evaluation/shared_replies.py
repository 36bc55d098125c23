"""Rows that have a part in common, as a hybrid has with ReAct and CoT-SC, pay for its replies once."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from thinkact.core.model import Model, OnDelta, Reply, Request, to_json
from thinkact.evaluation.fingerprints import digest
from thinkact.evaluation.plans import method
from thinkact.results.exchanges import exchanges
from thinkact.store import RunStore

Replies = Mapping[str, Reply]  # by the digest of the whole request
_HYBRIDS = ("react-cot-sc", "cot-sc-react")


def share_a_strategy(strategy: str, other: str) -> bool:
    def parts(name: str) -> set[str]:
        return {"react", "cot-sc"} if method(name) in _HYBRIDS else {method(name)}

    return not parts(strategy).isdisjoint(parts(other))


def replies_in(store: RunStore, runs: Iterable[str]) -> Replies:
    recorded = (one for run in runs if store.exists(run) for one in exchanges(store.entries(run)))
    return {
        _digest(one["request"]): replace(Reply.from_json(one["reply"]), model=one["model"])
        for one in recorded
        if "reply" in one
    }


def _digest(request: Mapping[str, Any]) -> str:
    return digest({name: value for name, value in request.items() if value})


class CachedModel(Model):
    """Answers from recorded replies where it can, and asks the model for the rest."""

    def __init__(self, model: Model, replies: Replies) -> None:
        self._model, self._replies = model, replies
        self._mirror()

    async def prepare(self) -> None:
        await self._model.prepare()
        self._mirror()

    def conceal(self, text: str) -> str:
        return self._model.conceal(text)

    async def complete(self, request: Request, on_delta: OnDelta | None = None) -> Reply:
        return self._replies.get(_digest(to_json(request))) or await self._model.complete(request, on_delta)

    def _mirror(self) -> None:
        for name in Model.__annotations__:
            setattr(self, name, getattr(self._model, name))
