"""Self-consistency, and falling back from one strategy to another."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from thinkact.core.kinds import VOTES, Tally
from thinkact.core.run import Run, together
from thinkact.core.steps import Outcome
from thinkact.core.task import Strategy, Task


def vote(strategy: Strategy, n: int = 21, temperature: float = 0.7) -> Strategy:
    """Take the commonest answer of `n` samples. A tie goes to the earliest sample."""

    async def voting(run: Run, task: Task) -> Outcome:
        scope, sampled = run.child("vote"), replace(task, temperature=temperature)
        outcomes = await together(strategy(scope.child(index), sampled) for index in range(n))
        recorded = run.journal.first(VOTES, scope.path)
        tally = recorded.result if recorded else _tally(outcomes, task.question)
        scope.note(VOTES, tally)
        leaders = [one for group in tally["votes"][:1] for one in outcomes if one.answer == group["answer"]]
        winner = (leaders or outcomes)[0]
        return replace(winner, branch=f"{winner.branch}-sc", details=dict(tally))

    return voting


def _tally(outcomes: Sequence[Outcome], question: str) -> Tally:
    from thinkact.language.answers import same_answer  # its patterns are slow to compile

    def agree(one: object, other: object) -> bool:
        if isinstance(one, str) and isinstance(other, str):
            return one == other or same_answer(one, other, question)
        return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)

    groups: list[list[object]] = []
    for answer in (outcome.answer for outcome in outcomes if outcome.answer is not None):
        # With every member, since `50` agrees with both `$50` and `€50`.
        if group := next((group for group in groups if all(agree(answer, other) for other in group)), None):
            group.append(answer)
        else:
            groups.append([answer])
    ranked = sorted(groups, key=len, reverse=True)
    return {
        "votes": [{"answer": group[0], "count": len(group)} for group in ranked],
        "samples": len(outcomes),
    }


def unanswered(outcome: Outcome) -> bool:
    return outcome.stop_reason != "answered"


def no_majority(outcome: Outcome) -> bool:
    votes = outcome.details["votes"]
    return not votes or bool(votes[0]["count"] < outcome.details["samples"] / 2)


def fallback(first: Strategy, second: Strategy, when: Callable[[Outcome], bool] = unanswered) -> Strategy:
    """Use `second` when `first` has not done well enough, and the budget allows."""

    async def falling_back(run: Run, task: Task) -> Outcome:
        outcome = await first(run, task)
        if outcome.stop_reason in ("budget", "refused") or not when(outcome):
            return outcome
        rescue = await second(run, task)
        return replace(rescue, details=outcome.details | rescue.details)

    return falling_back
