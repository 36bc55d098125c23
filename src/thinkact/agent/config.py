"""An agent's configuration, and how it is set up for one run: new, resumed, replayed or nested."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from thinkact.agent.changes import as_changed, latest_settings
from thinkact.agent.good_runs import GoodRuns
from thinkact.agent.input_hooks import redacted_prompt, redacted_tools, screened_start
from thinkact.agent.runner import STOPPED_QUESTION, NewRun, Reviser, Runner
from thinkact.agent.settings import default_settings, load_strategy, settle, without_chosen_prompt
from thinkact.core.context import Context
from thinkact.core.entry import Entry
from thinkact.core.errors import InputError, Stop
from thinkact.core.hooks import Hooks
from thinkact.core.kinds import HOOK, SETTINGS, Before, HookResult, Nothing
from thinkact.core.model import Json, Model, ToolSpec
from thinkact.core.record import Record
from thinkact.core.redaction import Redactor
from thinkact.core.run import Run
from thinkact.core.settings import Settings
from thinkact.core.steps import WORLD_TOOL, Example, Outcome
from thinkact.core.task import Strategy, Tool, ToolSource, World
from thinkact.core.threads import in_thread
from thinkact.loop.hook_calls import on_question, with_answer_hooks
from thinkact.store import RunStore
from thinkact.tools.answer_type import TypedAnswer
from thinkact.tools.toolbox import by_name, gather_tools

Instructor = Callable[[Context], str | Awaitable[str]]
_OF_THE_RUN = ("after", "history", "notes", "doubts", "files", "added_tools", "own_output")


@dataclass(frozen=True)
class AgentConfig:
    model: Model
    sources: Sequence[Tool | ToolSource]
    strategy: Strategy | None
    output: TypedAnswer | None
    chosen: Settings
    instructor: Instructor | None
    hooks: Hooks
    good_runs: GoodRuns | None = None

    @property
    def own_tools(self) -> dict[str, Tool]:
        """Those that are known without opening a source."""
        return by_name([tool for tool in self.sources if isinstance(tool, Tool)])

    async def starting(
        self, record: Record, files: list[bytes], world: World | None, deps: object, store: RunStore
    ) -> Runner:
        """Set up a new run.

        Of the record's settings, only its files, additions and place in a conversation are kept.
        """
        context = record.context(deps)
        tools = await self._tools(context)
        await self.model.prepare()
        start = await screened_start(self.hooks, context, record, files)
        begun = start.record.settings
        base = default_settings(self.model, tools, self.chosen, in_world=world is not None)
        base = replace(base, **{name: getattr(begun, name) for name in _OF_THE_RUN})
        settings = settle(base, await self._instructed(context), self.model, tools)
        record = replace(start.record, settings=settings)
        if self.good_runs and not start.stop:
            names = [WORLD_TOOL] if world else [spec.name for spec in settings.tools]
            found = await store.call(self.good_runs.examples_for, record, names, store)
            written = await Redactor(self.hooks.redact, context).value([one.to_json() for one in found])
            record.settings = replace(settings, learned=tuple(map(Example.from_json, written)))
        runner = self._runner(record, tools, world, deps)
        if not start.stop:
            return await replace(runner, new=NewRun(files=start.files)).prepared()
        refusal = Entry(STOPPED_QUESTION, HOOK.name, Before(before=""), {"stop": start.stop}, record.created)
        return replace(runner, new=NewRun([refusal], start.files))

    async def continuing(
        self, record: Record, world: World | None, deps: object, *, forking: list[Entry] | None = None
    ) -> Runner:
        """Set up a stored run to continue. `forking` is what a fork inherits, which may be nothing."""
        if not record.settings.version:
            raise InputError(
                f"An older thinkact stored run {record.id} after the upgrade. Export and import it."
            )
        if record.settings.in_world and world is None:
            raise InputError(f"Run {record.parent or record.id} acts in a world. Pass a fresh one as world=.")
        context = record.context(deps)
        tools, chosen = await self._tools(context), await self._instructed(context)
        await self.model.prepare()
        revise = partial(settle, chosen=chosen, model=self.model, tools=tools)
        begun = replace(record.settings, in_world=world is not None)
        if forking == []:
            return await self._runner(replace(record, settings=revise(begun)), tools, world, deps).prepared()
        if forking:  # no prompt depends on these two, and a fork is to be known by its own
            begun = replace(begun, model=self.model.name, recipe=chosen.recipe or begun.recipe)
        return await self._going_on(replace(record, settings=begun), tools, world, deps, revise).prepared()

    async def replaying(
        self, record: Record, entries: list[Entry], deps: object, *, rehearsal: bool = False
    ) -> Runner:
        """Set up a replay. A `rehearsal` goes as a resume would, but performs nothing."""
        recorded = as_changed(record, entries).settings
        tools = await self._tools(record.context(deps), self._sourced(recorded))
        chosen = await self._instructed_again(record.context(deps), recorded)
        world = AbsentWorld() if recorded.in_world else None
        if rehearsal:
            revise = partial(settle, chosen=chosen, model=self.model, tools=tools)
            return self._going_on(record, tools, world, deps, revise)
        base = without_chosen_prompt(
            recorded, default_settings(self.model, tools, chosen, in_world=recorded.in_world)
        )
        today = settle(base, chosen, self.model, tools)
        record = replace(record, settings=replace(record.settings, strategy=today.strategy))
        return self._runner(record, tools, world, deps, lambda _: today)

    async def answer_within(self, run: Run, question: str) -> Outcome:
        """Answer as a tool of another agent, in that agent's journal."""
        run.hooks = self.hooks.inside(run.hooks)
        return await replace(self, hooks=run.hooks)._answer_within(run, question)

    async def _answer_within(self, run: Run, question: str) -> Outcome:
        context, live = run.supervisor.context, run.journal.live

        async def screen() -> HookResult | None:
            return await on_question(self.hooks, context, question) or None

        async def set_up() -> Json:
            return (await self.settled(context))[0].to_json()

        hook_result = await run.decide(HOOK, screen, before=SETTINGS) or HookResult()
        if "stop" in hook_result:
            raise Stop(hook_result["stop"])
        if live:
            await self.model.prepare()
        is_new = not run.has_recorded(SETTINGS)
        begun = Settings.from_json(await run.effect(SETTINGS, Nothing(), set_up))
        recorded = begun if is_new else latest_settings(begun, run.journal, run.path)
        tools = await self._tools(context, None if live else self._sourced(recorded))
        record = Record("", hook_result.get("value", question), 0, begun)
        if is_new:
            runner = self._runner(record, tools, None, context.deps)
        else:
            chosen = await (self._instructed(context) if live else self._instructed_again(context, recorded))
            revise = partial(settle, chosen=chosen, model=self.model, tools=tools)
            runner = (self._runner if run.journal.is_replay else self._going_on)(
                record, tools, None, context.deps, revise
            )
        if live:
            await runner.prepared()
        task = runner.begin(run)
        return await with_answer_hooks(run, task, await runner.strategy(run, task))

    async def settled(self, context: Context) -> tuple[Settings, dict[str, Tool]]:
        """Return the settings and tools that a new run on a question would have."""
        tools = await self._tools(context)
        base = default_settings(self.model, tools, self.chosen, in_world=False)
        return settle(base, await self._instructed(context), self.model, tools), tools

    async def _tools(self, context: Context, recorded: Sequence[ToolSpec] | None = None) -> dict[str, Tool]:
        return await redacted_tools(
            Redactor(self.hooks.redact, context), await gather_tools(self.sources, recorded)
        )

    async def _instructed(self, context: Context) -> Settings:
        """What the agent has chosen, with its instructions for this run."""
        chosen = self.chosen
        if self.instructor is not None:
            if not isinstance(text := await in_thread(self.instructor, context), str):
                raise InputError(f"The function given as instructions must return text, not {text!r}.")
            chosen = self._with_instructions(text)
        return await redacted_prompt(Redactor(self.hooks.redact, context), chosen)

    async def _instructed_again(self, context: Context, recorded: Settings) -> Settings:
        """A replay may come without the `deps` that the instructions need."""
        try:
            return await self._instructed(context)
        except (AttributeError, TypeError):
            if context.deps is not None:
                raise
            return self._with_instructions(recorded.instructions)

    def _with_instructions(self, text: str) -> Settings:
        return replace(self.chosen, instructions=text, given=(*self.chosen.given, "instructions"))

    def _sourced(self, recorded: Settings) -> list[ToolSpec]:
        """In a replay no source of tools is opened. These descriptions stand for what one would give."""
        absent = [source for source in self.sources if isinstance(source, AbsentTools)]
        missed = absent[0].missed if absent else recorded.own_tools
        return [spec for spec in recorded.tools if spec.name not in missed or spec.name in self.own_tools]

    def _going_on(
        self, record: Record, tools: dict[str, Tool], world: World | None, deps: object, revise: Reviser
    ) -> Runner:
        """A run keeps its strategy, since the keys of its journal are that one's."""
        runner, begun = self._runner(record, tools, world, deps, revise), record.settings
        if self.strategy is None or self.chosen.strategy == begun.strategy:
            return runner
        if begun.strategy_is_built_in:
            return replace(runner, strategy=load_strategy(begun.strategy))
        return replace(runner, rehearses=True)  # it may be the same one under another name

    def _runner(
        self,
        record: Record,
        tools: dict[str, Tool],
        world: World | None,
        deps: object,
        revise: Reviser | None = None,
    ) -> Runner:
        name = record.settings.strategy
        if world is not None and self.hooks.after_tool:
            raise InputError("after_tool cannot work in a world, whose own text is stored for a resumed run.")
        # Neither a stored run nor a model's folder may choose code to load.
        if self.strategy is None and not record.settings.strategy_is_built_in:
            raise InputError(f"The run's strategy is not built in ({name}). Give the same one to this agent.")
        strategy, output = self.strategy or load_strategy(name), self.output and self.output.for_run()
        return Runner(record, self.model, strategy, tools, output, world, deps, self.hooks, revise)


class AbsentTools:
    """A source of tools. A replay takes the recorded descriptions for whatever a source would give."""

    def __init__(self, missed: Collection[str] = ()) -> None:
        self.missed = missed  # the names of recorded tools that it does not stand for

    async def tools(self) -> list[Tool]:
        return []

    async def aclose(self) -> None:
        pass


class AbsentWorld:
    def reset(self) -> str:
        raise AssertionError("a replay performs no effect")

    def step(self, action: str) -> str:
        raise AssertionError("a replay performs no effect")
