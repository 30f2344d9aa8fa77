"""The layers import only downward, and no modules import each other in a circle. Imports inside functions count."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAYERS = ["registry", "cli", "ui", "batch", "run", "tools", "files", "bridge", "processes"]
"""Of `addon`, from the top. `core` lies below them all."""


@cache
def modules():
    """Each module's name, as its path's parts, with its syntax tree."""
    paths = [*ROOT.glob("addon/**/*.py"), *ROOT.glob("core/**/*.py")]
    return {path.relative_to(ROOT).with_suffix("").parts: ast.parse(path.read_bytes()) for path in paths}


def imports_of(module):
    for node in ast.walk(modules()[module]):
        if isinstance(node, ast.ImportFrom) and node.level:
            source = (*module[: -node.level], *(node.module.split(".") if node.module else ()))
            for alias in node.names:
                candidates = [(*source, alias.name), (*source, alias.name, "__init__"), source, (*source, "__init__")]
                yield next((each for each in candidates if each in modules()), ("__init__",))


def depth(module):
    return LAYERS.index(module[1]) if module[0] == "addon" else len(LAYERS)


def test_each_layer_imports_only_those_below_it():
    upward = [
        (".".join(module), ".".join(imported))
        for module in modules()
        for imported in imports_of(module)
        if imported != ("__init__",) and depth(imported) < depth(module)
    ]
    assert not upward


def test_no_modules_import_each_other_in_a_circle():
    graph = {module: set(imports_of(module)) - {module} for module in modules()}
    order = list(TopologicalSorter(graph).static_order())
    assert order.index(("addon", "tools", "tool")) < order.index(("addon", "run"))


def test_core_imports_nothing_of_blenders():
    for module, tree in modules().items():
        if module[0] == "core":
            plain = [alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names]
            sources = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and not node.level]
            assert not {name.split(".")[0] for name in plain + sources} & {"bpy", "bmesh", "mathutils", "gpu"}, module
