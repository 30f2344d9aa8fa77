"""Describing files, asking a library, and scoring the search."""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any

from .... import core
from ....core.errors import InputError
from ....core.formats.atomic import staged
from ....core.formats.catalog import READ
from ....core.retrieval.options import EvaluateOptions, GroupOptions, SearchOptions
from ...batch.inputs import Input, absolute, find_inputs
from ...batch.progress import say
from ...batch.runner import RunOptions, Task, run_tasks
from ...batch.work import Work
from ...tools.describe import stored_description
from ..command import Command
from ..tools import ToolCommand
from .library import add_library_argument

_SCORES = {"nearest_neighbor": "NN", "first_tier": "FT", "second_tier": "ST", "e_measure": "E", "dcg": "DCG"}


class Describe(ToolCommand):
    """Not every format holds custom properties, so the descriptors also go into a .json beside the output."""

    name = "describe"
    exports = (".json",)
    companions = (".json",)

    def export(self, work: Work) -> None:
        work.load()
        work.apply(self.name, **work.settings)
        self._write_descriptors(work)

    def process(self, work: Work) -> None:
        super().process(work)
        self._write_descriptors(work)

    def _write_descriptors(self, work: Work) -> None:
        found = [{"object": obj.name} | stored for obj in work.objects if (stored := stored_description(obj))]
        work.output(".json").write_text(json.dumps(found) + "\n")


class Question(Command):
    """A command whose answer is printed, and may also be saved."""

    def configure(self, parser: argparse.ArgumentParser) -> None:
        super().configure(parser)
        parser.add_argument("--json", metavar="FILE", help="Also save the answer in this file")
        parser.add_argument(
            "--overwrite", action="store_true", help="Replace that file even if it is no earlier answer"
        )

    def answer(self, arguments: argparse.Namespace, problems: list[str]) -> list[dict[str, Any]]:
        """Print the answer and return it. Inputs that fail go into `problems`."""
        raise NotImplementedError

    def run(self, arguments: argparse.Namespace) -> int:
        problems: list[str] = []
        if arguments.json is None:
            self.answer(arguments, problems)
        else:
            path = absolute(arguments.json)
            if path.exists() and path.suffix.lower() != ".json" and not _is_answer(path):
                raise InputError(f"{path} exists and is not a .json file")
            with staged(path, arguments.overwrite or _is_answer(path)) as staging:
                staging.path.write_text(json.dumps(self.answer(arguments, problems), indent=1) + "\n")
                staging.publish()
        for problem in problems:
            say(problem, error=True)
        return int(bool(problems))


def _is_answer(path: Path) -> bool:
    """Whether the file is empty, or is what one of these commands wrote."""
    try:
        entries = json.loads(path.read_bytes() or "[]") if path.is_file() and path.stat().st_size < 1e9 else None
    except (OSError, ValueError):
        return False
    keys = ({"query", "matches"}, {"group", "assets"}, {"method", "first_tier"})
    return isinstance(entries, list) and all(isinstance(e, dict) and any(k <= e.keys() for k in keys) for e in entries)


def _measure(inputs: Sequence[Input], running: RunOptions, problems: list[str], **arguments: Any) -> Iterator[Any]:
    """(input, name, features) for each asset in the files, in the inputs' order."""
    from ...batch.assets import measure_file

    tasks = [Task(measure_file, item.path, arguments) for item in inputs if not item.problem]
    outcomes = {outcome.task.source: outcome for outcome in run_tasks(tasks, running)}
    for item in inputs:
        outcome = outcomes.get(item.path)
        value: Any = outcome.value or {"error": outcome.error} if outcome else {"error": item.problem}
        if value["error"]:
            problems.append(f"{item.path}: {value['error']}")
        for asset in value.get("assets", ()):
            yield item, asset["name"], core.ShapeFeatures.from_bytes(asset["features"])


def _label(path: Any, name: str | None) -> str:
    return f"{path} [{name}]" if name else str(path)


class Search(Question):
    """List the assets of a library that are shaped like each input.

    An input is one shape, except that each asset in a .blend file is a query of its own.
    """

    name = "search"
    example = "eigenmesh search chair.obj --library assets.db --top 5 --json matches.json"
    options = (SearchOptions, RunOptions)

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("inputs", nargs="+", metavar="INPUT", help="Files, folders or patterns")
        add_library_argument(parser)

    def answer(self, arguments: argparse.Namespace, problems: list[str]) -> list[dict[str, Any]]:
        from ....core.retrieval.searching import filled_contents, search_contents

        settings, running = SearchOptions.among(arguments), RunOptions.among(arguments)
        inputs, contents, answers = find_inputs(arguments.inputs, READ), filled_contents(arguments.library), []
        for item, name, features in _measure(inputs, running, problems):
            matches = search_contents(contents, features, settings).matches
            answers.append({"query": str(item.path), "object": name or None, "matches": matches})
            say(_label(item.path, name))
            for match in matches:
                say(
                    f"  {match['score']:4.0%}  {_label(match['path'], match['object'])}"
                    + "  (duplicate)" * match["duplicate"]
                )
        return answers


class Groups(Question):
    """Sort the assets of a library into groups of alike shapes."""

    name = "groups"
    example = "eigenmesh groups --library assets.db --json groups.json"
    options: tuple[Any, ...] = (GroupOptions,)
    noun = "Group"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_library_argument(parser)

    def sort(self, arguments: argparse.Namespace) -> Any:
        return core.sort_library(arguments.library, groups=arguments.groups)

    def answer(self, arguments: argparse.Namespace, problems: list[str]) -> list[dict[str, Any]]:
        result = self.sort(arguments)
        groups: list[dict[str, Any]] = [
            {"group": number, "assets": list(assets)}
            for number, assets in groupby(result.matches, lambda asset: asset.pop("group"))
        ]
        for group in groups:
            say(f"{self.noun} {group['group']}")
            for asset in group["assets"]:
                say(f"  {_label(asset['path'], asset['object'])}")
        say(" ".join([f"{len(result.matches):,} assets in {len(groups):,} {self.noun.lower()}s.", *result.notes]))
        return groups


class Duplicates(Groups):
    """List the assets of a library that have the same geometry, moved, turned, scaled or mirrored."""

    name = "duplicates"
    example = "eigenmesh duplicates --library assets.db --json duplicates.json"
    options = ()
    noun = "Duplicate set"

    def sort(self, arguments: argparse.Namespace) -> Any:
        return core.sort_library(arguments.library, duplicates=True)


class Evaluate(Question):
    """Score the search on a folder that holds one folder for each class.

    Every shape is a query against all the others. The scores are nearest neighbour (NN), first and second tier (FT,
    ST), E-measure and discounted cumulative gain (DCG), for the default search and for each descriptor alone.
    """

    name = "evaluate"
    example = "eigenmesh evaluate classes --json scores.json"
    options = (EvaluateOptions, RunOptions)

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("folder", metavar="FOLDER", help="Each folder directly in it is one class")

    def answer(self, arguments: argparse.Namespace, problems: list[str]) -> list[dict[str, Any]]:
        if not absolute(arguments.folder).is_dir():
            raise InputError(f"{arguments.folder} is not a folder")
        inputs = find_inputs([arguments.folder], READ)
        problems += [f"{item.path}: it is in no class folder" for item in inputs if len(item.relative.parts) < 2]
        inputs = [item for item in inputs if len(item.relative.parts) > 1]
        if len({item.relative.parts[0] for item in inputs}) < 2:
            raise InputError(f"{arguments.folder} must hold at least two class folders with shapes in them")
        shapes = list(_measure(inputs, RunOptions.among(arguments), problems, turn=arguments.turn))
        classes = [item.relative.parts[0] for item, _, _ in shapes]
        results = core.evaluate_retrieval([features for _, _, features in shapes], classes)
        say(" ".join([f"{len(shapes):,} shapes in {len(set(classes)):,} classes.", *results["default"].notes]))
        say(f"{'':8}" + "".join(f"{title:>7}" for title in _SCORES.values()))
        for method, scores in results.items():
            say(f"{method:8}" + "".join(f"{getattr(scores, name):7.3f}" for name in _SCORES))
        return [{"method": method} | asdict(scores) for method, scores in results.items()]
