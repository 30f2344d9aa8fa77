"""A tool that follows the mouse: the live preview, and the keys that steer it."""

from contextlib import ExitStack
from typing import Literal

import bpy
from bpy.types import Context, Event

from ...core.errors import InputError
from ...core.options import AUTO, Value
from ..bridge.objects import object_mode
from ..bridge.stand_ins import StandIns
from ..run import Run, summarize
from ..tools.tool import AnyTool, Settings
from .fields import label_of
from .steering import SteeredValue

Verdict = Literal["keep", "restore", "navigate", "steer"]

_KEEP = ("LEFTMOUSE", "RET", "NUMPAD_ENTER")
_RESTORE = ("ESC", "RIGHTMOUSE")
_NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NDOF", "TIMER", "WINDOW_DEACTIVATE")
_SECONDS_TO_LET_END = 0.25
"""Stopping a job ends its process and loses all that it has cached, so one that is nearly done is waited for."""
_EDGE_PIXELS = 4


class Drag:
    """Runs a tool again whenever its settings have changed, and shows each result on copies of the meshes.

    One run is under way at a time, and values that pass meanwhile are skipped. It stays in Object Mode until `close`,
    since entering Edit or Sculpt Mode for each update would take longer than the update.
    """

    def __init__(self, tool: AnyTool, settings: Settings) -> None:
        self._tool = tool
        self._settings = settings
        self._values = self._steerable()
        self._steered = next(iter(self._values))
        self.updates = 0
        """How many results have been shown."""
        self._latest = Run(tool, settings)
        self._latest_settings = dict(settings)
        self._is_shown = False
        self._stand_ins = StandIns()
        self._exits = ExitStack()
        self._exits.enter_context(object_mode(bpy.context))
        self._exits.callback(self._stand_ins.remove)

    def _steerable(self) -> dict[str, SteeredValue]:
        specs, values = self._tool.specs(), {}
        for name in self._tool.dragged_options:
            start = self._settings[name]
            if specs[name].applies(self._settings) and isinstance(start, int | float):
                values[name] = SteeredValue(specs[name], start)
        if not values:
            raise InputError(f"with these settings, {self._tool.label} has nothing to set by dragging")
        return values

    @property
    def steered(self) -> SteeredValue:
        """The value that the mouse and the keyboard now set."""
        return self._values[self._steered]

    @property
    def settings(self) -> dict[str, Value]:
        return {**self._settings, **{name: steered.value for name, steered in self._values.items()}}

    @property
    def is_current(self) -> bool:
        """Whether what is on screen is the result of the present settings."""
        return self._is_shown and self.settings == self._latest_settings

    @property
    def header(self) -> str:
        fields = [f"{label_of(name, steered.spec)}: {steered}" for name, steered in self._values.items()]
        line = "    ".join([self._tool.label, *fields])
        return f"{line}    ({self._latest.status})" if not self.is_current and self._latest.is_slow else line

    @property
    def hints(self) -> str:
        names = [label_of(name, steered.spec) for name, steered in self._values.items()]
        place = list(self._values).index(self._steered)
        hints = [f"Move or type: {names[place]}", "Shift: fine steps", "Click or Enter: keep", "Esc: restore"]
        if len(names) > 1:
            hints.insert(1, f"Tab: {names[(place + 1) % len(names)]}")
        return "  |  ".join(hints)

    def handle(self, context: Context, event: Event) -> Verdict:
        """Take in one of the user's events. Only those that move the view may reach anything else."""
        if event.type.startswith(_NAVIGATION):
            return "navigate"
        if event.type in ("MOUSEMOVE", "INBETWEEN_MOUSEMOVE"):
            self._follow_mouse(context, event)
        elif event.value == "PRESS":
            if event.type in _KEEP:
                return "keep"
            if event.type in _RESTORE:
                return "restore"
            self._take_key(event)
        return "steer"

    def _follow_mouse(self, context: Context, event: Event) -> None:
        """The pointer wraps around the window, since the sidebar, where a drag starts, is near its edge."""
        assert context.window
        width, pixels = context.window.width, event.mouse_x - event.mouse_prev_x
        if abs(pixels) < width / 2:
            self.steered.move(pixels, fine=event.shift)
        if event.mouse_x < _EDGE_PIXELS:
            context.window.cursor_warp(width - 2 * _EDGE_PIXELS, event.mouse_y)
        elif event.mouse_x > width - _EDGE_PIXELS:
            context.window.cursor_warp(2 * _EDGE_PIXELS, event.mouse_y)

    def _take_key(self, event: Event) -> None:
        if event.type == "TAB":
            names = list(self._values)
            self._steered = names[(names.index(self._steered) + 1) % len(names)]
        elif event.type == "BACK_SPACE":
            self.steered.erase()
        else:
            self.steered.type_in(event.unicode)

    def update(self) -> None:
        """Collect the run that is under way, start the next, and show the first while the next computes."""
        if not self._latest.advance(0.0):
            return
        finished, was_shown = self._latest, self._is_shown
        self._is_shown = True
        if not self.updates:
            self._adopt_automatic(finished)
        if self.settings != self._latest_settings:
            with self._stand_ins.set_aside():
                self._latest = finished.again(self.settings)
            self._latest_settings, self._is_shown = self.settings, False
            self._latest.advance(0.0)
        if not was_shown:
            outcomes = finished.preview(self._stand_ins)
            if all(outcome.error for outcome in outcomes):
                raise InputError(summarize(outcomes))
            self.updates += 1

    def _adopt_automatic(self, first: Run) -> None:
        """Dragging starts from what was chosen for the first object, and all objects then get the same."""
        results = [outcome.result for outcome in first.outcomes if not outcome.error]
        for name, steered in self._values.items():
            if results and steered.spec.auto and steered.start == AUTO:
                steered.start = getattr(results[0], name, AUTO)
                if len(results) == 1:
                    self._latest_settings[name] = steered.start

    def close(self, keep: bool) -> Run | None:
        """Put the meshes and the mode back. With `keep`, return the latest run if it has the final settings."""
        self._exits.close()
        if keep and self.settings == self._latest_settings:
            return self._latest
        try:
            self._latest.advance(_SECONDS_TO_LET_END)
        finally:
            self._latest.cancel()
        return None
