"""The runs that a person marked or corrected, as examples for the questions that are most like theirs."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from thinkact.core.errors import InputError
from thinkact.core.record import Record
from thinkact.core.steps import Call, Example, Step
from thinkact.language.words import keywords, title_key
from thinkact.results.result import Result, read_result
from thinkact.store import RunStore

_MOST_CONSIDERED = 2000  # the newest marked runs, and as many forks
_LEAST_LIKENESS = 0.1
_LONGEST_TEXT = 400  # characters of a thought or an observation
_LONGEST_EXAMPLE = 4000


@dataclass(frozen=True)
class GoodRuns:
    """Give this as `examples`, to show the model up to `limit` good runs of the same owner and store."""

    limit: int = 3

    def __post_init__(self) -> None:
        if not isinstance(self.limit, int) or not 0 < self.limit <= 50:
            raise InputError(f"GoodRuns takes a limit from 1 to 50, not {self.limit!r}.")

    def pool(self, store: RunStore, owner: str | None) -> list[Record]:
        """Return the runs that may be shown, oldest first."""
        marked = store.records(_MOST_CONSIDERED, owner=owner, good=True)
        forks = store.records(_MOST_CONSIDERED, owner=owner, stop_reason="answered", forked=True)
        edited = (one for one in forks if one.settings.fork and one.settings.fork["thought"])
        answered = (one for one in marked if one.summary.get("answer") is not None)
        return sorted([*answered, *(one for one in edited if not one.imported)], key=lambda one: one.created)

    def examples_for(self, run: Record, tools: Collection[str], store: RunStore) -> tuple[Example, ...]:
        """Return the examples, with the most alike last, which is nearest to the question."""
        alike = (one for one in self.pool(store, run.owner) if one.settings.in_world == run.settings.in_world)
        newest = {title_key(one.question): one for one in alike}  # a later correction stands
        if run.evaluation:
            newest.pop(title_key(run.question), None)
        examples: list[Example] = []
        for record in _by_likeness(run.question, list(newest.values())):
            example = _as_example(read_result(record, store.entries(record.id)))
            called = {call.tool for step in example.steps for call in step.calls}
            if called <= set(tools) and len(str(example.to_json())) <= _LONGEST_EXAMPLE:
                examples.append(example)
            if len(examples) == self.limit:
                break
        return tuple(reversed(examples))


def _by_likeness(question: str, records: Sequence[Record]) -> list[Record]:
    """By the cosine of their words, where a word counts for less the more questions hold it."""
    asked, held = keywords(question), [keywords(record.question) for record in records]
    counts = Counter(word for words in (asked, *held) for word in words)

    def weight(words: Iterable[str]) -> float:
        return sum(math.log(2 + len(held) / counts[word]) ** 2 for word in words)

    scores = [weight(asked & words) / (math.sqrt(weight(asked) * weight(words)) or 1) for words in held]
    ranked = sorted(zip(scores, records, strict=True), key=lambda pair: (-pair[0], -pair[1].created))
    return [record for score, record in ranked if score >= _LEAST_LIKENESS]


def _as_example(result: Result) -> Example:
    """Without its failed calls, and with what was cited in place of a long observation."""

    def shown(number: int, call: Call) -> Call:
        seen = call.observation or ""
        quotes = [one.quote for one in result.citations if one.step == number and one.quote in seen]
        return Call(
            call.tool, call.args, _short(" ".join(quotes) if quotes and seen[_LONGEST_TEXT:] else seen)
        )

    steps = []
    for number, step in enumerate(result.steps, 1):
        calls = tuple(shown(number, call) for call in step.calls if not call.error)
        thought = step.thought if step.replaced_thought is not None else _short(step.thought)
        if calls or number == len(result.steps):
            steps.append(Step(thought, calls, step.answer, not_found=step.not_found))
    return Example.from_json(Example(result.question, tuple(steps), copy_of=result.id).to_json())


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} …"
