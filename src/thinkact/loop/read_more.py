"""Long output is clipped on arrival, and the model has a tool to read the rest."""

import re
from dataclasses import replace

from thinkact.core.errors import Mistake
from thinkact.core.model import Json, ToolSpec
from thinkact.core.run import Run
from thinkact.core.task import Output, Task, Tool
from thinkact.loop.prompt import Prompt

_NAME = "read_more"


def with_listed_reader(task: Task) -> Task:
    """List `read_more` from the start in the native format, whose cache and signed reasoning are bound to
    the tools.

    In the text format the reader is named only by the observation that needs it.
    """
    return _with_reader(task) if task.formats[0].name == "native" and task.tools else task


def _with_reader(task: Task) -> Task:
    if task.mode.commands or _NAME in task.tools:
        return task
    return replace(task, tools={**task.tools, _NAME: _ReadMore(task.max_observation)})


def clip(text: str, limit: int, prompt: Prompt, memory: Json) -> str:
    """Return as much of the text as the model is shown, and keep the rest for `read_more`."""
    if len(text) <= limit:
        return text
    notice = f"{text[:limit]}\n[Clipped: this is {limit:,} of {len(text):,} characters."
    prompt.task = _with_reader(prompt.task)
    reader = prompt.task.tools.get(_NAME)
    if not isinstance(reader, _ReadMore):
        return f"{notice}]"
    reader.text = text
    memory[_NAME] = ["", limit]
    return f"{notice} Use the tool {_NAME} with a word to find in the rest, or with no input to read on.]"


class _ReadMore(Tool):
    spec = ToolSpec(
        _NAME,
        "Read the latest clipped output: the next part, or the next place that holds the keyword.",
        {"type": "object", "properties": {"keyword": {"type": "string"}}},
    )
    repeatable = general = stateful = True
    failures = ()

    def __init__(self, limit: int) -> None:
        self.text = ""
        self._length = max(limit - 100, limit // 2)  # leaves room to say which part it is

    async def call(self, args: Json, run: Run, memory: Json) -> Output:
        if not self.text:
            raise Mistake("No output has been clipped, so there is no more to read.")
        keyword = str(args.get("keyword") or "")
        last_keyword, start = memory[_NAME]
        length = self._length
        if keyword:
            found = re.compile(re.escape(keyword), re.IGNORECASE).search(
                self.text, start * (keyword == last_keyword)
            )
            if not found:
                raise Mistake(f'The output holds no {"further " * (keyword == last_keyword)}"{keyword}".')
            length = min(length, 1000)
            start = max(0, found.start() - length // 3)
        if start >= len(self.text):
            raise Mistake("That was the end of the output.")
        end = min(start + length, len(self.text))
        memory[_NAME] = [keyword, end]
        return Output(f"[Characters {start:,} to {end:,} of {len(self.text):,}] {self.text[start:end]}")
