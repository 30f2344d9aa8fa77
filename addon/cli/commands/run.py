"""The `run` command."""

from ...batch.work import Procedure
from ..command import FileCommand

RUN = FileCommand(
    procedure=Procedure(name="run", is_recipe=True),
    help="Apply the steps of a TOML recipe to each input, in order.\n\n"
    'Each step is a [[step]] table with a line such as tool = "smooth", and any of that tool\'s options, such as '
    "iterations = 10. The whole recipe is checked before any work starts. Save Recipe, in Blender's sidebar, "
    "writes one.",
    example="eigenmesh run recipe.toml assets -o results",
)
