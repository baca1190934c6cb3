"""The command line."""

import argparse
import io
import json
import logging
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any
lazy import ctypes

from online_search_core import PRODUCT_NAME, VERSION
from online_search_core.arguments import PARAMETERS, Tool
from online_search_core.client_config import CLIENTS, print_client_config
from online_search_core.context import CallContext
from online_search_core.errors import ErrorCode, ToolError, logger
from online_search_core.install import describe_missing_packages
from online_search_core.settings import get_settings
from online_search_core.text import strip_control_chars
lazy from online_search_core.search.chain import build_chain
lazy from online_search_core.search.overrides import load_scraper_configs
lazy from online_search_core.server import serve_stdio

_THREAD_SWITCH_INTERVAL = 0.001  # With Python's default, conversions starve the threads doing I/O.
_M_ARENA_MAX = -8  # For glibc's mallopt. With an arena for each thread, freed trees are not reused.
_FLAG_ACTIONS: dict[object, str] = {"boolean": "store_true", "array": "append"}
_EXIT_FAILURE = 1
_EXIT_USAGE = 2
_format_json = partial(json.dumps, ensure_ascii=False, indent=2, default=vars)


def _run_tool(tool: Tool, as_json: bool, **arguments: Any) -> int:
    for key, words in arguments.items():
        if isinstance(words, list):
            arguments[key] = " ".join(words)
    try:
        result = tool.function(**arguments)
    except ToolError as error:
        if as_json:
            fields = {"code": error.code, "message": str(error), "retry_after": error.retry_after}
            print(strip_control_chars(_format_json(fields)))
        print(strip_control_chars(str(error)), file=sys.stderr)
        return _EXIT_USAGE if error.code is ErrorCode.INVALID_ARGUMENT else _EXIT_FAILURE
    print(strip_control_chars(_format_json(result) if as_json else str(result)))
    return 0


def _print_selectors() -> None:
    configs, _ = load_scraper_configs(CallContext(get_settings().fetch_timeout))
    print(_format_json(configs))


def _run_server(tools: Sequence[Tool]) -> None:
    if get_settings().search_engine:
        build_chain()  # Logs a misspelt engine now, not at the first search.
    sys.setswitchinterval(_THREAD_SWITCH_INTERVAL)
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    serve_stdio(tools)


def _add_tool_arguments(parser: argparse.ArgumentParser, tool: Tool) -> None:
    parser.set_defaults(run=partial(_run_tool, tool))
    parser.add_argument(
        "--json", dest="as_json", action="store_true", help="Print the result as JSON"
    )
    for key, signature_parameter in tool.parameters.items():
        parameter = PARAMETERS[key]
        description = parameter.description
        if "enum" in parameter.schema:
            description = f"{description} ({parameter.expected})"
        if signature_parameter.default is signature_parameter.empty:
            parser.add_argument(key, nargs="+" if key == "query" else None, help=description)
        else:
            action = _FLAG_ACTIONS.get(parameter.schema["type"], "store")
            parser.add_argument(f"--{key.replace('_', '-')}", action=action, help=description)


def _build_parser(tools: Sequence[Tool], doctor: Callable[..., int]) -> argparse.ArgumentParser:
    """Each command sets `run` to its function, which returns the exit status, or None for 0."""
    description = "Web search and page reading for agents. With no command, serves MCP on stdio."
    parser = argparse.ArgumentParser(prog=PRODUCT_NAME, description=description)
    parser.add_argument("--version", action="version", version=VERSION)
    parser.set_defaults(run=partial(_run_server, tools))
    add_command = parser.add_subparsers(metavar="COMMAND").add_parser
    for tool in tools:
        command = add_command(tool.command, help=tool.title, description=tool.function.__doc__)
        _add_tool_arguments(command, tool)
    command = add_command("doctor", help="Check the set-up and probe each engine and channel")
    command.add_argument("--offline", action="store_true", help="Use no network")
    command.set_defaults(run=doctor)
    command = add_command("config", help="Print the configuration for an MCP client")
    command.add_argument("client", type=str.lower, choices=CLIENTS)
    command.set_defaults(run=print_client_config)
    command = add_command("selectors", help="Print the engine rules in force as JSON")
    command.set_defaults(run=_print_selectors)
    return parser


def _configure_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="replace", line_buffering=True)
    handler = logging.StreamHandler()
    handler.addFilter(logging.Filter(logger.name))  # Other libraries' records can contain a URL.
    logging.basicConfig(format="online-search: %(levelname)s: %(message)s", handlers=[handler])
    logger.setLevel(get_settings().search_log_level.upper())


def run_cli(tools: Sequence[Tool], doctor: Callable[..., int]) -> None:
    """Run the command in `sys.argv`, and exit the process."""
    _configure_output()
    options = vars(_build_parser(tools, doctor).parse_args())
    if message := describe_missing_packages():
        sys.exit(message)
    run = options.pop("run")
    exit_status = _EXIT_FAILURE
    with suppress(KeyboardInterrupt, BrokenPipeError):
        exit_status = run(**options) or 0
    # Abandoned work must not keep the process alive. The browser's driver exits with it.
    os._exit(exit_status)
