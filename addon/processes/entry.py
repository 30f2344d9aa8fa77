"""The script that every child process starts with. It loads this package as its parent has it, and calls a function."""

import json
import os
import shutil
import sys
import traceback
from collections.abc import Callable
from importlib import import_module, util
from pathlib import Path
from types import ModuleType

PACKAGE = __name__.removesuffix(".addon.processes.entry")
"""`eigenmesh` under pip, `bl_ext.<repository>.eigenmesh` in Blender."""
SCRIPT = __file__
VARIABLE = "EIGENMESH_ENTRY"
SCRATCH_VARIABLE = "EIGENMESH_SCRATCH"


def resolve(name: str, package: str = PACKAGE) -> Callable[..., object]:
    """The function that ".module:function" names within this package."""
    module, _, function = name.partition(":")
    return getattr(import_module(module, package), function)


def remove_scratch() -> None:
    """For a child Blender whose parent is no longer there to do it."""
    shutil.rmtree(os.environ[SCRATCH_VARIABLE], ignore_errors=True)


def runtime_folders(executable: str) -> list[Path]:
    """Where Blender for Windows keeps MSVCP140.dll. Numba needs it, and Blender's python.exe does not look there."""
    candidates = (folder / "blender.crt" for folder in Path(executable).parents)
    return [folder for folder in candidates if folder.is_dir()]


def _load_package(name: str) -> None:
    """Import this source tree under the name that the parent uses, since pickles and cached kernels hold that name."""
    parent = name
    while parent := parent.rpartition(".")[0]:
        sys.modules.setdefault(parent, ModuleType(parent))
    spec = util.spec_from_file_location(name, Path(SCRIPT).parents[2] / "__init__.py")
    assert spec and spec.loader
    sys.modules[name] = util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def _enter() -> None:
    package, path, function = json.loads(os.environ.pop(VARIABLE))
    if sys.platform == "win32":
        for folder in runtime_folders(sys.executable):
            os.add_dll_directory(str(folder))
    sys.path[:] = dict.fromkeys(path + sys.path)
    _load_package(package)
    resolve(function, package)()


if __name__ == "__main__":
    try:
        _enter()
    except BaseException:
        traceback.print_exc()
        os._exit(1)  # An orderly exit can hang in Blender.
