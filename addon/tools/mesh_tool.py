"""What the tools for meshes and clouds add to the pattern: which objects they take, and in which mode."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from typing import Any, ClassVar

from ...core.errors import InputError
from ..bridge import objects, records
from ..runs import Outcome
from .tool import Tool


class MeshTool(Tool):
    """A tool for the selected meshes and clouds: once for each mesh, in any mode. Each is also a command."""

    produces: ClassVar[tuple[str, ...]] = ("vertex_fields",)
    """The kinds of its main result, from `core.formats.catalog`, which an output file must be able to hold."""
    uses_selection: ClassVar[bool] = False
    """Whether selected vertices matter to it, so that its command takes a vertex group or indices."""
    takes_clouds: ClassVar[bool] = True

    @classmethod
    def poll(cls, context: Any) -> bool:
        reasons = [objects.why_unusable(obj, cls.takes_clouds) for obj in objects.chosen(context)]
        if all(reasons):
            cls.poll_message_set(reasons[0] if reasons else "Select a mesh or a point cloud")
        return not all(reasons)

    @classmethod
    def result_kinds(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        """`produces`, unless the settings change it."""
        return cls.produces

    def targets(self, context: Any) -> list[Any]:
        return objects.one_for_each_mesh(objects.chosen(context))

    def access(self, context: Any) -> AbstractContextManager[Any]:
        """Mesh data is only up to date, and only takes changes, in Object Mode. `started_in` keeps the user's mode."""
        if not hasattr(self, "_timer"):
            self.started_in: str = context.object.mode if context.object else "OBJECT"
        return objects.object_mode(context)

    def _prepare(self, context: Any, target: Any) -> Outcome:
        if reason := objects.why_unusable(target, self.takes_clouds):
            return Outcome(target.name, target.session_uid, error=reason)
        return super()._prepare(context, target)

    def _deliver(self, context: Any, outcome: Outcome, recheck: bool) -> None:
        super()._deliver(context, outcome, recheck)
        with suppress(InputError):  # A tool may have replaced its target.
            records.remember(outcome.find_target().data, self.command(), settings=self.settings())
