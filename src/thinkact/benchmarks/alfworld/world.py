"""One ALFWorld game as a world."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from thinkact.benchmarks.alfworld.games import damaged, read_game
from thinkact.core.bugs import library_at_work
from thinkact.core.errors import MissingExtra
from thinkact.core.task import Feedback

if TYPE_CHECKING:
    from thinkact.benchmarks.alfworld.engine import Game

_PLACING = re.compile(r"(?:put (.+) in/on|move (.+) to) (.+)")
# The authors drop this sentence too. It names a coordinate, or repeats the action.
_ARRIVAL = re.compile(r"^You arrive at [^.]*\. ")


def require_engine() -> None:
    if not all(find_spec(name) for name in ("alfworld", "textworld", "fast_downward")):
        raise MissingExtra("ALFWorld", "alfworld")


class Household:
    """Plays one game, from the first `reset`, which describes the room. The task is the case's question."""

    action_grammar = r"""
command ::= "go to " thing | "open " thing | "close " thing | "take " thing " from " thing | (
  "put " thing " in/on " thing | "move " thing " to " thing | "use " thing | "examine " thing) | (
  ("clean " | "heat " | "cool ") thing " with " thing | "look" | "inventory")
thing ::= [a-z]{2,24} " " [1-9] [0-9]?
""".lstrip()

    def __init__(self, path: Path) -> None:
        require_engine()
        self._path = path
        self._game: Game | None = None

    def reset(self) -> str:
        from thinkact.benchmarks.alfworld.engine import Game

        try:
            self._game = self._game or Game(read_game(self._path))
        except (Exception, SystemExit) as error:  # the translator exits on PDDL that it cannot read
            if not library_at_work(error, "fast_downward", "textworld"):
                raise
            raise damaged(self._path, repr(error)) from error
        paragraphs = self._game.start().split("\n\n")
        return "\n".join(paragraphs[1:]).strip()  # after the banner

    def step(self, action: str) -> Feedback:
        if self._game is None:
            raise RuntimeError("Call reset() before step().")
        command = action.strip()
        # Older games know only `put X in/on Y` and newer ones only `move X to Y`. Exemplars and tuned
        # models use one spelling, so either is put into the game's own.
        if found := _PLACING.fullmatch(command):
            moves = any(template.startswith("move ") for template in self._game.templates)
            command = ("move {} to {}" if moves else "put {} in/on {}").format(found[1] or found[2], found[3])
        observation, won = self._game.play(command)
        return Feedback(_ARRIVAL.sub("", observation), done=won, reward=float(won))

    def close(self) -> None:
        """Hand the planner on to the next game now, without waiting for the garbage collector."""
        if self._game is not None:
            self._game.release()
            self._game = None
