"""The `config` command: prints the configuration for an MCP client."""

import json
import sys

from online_search_core import PRODUCT_NAME
from online_search_core.install import build_serve_command

# For each client: its configuration file, and the keys under which that lists servers.
CLIENTS = {
    "claude": ("claude_desktop_config.json", "mcpServers"),
    "claude-code": (".mcp.json in your project", "mcpServers"),
    "cursor": ("~/.cursor/mcp.json", "mcpServers"),
    "codex": ("~/.codex/config.toml", "mcp_servers"),
    "gemini": ("~/.gemini/settings.json", "mcpServers"),
    "vscode": (".vscode/mcp.json", "servers"),
    "opencode": ("opencode.json (from version 2 on, under mcp.servers)", "mcp"),
    "zcode": ("~/.zcode/cli/config.json", "mcp servers"),
    "cherry-studio": ("its MCP settings, by importing JSON", "mcpServers"),
}


def print_client_config(client: str) -> None:
    location, keys = CLIENTS[client]
    command = build_serve_command()
    program, *args = command
    config: dict[str, object] = {"command": program, "args": args, "env": {}}
    if client == "vscode":
        config["type"] = "stdio"
    elif client == "opencode":
        config = {"type": "local", "command": command, "environment": {}}
    print(f"Add this to {location}. Settings go in its environment.", file=sys.stderr)
    if client == "codex":
        print(f"[{keys}.{PRODUCT_NAME}]")
        for key, value in config.items():
            print(f"{key} = {json.dumps(value, ensure_ascii=False)}")
        return
    for key in reversed([*keys.split(), PRODUCT_NAME]):
        config = {key: config}
    print(json.dumps(config, indent=2))
