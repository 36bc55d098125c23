"""`serve` and `view`, the commands that start a server."""

import asyncio
import contextlib
import os
import signal
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, TextIO

from typer import Option

from thinkact.cli import options
from thinkact.cli.terminal import prints_as_text, progress, tell, warn
from thinkact.core.errors import InputError, MissingExtra

if TYPE_CHECKING:
    from thinkact.web.api.config import ServerConfig

_CHAT_KEY, _ADMIN_KEY = "THINKACT_SERVE_KEY", "THINKACT_SERVE_ADMIN_KEY"
_SHORTEST_SAFE_KEY = 16
Port = Annotated[int | None, Option("--port", min=0, max=65535, help="The port; 0 picks a free one.")]


def serve(
    recipe_flags: options.RecipeFlags,
    settings: options.AskOptions,
    budget: options.BudgetFlags,
    strategy: options.Strategy = None,
    host: Annotated[
        str | None, Option("--host", help="The address to listen on; by default 127.0.0.1.")
    ] = None,
    port: Annotated[
        int | None, Option("--port", min=0, max=65535, help="The port; 0 picks a free one.")
    ] = None,
    stdio: Annotated[bool, Option("--stdio", help="Serve only MCP, on standard input and output.")] = False,
    max_runs: Annotated[int, Option("--max-runs", min=1, help="How many runs can be active at once.")] = 32,
) -> None:
    """Offer the agent as an OpenAI-compatible model named thinkact, and as an MCP server."""
    from thinkact.recipes import Recipe
    from thinkact.store import default_store
    from thinkact.web.api.config import ServerConfig
    from thinkact.web.api.run_queue import RunQueue, wait_for_client

    if stdio and (host is not None or port is not None):
        raise InputError("--stdio listens on no port. Leave out --host and --port.")
    if stdio and not find_spec("mcp"):
        raise MissingExtra("--stdio", "mcp")
    given_keys = _given_keys()
    recipe = (
        Recipe(calculator=True).overridden(**recipe_flags.by_field(), strategy=strategy).with_tables_of_docs()
    )
    with progress("Indexing") as report:
        with prints_as_text():
            tools = recipe.toolset(report, warn)
            chosen = {**settings, "budget": budget.chosen()}
            agent = recipe.agent(tools=tools, store=default_store(), review=wait_for_client, **chosen)
        config = ServerConfig(agent, recipe, tools, RunQueue(max_runs))
        if stdio:
            from thinkact.web.api.mcp_server import serve_stdio

            asyncio.run(serve_stdio(config))
            return
        output = sys.stdout
        with prints_as_text(), contextlib.suppress(KeyboardInterrupt):
            asyncio.run(_serve_http(config, given_keys, host or "127.0.0.1", port, output))


def _given_keys() -> dict[str, str]:
    """They are taken out of the environment, so that no tool, or program that one starts, can show them."""
    keys = {name: os.environ.pop(name, "").strip() for name in (_CHAT_KEY, _ADMIN_KEY)}
    for name, key in keys.items():
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{name} holds a character that a header cannot carry. Use ASCII.")
    if keys[_CHAT_KEY] and keys[_CHAT_KEY] == keys[_ADMIN_KEY]:
        raise InputError(f"{_ADMIN_KEY} must differ from {_CHAT_KEY}, or a chat could approve its own calls.")
    return keys


async def _serve_http(
    config: "ServerConfig", given_keys: dict[str, str], host: str, port: int | None, output: TextIO
) -> None:
    import ipaddress
    import secrets

    from thinkact.web.api.auth import Keys
    from thinkact.web.api.http_server import AgentServer

    made = {name: f"sk-{secrets.token_hex(24)}" for name, key in given_keys.items() if not key}
    keys = given_keys | made
    server = AgentServer(config, Keys(keys[_CHAT_KEY], keys[_ADMIN_KEY]), host, port)
    await config.warm_up()
    # uvicorn raises the signal again after a stop, which is no failure.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    print(server.address, *(f"{name}={key}" for name, key in made.items()), sep="\n", file=output, flush=True)
    mcp = "MCP is at /mcp" if server.has_mcp else "MCP needs the mcp extra"
    tell(f'The base URL for OpenAI clients is {server.address}/v1, and the model is "thinkact". {mcp}.')
    tell(f"Give chat clients {_CHAT_KEY}. Only {_ADMIN_KEY} can decide a waiting call. Ctrl-C stops.")
    if not ipaddress.ip_address(server.host).is_loopback:
        shortest = min(map(len, keys.values()))
        weak = " A key is short enough to be guessed." if shortest < _SHORTEST_SAFE_KEY else ""
        warn(f"Other machines can connect, and nothing is encrypted. Put a proxy with TLS in front.{weak}")
    await server.serve()


def view(recipe_flags: options.RecipeFlags, port: Port = None) -> None:
    """Browse, correct and compare runs in a local web page. It runs only the code that you name here."""
    from thinkact.recipes import Recipe
    from thinkact.web.viewer.server import Viewer

    recipe = Recipe(calculator=True).overridden(**recipe_flags.by_field())
    output = sys.stdout
    with prints_as_text(), contextlib.suppress(KeyboardInterrupt):
        viewer = Viewer(True, recipe, port, warn)
        print(viewer.address, file=output, flush=True)
        tell("Open this address. Keep it private, since anyone who has it can use the viewer. Ctrl-C stops.")
        viewer.run()
