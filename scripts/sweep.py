"""Run every mesh tool at its defaults over folders of real assets, and check what must always hold.

    python scripts/sweep.py FOLDER... --output sweep [--sample 1000] [--tools smooth fair]

Results are finite, moves are bounded and turn no face over, the user's data is unchanged, nothing is refused or ends in
a traceback, and time and memory follow the size. The assets are only read. The output folder gets results.jsonl,
summary.md, and for each tool a picture of its worst cases before and after. The same command resumes a run that was
cut off. The exit status is 1 if anything was found.
"""

import argparse
import random
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from operator import methodcaller
from pathlib import Path

from sweeping.child import Child, Failure
from sweeping.records import LOAD, Journal, Record
from tqdm import tqdm

from eigenmesh import core as em
from eigenmesh.core.formats.catalog import READ

_EXAMPLES = 5
"""Listed in the summary, for each tool and invariant."""


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="folders to search, or single files")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--tools", nargs="+", default=[], help="only these (default: all)")
    parser.add_argument("--sample", type=int, help="only this many assets; a larger sample holds a smaller one")
    parser.add_argument("--seed", type=int, default=0, help="of the sample, and of the vertices that are selected")
    parser.add_argument("--largest", type=float, default=float("inf"), metavar="MB", help="leave out larger files")
    parser.add_argument("--timeout", type=float, default=300, metavar="SECONDS", help="for one tool on one asset")
    parser.add_argument("--memory", type=float, default=8, metavar="GB", help="at which Blender is stopped")
    parser.add_argument("--worst", type=int, default=6, help="cases to draw for each tool")
    parser.add_argument("--retry", action="store_true", help="run again what an earlier run found at fault")
    arguments = parser.parse_args()
    if missing := [folder for folder in arguments.folders if not folder.exists()]:
        parser.error(f"{missing[0]} does not exist")
    return arguments


def find_assets(arguments: argparse.Namespace) -> list[str]:
    paths = {path.resolve() for folder in arguments.folders for path in (folder, *folder.rglob("*"))}
    files = [path for path in paths if path.suffix.lower() in READ and path.is_file()]
    assets = sorted(str(path) for path in files if path.stat().st_size <= 1e6 * arguments.largest)
    random.Random(arguments.seed).shuffle(assets)
    return assets[: arguments.sample]


def check_asset(child: Child, journal: Journal, asset: str, tools: Sequence[str], retry: bool) -> Iterator[Record]:
    for tool in (LOAD, *tools):
        record = journal.records.get((asset, tool))
        if record is None or (retry and record.violations):
            try:
                record = child.ask(methodcaller("check", asset, tool))
            except Failure as failure:
                record = Record(asset, tool, dict([failure.args]))
            journal.add(record)
        yield record
        if tool == LOAD and (record.skipped or record.violations):
            return


def worst_first(records: Sequence[Record]) -> list[Record]:
    return sorted(records, key=lambda record: (bool(record.violations), record.moved), reverse=True)


def draw_worst(child: Child, records: Sequence[Record], count: int, path: Path) -> None:
    """Each case is run again, which spares keeping every result."""
    drawable = [record for record in records if not record.violations.keys() & {"crash", "hang", "cost"}]
    tiles: list[em.Tile] = []
    for record in worst_first(drawable)[:count]:
        if record.violations or record.moved:
            try:
                tiles += child.ask(methodcaller("draw", record.asset, record.tool))
            except Failure as failure:
                print(f"Could not draw {record.asset}: {failure.args[1]}", file=sys.stderr)
    path.unlink(missing_ok=True)
    if tiles:
        em.save_sheet(path, tiles, title=f"{path.stem}: the worst cases, before and after")


def summarize(by_tool: dict[str, list[Record]]) -> str:
    table = ["| Tool | Assets | Processor seconds | Longest move | Found |", "|---|---|---|---|---|"]
    examples = []
    for tool, records in by_tool.items():
        counts = Counter(kind for record in records for kind in record.violations)
        found = ", ".join(f"{kind}: {count}" for kind, count in counts.most_common())
        seconds, moved = sum(record.seconds for record in records), max((each.moved for each in records), default=0)
        tried = sum(not record.skipped for record in records)
        table.append(f"| {tool} | {tried} | {seconds:.1f} | {moved:.1%} | {found} |")
        for kind in counts:
            cases = worst_first([record for record in records if kind in record.violations])[:_EXAMPLES]
            examples += ["", f"## {tool}: {kind}", ""]
            examples += [f"- {case.asset}: {case.violations[kind].strip().splitlines()[-1]}" for case in cases]
    if skipped := [record for record in by_tool[LOAD] if record.skipped]:
        examples += ["", "## Files that were refused", "", *(f"- {each.asset}: {each.skipped}" for each in skipped)]
    return "\n".join([*table, *examples, ""])


def main() -> int:
    arguments = parse()
    output: Path = arguments.output
    if not (assets := find_assets(arguments)):
        sys.exit("no assets were found")
    output.mkdir(parents=True, exist_ok=True)
    journal, log = Journal(output / "results.jsonl"), output / "blender.log"
    with closing(Child(log, arguments.seed, arguments.timeout, arguments.memory)) as child:
        try:
            known = child.ask(methodcaller("tool_names"))
        except Failure as failure:
            sys.exit(f"Blender did not start ({failure.args[1]}): see {log}")
        tools = list(dict.fromkeys(name.replace("-", "_") for name in arguments.tools)) or known
        if unknown := set(tools) - set(known):
            sys.exit(f"unknown tool {unknown.pop()}; the tools are {', '.join(known)}")
        by_tool: dict[str, list[Record]] = {tool: [] for tool in (LOAD, *tools)}
        for asset in tqdm(assets, unit="asset", disable=None):
            for record in check_asset(child, journal, asset, tools, arguments.retry):
                by_tool[record.tool].append(record)
        summary = summarize(by_tool)
        (output / "summary.md").write_text(summary, encoding="utf-8")
        print(summary)
        for tool in tools:
            draw_worst(child, by_tool[tool], arguments.worst, output / f"{tool}.png")
    return int(any(record.violations for records in by_tool.values() for record in records))


if __name__ == "__main__":
    sys.exit(main())
