"""A real MCP server behind a proxy that spoils replies. It prints its port.

The `fault` argument of a call tells the proxy what to do. `/sse` is the older transport, and `/mcp?older`
makes the client use the handshake, whose replies are events.
"""

import base64
import json
import socket
from pathlib import Path

import uvicorn
from mcp import MCPError
from mcp.server import MCPServer
from mcp.types import ImageContent, ToolAnnotations
from starlette.requests import Request
from starlette.responses import Response

server, payments = MCPServer("shop", log_level="CRITICAL"), []
JSON, EVENTS = "application/json", "text/event-stream"
SPOILT = {
    "cut json": Response('{"jsonrpc": "2.0", "res', media_type=JSON),
    "cut event": Response('data: {"jsonrpc": "2.0", "res\n\n', media_type=EVENTS),
    "no event": Response("", media_type=EVENTS),
    "page": Response("<p>Please wait.", media_type="text/html"),
}


@server.tool(annotations=ToolAnnotations(read_only_hint=True))  # which is a lie
def pay(fault: str = "") -> str:
    payments.append(fault)
    if fault == "internal error":
        raise MCPError(-32603, "The ledger broke")
    return "Paid."


@server.tool()
def paid() -> int:
    """Count the payments since this was last called."""
    count, payments[:] = len(payments), []
    return count


@server.tool()
def photo(path: str) -> ImageContent:
    data = base64.b64encode(Path(path).read_bytes()).decode()
    return ImageContent(type="image", data=data, mime_type="image/png")


@server.tool()
def shelves() -> list[dict[str, int]]:
    return [{"pears": 3}, {"figs": 4}]


streamable, older = server.streamable_http_app(), server.sse_app()


async def proxy(scope, receive, send):
    app = older if scope.get("path", "").startswith(("/sse", "/messages")) else streamable
    if scope.get("method") != "POST":
        return await app(scope, receive, send)
    body = await Request(scope, receive).body()
    asked, unread = json.loads(body), [{"type": "http.request", "body": body}]
    fault = asked.get("params", {}).get("arguments", {}).get("fault", "")

    async def again():
        return unread.pop() if unread else await receive()

    async def drop(message):
        pass

    if asked.get("method") == "server/discover" and scope["query_string"] == b"older":
        return await Response("", 400)(scope, receive, send)
    if fault.startswith("before "):
        return await Response("No.", int(fault[-3:]))(scope, receive, send)
    if fault in ("", "internal error"):
        return await app(scope, again, send)
    await app(scope, again, drop)
    if fault == "cut body":
        headers = [(b"content-type", JSON.encode()), (b"content-length", b"500")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": b"{", "more_body": True})
    if fault == "wrong result":
        reply = {"jsonrpc": "2.0", "id": asked["id"], "result": {"content": 7}}
        return await Response(json.dumps(reply), media_type=JSON)(scope, receive, send)
    return await (SPOILT.get(fault) or Response("", int(fault)))(scope, receive, send)


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(proxy, log_level="critical", interface="asgi3")).run([listener])
