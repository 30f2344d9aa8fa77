"""The HTML report of a run: one file, with no script and nothing to fetch. It is streamed from the record."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from html import escape
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote_from_bytes

from .progress import duration, printable
from .record import Line, Record
from .staging import new_staging_folder, staging_prefix, sweep

REPORT_NAME = "eigenmesh-report.html"
_HEADINGS = {"failed": "Failed", "done": "Done", "skipped": "Done in an earlier run"}


def write_report(
    path: Path,
    record: Record,
    offsets: Mapping[str, list[int]],
    counts: Mapping[str, int],
    command: str,
    settings: Mapping[str, Any],
    seconds: float,
) -> None:
    """Report on the lines of `record` at `offsets`, which are listed by status."""
    sources = {
        offset: line["source"]
        for group in offsets.values()
        for offset, line in zip(group, record.read(group), strict=True)
    }
    root = ""
    with suppress(ValueError):  # On several drives.
        root = os.path.commonpath({Path(source).parent for source in sources.values()}).rstrip(os.sep) + os.sep
    head = Template(Path(__file__).with_name("report.html").read_text(encoding="utf-8")).substitute(
        title=_text(f"Eigenmesh {command}"),
        subtitle=_text(f"{root} · finished {datetime.now():%Y-%m-%d %H:%M} · took {duration(seconds)}"),
        counts="".join(
            f'<div class="{state}"><b>{count:,}</b>{state}</div>' for state, count in counts.items() if count
        ),
        settings=_table(settings),
    )
    staged = new_staging_folder(staging_prefix(path.parent)) / path.name
    staged.parent.mkdir()
    try:
        with staged.open("w", encoding="utf-8") as page:
            page.write(head)
            for state, heading in _HEADINGS.items():
                if offsets[state]:
                    page.write(f'<h2>{heading}</h2>\n<section class="{state}">\n')
                    for line in record.read(sorted(offsets[state], key=sources.__getitem__)):
                        page.write(f"<article>{''.join(_card(line, root, path.parent))}</div></article>\n")
                    page.write("</section>\n")
            page.write("</body>\n</html>\n")
        staged.replace(path)
    finally:
        sweep(path.parent)


def _card(line: Line, root: str, folder: Path) -> Iterator[str]:
    if line.get("thumbnail"):
        yield f'<img alt="" loading="lazy" src="data:image/jpeg;base64,{_text(line["thumbnail"])}">'
    yield f"<div><h3>{_text(line['source'].removeprefix(root))}</h3>"
    if line["status"] == "failed":
        yield f"<p>{_text(line['error'])}</p>"
        if line["details"]:
            yield f"<details><summary>Details</summary><pre>{_text(line['details'])}</pre></details>"
        return
    yield from (f"<p>{_text(message)}</p>" for message in line["messages"])
    yield from (f'<p class="note">{_text(note)}</p>' for note in line["notes"])
    yield _table(line["figures"])
    links = " ".join(_link(Path(path), folder) for path in reversed(line["written"]))
    yield f'<p class="faint">{links} · {line["seconds"]:.2f} s · {line["megabytes"]:,} MB</p>'


def _link(path: Path, folder: Path) -> str:
    address = path.as_uri()
    if path.is_relative_to(folder):
        address = quote_from_bytes(os.fsencode(path.relative_to(folder).as_posix()))
    return f'<a href="{_text(address)}">{_text(path.name)}</a>'


def _table(values: Mapping[str, Any]) -> str:
    rows = (f"<dt>{_text(name.replace('_', ' '))}</dt><dd>{_value(value)}</dd>" for name, value in values.items())
    return f"<dl>{''.join(rows)}</dl>"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return _table(value)
    if isinstance(value, list | tuple):
        if value and isinstance(value[0], dict):
            return "".join(map(_value, value))
        return ", ".join([*map(_value, value[:6]), *["…"] * (len(value) > 6)])
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else f"{value:.4g}" if isinstance(value, float) else _text(str(value))


def _text(text: str) -> str:
    return escape(printable(text))
