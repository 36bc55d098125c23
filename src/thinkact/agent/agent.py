"""The public class `Agent`."""

import contextlib
import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal

from thinkact.agent.additions import Additions
from thinkact.agent.agent_tool import AgentTool
from thinkact.agent.background_loop import wait_for
from thinkact.agent.config import AgentConfig, Instructor
from thinkact.agent.continuations import Continuations, passed_on
from thinkact.agent.conversation import Conversation, conversation_after, one_turn
from thinkact.agent.decisions import Approver
from thinkact.agent.files import ClientTurn, GivenFile, read_files, with_files
from thinkact.agent.good_runs import GoodRuns
from thinkact.agent.history import read_history
from thinkact.agent.settings import load_strategy
from thinkact.agent.stored_runs import FilePath, check_names
from thinkact.agent.stream import Stream
from thinkact.agent.supervisor import HumanInput, Reviewer, Watcher
from thinkact.core import limits
from thinkact.core.budget import Budget
from thinkact.core.errors import InputError
from thinkact.core.hooks import Hooks
from thinkact.core.model import Json, Model
from thinkact.core.options import SearchStyle
from thinkact.core.record import Record
from thinkact.core.settings import CUSTOM, Settings
from thinkact.core.steps import CODE_TOOL, Example
from thinkact.core.task import Strategy, Tool, World
from thinkact.models import as_model
from thinkact.results.events import Event
from thinkact.results.result import A, Result
from thinkact.store import RunStore
from thinkact.tools.answer_type import answer_type
from thinkact.tools.toolbox import as_tool, by_name

if TYPE_CHECKING:
    from typing_extensions import TypeForm


class Agent(Continuations[A]):
    """A model with tools. One agent can serve many runs at once. See docs/reference.md for the arguments."""

    def __init__(
        self,
        model: str | Model | Sequence[str | Model] | None = None,
        *,
        tools: Iterable[Any] = (),
        instructions: str | Instructor | None = None,
        examples: str | GoodRuns | Sequence[str | Example | GoodRuns] | None = None,
        strategy: str | Strategy | None = None,
        format: Literal["auto", "text", "native"] = "auto",
        max_steps: int | None = None,
        output: "TypeForm[A] | None" = None,
        store: FilePath | bool | RunStore | None = None,
        budget: Budget | None = None,
        approve: Approver | None = None,
        review: Reviewer | None = None,
        temperature: float | None = None,
        seed: int | None = None,
        max_tokens: int | None = None,
        max_observation: int | None = None,
        recipe: Json | None = None,
        check_answers: bool | None = None,
        effort: Literal["low", "auto", "high"] | None = None,
        search: SearchStyle | None = None,
        hooks: Iterable[object] | None = None,
    ) -> None:
        fixed, good_runs = _apart(examples)
        arguments = {
            **locals(),  # each that is named as an option of `Settings` sets it
            "instructions": None if callable(instructions) else instructions,
            "strategy": CUSTOM + getattr(strategy, "__name__", "") if callable(strategy) else strategy,
            "examples": fixed,
            "format": None if format == "auto" else format,
        }
        chosen = Settings.chosen(arguments)
        ready = as_model(model)
        sources = [as_tool(item) for item in tools]
        own_tools = tuple(by_name([tool for tool in sources if isinstance(tool, Tool)]))
        typed = answer_type(output)
        guards, schema = Hooks.of(() if hooks is None else hooks), typed.schema if typed else None
        config = AgentConfig(
            ready,
            sources,
            load_strategy(strategy) if isinstance(strategy, str) else strategy,
            typed,
            replace(chosen, output=schema, recipe=recipe, own_tools=own_tools, hooks=guards.names),
            instructions if callable(instructions) else None,
            guards,
            good_runs,
        )
        super().__init__(config, store, HumanInput(approve, review))

    @cached_property
    def settings(self) -> Settings:
        """The options that this agent was given, over those that its model was tuned with."""
        return Settings.chosen(self.model.prompt_settings).overridden(self._config.chosen)

    def run(
        self,
        question: str,
        *,
        after: Result | str | None = None,
        world: World | None = None,
        deps: object = None,
        owner: str | None = None,
        session: str | None = None,
        files: Iterable[GivenFile] | None = None,
        tools: Iterable[Any] | None = None,
        output: Any = None,
        history: Iterable[Mapping[str, Any]] | None = None,
    ) -> Result[A]:
        """Answer a question, as the next turn of the owner's `session`, or `after` an earlier run.

        For this run alone, `tools` adds to the agent's tools, `output` sets the answer's type, and `history`
        gives the earlier messages of a chat that is kept elsewhere.
        """
        return wait_for(self.arun(**passed_on(locals())))

    async def arun(
        self,
        question: str,
        *,
        after: Result | str | None = None,
        world: World | None = None,
        id: str | None = None,
        evaluation: str | None = None,
        deps: object = None,
        owner: str | None = None,
        session: str | None = None,
        files: Iterable[GivenFile] | None = None,
        tools: Iterable[Any] | None = None,
        output: Any = None,
        history: Iterable[Mapping[str, Any]] | None = None,
        _client_turns: Sequence[ClientTurn] = (),  # the earlier turns, where no stored run has them
        _system: str | None = None,  # a chat client's system message
        _watcher: Watcher | None = None,
    ) -> Result[A]:
        question = _checked_question(question, in_world=world is not None)
        check_names(owner, session)
        if after and session:
            raise InputError("Give either after= or session=. A session continues from its own latest turn.")
        if history is not None:
            if after or session:
                raise InputError("Give history= only without after= and session=, which bring their own.")
            _client_turns, _system = read_history(history, question)
        additions = Additions.of(tools, output)
        config = additions.applied(self._config)
        uploads = await read_files(files, self.model, has_code=CODE_TOOL in config.chosen.own_tools)
        async with one_turn(self.store, owner, session) if session else contextlib.nullcontext():
            conversation = await self._conversation(after, owner, session)
            begun = Settings(**vars(conversation.with_system_message(_system)))
            begun, kept = await with_files(await additions.noted(begun), uploads, _client_turns)
            record = Record(id or secrets.token_hex(6), question, time.time(), begun, evaluation=evaluation)
            record = replace(record, owner=owner, session=session)
            runner = await config.starting(record, kept, world, deps, self.store)
            self._additions.keep(record.id, additions)
            return await runner.live(self.store, self._human, _watcher)

    def stream(
        self,
        question: str,
        *,
        after: Result | str | None = None,
        world: World | None = None,
        deps: object = None,
        owner: str | None = None,
        session: str | None = None,
        files: Iterable[GivenFile] | None = None,
        tools: Iterable[Any] | None = None,
        output: Any = None,
        history: Iterable[Mapping[str, Any]] | None = None,
        detach: bool = False,
    ) -> Stream[Event]:
        """Run the agent, and give its events to `for` or `async for`.

        Leaving the loop early stops the run, and leaves it resumable. With `detach` it goes on.
        """
        start = partial(self.arun, **passed_on(locals()))
        return Stream(lambda emit: start(_watcher=Watcher(emit)), detach=detach)

    def as_tool(self, name: str = "ask_agent", description: str | None = None) -> Tool:
        """Return this agent as a tool for another. Its steps nest in the caller's trace."""
        described = description or self._config.chosen.instructions or "Ask another agent a question."
        return AgentTool(name, described, self._config)

    def close(self) -> None:
        """Stop the MCP servers that were started for this agent's tools."""
        wait_for(self.aclose())

    async def aclose(self) -> None:
        for source in self._config.sources:
            if not isinstance(source, Tool):
                await source.aclose()

    def __enter__(self) -> "Agent[A]":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _conversation(
        self, after: Result | str | None, owner: str | None, session: str | None
    ) -> Conversation:
        def read() -> Conversation:
            if after:
                earlier = [self._record(after.id if isinstance(after, Result) else after, owner)]
            else:
                earlier = self.store.records(1, owner=owner, session=session)
            return conversation_after(self.store, earlier[0]) if earlier else Conversation()

        return await self.store.call(read) if after or session else Conversation()


def _apart(examples: object) -> tuple[object, GoodRuns | None]:
    """Return the fixed examples, and where others come from. `GoodRuns` alone keeps the default ones."""
    listed = list(examples) if isinstance(examples, list | tuple) else [examples]
    if not (good_runs := next((one for one in listed if isinstance(one, GoodRuns)), None)):
        return examples, None
    return [one for one in listed if not isinstance(one, GoodRuns)] or None, good_runs


def _checked_question(question: object, *, in_world: bool) -> str:
    if not isinstance(question, str) or not (in_world or question.strip()):
        raise InputError("The question is empty.")
    if len(question) > limits.QUESTION_CHARACTERS:
        raise InputError(
            f"The question is over the limit of {limits.QUESTION_CHARACTERS:,} characters. "
            "Put the text in a file, and search it with --docs or a Library."
        )
    return question.encode(errors="replace").decode()
