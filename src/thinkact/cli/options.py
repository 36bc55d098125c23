"""Flags that several commands share."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, Option

from thinkact.cli.flag_groups import AgentOptions
from thinkact.core.budget import Budget
from thinkact.core.errors import InputError

RunId = Annotated[str, Argument(metavar="ID", help="A run's id, the start of one, or 'last'.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Model = Annotated[
    str | None,
    Option(
        "--model",
        metavar="MODEL",
        help="local, local:REPOSITORY_OR_PATH, openai:NAME, anthropic:NAME, gemini:NAME or ollama:NAME. "
        "Of several, with commas between, the next answers when one is down.",
    ),
]
Tools = Annotated[
    list[str] | None, Option("--tools", metavar="FILE.py", help="Use every public function in this file.")
]
Docs = Annotated[
    list[str] | None, Option("--docs", metavar="PATH", help="Search this file, folder or index.")
]
Tables = Annotated[
    list[str] | None,
    Option("--tables", metavar="PATH", help="Query this CSV file, spreadsheet, SQLite file or folder."),
]
Embed = Annotated[
    bool, Option("--embed", help="Embed the documents however long it takes. Needed only once.")
]
Wiki = Annotated[bool, Option("--wiki", help="Search live Wikipedia.")]
WikiLanguages = Annotated[
    list[str] | None, Option("--wiki-language", metavar="CODE", help="Search this language's Wikipedia.")
]
Mcp = Annotated[
    list[str] | None,
    Option(
        "--mcp", metavar="SERVER", help="Use an MCP server: a command line, a URL or an mcpServers JSON file."
    ),
]
Strategy = Annotated[
    str | None,
    Option(
        "--strategy",
        metavar="NAME",
        help="react, act, cot, cot-sc, plan-react, reflexion, FILE.py:NAME and more.",
    ),
]
Instructions = Annotated[str | None, Option("--instructions", help="Replace the default instructions.")]
_COMMON = ("format", "max_steps", "instructions", "effort")
AskOptions = Annotated[dict[str, Any], AgentOptions(*_COMMON, "check_answers", "examples")]
EvalOptions = Annotated[dict[str, Any], AgentOptions(*_COMMON, "max_tokens", "temperature", "seed")]


def wikis(wiki: bool, languages: list[str] | None) -> list[str]:
    return languages or (["en"] if wiki else [])


@dataclass(frozen=True)
class RecipeFlags:
    """What an agent is made of. Each sets the field of `Recipe` that has its name."""

    model: Model = None
    tools: Tools = None
    docs: Docs = None
    tables: Tables = None
    python: Annotated[bool, Option("--python", help="Let the model run Python in a sandbox.")] = False
    learn: Annotated[
        bool, Option("--learn", help="Show the model the good runs that are like the question.")
    ] = False
    asks: Annotated[bool, Option("--ask-user", help="Let the model ask you a question, and wait.")] = False
    embed: Embed = False
    wiki: Wiki = False
    wiki_language: WikiLanguages = None
    mcp: Mcp = None
    trust_mcp: Annotated[bool, Option("--trust-mcp", help="Run the MCP servers' tools without approval.")] = (
        False
    )
    trust_mcp_hints: Annotated[
        bool,
        Option("--trust-mcp-hints", help="Run the tools that a server calls read-only without approval."),
    ] = False
    trust_mcp_tool: Annotated[
        list[str] | None,
        Option("--trust-mcp-tool", metavar="[SERVER/]TOOL", help="Run this MCP tool without approval."),
    ] = None
    mcp_ask_all: Annotated[
        bool, Option("--mcp-ask-all", help="Ask even for the tools that a servers file trusts.")
    ] = False

    def by_field(self) -> dict[str, Any]:
        values = dict(vars(self))
        return values | {"wiki": wikis(self.wiki, values.pop("wiki_language"))}


@dataclass(frozen=True)
class ReplacementFlags:
    """The parts of a stored run's recipe that may be replaced as it goes on."""

    model: Model = None
    tools: Tools = None
    docs: Docs = None
    tables: Tables = None
    mcp: Mcp = None


@dataclass(frozen=True)
class BudgetFlags:
    budget_tokens: Annotated[int | None, Option("--budget-tokens", min=1, help="For the whole run.")] = None
    budget_seconds: Annotated[float | None, Option("--budget-seconds", min=0, help="For the whole run.")] = (
        None
    )
    budget_money: Annotated[float | None, Option("--budget-money", min=0, help="Needs --prices.")] = None
    prices: Annotated[
        str | None, Option("--prices", metavar="IN,OUT[,CACHED]", help="For a million tokens.")
    ] = None

    def chosen(self) -> "Budget":
        prices = _prices(self.prices)
        return Budget(
            tokens=self.budget_tokens, seconds=self.budget_seconds, money=self.budget_money, **prices
        )


def _prices(text: str | None) -> dict[str, Any]:
    try:
        prices = [float(price) for price in text.split(",")] if text else []
    except ValueError:
        prices = [0]
    if len(prices) not in (0, 2, 3):
        raise InputError(
            f"--prices takes two or three numbers, such as 1.25,10 or 1.25,10,0.125; not {text}."
        )
    return dict(zip(("input_price", "output_price", "cached_price"), prices, strict=False))
