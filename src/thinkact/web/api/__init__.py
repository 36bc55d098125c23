"""`thinkact serve`: one agent, offered as an OpenAI-compatible model and as an MCP server."""
