"""Which case of one evaluation is which of another, though rows were added, removed or reordered."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from thinkact.store.evaluations import Score


def _name(score: Score) -> str:
    """A case with no id has its row's number, so a number does not say which case it is."""
    return "" if score.id.isdecimal() else score.id


def _question(score: Score) -> str:
    return " ".join(score.question.split())


# From the surest sign down. A file may repeat a question, and each case is paired once.
_KEYS: tuple[Callable[[Score], Hashable], ...] = (
    lambda score: (score.id, _question(score), expected_of(score)),
    lambda score: _name(score) and (_name(score), _question(score)),
    _name,
    lambda score: (_question(score), expected_of(score)),
    _question,
)


def expected_of(score: Score) -> frozenset[str]:
    return frozenset(score.expected)


def paired(before: Sequence[Score], after: Sequence[Score]) -> list[tuple[Score, Score]]:
    """Pair the cases, in the order of `before`. Cases with different names are never paired."""
    found: dict[int, Score] = {}
    for key_of in _KEYS:
        taken = {score.position for score in found.values()}
        waiting: defaultdict[Hashable, deque[Score]] = defaultdict(deque)
        for score in after:
            if score.position not in taken and (mark := key_of(score)):
                waiting[mark].append(score)
        for score in before:
            alike = waiting.get(key_of(score)) if score.position not in found else None
            if alike and len({_name(score), _name(alike[0])} - {""}) < 2:
                found[score.position] = alike.popleft()
    return [(score, found[score.position]) for score in before if score.position in found]
