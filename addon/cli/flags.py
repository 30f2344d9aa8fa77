"""Command-line flags and help, from option declarations."""

import argparse
import re
import textwrap
from collections.abc import Iterable
from typing import Any

from ...core.options import AUTO, Options, Spec


class HelpFormatter(argparse.RawDescriptionHelpFormatter):
    """Wraps help, and keeps the line breaks between an option's choices."""

    def _split_lines(self, text: str, width: int) -> list[str]:
        return [
            part
            for line in text.splitlines()
            for part in textwrap.wrap(line, width, subsequent_indent="    " * line.startswith(" "))
        ]


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def add_flags(parser: argparse.ArgumentParser, title: str, declarations: Iterable[type[Options]]) -> None:
    """A flag for each option. Values are only converted here; the declaration checks them."""
    parser._negative_number_matcher = re.compile(r"-\.?\d")  # Before Python 3.14, -1e3 is taken for a flag.
    group = parser.add_argument_group(title)
    specs = {name: spec for declaration in declarations for name, spec in declaration.specs().items()}
    for name, spec in specs.items():
        group.add_argument(flag(name), default=spec.default, help=_help(spec).replace("%", "%%"), **_form(name, spec))


def _form(name: str, spec: Spec) -> dict[str, Any]:
    if isinstance(spec.default, bool):
        return {"action": argparse.BooleanOptionalAction if spec.default else "store_true"}
    if isinstance(spec.default, tuple):
        return {"type": float, "nargs": 3, "metavar": ("X", "Y", "Z")}
    if isinstance(spec.default, str):
        return {"metavar": (spec.names or name).rpartition("_")[2].upper()}
    return {"type": type(spec.default), "metavar": "N" if isinstance(spec.default, int) else "NUMBER"}


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return " ".join(map(_shown, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _help(spec: Spec) -> str:
    remarks = [f"with {flag(name)} {' or '.join(map(_shown, values))}" for name, values in (spec.when or {}).items()]
    if spec.auto and spec.default == AUTO:
        remarks.append(f"default: {AUTO}, automatic")
    elif spec.default != "":
        remarks.append(f"default: {_shown(spec.default)}" + f"; {AUTO} is automatic" * spec.auto)
    choices = [f"  {choice}: {meaning}" for choice, meaning in (spec.choices or {}).items()]
    return "\n".join([spec.help + (f" ({'; '.join(remarks)})" if remarks else ""), *choices])
