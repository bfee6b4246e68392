"""The MCP server. `server` speaks the protocol, `tools` translates it onto the SDK."""
