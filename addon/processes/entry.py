"""The script that every child process starts with. It loads this package as its parent has it, and calls a function."""

import json
import os
import sys
from collections.abc import Sequence
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

PACKAGE = __name__.removesuffix(".addon.processes.entry")
"""`eigenmesh` under pip, `bl_ext.<repository>.eigenmesh` in Blender."""
SCRIPT = __file__
_VARIABLE = "EIGENMESH_ENTRY"


def environment_for(function: str, arguments: Sequence[str] = ()) -> dict[str, str]:
    """The variables under which `SCRIPT` calls a function, such as ".addon.processes.server:serve"."""
    return {**os.environ, _VARIABLE: json.dumps([PACKAGE, list(map(str, sys.path)), function, list(arguments)])}


def resolve(name: str, package: str = PACKAGE) -> Any:
    """The function that "module:function" names. A module with a leading dot lies within this package."""
    module, _, function = name.partition(":")
    return getattr(import_module(module, package), function)


def take_input() -> BinaryIO:
    """The pipe from the parent, which closes when that ends, however it ends.

    It is moved off standard input, because on Windows a pending read there keeps DLLs from loading.
    """
    pipe = os.fdopen(os.dup(0), "rb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe


def _load_package(name: str) -> None:
    """Import this source tree under the name that the parent uses, since compiled kernels are cached by that name."""
    parent = name
    while parent := parent.rpartition(".")[0]:
        sys.modules.setdefault(parent, ModuleType(parent))
    spec = util.spec_from_file_location(name, Path(SCRIPT).parents[2] / "__init__.py")
    assert spec and spec.loader
    sys.modules[name] = util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def _enter() -> None:
    package, path, function, arguments = json.loads(os.environ.pop(_VARIABLE))
    sys.path[:] = dict.fromkeys(path + sys.path)
    _load_package(package)
    resolve(function, package)(*arguments)


if __name__ == "__main__":
    _enter()
