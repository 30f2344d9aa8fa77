"""Command-line flags and help, from option declarations."""

import argparse
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from ...core.options import AUTO, Options, Spec, Value

_UNUSUAL_NEGATIVE = re.compile(r"-(\d+\.|[\d.]+[eE][-+]?\d+)")


class HelpFormatter(argparse.RawDescriptionHelpFormatter):
    """Wraps help, and keeps the line breaks between an option's choices."""

    def _split_lines(self, text: str, width: int) -> list[str]:
        lines = []
        for line in text.splitlines():
            lines += textwrap.wrap(line, width, subsequent_indent="    " if line.startswith(" ") else "")
        return lines


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def add_flags(parser: argparse.ArgumentParser, title: str, declarations: Iterable[type[Options]]) -> None:
    """A flag for each option. Values are only converted here; the declaration checks them."""
    group = parser.add_argument_group(title)
    specs = {name: spec for declaration in declarations for name, spec in declaration.specs().items()}
    for name, spec in specs.items():
        _add_flag(group.add_argument, name, spec)


def _add_flag(add: Callable[..., object], name: str, spec: Spec) -> None:
    add = partial(add, flag(name), default=spec.default, help=_help(spec).replace("%", "%%"))
    match spec.default:
        case bool(is_on):
            add(action=argparse.BooleanOptionalAction if is_on else "store_true")
        case tuple():
            add(type=float, nargs=3, metavar=("X", "Y", "Z"))
        case str():
            add(metavar=(spec.names or name).rpartition("_")[2].upper())
        case int():
            add(type=int, metavar="N")
        case float():
            add(type=float, metavar="NUMBER")


def shield_numbers(arguments: Sequence[str]) -> list[str]:
    """Before Python 3.14, argparse takes -1e3 for a flag. After a space it is a value, and reads as the same number."""
    return [f" {argument}" if _UNUSUAL_NEGATIVE.fullmatch(argument) else argument for argument in arguments]


def _shown(value: Value) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return " ".join(map(_shown, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _help(spec: Spec) -> str:
    remarks = [f"with {flag(name)} {' or '.join(map(_shown, values))}" for name, values in (spec.when or {}).items()]
    if spec.auto and spec.default == AUTO:
        remarks.append(f"default: {AUTO}, automatic")
    elif spec.auto:
        remarks.append(f"default: {_shown(spec.default)}; {AUTO} is automatic")
    elif spec.default != "":
        remarks.append(f"default: {_shown(spec.default)}")
    choices = [f"  {choice}: {meaning}" for choice, meaning in (spec.choices or {}).items()]
    return "\n".join([spec.help + (f" ({'; '.join(remarks)})" if remarks else ""), *choices])
