"""The HTML report of a run, streamed from the record. It is made to be mailed: one file, with no script, nothing to
fetch and no absolute path."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from html import escape
from pathlib import Path
from string import Template
from urllib.parse import quote_from_bytes

from ...core.formats.atomic import staged
from .progress import duration, printable
from .record import Json, Line, Record, Status

REPORT_NAME = "eigenmesh-report.html"
_HEADINGS: dict[Status, str] = {"failed": "Failed", "done": "Done", "skipped": "Done in an earlier run"}
_MOST_ITEMS = 6
_ABSOLUTE_FOLDERS = re.compile(
    r"""
    (?<![\w.)\]/\\]) (?:[A-Za-z]:)? [/\\]+ (?=\S)   # The root, where it does not continue a relative path.
    (?: [^/\\\n"]* [^/\\\s"'(=:] [/\\]+ )*          # Folders, whose names may hold spaces.
    """,
    re.VERBOSE,
)


def without_folders(text: str) -> str:
    """`text` with each absolute path cut down to its last name."""
    return _ABSOLUTE_FOLDERS.sub("", text)


@dataclass(frozen=True)
class Report:
    path: Path
    record: Record
    names: Mapping[str, str]
    """What each source is called on the page."""

    def write(
        self,
        command: str,
        settings: Mapping[str, Json],
        offsets: Mapping[Status, list[int]],
        counts: Mapping[str, int],
        seconds: float,
    ) -> None:
        """Report on the record's lines at `offsets`."""
        boxes = (f'<div class="{state}"><b>{count:,}</b>{state}</div>' for state, count in counts.items() if count)
        head = Template(Path(__file__).with_name("report.html").read_text(encoding="utf-8")).substitute(
            title=_text(f"Eigenmesh {command}"),
            subtitle=_text(f"Finished {datetime.now():%Y-%m-%d %H:%M} · took {duration(seconds)}"),
            counts="".join(boxes),
            settings=_table(settings),
        )
        with staged(self.path, overwrite=True) as staging:
            with staging.path.open("w", encoding="utf-8") as page:
                page.write(head)
                for state in _HEADINGS:
                    page.writelines(self._section(state, offsets[state]))
                page.write("</body>\n</html>\n")
            staging.publish()

    def _section(self, state: Status, offsets: list[int]) -> Iterator[str]:
        if not offsets:
            return
        sources = {offset: line["source"] for offset, line in zip(offsets, self.record.read(offsets), strict=True)}
        yield f'<h2>{_HEADINGS[state]}</h2>\n<section class="{state}">\n'
        for line in self.record.read(sorted(offsets, key=sources.__getitem__)):
            yield f"<article>{''.join(self._card(line))}</div></article>\n"
        yield "</section>\n"

    def _card(self, line: Line) -> Iterator[str]:
        if line.get("thumbnail"):
            yield f'<img alt="" loading="lazy" src="data:image/jpeg;base64,{escape(line["thumbnail"])}">'
        yield f"<div><h3>{escape(printable(self.names[line['source']]))}</h3>"
        if line["status"] == "failed":
            yield f"<p>{_text(line['error'])}</p>"
            if line["details"]:
                yield f"<details><summary>Details</summary><pre>{_text(line['details'])}</pre></details>"
            return
        yield from (f"<p>{_text(message)}</p>" for message in line["messages"])
        yield from (f'<p class="note">{_text(note)}</p>' for note in line["notes"])
        yield _table(line["figures"])
        links = " ".join(self._link(Path(path)) for path in reversed(line["written"]))
        yield f'<p class="faint">{links} · {line["seconds"]:.2f} s · {line["megabytes"]:,} MB</p>'

    def _link(self, path: Path) -> str:
        """Only to a file below the report. The way to any other would spell out where it lies."""
        if not path.is_relative_to(self.path.parent):
            return _text(path.name)
        address = quote_from_bytes(os.fsencode(path.relative_to(self.path.parent).as_posix()))
        return f'<a href="{escape(address)}">{_text(path.name)}</a>'


def _table(values: Mapping[str, Json]) -> str:
    rows = (f"<dt>{_text(name.replace('_', ' '))}</dt><dd>{_value(value)}</dd>" for name, value in values.items())
    return f"<dl>{''.join(rows)}</dl>"


def _value(value: Json) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.4g}"
        case str() | None:
            return _text(str(value))
        case Mapping():
            return _table(value)
    return _list(value)


def _list(values: Sequence[Json]) -> str:
    if all(isinstance(value, Mapping) for value in values):
        return "".join(map(_value, values))
    shown = ", ".join(map(_value, values[:_MOST_ITEMS]))
    return f"{shown}, …" if len(values) > _MOST_ITEMS else shown


def _text(text: str) -> str:
    return escape(printable(without_folders(text)))
