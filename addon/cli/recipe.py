"""Recipes: TOML files that chain tools, as a list of [[step]] tables, each with a `tool` and that tool's options."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ..batch.work import find_tools
from .command import checked_settings
from .tools import options_of

_MOST_BYTES = 1_000_000
_FORM = 'each step starts with a line [[step]], and then a line such as tool = "smooth"'


def read_recipe(path: Path) -> list[dict[str, Any]]:
    """The steps, each with its "tool" and every option, checked. An `InputError` lists what is wrong with each step."""
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise InputError("it is larger than 1 MB; the recipe comes first, and then the inputs")
        document = tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the recipe {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"the recipe {path} is not UTF-8 text; save it with that encoding") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"the recipe {path} is not valid TOML: {error}") from None
    tables = document.pop("step", None)
    if document:
        raise InputError(f"the recipe {path} has {next(iter(document))!r} outside any step: {_FORM}")
    if not (tables and isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise InputError(f"the recipe {path} has no list of steps: {_FORM}")
    steps, faults = [], []
    for number, table in enumerate(tables, 1):
        try:
            steps.append(_check_step(table, path.parent))
        except InputError as error:
            faults.append(f"{path}, step {number}: {error}")
    if faults:
        raise InputError("\n".join(faults))
    return steps


def _check_step(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    values = {key.replace("-", "_"): value for key, value in table.items()}  # As in the flags, or as in Python.
    if len(values) < len(table):
        raise InputError("an option is given twice, once with - and once with _")
    if not isinstance(name := values.pop("tool", None), str):
        raise InputError(f"it names no tool: {_FORM}")
    name = _known(name.replace("_", "-"), find_tools(), "tool")
    declarations = options_of(name)
    for key in values:
        _known(key, [option for declaration in declarations for option in declaration.specs()], f"{name} option")
    if type(indices := values.get("select")) in (int, list):
        values["select"] = ",".join(map(str, indices if isinstance(indices, list) else [indices])) or ","
    return {"tool": name, **checked_settings(declarations, values, folder)}


def _known(word: str, known: Iterable[str], kind: str) -> str:
    if word in (known := list(dict.fromkeys(known))):
        return word
    close = difflib.get_close_matches(word.lower(), known, 1)
    advice = f"did you mean {close[0]!r}?" if close else f"the choices are {', '.join(known) or 'none'}"
    raise InputError(f"there is no {kind} {word!r}; {advice}")
