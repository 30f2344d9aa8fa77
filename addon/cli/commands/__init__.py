"""Commands other than the plain tools. Every `Command` subclass in this folder is found by itself."""

import inspect
import pkgutil
from functools import cache
from importlib import import_module

from ...batch.work import find_tools
from ..command import Command
from ..tools import ToolCommand


@cache
def find_commands() -> dict[str, Command]:
    """Every command by name, in alphabetical order: one for each tool, unless a module here defines it."""
    commands: dict[str, Command] = {name: ToolCommand(name) for name in find_tools()}
    for found in pkgutil.iter_modules(__path__):
        module = import_module(f".{found.name}", __name__)
        for _, kind in inspect.getmembers(module, inspect.isclass):
            if issubclass(kind, Command) and kind.__module__ == module.__name__ and kind.name:
                commands[kind.name] = kind()
    return dict(sorted(commands.items()))
