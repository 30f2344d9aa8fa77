"""Commands other than the plain tools. Every one that a module in this folder declares is found by itself."""

import pkgutil
from functools import cache
from importlib import import_module

from ...tools.catalog import command_tools
from ..command import Command, tool_command


@cache
def find_commands() -> dict[str, Command]:
    """Every command by name, in alphabetical order: one for each tool, unless a module here declares it."""
    commands: dict[str, Command] = {name: tool_command(name) for name in command_tools()}
    for found in pkgutil.iter_modules(__path__):
        declared = vars(import_module(f".{found.name}", __name__)).values()
        commands |= {value.name: value for value in declared if isinstance(value, Command)}
    return dict(sorted(commands.items()))
