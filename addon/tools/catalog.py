"""All the tools."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import get_args

from .tool import AnyTool, Panel, Tool


def modules() -> list[ModuleType]:
    found = pkgutil.iter_modules([str(Path(__file__).parent)])
    return [import_module(f".{module.name}", __package__) for module in found]


@cache
def all_tools() -> tuple[AnyTool, ...]:
    """Every tool, in the sidebar's order."""
    panels = get_args(Panel)
    found = {value for module in modules() for value in vars(module).values() if isinstance(value, Tool)}
    return tuple(sorted(found, key=lambda tool: (panels.index(tool.panel), tool.order, tool.name)))


def command_tools() -> dict[str, AnyTool]:
    """The tools that are also commands and recipe steps, by those names."""
    return {tool.command: tool for tool in all_tools() if tool.produces}
