"""What a player of ALFWorld knows, from its actions and their observations alone."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from thinkact.benchmarks.alfworld.simulator import APPLIANCES, COMMAND, REFUSED, kind_of

_THING = re.compile(r"\ba (\w+ \d+)")
_LOOKING = re.compile(r"(?:look at|examine the) (\w+) (?:under|with) the (\w+)")
_PLACING = re.compile(r"to: (\w+) (?:a |some )?(two |clean |hot |cool )?(\w+) .*?(\w+)\.")
_TREATMENTS = {"clean": "clean", "hot": "heat", "heat": "heat", "cool": "cool"}


def things_in(text: str) -> list[str]:
    return _THING.findall(text)


@dataclass(frozen=True)
class Chore:
    thing: str
    lamp: str = ""
    target: str = ""
    treatment: str = ""
    twice: bool = False

    @classmethod
    def read(cls, task: str) -> "Chore | None":
        if looking := _LOOKING.search(task):
            return cls(looking[1], lamp=looking[2])
        if not (placing := _PLACING.search(task)):
            return None
        verb, quality, thing, target = (part.strip() for part in placing.groups(""))
        return cls(thing, "", target, _TREATMENTS.get(quality or verb, ""), quality == "two")

    def __str__(self) -> str:
        rest = [f"{self.treatment} it"] * bool(self.treatment) + [f"put it in {self.target}"]
        rest = [f"find {self.lamp}"] if self.lamp else rest + [f"another {self.thing}"] * self.twice
        return ", then ".join([f"find {self.thing}", *rest])


@dataclass
class Knowledge:
    at: str = ""
    closed: bool = False  # the place where it is
    in_sight: list[str] = field(default_factory=list)
    held: str = ""
    treated: set[tuple[str, str]] = field(default_factory=set)  # verb, thing
    taken_from: str = ""
    tried: list[str] = field(default_factory=list)  # the places gone to since the last thing was taken
    verb: str = ""  # of the last action
    place: str = ""  # that it named
    refused: bool = False

    @classmethod
    def after(cls, history: Iterable[tuple[str, str]]) -> "Knowledge":
        known = cls()
        for action, seen in history:
            known._learn(action, seen)
        return known

    def _learn(self, action: str, seen: str) -> None:
        command = COMMAND.fullmatch(action)
        verb, first, second = command.groups("") if command else ("", "", "")
        self.verb, self.place, self.refused = verb, second or first, seen == REFUSED
        if verb == "go to":
            self.tried.append(first)
        if self.refused:
            return
        if verb in ("go to", "open", "examine"):
            self.at, self.closed, self.in_sight = first, seen.endswith("is closed."), things_in(seen)
        elif verb == "take":
            self.held, self.taken_from, self.tried = first, second, []
            self.in_sight = [thing for thing in self.in_sight if thing != first]
        elif verb == "put":
            self.held, self.tried = "", []
        elif verb in APPLIANCES:
            self.treated.add((verb, first))

    def sees(self, kind: str) -> str:
        return next((thing for thing in self.in_sight if kind_of(thing) == kind), "")
