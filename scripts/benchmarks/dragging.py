"""Dragging Smooth's size: updates a second, and the longest that the window is kept waiting.

All of a drag is timed but drawing: reading, the compute process, writing the preview, and evaluating the object.

python scripts/benchmarks/dragging.py MESH_FILE... [--subdivide N]
"""

import argparse
import time
from pathlib import Path

import bpy
from timing import print_table, timed

import eigenmesh
from eigenmesh.addon.files.loading import load
from eigenmesh.addon.processes import client
from eigenmesh.addon.tools.smooth import SMOOTH
from eigenmesh.addon.ui.dragging import Drag

SECONDS = 4.0
PIXELS = -150, 300
"""From half the automatic size to four times it."""


def drag_once(path: Path, levels: int) -> list[object]:
    bpy.ops.wm.read_homefile(use_empty=True)
    (obj,) = load(path).objects
    if levels:
        obj.modifiers.new("Finer", "SUBSURF").levels = levels
        bpy.ops.object.modifier_apply(modifier="Finer")
    drag = Drag(SMOOTH, SMOOTH.checked({}))

    def tick() -> None:
        drag.update()
        bpy.context.view_layer.update()

    drag.steered.move(PIXELS[0])
    while not drag.is_current:
        tick()
    first, longest, start = drag.updates, 0.0, time.perf_counter()
    previous = start
    while (now := time.perf_counter()) < start + SECONDS or drag.updates == first:
        drag.steered.move((PIXELS[1] - PIXELS[0]) * (now - previous) / SECONDS)
        longest, previous = max(longest, timed(tick)[0]), now
    rate = (drag.updates - first) / (now - start)
    drag.close(keep=False)
    return [path.name, f"{len(obj.data.vertices):,}", rate, 1000 * longest]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--subdivide", type=int, default=0, metavar="N")
    arguments = parser.parse_args()
    eigenmesh.register()
    client.in_place = False
    rows = (drag_once(path, arguments.subdivide) for path in arguments.files)
    print_table(["Mesh", "Vertices", "Updates a second", "Longest wait, ms"], rows)
    eigenmesh.unregister()
