"""The pattern that every tool follows: read arrays, call `core`, write the result."""

import inspect
import json
import math
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from typing import Any, ClassVar

import bpy

from ...core.errors import InputError
from ...core.options import AUTO, Options, Spec
from ..processes.client import Job
from ..processes.process import WorkerError
from ..runs import Outcome, Run, same, summarize
from ..ui.fields import draw_fields, make_property, plain_value

latest: list[Outcome] = []
"""What came of the latest run without a window, for scripts and commands: Blender's reports do not reach Python."""


class Tool(bpy.types.Operator):
    """Subclasses say what they work on, read and write. Their docstring is the tooltip and the command's help."""

    bl_options = {"REGISTER", "UNDO"}

    option_sets: ClassVar[tuple[type[Options], ...]] = ()
    """Each option becomes a property of the operator, a panel field, a flag and a recipe key."""
    group: ClassVar[str] = ""
    """The sidebar panel that holds the button, from `ui.panels.GROUPS`; empty for none."""
    order: ClassVar[int] = 50
    icon: ClassVar[str] = "NONE"
    menus: ClassVar[tuple[str, ...]] = ()
    """Blender's own menus that list the tool, besides the Eigenmesh submenus."""
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    def targets(self, context: Any) -> list[Any]:
        """The objects, images or scenes to work on."""
        raise NotImplementedError

    def read(self, context: Any, target: Any) -> Job | list[Job]:
        """What to compute. It changes nothing, and raises `InputError` for a target that will not do."""
        raise NotImplementedError

    def write(self, context: Any, target: Any, result: Any) -> str:
        """Store the result, or the list of them, and say what was done: "smoothed 507 vertices"."""
        raise NotImplementedError

    def access(self, context: Any) -> AbstractContextManager[Any]:
        """What must hold while targets are read and written."""
        return nullcontext()

    @classmethod
    def draw_extras(cls, layout: Any, context: Any) -> None:
        """Draw more under the tool's button, such as its stored results."""

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        return {name: spec for options in cls.option_sets for name, spec in options.specs().items()}

    @classmethod
    def command(cls) -> str:
        return cls.bl_idname.removeprefix("eigenmesh.").replace("_", "-")

    @classmethod
    def declare_properties(cls) -> None:
        own = inspect.get_annotations(cls) | {name: make_property(name, spec) for name, spec in cls.specs().items()}
        cls.__annotations__ = own | {"chosen": bpy.props.StringProperty(options={"HIDDEN", "SKIP_SAVE"})}
        cls.bl_description = " ".join((cls.__doc__ or "").split("\n\n")[0].split()).rstrip(".")

    def settings(self, *option_sets: type[Options]) -> dict[str, Any]:
        """The checked values of the given options, or of all of them, as keywords for `core`."""
        chosen = json.loads(self.properties.chosen or "{}")
        values: dict[str, Any] = {}
        for options in option_sets or self.option_sets:
            given = {name: plain_value(getattr(self.properties, name), spec) for name, spec in options.specs().items()}
            values |= asdict(
                options(**{name: AUTO if chosen.get(name) == given[name] else given[name] for name in given})
            )
        return values

    def draw(self, context: Any) -> None:
        draw_fields(self.layout, self.properties, self.specs(), f"{self.bl_idname}.redo")

    def execute(self, context: Any) -> Any:
        return self._start(context, math.inf)

    def invoke(self, context: Any, event: Any) -> Any:
        """A quick job ends at once. A slow one goes on in the background, and leaves Blender usable."""
        return self._start(context, math.inf if bpy.app.background else 0.15)

    def modal(self, context: Any, event: Any) -> Any:
        if event.type == "ESC" and event.value == "PRESS":
            return self._abandon(context, "INFO", f"{self.bl_label} was stopped; nothing was changed")
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        try:
            done = self._run.advance(0.0)
        except WorkerError as error:
            return self._abandon(context, "ERROR", str(error))
        # Writing in the middle of a stroke or a transform would pull the data from under it.
        if not done or any(not isinstance(other, Tool) and _edits(other) for other in context.window.modal_operators):
            context.workspace.status_text_set(f"{self.bl_label}  |  {self._run.status}  |  Esc to stop")
            return {"PASS_THROUGH"}
        self.cancel(context)
        self._secure_undo(context)
        with self.access(context):
            return self._finish(context, recheck=True)

    def cancel(self, context: Any) -> None:
        """Blender also calls this when the window closes or another file loads."""
        self._run.cancel()
        context.window_manager.event_timer_remove(self._timer)
        if context.workspace:
            context.workspace.status_text_set(None)

    def _abandon(self, context: Any, level: Any, message: str) -> set[str]:
        self.cancel(context)
        self.report({level}, message)
        return {"CANCELLED"}

    def _start(self, context: Any, patience: float) -> set[str]:
        latest.clear()
        try:
            self.settings()
            targets = self.targets(context)
            self._secure_undo(context)
            with self.access(context):
                self._run = Run([self._prepare(context, target) for target in targets])
                if self._run.advance(patience):
                    return self._finish(context, recheck=False)
        except (InputError, WorkerError) as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self._timer = context.window_manager.event_timer_add(0.03, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def _secure_undo(self, context: Any) -> None:
        """The undo steps of sculpting and painting hold only their strokes, so undo needs a whole one to return to."""
        is_brushing = context.mode.startswith(("SCULPT", "PAINT"))
        if is_brushing and "UNDO" in self.bl_options and not (bpy.app.background or self.options.is_repeat):
            bpy.ops.ed.undo_push(message=f"Before {self.bl_label}")

    def _prepare(self, context: Any, target: Any) -> Outcome:
        try:
            return Outcome(target.name, target.session_uid, self.read(context, target))
        except InputError as error:
            return Outcome(target.name, target.session_uid, error=str(error))

    def _finish(self, context: Any, recheck: bool) -> set[str]:
        outcomes, self._run = self._run.outcomes, Run([])
        for outcome in outcomes:
            try:
                if not outcome.error:
                    self._deliver(context, outcome, recheck)
            except InputError as error:
                outcome.error = str(error)
        if bpy.app.background:
            latest.extend(outcomes)
        done = [outcome for outcome in outcomes if not outcome.error]
        if not done:
            self.report({"ERROR"}, summarize(outcomes) or "there is nothing to work on")
            return {"CANCELLED"}
        if len(done) == 1 and done[0].results:
            self._show_chosen(done[0].results[0])
        self.report({"INFO" if len(done) == len(outcomes) else "WARNING"}, summarize(outcomes))
        for area in context.screen.areas if context.screen else ():
            area.tag_redraw()
        return {"FINISHED"}

    def _deliver(self, context: Any, outcome: Outcome, recheck: bool) -> None:
        target = outcome.find_target()
        if recheck and not same(self.read(context, target), outcome.jobs):
            raise InputError("it was edited meanwhile, so the result was dropped; run the tool again")
        outcome.message = self.write(context, target, outcome.result)

    def _show_chosen(self, result: Any) -> None:
        """Put automatic values into Adjust Last Operation. `chosen` marks them, so that they stay automatic."""
        settings, chosen = self.settings(), {}
        for name, spec in self.specs().items():
            value = getattr(result, name, None)
            if spec.auto and settings[name] == AUTO and isinstance(value, int | float) and value >= (spec.low or 0):
                setattr(self.properties, name, int(value) if isinstance(spec.default, int) else float(value))
                chosen[name] = plain_value(getattr(self.properties, name), spec)
        self.properties.chosen = json.dumps(json.loads(self.properties.chosen or "{}") | chosen)


def _edits(operator: Any) -> bool:
    return operator is not None and operator.bl_idname.startswith(("TRANSFORM_", "SCULPT_", "PAINT_", "MESH_"))
