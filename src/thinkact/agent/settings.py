"""From what an agent was told to the settings of one run, and from those to its task."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from thinkact.agent.defaults import default_prompt
from thinkact.core.errors import InputError
from thinkact.core.model import Model
from thinkact.core.options import OPTIONS
from thinkact.core.scope import Scope
from thinkact.core.settings import Settings, strategy_file
from thinkact.core.steps import Example
from thinkact.core.task import QUESTION, WORLD, AnswerType, Strategy, Task, Tool, World
from thinkact.formats import FORMATS
from thinkact.formats.examples import read_examples
from thinkact.strategies.registry import named_strategy
from thinkact.tools.python_files import load_module
from thinkact.version import __version__

_FREE_PARTS = 50
_PROMPT = ("instructions", "examples", "strategy")


def default_settings(
    model: Model, tools: Mapping[str, Tool], chosen: Settings, *, in_world: bool
) -> Settings:
    """Return the settings that suit this model and these tools, or those that the model was tuned with."""
    # A tuned model keeps the observations that it learned on, and was never taught a second chance.
    library = any(tool.documents == "library" for tool in tools.values()) and not model.prompt_settings
    defaults = Settings(
        format="native" if model.native_tools else "text",
        max_steps=(WORLD if in_world else QUESTION).max_steps,
        max_observation=min(Settings.max_observation, (model.context_size or 10**6) // 2),
        search="library" if library else "page",
        check_answers=library,
        in_world=in_world,
    )
    offered = _for_run(tools, "", replace(defaults.overridden(chosen), output=chosen.output))
    instructions, examples = default_prompt(model, offered, in_world=in_world)
    defaults = replace(defaults, instructions=instructions, examples=examples)
    return defaults.overridden(Settings.chosen(model.prompt_settings))


def without_chosen_prompt(recorded: Settings, defaults: Settings) -> Settings:
    """Reset what the recorded agent was told, so that a replay notices if this agent is not told it."""
    return replace(recorded, **{name: getattr(defaults, name) for name in _PROMPT if name in recorded.given})


def settle(base: Settings, chosen: Settings, model: Model, tools: Mapping[str, Tool]) -> Settings:
    """Lay the agent's `chosen` settings over `base`, which is the defaults or a stored run's settings."""
    settings = replace(base.overridden(chosen), output=chosen.output)
    tools = _for_run(tools, "", settings)
    return replace(
        settings,
        examples=_worked(settings.examples, tools),
        version=__version__,
        model=model.name,
        tools=tuple(tool.spec for tool in tools.values()),
        given=tuple(sorted({*base.given, *chosen.given})),
        own_tools=chosen.own_tools,
        approvals=tuple(name for name, tool in tools.items() if tool.approval),
        hooks=chosen.hooks,
        recipe=chosen.recipe or base.recipe,
    )


def make_task(
    question: str,
    settings: Settings,
    tools: Mapping[str, Tool],
    output: AnswerType | None,
    world: World | None,
) -> Task:
    return Task(
        question,
        FORMATS[settings.format],
        _for_run(tools, question, settings),
        history=tuple(_placed(turn, Scope(f"earlier{n}")) for n, turn in enumerate(settings.history)),
        learned=settings.learned,
        notes=settings.notes,
        files=settings.files,
        world=world,
        output=output,
        free_parts=0 if "max_steps" in settings.given else _FREE_PARTS,
        **{name: getattr(settings, name) for name in OPTIONS},
    )


def load_strategy(text: str) -> Strategy:
    if not (file := strategy_file(text)):
        return named_strategy(text)
    name = text.removeprefix(f"{file}:")
    strategy: Strategy | None = getattr(load_module(file), name, None)
    if not callable(strategy):
        raise InputError(f"{file} defines no strategy named {name}.")
    return strategy


def _for_run(tools: Mapping[str, Tool], question: str, settings: Settings) -> dict[str, Tool]:
    """A typed answer has no way to say that nothing was found."""
    kept = {name: tool.for_run(question, settings) for name, tool in tools.items()}
    return {name: tool for name, tool in kept.items() if tool and not (tool.declines and settings.output)}


def _worked(examples: Iterable[Example | str], tools: Mapping[str, Tool]) -> tuple[Example, ...]:
    read = (read_examples(item, tools) if isinstance(item, str) else [item] for item in examples)
    return tuple(example for some in read for example in some)


def _placed(turn: Example, scope: Scope) -> Example:
    """A native call's id is made from its step's scope, so each step needs one."""
    return replace(
        turn, steps=tuple(replace(step, scope=scope.key(str(n))) for n, step in enumerate(turn.steps))
    )
