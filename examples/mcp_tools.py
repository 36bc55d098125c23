"""Use the tools of an MCP server. Needs the mcp extra.

So that it runs anywhere, this file is also the server. Any other is given in the same way:
`MCP("uvx mcp-server-time")`, `MCP("http://127.0.0.1:8000/mcp")` or `MCP("servers.json")`.
"""

import os
import sys

from thinkact import MCP, Agent


def serve() -> None:
    from mcp.server import MCPServer
    from mcp.types import ToolAnnotations

    server, stock = MCPServer("shop"), {"apples": 12, "pears": 3}

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def count_stock(item: str) -> str:
        """Return how many of an item are in stock."""
        return f"There are {stock.get(item, 0)} {item} in stock."

    @server.tool()  # not marked read-only, so each call waits for approval
    def discard_stock(item: str) -> str:
        """Throw away all of an item."""
        return f"Discarded {stock.pop(item, 0)} {item}."

    server.run()


def main() -> None:
    shop = MCP([sys.executable, __file__, "--serve"], trust_hints=True)  # believe its read-only marks
    model = os.environ.get("THINKACT_MODEL", "local")
    with Agent(model, tools=[shop], approve=lambda call: False, max_steps=3) as agent:  # deny every change
        result = agent.run("How many pears are in stock?")
    for step in result.steps:
        for call in step.calls:
            print(f"{call.tool}({call.args}) -> {call.observation}")
    print(f"{result.answer} ({result.stop_reason})")


if __name__ == "__main__":
    serve() if "--serve" in sys.argv else main()
