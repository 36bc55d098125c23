"""A training game played straight from its PDDL facts, a thousand times faster than in the engine.

It knows the actions that the teacher takes. Evaluation never uses it.
"""

import re
from collections import Counter, defaultdict
from pathlib import Path

from thinkact.benchmarks.alfworld.games import damaged, read_game, unpacked
from thinkact.benchmarks.benchmark import Case
from thinkact.core.task import Feedback

REFUSED = "Nothing happens."
_FACT = re.compile(r"\((\w+) ([^()]+)\)")
COMMAND = re.compile(r"(go to|open|examine|take|put|use|clean|heat|cool) (\w+ \d+)(?: \S+ (\w+ \d+))?")
APPLIANCES = {"clean": "sinkbasin", "heat": "microwave", "cool": "fridge"}
_STATES = {"isClean": "clean", "isHot": "heat", "isCool": "cool"}


def kind_of(name: str) -> str:
    return name.partition(" ")[0]


def _names(ids: set[str]) -> dict[str, str]:
    """ALFWorld numbers the things of a kind downwards, in the order of their ids."""
    names, counts = {}, Counter[str]()
    for id in sorted((id for id in ids if "_bar_" in id), reverse=True):
        kind = id.partition("_bar_")[0] + ("basin" if "basin" in id else "")
        counts[kind] += 1
        names[id] = f"{kind} {counts[kind]}"
    return names


def _listed(names: list[str]) -> str:
    things = [f"a {name}" for name in names] or ["nothing"]
    return ", and ".join(filter(None, [", ".join(things[:-1]), things[-1]]))


class SimulatedHousehold:
    def __init__(self, path: Path) -> None:
        if not (problem := re.search(r"(?s)\(:init(.*)\(:goal(.*)", read_game(path)["pddl_problem"])):
            raise damaged(path, "its PDDL has no initial state or no goal")
        start, self._goal = problem.groups()
        stated = [(predicate, ids.lower().split()) for predicate, ids in _FACT.findall(start)]
        names = _names({id for _, ids in stated for id in ids})
        self._rank = {names[id]: rank for rank, id in enumerate(sorted(names))}
        self._facts: defaultdict[str, list[tuple[str, ...]]] = defaultdict(list)
        for predicate, ids in stated:
            self._facts[predicate].append(tuple(names.get(id, id.removesuffix("type")) for id in ids))
        self._spots = {fact[0]: fact[1] for fact in self._facts["receptacleAtLocation"]}
        self.reset()

    def reset(self) -> str:
        self.contents: dict[str, list[str]] = {
            place: [] for place in sorted(self._spots, key=self._rank.__getitem__)
        }
        for thing, place in self._facts["inReceptacle"]:
            self.contents.get(place, []).append(thing)
        self._closed = {place for (place,) in self._facts["openable"]}
        self._spot, self._held = self._facts["atLocation"][0][1], ""
        self._done = {(verb, thing) for state, verb in _STATES.items() for (thing,) in self._facts[state]}
        room = _listed(list(self.contents))
        return f"You are in the middle of a room. Looking quickly around you, you see {room}."

    def step(self, action: str) -> Feedback:
        command = COMMAND.fullmatch(action)
        observation = command and (
            self._handle(*command.groups()) if command[3] else self._visit(command[1], command[2])
        )
        won = self._won()
        return Feedback(observation or REFUSED, done=won, reward=float(won))

    def _visit(self, verb: str, name: str) -> str | None:
        here = self._spots.get(name) == self._spot
        if verb == "go to" and name in self._spots and not here:
            self._spot = self._spots[name]
            return self._view(name)
        if verb == "open" and here and name in self._closed:
            self._closed.remove(name)
            return f"You open the {name}. {self._view(name)}"
        if verb == "use" and (name,) in self._facts["toggleable"] and name in self._within_reach():
            self._done.add((verb, name))
            return f"You turn on the {name}."
        return self._view(name) if verb == "examine" and here else None

    def _handle(self, verb: str, thing: str, place: str) -> str | None:
        if self._spots.get(place) != self._spot or self._held != ("" if verb == "take" else thing):
            return None
        if APPLIANCES.get(verb) == kind_of(place) and (thing,) in self._facts[f"{verb}able"]:
            self._done.add((verb, thing))
            return f"You {verb} the {thing} using the {place}."
        if place in self._closed:
            return None
        if verb == "take" and thing in self.contents[place] and (thing,) in self._facts["pickupable"]:
            self.contents[place].remove(thing)
            self._held = thing
            return f"You pick up the {thing} from the {place}."
        if verb == "put" and (kind_of(place), kind_of(thing)) in self._facts["canContain"]:
            self.contents[place].append(thing)
            self._held = ""
            return f"You put the {thing} in/on the {place}."
        return None

    def _view(self, place: str) -> str:
        if place in self._closed:
            return f"The {place} is closed."
        things = _listed(sorted(self.contents[place], key=self._rank.__getitem__))
        if (place,) in self._facts["openable"]:
            return f"The {place} is open. In it, you see {things}."
        return f"On the {place}, you see {things}."

    def _within_reach(self) -> list[str]:
        places = (place for place, spot in self._spots.items() if spot == self._spot)
        return [thing for place in places for thing in self.contents[place]]

    def _won(self) -> bool:
        first, second = (kind.lower() for kind in re.findall(r"\?\w+ (\w+)Type\)", self._goal)[:2])
        if "isToggled" in self._goal:
            lit = any(
                kind_of(thing) == first and ("use", thing) in self._done for thing in self._within_reach()
            )
            return lit and kind_of(self._held) == second
        verbs = [verb for state, verb in _STATES.items() if state in self._goal]
        return any(
            sum(
                kind_of(thing) == first and all((verb, thing) in self._done for verb in verbs)
                for thing in things
            )
            >= (2 if "?o2" in self._goal else 1)
            for place, things in self.contents.items()
            if kind_of(place) == second
        )


def open_game(case: Case) -> SimulatedHousehold:
    assert isinstance(case.world, dict)
    return SimulatedHousehold(unpacked(Path(case.world["data"])) / case.world["game"])
