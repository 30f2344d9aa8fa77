"""A user's hands and eyes, from inside Blender's window. Steps are generators that yield the seconds to wait."""

import subprocess
import time

import bpy
from PIL import Image


def window():
    return bpy.context.window_manager.windows[0]


def main_area():
    return max(window().screen.areas, key=lambda area: area.width * area.height)


def region(kind):
    return next(region for region in main_area().regions if region.type == kind)


def inside(kind="WINDOW"):
    return bpy.context.temp_override(window=window(), area=main_area(), region=region(kind))


def xdotool(*words):
    subprocess.run(["xdotool", *map(str, words)], check=True)
    yield 0.03
    yield 0.01


def point_at(x, y):
    """Move the mouse to a place in the window, counted from its lower left corner."""
    yield from xdotool("mousemove", int(x), int(window().height - y))


def press(*keys):
    """Type with the mouse over the main view."""
    view = region("WINDOW")
    yield from point_at(view.x + view.width * 0.45, view.y + view.height * 0.6)
    yield from xdotool("key", *keys)
    yield 0.2


def until(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        yield 0.05


def is_running():
    return any(operator.bl_idname.startswith("EIGENMESH") for operator in window().modal_operators)


def open_sidebar():
    main_area().spaces.active.show_region_ui = True
    yield 0.5
    region("UI").active_panel_category = "Eigenmesh"
    region("UI").tag_redraw()
    yield 0.3


def hovered_command():
    """Blender tells no script where its buttons are, but it does copy the command of the one under the mouse."""
    with inside("UI"):
        if bpy.ops.ui.copy_python_command_button.poll():
            bpy.ops.ui.copy_python_command_button()
            return bpy.context.window_manager.clipboard.removeprefix("bpy.ops.")
    return ""


heights = {}
"""Where each operator's button was last seen."""


def sweep():
    """The heights at which to look for buttons, from the top of the sidebar down."""
    sidebar = region("UI")
    return range(sidebar.y + sidebar.height - 30, sidebar.y, -12)


def hover(y, across=0.35):
    """Point at the sidebar, and return the operator that is there."""
    sidebar = region("UI")
    yield from point_at(sidebar.x + sidebar.width * across, y)
    if found := hovered_command().partition("(")[0]:
        heights[found] = y
    return found


def find_button(operator, across=0.35):
    """Move the mouse along the sidebar, and scroll it if need be, until it is over the operator's button."""
    region("UI").tag_redraw()
    for scroll in ("", "Page_Up", "Page_Down"):
        if scroll:
            yield from xdotool("key", scroll)
            heights.clear()
        known = heights.get(operator, min(heights.values(), default=sweep()[0]))
        for y in sorted(sweep(), key=lambda y: abs(y - known)):
            if (yield from hover(y, across)) == operator:
                return
    raise AssertionError(f"the sidebar has no enabled button for {operator}")


def click():
    yield from xdotool("click", 1)
    yield 0.1


def click_button(operator, across=0.35):
    yield from find_button(operator, across)
    yield from click()


def slide(pixels, steps=5):
    """Move the mouse sideways."""
    for _ in range(steps):
        yield from xdotool("mousemove_relative", "--", pixels // steps, 0)


def screenshot(path):
    """From the file in which Xvfb keeps its screen, since Blender's own screenshots are black there."""
    main_area().tag_redraw()
    yield from [0.1] * 4
    size = window().width, window().height
    pixels = (path.parent / "Xvfb_screen0").read_bytes()[-4 * size[0] * size[1] :]
    Image.frombytes("RGB", size, pixels, "raw", "BGRX").save(path, compress_level=1)
