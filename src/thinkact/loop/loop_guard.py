"""Notice a model that is going round in circles."""

from collections import Counter

from thinkact.core.steps import Step

_LONGEST_CYCLE = 5


class LoopGuard:
    """`repeating` calls for a nudge; `looping` says that the model went on all the same."""

    def __init__(self, *, revisits_are_normal: bool) -> None:
        self.repeating = self.looping = False
        self._revisits_are_normal = revisits_are_normal
        self._moves: list[int] = []
        self._counts: Counter[int] = Counter()
        self._stale = 0  # steps in a row that have brought nothing new

    def watch(self, step: Step) -> None:
        # A repeated lookup moves the cursor, so observations are compared too.
        calls = [(call.tool, sorted(call.args.items()), call.observation) for call in step.calls]
        move = hash(repr(calls or step.thought))
        self._moves.append(move)
        self._counts[move] += 1
        self._stale = self._stale + 1 if self._counts[move] > 1 else 0
        if self._revisits_are_normal:  # in a world, the way to something new often leads through old places
            self.repeating, self.looping = self._cycles(2), self._cycles(3)
        else:
            self.repeating = self._stale > 0
            self.looping = self._stale > 2 or (self._stale == 2 and self._counts[move] > 2)

    def _cycles(self, times: int) -> bool:
        moves = self._moves
        return any(
            moves[-length * times :] == moves[-length:] * times for length in range(1, _LONGEST_CYCLE + 1)
        )
