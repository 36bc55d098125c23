"""How a stored run fares under today's code, found out with no model and no tool."""

from dataclasses import dataclass

from thinkact.agent.agent import Agent
from thinkact.core.bugs import attributed
from thinkact.core.entry import Entry
from thinkact.core.errors import Bug, Diverged
from thinkact.core.record import Record
from thinkact.store import RunStore, default_store


@dataclass(frozen=True)
class Finding:
    id: str
    status: str
    step: int | None = None  # the first that would differ
    differs: str | None = None  # how
    stuck: str | None = None  # why a run that has not finished could not go on


def store_of(agent: Agent | None) -> RunStore:
    """Return the agent's store, or the command line's if the agent was given none."""
    return agent.store if agent and agent._store else default_store()


async def examine(agent: Agent, record: Record, entries: list[Entry]) -> Finding:
    step, differs, stuck = None, None, None
    config = agent._additions.of(record, None, replaying=True).applied(agent._config)
    try:
        await (await config.replaying(record, entries, None)).replay(entries)
    except Exception as error:  # a user's strategy may raise anything
        step, differs = (
            (error.step, error.difference) if isinstance(error, Diverged) else (None, _cause(error))
        )
    if not record.finished:
        try:
            runner = await config.replaying(record, entries, None, rehearsal=True)
            outcome = await runner.replay(entries, rehearsal=True)
            stuck = outcome.error if outcome and outcome.stop_reason == "paused" else None
        except Exception as error:
            stuck = _cause(error)
    return Finding(record.id, record.status, step, differs, stuck)


def _cause(error: Exception) -> str:
    """A bug of ours says nothing about the run or the user's code, so it is no finding."""
    if isinstance(told := attributed(error), Bug):
        raise told
    return str(told)
