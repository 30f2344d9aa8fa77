"""Recipes: TOML files that chain tools, as a list of [[step]] tables, each with a `tool` and that tool's options."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path

from ...core.errors import InputError
from ...core.options import Options, Value
from ..batch.inputs import absolute
from ..batch.options import SelectionOptions
from ..batch.progress import say
from ..batch.work import Step
from ..tools.catalog import command_tools

_MOST_BYTES = 1_000_000
_FORM = 'each step starts with a line [[step]], and then a line such as tool = "smooth"'


def read_recipe(path: Path) -> tuple[Step, ...]:
    """The steps, each with every option, checked. An `InputError` lists what is wrong with each step."""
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
    return tuple(steps)


def _check_step(table: Mapping[str, object], folder: Path) -> Step:
    values = {key.replace("-", "_"): value for key, value in table.items()}  # As in the flags, or as in Python.
    if len(values) < len(table):
        raise InputError("an option is given twice, once with - and once with _")
    if not isinstance(name := values.pop("tool", None), str):
        raise InputError(f"it names no tool: {_FORM}")
    name = _known(name.replace("_", "-"), command_tools(), "tool")
    declarations = options_of(name)
    for key in values:
        _known(key, [option for declaration in declarations for option in declaration.specs()], f"{name} option")
    indices = values.get("select")
    if isinstance(indices, list):
        values["select"] = ",".join(map(str, indices)) if indices else ","  # An empty text would mean no selection.
    elif type(indices) is int:
        values["select"] = str(indices)
    return Step(name, checked_settings(declarations, values, folder))


def options_of(name: str) -> tuple[type[Options], ...]:
    """The flags of a tool's command, which are also the keys of its step."""
    tool = command_tools()[name]
    return (*tool.options, SelectionOptions) if tool.uses_selection else tool.options


def checked_settings(
    declarations: Iterable[type[Options]], values: Mapping[str, object], base: Path
) -> dict[str, Value]:
    """Every declared option, from `values` or by default. Paths start from `base`, and idle options get a warning."""
    settings: dict[str, Value] = {}
    for declaration in declarations:
        specs = declaration.specs()
        settings |= vars(declaration.of({name: values[name] for name in specs if name in values}))
        for name, spec in specs.items():
            if spec.when and settings[name] != spec.default:
                _warn_if_idle(name, spec.when, settings)
            if spec.names in ("file", "folder") and (path := str(settings[name])):
                settings[name] = str(absolute(path if path.startswith("~") else base / path))
    return settings


def _warn_if_idle(name: str, when: Mapping[str, tuple[Value, ...]], settings: Mapping[str, Value]) -> None:
    for other, needed in when.items():
        if other in settings and settings[other] not in needed:
            say(f"Warning: {name} has no effect unless {other} is {' or '.join(map(str, needed))}", error=True)


def _known(word: str, known: Iterable[str], kind: str) -> str:
    known = list(dict.fromkeys(known))
    if word in known:
        return word
    close = difflib.get_close_matches(word.lower(), known, 1)
    advice = f"did you mean {close[0]!r}?" if close else f"the choices are {', '.join(known) or 'none'}"
    raise InputError(f"there is no {kind} {word!r}; {advice}")
