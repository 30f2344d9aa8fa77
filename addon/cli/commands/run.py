"""The `run` command."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..recipe import read_recipe
from ..tools import Step, StepsCommand


class Run(StepsCommand):
    """Apply the steps of a TOML recipe to each input, in order.

    Each step is a [[step]] table with a line such as tool = "smooth", and any of that tool's options, such as
    iterations = 10. The whole recipe is checked before any work starts. Save Recipe, in Blender's sidebar, writes one.
    """

    name = "run"
    example = "eigenmesh run recipe.toml assets -o results"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("recipe", type=Path, metavar="RECIPE", help="The TOML file")

    def settings(self, arguments: argparse.Namespace) -> dict[str, Any]:
        return {"steps": read_recipe(arguments.recipe)}

    def steps(self, settings: Mapping[str, Any]) -> list[Step]:
        return [(step["tool"], {key: step[key] for key in step if key != "tool"}) for step in settings["steps"]]
