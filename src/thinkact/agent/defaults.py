"""The prompt that an agent has unless it is given another."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from thinkact import prompts
from thinkact.core.model import Model
from thinkact.core.steps import CODE_TOOL, Example
from thinkact.core.task import Tool
from thinkact.formats.examples import read_examples
from thinkact.formats.grammar import sole_parameter
from thinkact.models.profiles import profile_of


def default_prompt(
    model: Model, tools: Mapping[str, Tool], *, in_world: bool
) -> tuple[str, tuple[Example | str, ...]]:
    """Return the instructions and the examples that suit this model and these tools."""
    if in_world or not tools:
        return _instructions(world=in_world, no_tools=not in_world), ()
    documents, tables = any(t.documents for t in tools.values()), any(t.tables for t in tools.values())
    code = CODE_TOOL in tools
    if model.small and profile_of(model.name).declines and not (documents or tables):
        listed = [*prompts.examples("listed_tools"), *prompts.examples("code") * code]
        return _instructions(tools=True, declining=True), tuple(map(_with_tools, listed))
    instructions = _instructions(documents=documents, tools=not documents, tables=tables, code=code)
    others = [
        t for name, t in tools.items() if not (t.documents or t.tables or name in ("calculate", CODE_TOOL))
    ]
    sums, sql = "calculate" in tools, tables and "sql" in tools
    shown = {
        "tables": sql,
        "tables_sum": sql and sums and not documents,
        "folder": "list_documents" in tools and "find_text" in tools,
        "documents_sum": documents and sums,
        "documents": documents,
        "named_arguments": any(map(_takes_named_arguments, others)),
        "tools": others or not (documents or tables),
        "code": code and not sql and (documents or not others),
        "code_tables": code and sql,
    }
    examples = [
        text for name, wanted in shown.items() if wanted and model.small for text in prompts.examples(name)
    ]
    if code and sql and len(getattr(tools["sql"], "table_names", ())) == 1:
        # Otherwise the model copies the example's name.
        examples = [text.replace('read_table("trips")', "read_table()") for text in examples]
    if others and not (documents or tables):
        return instructions, tuple(map(_with_tools, examples))
    # No example lists tools where some call the agent's real ones, or where the grammar allows no others.
    return instructions, tuple(text[text.index("Question: ") :] for text in examples)


def _instructions(**wanted: bool) -> str:
    return " ".join(prompts.message(f"instructions.{name}") for name in wanted if wanted[name])


def _takes_named_arguments(tool: Tool) -> bool:
    return bool(tool.spec.parameters.get("properties")) and not sole_parameter(tool.spec)


@cache
def _with_tools(text: str) -> Example:
    listing, label, worked = text.partition("Question: ")
    return replace(read_examples(label + worked, {})[0], tools=tuple(listing.splitlines()[1:]))
