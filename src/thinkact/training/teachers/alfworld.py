"""ALFWorld's teacher. It sees what the model will see.

Every choice can be made by copying. The plan is the room's list in its own order, less the places that
cannot hold what is sought, and with cupboards last. Places are tried from their highest number down.
A thought starts with the thing sought, so the next token is its number if it is in sight. If it is not,
the thought names the place, whose number says whether to count down or to turn to the next kind.
"""

import random
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from thinkact.benchmarks import Case, Source
from thinkact.benchmarks.alfworld import games
from thinkact.benchmarks.alfworld.simulator import APPLIANCES, COMMAND, REFUSED, kind_of, open_game
from thinkact.core.steps import Step
from thinkact.training.teachers.episode import Teacher, WorldEpisode, act, argument, observation

_THING = re.compile(r"\ba (\w+ \d+)")
_LOOKING = re.compile(r"(?:look at|examine the) (\w+) (?:under|with) the (\w+)")
_PLACING = re.compile(r"to: (\w+) (?:a |some )?(two |clean |hot |cool )?(\w+) .*?(\w+)\.")
_TREATMENTS = {"clean": "clean", "hot": "heat", "heat": "heat", "cool": "cool"}
_LAST = {"drawer": 1, "cabinet": 2}  # there are many, and each must be opened
_SKIPPED = ("toaster",)
_MISTAKE_RATE = 0.02  # of looks that find nothing, the share followed by a mistake
_TELLING_LOOKS = 5  # a search that fails this often is always kept


def things_in(text: str) -> list[str]:
    return _THING.findall(text)


@dataclass(frozen=True)
class Goal:
    thing: str
    lamp: str = ""
    target: str = ""
    treatment: str = ""
    twice: bool = False

    @classmethod
    def read(cls, task: str) -> "Goal | None":
        if looking := _LOOKING.search(task):
            return cls(looking[1], lamp=looking[2])
        if not (placing := _PLACING.search(task)):
            return None
        verb, quality, thing, target = (part.strip() for part in placing.groups(""))
        return cls(thing, "", target, _TREATMENTS.get(quality or verb, ""), quality == "two")

    def __str__(self) -> str:
        if self.lamp:
            return f"find {self.thing}, then find {self.lamp}"
        treat = f", then {self.treatment} it" if self.treatment else ""
        again = f", then another {self.thing}" if self.twice else ""
        return f"find {self.thing}{treat}, then put it in {self.target}{again}"


@dataclass
class BeliefState:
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
    def after(cls, history: Iterable[tuple[str, str]]) -> "BeliefState":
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


def teacher(source: Source, seed: int) -> Teacher:
    return Teacher.of(games.load(Source(source.data, "train")).cases, AlfworldEpisode, seed)


class AlfworldEpisode(WorldEpisode):
    instructions = "Do the household task."
    max_steps = 49

    def __init__(self, case: Case, rng: random.Random) -> None:
        super().__init__(case, rng, open_game(case))
        self._goal = Goal.read(case.question)
        # A thing that lay in such a place already would not have to be put there.
        skipped = (*_SKIPPED, self._goal.target if self._goal and not self._goal.treatment else "")
        places = [
            place for place in things_in(self.question.partition("\n")[2]) if kind_of(place) not in skipped
        ]
        self._route = sorted(places, key=lambda place: _LAST.get(kind_of(place), 0))

    def expert_step(self) -> Step | None:
        goal, known = self._goal, self._known()
        if goal is None:
            return None
        if not self.steps:
            return self._set_out(f"Goal: {goal}.")
        if known.verb == "go to" and known.refused:  # as a move to a place that shares the player's spot is
            return act("I may be there already.", f"examine {known.place}")
        if not known.held:
            if known.verb == "put" and not known.refused and kind_of(known.place) == goal.target:
                return act(
                    f"Next: another {goal.thing}. Back to {known.taken_from}.", f"go to {known.taken_from}"
                )
            return self._look_for(goal.thing, known)
        if kind_of(known.held) != goal.thing:
            return act(f"{known.held} is no {goal.thing}.", f"put {known.held} in/on {known.taken_from}")
        if goal.lamp:
            if known.verb == "take" and not known.refused:
                return self._set_out(f"Next: find {goal.lamp}.")
            return self._look_for(goal.lamp, known)
        return self._deliver(goal, known)

    def deliberate_mistake(self) -> Step | None:
        expert = self.expert_step() if self.steps and self.rng.random() < _MISTAKE_RATE else None
        if not self._goal or not expert or " not in " not in expert.thought:
            return None
        known = self._known()
        if known.held or self.rng.random() < 0.5:
            return act(expert.thought, f"go to {kind_of(argument(expert).removeprefix('go to '))} 29")
        return act(f"{self._goal.thing} 1 is here.", f"take {self._goal.thing} 1 from {known.at}")

    @property
    def keep_rate(self) -> float:
        looks = sum(" not in " in step.thought for step in self.steps)
        return min(1.0, (1 + looks) / (1 + _TELLING_LOOKS))

    def _known(self) -> BeliefState:
        return BeliefState.after((argument(step), observation(step)) for step in self.steps)

    def _set_out(self, goal: str) -> Step:
        firsts = {kind_of(place): place for place in reversed(self._route)}
        plan = " > ".join(firsts[kind] for kind in dict.fromkeys(map(kind_of, self._route)))
        return act(f"{goal} Try {plan}.", f"go to {self._route[0]}")

    def _look_for(self, kind: str, known: BeliefState) -> Step | None:
        if known.closed:
            return act("It is closed.", f"open {known.at}")
        if found := known.sees(kind):
            return act(f"{found} is here.", f"use {found}" if known.held else f"take {found} from {known.at}")
        last = next((place for place in reversed(known.tried) if place in self._route), None)
        left = self._route[self._route.index(last) + 1 :] if last else self._route
        missing = f"{kind} not in {last or known.at}."
        if not left:
            return self._set_out(f"{missing} I start again.")
        turn = f" Then {kind_of(last)} > {left[0]}." if last and kind_of(last) != kind_of(left[0]) else ""
        return act(missing + turn, f"go to {left[0]}")

    def _deliver(self, goal: Goal, known: BeliefState) -> Step:
        arrived = known.verb in ("go to", "examine", "open") and not known.refused
        if goal.treatment and (goal.treatment, known.held) not in known.treated:
            appliance = f"{APPLIANCES[goal.treatment]} 1"
            if arrived and known.at == appliance:
                return act(f"Now {goal.treatment} it.", f"{goal.treatment} {known.held} with {appliance}")
            return act(f"Next: {goal.treatment} it.", f"go to {appliance}")
        if not arrived or known.at != (place := f"{goal.target} 1"):
            return act(f"Next: put it in {goal.target}.", f"go to {goal.target} 1")
        if known.closed:
            return act("It is closed.", f"open {place}")
        return act("Now put it.", f"put {known.held} in/on {place}")
