"""`ask` and `chat`."""

import sys
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from thinkact.cli import options
from thinkact.cli.terminal import progress, warn
from thinkact.core.errors import InputError
from thinkact.core.limits import QUESTION_CHARACTERS

if TYPE_CHECKING:
    from thinkact.agent import Agent
    from thinkact.core.record import Record


@dataclass(frozen=True)
class ConversationFlags:
    strategy: options.Strategy = None
    follow_up: Annotated[
        bool, Option("--continue", help="Follow up the latest run, with its model and tools.")
    ] = False
    after: Annotated[str | None, Option("--after", metavar="ID", help="Follow up this run.")] = None


Stepping = Annotated[bool, Option("--step", help="Stop at each thought, to accept or edit it.")]
Files = Annotated[
    list[str] | None,
    Option("--file", metavar="PATH", help="Attach an image, a PDF, or a text or office file."),
]


def ask(
    question: Annotated[str, Argument(help="The question; - reads it from standard input.")],
    recipe_flags: options.RecipeFlags,
    settings: options.AskOptions,
    conversation: ConversationFlags,
    budget: options.BudgetFlags,
    step: Stepping = False,
    files: Files = None,
    as_json: options.Json = False,
) -> None:
    """Answer a question. The answer goes to standard output, and the trace to standard error."""
    from thinkact.cli.live import report, watch
    from thinkact.cli.person import Person, review_thought

    question = _piped_question() if question == "-" else question
    if not question.strip():
        raise InputError("The question is empty.")
    agent, earlier = _agent(
        recipe_flags,
        conversation,
        **settings,
        budget=budget.chosen(),
        review=review_thought if step else None,
    )
    with agent:
        start = partial(agent.arun, question, files=files)
        if earlier:
            start = partial(start, after=earlier.id, owner=earlier.owner)
        raise Exit(report(Person().settle(agent, watch(agent.store, start)), as_json))


def chat(
    recipe_flags: options.RecipeFlags, settings: options.AskOptions, conversation: ConversationFlags
) -> None:
    """Ask one question after another, in one conversation. Type /help there for its commands."""
    from thinkact.cli.chat import Chat

    agent, earlier = _agent(recipe_flags, conversation, **settings)
    with agent:
        raise Exit(Chat(agent, earlier).talk())


def _piped_question() -> str:
    try:
        # Enough for the agent to refuse one without end.
        piped = sys.stdin.read(QUESTION_CHARACTERS + 1) if sys.stdin else ""
    except UnicodeDecodeError as error:
        raise InputError(
            f"The question is not {error.encoding} text. Convert it, or search it with --docs."
        ) from None
    return piped if len(piped) > QUESTION_CHARACTERS else piped.strip()


def _agent(
    recipe_flags: options.RecipeFlags, conversation: ConversationFlags, **settings: Any
) -> tuple["Agent", "Record | None"]:
    from thinkact.models import load_model
    from thinkact.models.local import LocalModel
    from thinkact.recipes import Recipe
    from thinkact.store import default_store

    store, after = default_store(), conversation.after or ("last" if conversation.follow_up else None)
    earlier = store.record(after) if after else None
    recipe = (
        (Recipe.of(earlier) if earlier else Recipe())
        .overridden(**recipe_flags.by_field(), strategy=conversation.strategy, calculator=True)
        .with_tables_of_docs()
    )
    if earlier and "instructions" in earlier.settings.given and not settings["instructions"]:
        settings["instructions"] = earlier.settings.instructions
    if isinstance(model := load_model(recipe.model), LocalModel):
        model.read_ahead()
    with progress("Indexing") as report:
        agent = recipe.agent(store=store, progress=report, warn=warn, **settings)
    return agent, earlier
