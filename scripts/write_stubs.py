"""Write core/__init__.pyi, which shows editors and type checkers the library's names and each function's options."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator
from importlib.util import resolve_name
from pathlib import Path

from eigenmesh import core

STUB = Path(__file__).resolve().parents[1] / "core" / "__init__.pyi"
HEADER = '"""Written by scripts/write_stubs.py, from the functions and their option declarations."""\n'


def relative(module: str) -> str:
    return module.removeprefix(core.__name__)


def imports_for(function: Callable[..., object], names: set[str]) -> Iterator[str]:
    """The imports that give `names` the meaning that they have in the function's module."""
    module = inspect.getmodule(function)
    assert module
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.ImportFrom):
            source = relative(resolve_name("." * node.level + (node.module or ""), module.__package__))
            imported = names & {alias.name for alias in node.names}
            yield from (f"from {source} import {name}" for name in imported)
            names = names - imported
    yield from (f"from {relative(module.__name__)} import {name}" for name in names if name in vars(module))


def declare(function: Callable[..., object]) -> tuple[str, set[str]]:
    """A function with expanded options as a stub, and the imports that it needs."""
    (definition,) = ast.parse(inspect.getsource(function)).body
    assert isinstance(definition, ast.FunctionDef) and definition.returns
    written = [*definition.args.args, *definition.args.kwonlyargs[:-1]]
    annotations = {argument.arg: argument.annotation for argument in written if argument.annotation}
    lines = [f"def {function.__name__}("]
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind == parameter.KEYWORD_ONLY and "    *," not in lines:
            lines.append("    *,")
        kind = ast.unparse(annotations[name]) if name in annotations else inspect.formatannotation(parameter.annotation)
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        lines.append(f"    {name}: {kind}{default},")
    lines.append(f") -> {ast.unparse(definition.returns)}:")
    lines.append(textwrap.indent(f'"""{function.__doc__}\n"""', "    "))
    nodes = [node for annotation in (*annotations.values(), definition.returns) for node in ast.walk(annotation)]
    names = {node.id for node in nodes if isinstance(node, ast.Name)} - set(core.__all__)
    return "\n".join(lines), set(imports_for(function, names))


def write_stub() -> str:
    imports, functions = set(), []
    for name in sorted(core.__all__):
        value = getattr(core, name)
        if "__signature__" in vars(value):
            stub, needed = declare(value)
            functions.append(stub)
            imports |= needed
        else:
            imports.add(f"from {relative(value.__module__)} import {name} as {name}")
    listing = "".join(f'    "{name}",\n' for name in sorted(core.__all__))
    return "\n".join([HEADER, *sorted(imports), f"\n__all__ = [\n{listing}]\n", "\n\n".join(functions)]) + "\n"


if __name__ == "__main__":
    STUB.write_text(write_stub(), encoding="utf-8")
