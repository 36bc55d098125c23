"""Runs an evaluation's cases side by side, and stores each score as it comes."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from thinkact.agent import Agent
from thinkact.benchmarks import open_world
from thinkact.benchmarks.benchmark import Case, Progress, Scorer, without_gold
from thinkact.core.bugs import attributed
from thinkact.core.errors import ThinkactError
from thinkact.core.threads import in_thread
from thinkact.evaluation.scores import BEGUN, begun, graded_score
from thinkact.evaluation.shared_replies import Replies, replies_in
from thinkact.results.result import Result
from thinkact.store import RunStore
from thinkact.store.evaluations import Evaluation, Score

_OUTAGES_IN_A_ROW = 20  # after this many the model is down, and the other cases are left for later


@dataclass(frozen=True)
class Job:
    """Holds a case without its answer, so that whatever runs it has nothing to give away."""

    case: Case
    run: str
    evaluation: str
    replies: Replies = field(default_factory=dict)  # that the model gave to this case in other rows


MakeAgent = Callable[[Job, RunStore], Agent]
Perform = Callable[[MakeAgent, Job, RunStore], Awaitable[Result]]


async def run_locally(make_agent: MakeAgent, job: Job, store: RunStore) -> Result:
    """Run the case, or go on from where its stored run stopped."""
    agent, spec = make_agent(job, store), job.case.world
    world = await in_thread(open_world, spec) if isinstance(spec, dict) else spec and spec()
    try:
        if await store.call(store.exists, job.run):
            return await agent.aresume(job.run, world=world)
        return await agent.arun(job.case.question, world=world, id=job.run, evaluation=job.evaluation)
    finally:
        # After a cancellation a step may still be going on in its thread.
        cancelled = (task := asyncio.current_task()) and task.cancelling()
        if (close := getattr(world, "close", None)) and not cancelled:
            await in_thread(close)


@dataclass(frozen=True)
class Runner:
    store: RunStore
    cases: Sequence[Case]
    scorer: Scorer
    concurrency: int
    perform: Perform = run_locally
    reuse_from: Sequence[str] = ()  # evaluations of the same cases, whose replies need not be asked for again

    async def run(
        self, evaluation: Evaluation, make_agent: MakeAgent, progress: Progress | None = None
    ) -> None:
        call, kept = self.store.call, self.store.evaluations
        attempted, total = await call(kept.attempted, evaluation.id), len(self.cases)
        # Untried cases go first, so that a few which always fail cannot hold up the rest.
        scores = () if all(attempted.values()) else await call(kept.scores, evaluation.id)
        tried = {score.position for score in scores if score.stop_reason != BEGUN}
        waiting = sorted((at for at in range(total) if not attempted.get(at)), key=tried.__contains__)
        queue, done, outages = iter(waiting), total - len(waiting), 0
        errors: list[Exception] = []

        async def work() -> None:
            nonlocal done, outages
            while not errors and outages < _OUTAGES_IN_A_ROW and (position := next(queue, None)) is not None:
                try:
                    score = await self._run_case(evaluation, position, make_agent, position not in attempted)
                except Exception as error:  # the cases under way still finish, so their work is kept
                    errors.append(error)
                    return
                done, outages = done + 1, outages + 1 if score.stop_reason == "failed" else 0
                if progress:
                    progress(done, total)
                await asyncio.sleep(0)  # a model that never waits would keep Ctrl-C out

        if progress and waiting:
            progress(done, total)
        await asyncio.gather(*(work() for _ in range(min(self.concurrency, len(waiting)))))
        if errors:
            raise errors[0]

    async def _run_case(
        self, evaluation: Evaluation, position: int, make_agent: MakeAgent, new: bool
    ) -> Score:
        case = self.cases[position]
        number = f"{position + 1:0{len(str(len(self.cases)))}}"
        run, other_runs = f"{evaluation.id}-{number}", [f"{other}-{number}" for other in self.reuse_from]
        replies = await self.store.call(replies_in, self.store, other_runs) if other_runs else {}
        job = Job(without_gold(case), run, evaluation.id, replies)
        if new:
            await self.store.call(
                self.store.evaluations.save_score, evaluation.id, begun(case, position, run)
            )
        try:
            result = await self.perform(make_agent, job, self.store)
        except ThinkactError:
            raise
        except Exception as error:
            told = attributed(error)
            raise type(told)(f"Case {case.id or position + 1} (run {run}) stopped. {told}") from error
        score = await graded_score(case, position, result, self.scorer, evaluation.settings)
        await self.store.call(self.store.evaluations.save_score, evaluation.id, score)
        return score
