"""A benchmark's exemplars: the built-in ones, the authors' files or the user's."""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path

from thinkact.benchmarks.data_files import json_values, read_text
from thinkact.core.errors import InputError
from thinkact.core.steps import WORLD_TOOL, Call, Example, Step

Exemplar = Example | str  # a worked question stays text, since only the agent knows its tools

_BUILT_IN = Path(__file__).with_name("prompts")
_ANY_KIND = "any"
_QUESTION = re.compile(r"^(?=(?:Question|Claim): )", re.MULTILINE)
_HEADING = re.compile(r"^## *(\S*).*\n", re.MULTILINE)
_ACTION = re.compile(r"^(?:> |Action: *)(.*)$", re.MULTILINE)
_ASIDE = re.compile(r"(think|subgoal)(?:: *(.*)|\[(.*)\])")
_TASK = re.compile(r"(.*?)\n?(Your task is to: [^\n]*)", re.DOTALL)
# How the keys in the authors' files begin, by strategy. The rest use ReAct's.
_AUTHORS_QUESTIONS = {"standard": "webqa", "cot": "cotqa", "cot-sc": "cotqa", "act": "webact"}
_AUTHORS_GAME = re.compile(r"(react|act)_([a-z]+)_\d+")


@dataclass(frozen=True)
class Exemplars:
    by_kind: dict[str, list[Exemplar]]

    def choose(self, kind: str, shots: int | None, prompt: int = 1) -> tuple[Exemplar, ...]:
        """Return prompt number `prompt` among the orderings of `shots` exemplars for this kind of case."""
        held = self.by_kind.get(kind) or self.by_kind.get(_ANY_KIND)
        if not held:
            raise InputError(f'There are no exemplars for "{kind}" cases. Add some under "## {kind}".')
        if shots is not None and shots > len(held):
            raise InputError(f"{shots} exemplars are asked for, and there are {len(held)}. Lower --shots.")
        orders = list(itertools.islice(itertools.permutations(held, shots), prompt))
        if len(orders) < prompt:
            raise InputError(f"These exemplars make only {len(orders)} prompts. Lower --prompt.")
        return orders[-1]

    @property
    def questions(self) -> set[str]:
        """Return the worked questions, which an evaluation must leave out."""
        texts = (text for held in self.by_kind.values() for text in held if isinstance(text, str))
        return {text.partition("\n")[0].removeprefix("Question: ").strip() for text in texts}


def built_in(benchmark: str, strategy: str = "react") -> Exemplars:
    return read_exemplars(_BUILT_IN / f"{benchmark}.txt", strategy)


def read_exemplars(path: Path, strategy: str = "react") -> Exemplars:
    text = read_text(path)
    if text.lstrip().startswith(("{", '["', "[\n", "[\r", "[ ")):
        text = _from_json(list(json_values(text, path)), path, strategy)
    text = re.sub(r"\r\n?", "\n", text)
    before, *questions = _QUESTION.split(text)
    if questions and not _ACTION.search(before):
        return Exemplars({_ANY_KIND: [question.strip() for question in questions]})
    by_kind: dict[str, list[Exemplar]] = {}
    before, *sections = _HEADING.split(text)
    for kind, transcript in [("", before), *zip(sections[::2], sections[1::2], strict=True)]:
        if _ACTION.search(transcript):
            by_kind.setdefault(kind or _ANY_KIND, []).append(_read_transcript(transcript, strategy, path))
    if not by_kind:
        raise InputError(
            f"{path} holds no exemplars. Begin each with `Question:`, or in a world write each action "
            "as `> action` with its observation below."
        )
    return Exemplars(by_kind)


def _from_json(values: list[object], path: Path, strategy: str) -> str:
    """The texts that suit the strategy, from a list or from an object keyed as the authors' are."""
    held = values[0] if len(values) == 1 else None
    named = dict(enumerate(held)) if isinstance(held, list) else held
    if not isinstance(named, dict) or not all(isinstance(text, str) for text in named.values()):
        raise InputError(f"{path} should be a JSON list or object of texts, each in the paper's layout.")
    games = [(found, text) for key, text in named.items() if (found := _AUTHORS_GAME.fullmatch(str(key)))]
    if games:
        wanted = "act" if strategy == "act" and any(found[1] == "act" for found, _ in games) else "react"
        return "\n".join(f"## {found[2]}\n{text}" for found, text in games if found[1] == wanted)
    for start in (_AUTHORS_QUESTIONS.get(strategy, "webthink"), "webthink"):
        if keys := [key for key in named if str(key).startswith(start)]:
            # The paper's prompts are those that end in their count, as `webthink_simple6` does.
            return str(named[max(keys, key=lambda key: bool(re.search(r"[a-z]\d$", key)))])
    return "\n".join(text if _QUESTION.search(text) else f"##\n{text}" for text in named.values())


def _read_transcript(text: str, strategy: str, path: Path) -> Example:
    opening, *parts = _ACTION.split(text)
    steps: list[Step] = []
    subgoals: list[str] = []
    monologue = strategy == "react-im"
    for action, following in zip(parts[::2], parts[1::2], strict=True):
        if not (aside := _ASIDE.fullmatch(action.strip())):
            observation = following.strip().removeprefix("Observation:").strip()
            thought = f"I need to {subgoals[-1]}." if monologue and subgoals else ""
            steps.append(Step(thought, (Call(WORLD_TOOL, {"action": action.strip()}, observation),)))
        elif aside[1] == "subgoal":
            subgoals.append(aside[2] or aside[3])
        elif not monologue:
            steps.append(Step(aside[2] or aside[3] or ""))
    if monologue:
        if not subgoals or not steps:
            raise InputError(
                f"react-im needs exemplars with `> subgoal: ...` lines, and {path.name} has none. "
                "Add them in a file for --examples, or use the built-in ones."
            )
        plan = f"The steps are: {', then '.join(subgoals)}. {steps[0].thought}"
        steps[0] = Step(plan.strip(), steps[0].calls)
    opening = opening.strip()
    if found := _TASK.fullmatch(opening):  # the authors put the task last, and a run has it first
        opening = f"{found[2]}\n{found[1]}".strip()
    return Example(opening, tuple(steps))
