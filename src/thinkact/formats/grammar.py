"""A GBNF grammar for the text format, made from the tools' signatures, which rules out a bad action."""

import json
import string
from collections.abc import Collection
from functools import lru_cache
from itertools import groupby
from typing import Any

from thinkact.core.model import Json, ToolSpec
from thinkact.core.task import Only, Task, Tool

# Spaces at the edges are ruled out, so that a reply is sent back exactly as written and the cache holds.
_RULES = r"""
thought ::= "Thought: " [^\n ] [^\n]{0,600} "\n"
text ::= [^\n ] [^\x00]*
line ::= [^\n ] [^\n]*
plain ::= ([^\n\[\] {"] | "[" [^\n\[\]]* "]") ([^\n\[\]] | "[" [^\n\[\]]* "]")*
unlisted-input ::= ([^\n\[\]] | "[" [^\n\[\]]* "]")*
no-input ::= [^\n\[]{0,200} "\n" "\n"?
name-end ::= [a-zA-Z0-9_.-]{0,64}
string ::= "\"" ([^"\\\x00-\x1f] | "\\" (["\\bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,30})
number ::= integer ("." [0-9]{1,20})? ([eE] [-+]? [0-9]{1,3})?
boolean ::= "true" | "false"
null ::= "null"
array ::= "[" (value (", " value)*)? "]"
object ::= "{" (string ": " value (", " string ": " value)*)? "}"
value ::= string | number | boolean | null | array | object
"""
_SIMPLE_TYPES = ("string", "integer", "number", "boolean", "null", "array", "object")
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"


def sole_parameter(spec: ToolSpec) -> str | None:
    """Return the parameter whose value is written bare, as in `search[Paris]`."""
    properties = spec.parameters.get("properties", {})
    name = next(iter(properties), None)
    return name if len(properties) == 1 and properties[name].get("type") == "string" else None


def reply_grammar(task: Task, *, only: Only, thought_given: bool) -> str:
    if only == "thought":
        return f"root ::= thought{_RULES}"
    answer_only = only == "answer"
    grammar = _Grammar()
    endings = []
    if task.mode.commands and not answer_only:
        world = task.command_grammar or "command ::= line"
        return f"root ::= {_reply(task, _literal('Action: ') + ' command', thought_given)}\n{world}{_RULES}"
    answer = grammar.value(task.output.schema, task.output.schema) if task.output else "text"
    if task.tools and not answer_only:
        calls = [grammar.call(tool) for tool in task.tools.values() if not tool.declines]
        # Without this way out, the call of a tool that the model imagines is forced into a real one. That
        # is wanted only among general tools, where `get_sum[2 + 2]` can only have meant `calculate`.
        if not all(tool.general for tool in task.tools.values()):
            # A name such as "None" is followed by the answer.
            calls.append(
                f'{_other_name(tuple(task.tools))} ("[" unlisted-input "]" | no-input "Answer: " {answer})'
            )
        endings.append(f'"Action: " ({" | ".join(calls)})')
    endings.append(f'"Answer: " {answer}')
    ending = f"({' | '.join(endings)})"
    root = _reply(task, ending, thought_given, may_only_think=not answer_only)
    return (
        "\n".join([f"root ::= {root}", *(f"{name} ::= {rule}" for name, rule in grammar.rules.values())])
        + _RULES
    )


def _reply(task: Task, ending: str, thought_given: bool, *, may_only_think: bool = True) -> str:
    if thought_given or task.thoughts == "none":
        return ending
    if task.thoughts == "sparse":
        return f'"Thought: " line | {ending}' if may_only_think else ending
    return f"thought {ending}"


@lru_cache(maxsize=64)
def _other_name(names: tuple[str, ...]) -> str:
    """Every request of a run needs the same rule."""
    return _name_after("", names)


def _name_after(start: str, names: Collection[str]) -> str:
    """A rule for the rest of any name that begins with `start` and is not among `names`."""
    names = [name for name in names if name.startswith(start)]
    following = {name[len(start)] for name in names if name != start}
    ways = [f"{_literal(each)} {_name_after(start + each, names)}" for each in sorted(following)]
    if free := set(_NAME_CHARACTERS if start else string.ascii_letters) - following:
        ways.append(f"{_one_of(free)} name-end")
    return f"({' | '.join(ways)}){'?' if start and start not in names else ''}"


def _one_of(characters: Collection[str]) -> str:
    runs = groupby(enumerate(sorted(characters)), lambda placed: ord(placed[1]) - placed[0])
    spans = ([each for _, each in run] for _, run in runs)
    return f"[{''.join(f'{span[0]}-{span[-1]}' if span[2:] else ''.join(span) for span in spans)}]"


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _json_literal(value: Any) -> str:
    return _literal(json.dumps(value, ensure_ascii=False))


class _Grammar:
    def __init__(self) -> None:
        self.rules: dict[tuple[int, str], tuple[str, str]] = {}  # by schema and reference, which may recur

    def call(self, tool: Tool) -> str:
        spec = tool.spec
        if name := sole_parameter(spec):
            choices = spec.parameters["properties"][name].get("enum")
            inside = f"({' | '.join(map(_literal, choices))})" if choices else "plain"
            if tool.input_grammar:
                inside, _, rules = tool.input_grammar.partition(" ::= ")
                self.rules[0, inside] = (inside, rules)
            inside += "" if spec.parameters.get("required") else "?"
        else:
            inside = self._fields(spec.parameters, spec.parameters, "{}=")
        return f'{_literal(spec.name + "[")} {inside} "]"'

    def value(self, schema: Any, root: Json) -> str:
        if not isinstance(schema, dict):
            return "value"
        if reference := schema.get("$ref"):
            key = (id(root), reference)
            if key not in self.rules:
                name = f"type-{len(self.rules)}"
                self.rules[key] = (name, "value")
                target: Any = root
                for part in reference.split("/")[1:]:
                    target = target.get(part, {}) if isinstance(target, dict) else {}
                self.rules[key] = (name, self.value(target, root))
            return self.rules[key][0]
        kind = schema.get("type")
        if choices := [schema["const"]] if "const" in schema else schema.get("enum"):
            return f"({' | '.join(map(_json_literal, choices))})"
        kinds = [{**schema, "type": one} for one in kind] if isinstance(kind, list) else None
        if options := schema.get("anyOf") or schema.get("oneOf") or kinds:
            return f"({' | '.join(self.value(option, root) for option in options)})"
        if kind == "array" and "prefixItems" in schema:
            return '"[" ' + ' ", " '.join(self.value(item, root) for item in schema["prefixItems"]) + ' "]"'
        if kind == "array" and "items" in schema:
            return self._list("[", self.value(schema["items"], root), "]", schema.get("minItems", 0) > 0)
        if kind == "object" and schema.get("properties"):
            return '"{" ' + self._fields(schema, root, '"{}": ') + ' "}"'
        if kind == "object" and isinstance(extra := schema.get("additionalProperties"), dict):
            return self._list("{", f'string ": " {self.value(extra, root)}', "}", False)
        return str(kind) if kind in _SIMPLE_TYPES else "value"

    def _list(self, opener: str, item: str, closer: str, filled: bool) -> str:
        return f'"{opener}" ({item} (", " {item})*){"" if filled else "?"} "{closer}"'

    def _fields(self, schema: Json, root: Json, label: str) -> str:
        """The required fields, then any of the others, in order."""
        fields = {
            name: f"{_literal(label.format(name))} {self.value(inner, root)}"
            for name, inner in schema.get("properties", {}).items()
        }
        required = [rule for name, rule in fields.items() if name in schema.get("required", ())]
        optional = [rule for name, rule in fields.items() if name not in schema.get("required", ())]

        def then(first: str, others: list[str]) -> str:
            return first + "".join(f' (", " {rule})?' for rule in others)

        if required or not optional:
            return then(' ", " '.join(required), optional)
        return f"({' | '.join(then(rule, optional[index + 1 :]) for index, rule in enumerate(optional))})?"
