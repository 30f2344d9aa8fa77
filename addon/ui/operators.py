"""The operator of each tool, made from its declaration."""

import json
from collections.abc import Callable
from typing import ClassVar

import bpy
from bpy.types import Context, Event, Operator, OperatorProperties

from ...core.errors import InputError
from ...core.options import AUTO, Value
from ..bridge.additions import take_back
from ..bridge.blender import Status
from ..bridge.objects import object_mode
from ..processes.channel import WorkerError
from ..run import Outcome, Run, announce, run, summarize
from ..tools.tool import AnyTool
from .dragging import Drag
from .fields import draw_fields, label_of, make_property, read_fields
from .menus import layout_of

STROKES = ("TRANSFORM_", "SCULPT_", "PAINT_", "MESH_")
"""Operators that change a mesh many times a second while they run."""
_PATIENCE_SECONDS = 0.15
"""A job that ends within this time feels immediate, so the window waits for it."""
_TICK_SECONDS = 0.03
_DRAG_TICK_SECONDS = 0.005


class ToolOperator(Operator):
    tool: ClassVar[AnyTool]
    chosen: str
    """The automatic values that Adjust Last Operation shows, as JSON. While unchanged, they stay automatic."""
    added: str
    """The `Holdings` of what it added to each object in Edit Mode, by name, as JSON."""
    preset: str
    drag: bool
    """Whether `invoke` lets the mouse set the tool's `dragged_options` first."""

    _run: Run | None = None
    _drag: Drag | None = None
    _timer: bpy.types.Timer | None = None
    _texts = ("", "")

    @classmethod
    def poll(cls, context: Context) -> bool:
        if reason := cls.tool.scope.why_unavailable(context):
            cls.poll_message_set(reason)
        return not reason

    @classmethod
    def description(cls, context: Context, properties: OperatorProperties) -> str:
        if getattr(properties, "drag", False):
            name = cls.tool.dragged_options[0]
            return f"{cls.tool.label}, with the {label_of(name)} set by moving the mouse or typing, and shown live"
        preset = cls.tool.presets.get(getattr(properties, "preset", ""))
        return preset.help if preset else cls.tool.tooltip

    def draw(self, context: Context) -> None:
        draw_fields(layout_of(self), self.properties, self.tool.specs(), f"{self.tool.idname}.redo")

    def execute(self, context: Context) -> Status:
        return self._guarded(context, lambda: self._run_whole(context))

    def invoke(self, context: Context, event: Event) -> Status:
        """A quick job ends at once. A slow one goes on in the background, and leaves Blender usable."""
        if bpy.app.background:
            return self.execute(context)
        if self.drag and self.tool.dragged_options:
            return self._guarded(context, lambda: self._start_drag(context))
        return self._guarded(context, lambda: self._start(context))

    def modal(self, context: Context, event: Event) -> Status:
        if self._drag:
            return self._guarded(context, lambda: self._steer(context, event))
        if event.type == "ESC" and event.value == "PRESS":
            self.cancel(context)
            self.report({"INFO"}, f"{self.tool.label} was stopped; {self.tool.when_stopped}")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        return self._guarded(context, lambda: self._tick(context))

    def cancel(self, context: Context) -> None:
        """Blender also calls this when the window closes or another file loads."""
        if self._timer and context.window_manager:
            context.window_manager.event_timer_remove(self._timer)
            if context.workspace:
                context.workspace.status_text_set(None)
        self._timer = None
        self._end_drag(context, keep=False)
        if self._run:
            self._run.cancel()
        self._run = None

    def settings(self) -> dict[str, Value]:
        chosen = json.loads(self.chosen or "{}")
        given: dict[str, Value] = {}
        for declaration in (*self.tool.options, *self.tool.script_options):
            given |= read_fields(self.properties, declaration.specs())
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

    def _run_whole(self, context: Context) -> Status:
        self._secure_undo(context)
        if self.options.is_repeat:
            self._complete_undo(context)
        return self._conclude(context, run(self.tool, self.settings()))

    def _start(self, context: Context) -> Status:
        self._secure_undo(context)
        self._run = Run(self.tool, self.settings())
        if self._run.advance(_PATIENCE_SECONDS):
            return self._conclude(context, self._run.finish())
        return self._go_modal(context, _TICK_SECONDS)

    def _go_modal(self, context: Context, tick_seconds: float) -> Status:
        assert context.window_manager
        self._timer = context.window_manager.event_timer_add(tick_seconds, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def _start_drag(self, context: Context) -> Status:
        self._secure_undo(context)
        self._drag = Drag(self.tool, self.settings())
        if context.window:
            context.window.cursor_modal_set("SCROLL_X")
        return self._go_modal(context, _DRAG_TICK_SECONDS)

    def _steer(self, context: Context, event: Event) -> Status:
        assert self._drag and context.workspace
        verdict = self._drag.handle(context, event)
        if verdict == "restore":
            self.cancel(context)
            return {"CANCELLED"}
        if verdict == "keep":
            return self._keep_dragged(context)
        if event.type == "TIMER":
            self._drag.update()
        if (texts := (self._drag.header, self._drag.hints)) != self._texts:  # Setting either one redraws it.
            self._texts = texts
            context.workspace.status_text_set(self._drag.hints)
            if context.area:
                context.area.header_text_set(self._drag.header)
        return {"PASS_THROUGH"} if verdict == "navigate" else {"RUNNING_MODAL"}

    def _keep_dragged(self, context: Context) -> Status:
        """From here on it is an ordinary run, which Adjust Last Operation can change."""
        assert self._drag
        settings = self._drag.settings
        for name in self.tool.dragged_options:
            setattr(self.properties, name, settings[name])
        self._run = self._end_drag(context, keep=True) or Run(self.tool, self.settings())
        if self._run.advance(_PATIENCE_SECONDS):
            return self._conclude(context, self._run.finish())
        return {"RUNNING_MODAL"}

    def _end_drag(self, context: Context, keep: bool) -> Run | None:
        drag, self._drag, self.drag = self._drag, None, False
        if not drag:
            return None
        if context.window:
            context.window.cursor_modal_restore()
        if context.area:
            context.area.header_text_set(None)
        return drag.close(keep)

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

    def _complete_undo(self, context: Context) -> None:
        """Before Adjust Last Operation runs the tool again, so that an output that was unticked is gone."""
        if added := json.loads(self.added or "{}"):
            with object_mode(context):
                for name, inventory in added.items():
                    if obj := bpy.data.objects.get(name):
                        take_back(obj, inventory)

    def _conclude(self, context: Context, outcomes: list[Outcome]) -> Status:
        self.cancel(context)
        announce(outcomes)
        self.added = json.dumps({outcome.name: outcome.added for outcome in outcomes if outcome.added})
        done = [outcome for outcome in outcomes if not outcome.error]
        if not done:
            self.report({"ERROR"}, summarize(outcomes))
            return {"CANCELLED"}
        if len(done) == 1 and done[0].results:
            self._show_chosen(done[0].results[0])
        is_whole = not any(outcome.error or outcome.request.notes for outcome in outcomes)
        self.report({"INFO" if is_whole else "WARNING"}, summarize(outcomes))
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
                chosen |= read_fields(self.properties, {name: spec})
        self.chosen = json.dumps(chosen)


def _is_editing(context: Context) -> bool:
    """Writing in the middle of a stroke, a transform or a drag would pull the data from under it."""
    for other in context.window.modal_operators if context.window else ():
        if other is None:  # A modal handler of the interface has no operator.
            continue
        if other.bl_idname.startswith(STROKES):
            return True
        if other.bl_idname.startswith("EIGENMESH_") and getattr(other.properties, "drag", False):
            return True
    return False


def make_operator(tool: AnyTool) -> type[Operator]:
    properties = {name: make_property(name, spec) for name, spec in tool.specs().items()}
    for declaration in tool.script_options:
        properties |= {name: make_property(name, spec, hidden=True) for name, spec in declaration.specs().items()}
    for name in ("chosen", "added", "preset"):
        properties[name] = bpy.props.StringProperty(options={"HIDDEN", "SKIP_SAVE"})
    properties["drag"] = bpy.props.BoolProperty(options={"HIDDEN", "SKIP_SAVE"})
    members = {
        "tool": tool,
        "bl_idname": tool.idname,
        "bl_label": tool.label,
        "bl_description": tool.tooltip,
        "bl_options": {"REGISTER", "UNDO"} if tool.has_undo else {"REGISTER"},
        "__annotations__": properties,
    }
    return type(f"EIGENMESH_OT_{tool.name}", (ToolOperator,), members)
