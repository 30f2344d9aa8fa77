"""Enabling and disabling the extension."""

import atexit
import os
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from importlib import import_module
from types import ModuleType

import bpy

from . import ui
from .processes import client
from .processes.entry import PACKAGE
from .tools import catalog
from .tools.catalog import all_tools
from .ui import menus, operators, panels, settings

_undo = ExitStack()


def _modules() -> Iterator[ModuleType]:
    yield from catalog.modules()
    for module in pkgutil.iter_modules(ui.__path__):
        yield import_module(f"{ui.__name__}.{module.name}")


@cache
def _classes() -> list[type]:
    """The Blender classes with a `bl_idname` of their own, from every module in `tools` and `ui`."""
    return [
        value
        for module in _modules()
        for value in vars(module).values()
        if isinstance(value, type) and value.__module__ == module.__name__ and "bl_idname" in vars(value)
    ]


def _register_class(cls: type) -> None:
    bpy.utils.register_class(cls)
    _undo.callback(bpy.utils.unregister_class, cls)


def _register_interface() -> None:
    for tool in all_tools():
        _register_class(group := settings.make_group(tool))
        settings.attach(tool, group)
        _undo.callback(settings.detach, tool)
        if tool.presets:
            _register_class(menus.make_preset_menu(tool))
    for name in panels.PANELS:
        _register_class(panels.make_panel(name, [tool for tool in all_tools() if tool.panel == name]))
    _register_class(menus.make_submenu([tool for tool in all_tools() if tool.panel != "Image"]))
    extra = [entry for module in _modules() for entry in getattr(module, "MENU_ENTRIES", ())]
    for menu, draw in [*menus.menu_entries(all_tools()), *extra]:
        getattr(bpy.types, menu).append(draw)
        _undo.callback(getattr(bpy.types, menu).remove, draw)


def _run_command(arguments: list[str]) -> int:
    from .cli.main import main

    return main(arguments)


def register() -> None:
    """Besides its classes, a module may have `MENU_ENTRIES`, as (menu, draw) pairs, and `register` and `unregister`."""
    unregister()
    if PACKAGE.startswith("bl_ext."):  # An extension may not write into its own folder.
        os.environ["EIGENMESH_KERNELS"] = bpy.utils.extension_path_user(PACKAGE, path="kernels")
        _undo.callback(os.environ.pop, "EIGENMESH_KERNELS", None)
    _undo.callback(client.shut_down)
    for tool in all_tools():
        _register_class(operators.make_operator(tool))
    for cls in _classes():
        _register_class(cls)
    for module in _modules():
        if hasattr(module, "register"):
            module.register()
        if hasattr(module, "unregister"):
            _undo.callback(module.unregister)
    _register_interface()
    _undo.callback(bpy.utils.unregister_cli_command, bpy.utils.register_cli_command("eigenmesh", _run_command))


def unregister() -> None:
    _undo.close()


def _let_blender_exit() -> None:
    """As a module, Blender shuts down when the last reference to `bpy` goes, and 4.5 hangs if one never does.

    Blender leaks functions, whose globals hold `bpy`. Python empties the globals of only those modules that outlive
    `sys.modules`, so all are kept alive on `sys`, which goes last.
    """
    unregister()
    vars(sys)["_eigenmesh_modules"] = [module for name, module in sys.modules.items() if name != "bpy"]


if not bpy.app.binary_path:
    atexit.register(_let_blender_exit)
