"""The operator of each tool, made from its declaration."""

import json
import math
from collections.abc import Callable
from typing import ClassVar, Literal, TypeAlias

import bpy
from bpy.types import Context, Event, Operator, OperatorProperties

from ...core.errors import InputError
from ...core.options import AUTO, Value
from ..processes.process import WorkerError
from ..run import Outcome, Run, announce, summarize
from ..tools.tool import AnyTool
from .fields import draw_fields, make_property, plain_value

Status: TypeAlias = set[Literal["RUNNING_MODAL", "CANCELLED", "FINISHED", "PASS_THROUGH", "INTERFACE"]]

_PATIENCE_SECONDS = 0.15
"""A job that ends within this time feels immediate, so the window waits for it."""
_TICK_SECONDS = 0.03


class ToolOperator(Operator):
    tool: ClassVar[AnyTool]
    chosen: str
    """The automatic values that Adjust Last Operation shows, as JSON. While unchanged, they stay automatic."""
    preset: str

    @classmethod
    def poll(cls, context: Context) -> bool:
        if reason := cls.tool.scope.why_unavailable(context):
            cls.poll_message_set(reason)
        return not reason

    @classmethod
    def description(cls, context: Context, properties: OperatorProperties) -> str:
        preset = cls.tool.presets.get(getattr(properties, "preset", ""))
        return preset.help if preset else cls.tool.tooltip

    def draw(self, context: Context) -> None:
        assert self.layout
        draw_fields(self.layout, self.properties, self.tool.specs(), f"{self.tool.idname}.redo")

    def execute(self, context: Context) -> Status:
        return self._guarded(context, lambda: self._start(context, math.inf))

    def invoke(self, context: Context, event: Event) -> Status:
        """A quick job ends at once. A slow one goes on in the background, and leaves Blender usable."""
        patience = math.inf if bpy.app.background else _PATIENCE_SECONDS
        return self._guarded(context, lambda: self._start(context, patience))

    def modal(self, context: Context, event: Event) -> Status:
        if event.type == "ESC" and event.value == "PRESS":
            self.cancel(context)
            self.report({"INFO"}, f"{self.tool.label} was stopped; {self.tool.when_stopped}")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        return self._guarded(context, lambda: self._tick(context))

    def cancel(self, context: Context) -> None:
        """Blender also calls this when the window closes or another file loads."""
        if running := getattr(self, "_run", None):
            running.cancel()
        if (timer := getattr(self, "_timer", None)) and context.window_manager:
            context.window_manager.event_timer_remove(timer)
            if context.workspace:
                context.workspace.status_text_set(None)
        self._run: Run | None = None
        self._timer: bpy.types.Timer | None = None

    def settings(self) -> dict[str, Value]:
        chosen = json.loads(self.chosen or "{}")
        declarations = (*self.tool.options, *self.tool.script_options)
        specs = {name: spec for declaration in declarations for name, spec in declaration.specs().items()}
        given = {name: plain_value(getattr(self.properties, name), spec) for name, spec in specs.items()}
        return {name: AUTO if chosen.get(name) == value else value for name, value in given.items()}

    def _guarded(self, context: Context, step: Callable[[], Status]) -> Status:
        """Take a step. If it fails, tidy up, and tell the user of a refusal and Blender of a fault."""
        try:
            return step()
        except Exception as error:
            self.cancel(context)
            announce(error)
            if not isinstance(error, InputError | WorkerError):
                raise
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}

    def _start(self, context: Context, patience: float) -> Status:
        self._secure_undo(context)
        self._run = Run(self.tool, self.settings())
        if self._run.advance(patience):
            return self._conclude(context, self._run.finish())
        assert context.window_manager
        self._timer = context.window_manager.event_timer_add(_TICK_SECONDS, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def _tick(self, context: Context) -> Status:
        assert self._run and context.workspace
        if not self._run.advance(0.0) or _is_editing(context):
            context.workspace.status_text_set(f"{self.tool.label}  |  {self._run.status}  |  Esc to stop")
            return {"PASS_THROUGH"}
        self._secure_undo(context)
        return self._conclude(context, self._run.finish(recheck=True))

    def _secure_undo(self, context: Context) -> None:
        """The undo steps of sculpting and painting hold only their strokes, so undo needs a whole one to return to."""
        is_brushing = context.mode.startswith(("SCULPT", "PAINT"))
        if is_brushing and self.tool.has_undo and not (bpy.app.background or self.options.is_repeat):
            bpy.ops.ed.undo_push(message=f"Before {self.tool.label}")

    def _conclude(self, context: Context, outcomes: list[Outcome]) -> Status:
        self.cancel(context)
        announce(outcomes)
        done = [outcome for outcome in outcomes if not outcome.error]
        if not done:
            self.report({"ERROR"}, summarize(outcomes))
            return {"CANCELLED"}
        if len(done) == 1 and done[0].results:
            self._show_chosen(done[0].results[0])
        self.report({"INFO" if len(done) == len(outcomes) else "WARNING"}, summarize(outcomes))
        for area in context.screen.areas if context.screen else ():
            area.tag_redraw()
        return {"FINISHED"}

    def _show_chosen(self, result: object) -> None:
        """Put automatic values into Adjust Last Operation."""
        settings, chosen = self.settings(), json.loads(self.chosen or "{}")
        for name, spec in self.tool.specs().items():
            value = getattr(result, name, None)
            if spec.auto and settings[name] == AUTO and isinstance(value, int | float) and value >= (spec.low or 0):
                setattr(self.properties, name, int(value) if isinstance(spec.default, int) else float(value))
                chosen[name] = plain_value(getattr(self.properties, name), spec)
        self.chosen = json.dumps(chosen)


def _is_editing(context: Context) -> bool:
    """Writing in the middle of a stroke or a transform would pull the data from under it."""
    running = context.window.modal_operators if context.window else ()
    return any(other and other.bl_idname.startswith(("TRANSFORM_", "SCULPT_", "PAINT_", "MESH_")) for other in running)


def make_operator(tool: AnyTool) -> type[Operator]:
    properties = {name: make_property(name, spec) for name, spec in tool.specs().items()}
    for declaration in tool.script_options:
        properties |= {name: make_property(name, spec, hidden=True) for name, spec in declaration.specs().items()}
    for name in ("chosen", "preset"):
        properties[name] = bpy.props.StringProperty(options={"HIDDEN", "SKIP_SAVE"})
    members = {
        "tool": tool,
        "bl_idname": tool.idname,
        "bl_label": tool.label,
        "bl_description": tool.tooltip,
        "bl_options": {"REGISTER", "UNDO"} if tool.has_undo else {"REGISTER"},
        "__annotations__": properties,
    }
    return type(f"EIGENMESH_OT_{tool.name}", (ToolOperator,), members)
