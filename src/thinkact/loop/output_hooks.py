"""A call's result as hooks leave it. What they take out of its text goes from the rest of it too."""

import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import replace

from thinkact.core.errors import HookFailed
from thinkact.core.hooks import Hook, adapted, consult, text_only
from thinkact.core.kinds import Quoted, ToolResult
from thinkact.core.run import Run
from thinkact.core.steps import Call
from thinkact.core.task import Output

_WORD = re.compile(r"\w+")


async def screened_output(run: Run, call: Call, result: ToolResult) -> ToolResult:
    context, asked = run.call_context(), _copy(call)
    try:
        hook_result = await consult(
            run.hooks.on_output, result["text"], lambda text: (context, asked, text), text_only
        )
    except HookFailed as failure:
        return _instead(result, f"The call has run, but its output is withheld. {failure}")
    if "stop" in hook_result:
        return _instead(result, "The call has run, but its output is withheld.") | {
            "stop": hook_result["stop"]
        }
    if "retry" in hook_result:
        return _instead(result, hook_result["retry"])
    return _redacted(result, hook_result["value"]) if "value" in hook_result else result


def as_answer_checks(run: Run, call: Call) -> tuple[Hook, ...]:
    """Apply `after_tool` to a nested agent's answer, which is stored before the call that asked it ends."""
    context, asked = run.call_context(), _copy(call)

    def arguments(_: object, answer: object) -> tuple[object, ...] | None:
        return (context, asked, answer) if isinstance(answer, str) else None

    return tuple(adapted(hook, arguments) for hook in run.hooks.after_tool)


async def with_screened_pdfs(run: Run, call: Call, output: Output) -> Output:
    """Replace each PDF that the hooks would change by its text, since a PDF cannot be redacted."""
    texts, files = [output.text], []
    for file in output.files:
        inside = ToolResult(text=await run.supervisor.text_in(file))
        if inside["text"] and await screened_output(run, call, inside) != inside:
            texts += [f"[File: {file.name}]", inside["text"]]
        else:
            files.append(file)
    return replace(output, text="\n".join(texts), files=tuple(files))


def _copy(call: Call) -> Call:
    return Call(call.tool, json.loads(json.dumps(call.args)))


def _instead(result: ToolResult, text: str) -> ToolResult:
    kept = ToolResult(text=text, error=text)
    if "in_doubt" in result:
        kept["in_doubt"] = result["in_doubt"]
    if "stop" in result:  # the tool's own reason is its text
        kept["stop"] = text
    return kept


def _redacted(result: ToolResult, text: str) -> ToolResult:
    gone, kept = set(_WORD.findall(result["text"])) - set(_WORD.findall(text)), result | {"text": text}

    def is_clean(other: str) -> bool:
        return gone.isdisjoint(_WORD.findall(other))

    def pieces(part: Quoted) -> Iterator[Quoted]:
        source = part["source"] if is_clean(part["source"]) else "a withheld source"
        runs = itertools.groupby(re.findall(r"\S+\s*", part["text"]), is_clean)
        for piece in ("".join(words).strip() for clean, words in runs if clean):
            if piece in text:
                quoted = Quoted(source=source, text=piece)
                yield (
                    quoted | {"about": about} if (about := part.get("about")) and is_clean(about) else quoted
                )

    kept.pop("traceback", None)
    if result.get("error"):
        kept["error"] = text
    if "stop" in result:
        kept["stop"] = text or "The run was stopped."
    if (evidence := result.get("evidence")) is not None:
        kept["evidence"] = [piece for part in evidence for piece in pieces(part)]
    if not all(map(is_clean, _texts(result.get("memory")))):
        del kept["memory"]
    if not all(is_clean(file["name"]) for file in result.get("files", ())):
        del kept["files"]
    return kept


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
