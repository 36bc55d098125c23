"""The one prompt that a tuned model is trained with and then runs with."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from thinkact.core.model import Json
from thinkact.core.steps import Step
from thinkact.training.demonstration import Demonstration

_INSTRUCTIONS = "Do the task."
_OF_LIBRARIES = ("list_documents", "read_document", "find_text")
_NEARLY_ALL = 0.9


def prompt_settings(runs: Sequence[Demonstration]) -> Json:
    """Return the `Agent` arguments that suit the runs, with no examples and no tool descriptions."""
    steps = [step for run in runs for step in run.steps]
    thinking = sum(bool(step.thought) for step in steps) / len(steps)
    dense = sum(bool(step.thought) and _acts(step) for step in steps) / len(steps)
    if not any(step.calls for step in steps):
        strategy = "cot" if thinking > 0.5 else "standard"
    else:
        strategy = "react-dense" if dense >= _NEARLY_ALL else "react-sparse" if thinking else "act"
    instructions = Counter(run.instructions for run in runs).most_common(1)[0][0] or _INSTRUCTIONS
    found = [call.observation or "" for step in steps for call in step.calls if call.tool == "search"]
    # The runs may come from a file, which says how `search` was set only by what it showed.
    passages = 2 * sum(text.startswith("[1] ") for text in found) > len(found)
    library = any(step.not_found or any(call.tool in _OF_LIBRARIES for call in step.calls) for step in steps)
    return {
        "search": "library" if library else "passages" if passages else "page",
        "check_answers": passages or library,
        "instructions": instructions,
        "examples": [],
        "terse": True,
        "format": "text",
        "strategy": strategy,
    }


def under_prompt(run: Demonstration, settings: Json) -> Demonstration:
    """Rewrite the run as the strategy's grammar would let a model write it."""
    steps = (part for step in run.steps for part in _as_written(step, settings["strategy"]))
    return replace(run, instructions=settings["instructions"], steps=tuple(steps))


def _acts(step: Step) -> bool:
    return bool(step.calls) or step.answer is not None


def _as_written(step: Step, strategy: str) -> Iterator[Step]:
    thought = "" if strategy == "standard" else " ".join(step.thought.split())  # a thought is one line
    if strategy == "react-sparse" and thought and _acts(step):
        yield Step(thought)
        yield replace(step, thought="")
    elif thought or _acts(step):
        yield replace(step, thought=thought)
