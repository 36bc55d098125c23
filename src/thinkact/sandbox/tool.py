"""The tool `run_python`. After a resume or a fork, its variables come back by running earlier code again."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING

from thinkact import prompts
from thinkact.core.errors import MissingExtra, Mistake
from thinkact.core.kinds import CODE, TOOL, TURN, Ran
from thinkact.core.model import Json, ToolSpec
from thinkact.core.run import Run
from thinkact.core.scope import Scope
from thinkact.core.steps import CODE_TOOL, Evidence
from thinkact.core.task import Output, Task, Tool
from thinkact.loop.trace import LoopTool, Trace
from thinkact.sandbox.grammar import code_grammar
from thinkact.sandbox.tool_calls import live_tools, recorded_tools

if TYPE_CHECKING:
    from thinkact.sandbox.inputs import Inputs
    from thinkact.sandbox.interpreter import Ending, Function

_LONGEST_CODE = 100_000  # characters
_FENCED = re.compile(r"\A\s*```\w*\n(.*)```\s*\Z", re.DOTALL)


class RunPython(LoopTool):
    spec = ToolSpec(
        CODE_TOOL,
        prompts.message("code.description"),
        {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]},
    )
    journals_itself = repeatable = general = stateful = True
    failures = ()

    def __init__(self, trace: Trace | None = None, *, reads_files: bool = True) -> None:
        self._trace, self.input_grammar = trace, code_grammar(reads_files=reads_files)
        self._state: bytes | None = None
        self._ran: list[Scope] | None = None  # the calls that `_state` comes from

    def in_loop(self, trace: Trace, task: Task) -> Tool:
        has_files = bool(task.files) or any(turn.files for turn in task.history)
        return RunPython(trace, reads_files=has_files or not any(one.tables for one in task.tools.values()))

    async def prepare(self) -> None:
        if not find_spec("pydantic_monty"):
            raise MissingExtra("Running code", "python")

    def bind(self, args: Json) -> Json:
        if not isinstance(code := args.get("code"), str) or not code.strip():
            raise Mistake("code: Field required.")
        if len(code) > _LONGEST_CODE:
            raise Mistake(f"The code is over the limit of {_LONGEST_CODE:,} characters.")
        return {"code": _FENCED.sub(r"\1", code).encode(errors="replace").decode()}

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        if run.has_recorded(TOOL) or not run.journal.live:
            return Output("")  # the recorded result stands
        from thinkact.sandbox.inputs import Inputs

        assert self._trace, "a loop calls only its own copy"
        task, loop = self._trace.task, run.path.step.parent
        others = {name: tool for name, tool in task.tools.items() if name != CODE_TOOL and not tool.declines}
        earlier = {e.scope: e.result for e in CODE.among(run.journal) if e.scope.step.parent == loop}
        earlier.pop(run.path, None)
        inputs = await Inputs.of(run, task)
        changed = [] if self._ran == list(earlier) else await self._catch_up(run, earlier, inputs, others)
        ending = await self._run(run, run.path, args["code"], inputs, live_tools(run, task, others, memory))
        called = any(run.path.holds(entry.key) for entry in TOOL.among(run.journal))
        ran = Ran(code=args["code"], read=inputs.read, called_tools=called)
        if ending.state:
            run.note(CODE, ran)
            self._ran = [*earlier, run.path]
        text = ending.text or prompts.message("code.silent")
        if changed:
            text = prompts.message("code.changed", names=", ".join(changed), output=text)
        if ending.failed:
            raise Mistake("\n".join([text, inputs.advice_on(text.splitlines()[-1])]).strip())
        return Output(text, _evidence(ending.text, [*earlier.values(), ran]))

    async def _catch_up(
        self, run: Run, earlier: Mapping[Scope, Ran], inputs: "Inputs", tools: Mapping[str, Tool]
    ) -> list[str]:
        """Run earlier code again, with its tools' recorded results. Returns the inputs that have changed."""
        assert self._trace
        self._state, changed = None, []
        calls = (call for turn in self._trace.task.history for step in turn.steps for call in step.calls)
        for code in (call.args.get("code") for call in calls if call.tool == CODE_TOOL and not call.error):
            await self._run(run, run.path, str(code), inputs, recorded_tools(run.journal, Scope(), tools), 0)
        for scope, ran in earlier.items():
            again = replace(inputs, read={})
            await self._run(run, scope, ran["code"], again, recorded_tools(run.journal, scope, tools), 0)
            changed += [name for name, digest in ran["read"].items() if digest != again.read.get(name)]
        self._ran = list(earlier)
        return list(dict.fromkeys(changed))

    async def _run(
        self,
        run: Run,
        scope: Scope,
        code: str,
        inputs: "Inputs",
        tools: Mapping[str, "Function"],
        may_sleep: float | None = None,
    ) -> "Ending":
        from thinkact.sandbox import interpreter
        from thinkact.sandbox.files import Surroundings

        left = run.supervisor.seconds_left()
        seconds = interpreter.SECONDS if left is None else min(interpreter.SECONDS, max(left, 0.1))
        turn = run.journal.first(TURN, scope.step)
        around = Surroundings(
            inputs.files, turn.started if turn else 0, seconds if may_sleep is None else may_sleep
        )
        ending = await interpreter.run_code(code, self._state, tools, inputs.helpers, around, seconds)
        self._state = ending.state or self._state
        return ending


def _evidence(output: str, so_far: Sequence[Ran]) -> tuple[Evidence] | None:
    """Code that has read nothing is only a calculation, and is judged as one."""
    sources = [name for ran in so_far for name in (*ran["read"], *["tools"] * ran["called_tools"])]
    return (Evidence(f"{CODE_TOOL}, from {', '.join(dict.fromkeys(sources))}", output),) if sources else None


run_python = RunPython()
