"""Write docs/options.md from the option declarations."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from eigenmesh.addon.batch.options import BatchOptions, RunOptions, SelectionOptions
from eigenmesh.addon.cli.commands import find_commands
from eigenmesh.addon.tools.catalog import all_tools
from eigenmesh.core.options import AUTO, Options, Spec

PAGE = Path(__file__).resolve().parents[1] / "docs" / "options.md"
SHARED = {"selection": SelectionOptions, "outputs": BatchOptions, "running": RunOptions}
INTRODUCTION = f"""# Options

An option has one name. `keep_volume` is the recipe key, the keyword in Python and in `bpy.ops`, the flag
`--keep-volume` and the field **Keep Volume**. A switch that is on by default is turned off by `--no-NAME`.
Automatic is spelled {AUTO}. `scripts/write_reference.py` writes this page.
"""


def shown(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return " ".join(map(shown, value))
    return (
        f"{value:g}" if isinstance(value, float) else f"`{value}`" if value and isinstance(value, str) else str(value)
    )


def row(name: str, spec: Spec) -> str:
    sentences = [spec.help]
    if spec.low is not None and spec.high is not None:
        sentences.append(f"From {spec.low:g} to {spec.high:g}")
    sentences += [
        f"Only if `{other}` is {' or '.join(map(shown, values))}" for other, values in (spec.when or {}).items()
    ]
    choices = "".join(f"<br>`{choice}`: {meaning}" for choice, meaning in (spec.choices or {}).items())
    default = "automatic" if spec.auto and spec.default == AUTO else shown(spec.default)
    return f"| `{name}` | {default} | {'. '.join(sentences)}{choices} |"


def section(title: str, summary: str, option_sets: Iterable[type[Options]]) -> Iterator[str]:
    yield f"\n## {title}\n"
    if summary:
        yield summary.splitlines()[0] + "\n"
    rows = [row(name, spec) for options in option_sets for name, spec in options.specs().items()]
    yield "\n".join(["| Option | Default | Meaning |", "|---|---|---|", *rows]) if rows else "It has none of its own."


def write_page() -> str:
    entries = {tool.command: (tool.help, tool.options) for tool in all_tools()}
    entries |= {name: (command.help, command.options) for name, command in find_commands().items()}
    lines = [INTRODUCTION, "Commands also take those under [selection](#selection), [outputs](#outputs) and"]
    lines.append("[running](#running), where they apply.")
    for name, (summary, option_sets) in sorted(entries.items()):
        lines += section(name, summary, [options for options in option_sets if options not in SHARED.values()])
    for name, options in SHARED.items():
        lines += section(name, "", [options])
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(write_page(), encoding="utf-8")
