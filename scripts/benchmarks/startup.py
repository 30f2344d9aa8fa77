"""Enabling the extension, and a click on Suzanne: the first ever, the first in a new Blender, and a later one.

With --prepared, it times the preparation that opening the sidebar's tab starts, and then each tool's first click ever.

python scripts/benchmarks/startup.py [TOOL...]
python scripts/benchmarks/startup.py --prepared [MESH_FILE...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from timing import print_table, timed


def click_twice(name: str) -> None:
    """In a new Blender, through the compute process, as with a window. The second click is on a changed mesh."""
    import bpy

    import eigenmesh

    seconds = [timed(eigenmesh.register)[0]]
    sys.modules["eigenmesh.addon.processes.client"].in_place = False
    for size in (2.0, 3.0):
        bpy.ops.mesh.primitive_monkey_add(size=size)
        mesh = bpy.context.object.data
        mesh.vertices.foreach_set("select", [vertex.co.z > 0.35 * size for vertex in mesh.vertices])
        mesh.attributes.new("paint", "FLOAT", "POINT").data[0].value = 1
        options = {"attribute": "paint"} if name == "smooth_attribute" else {}
        seconds.append(timed(lambda options=options: getattr(bpy.ops.eigenmesh, name)(**options))[0])
    eigenmesh.unregister()
    print(json.dumps(seconds), file=sys.stderr)


def first_clicks(paths: list[str]) -> Iterator[list[object]]:
    """With no machine code on disk at first. The last column names what the clicks still had to compile."""
    import bpy

    import eigenmesh
    from eigenmesh.addon.files.loading import load
    from eigenmesh.addon.processes import ahead, client
    from eigenmesh.addon.run import run
    from eigenmesh.addon.tools.catalog import command_tools

    def compiled() -> set[Path]:
        return set(Path(os.environ["NUMBA_CACHE_DIR"]).glob("*.nbc"))

    def prepare() -> None:
        preparation = ahead.Preparation()
        while preparation.advance():
            time.sleep(0.1)

    eigenmesh.register()
    client.in_place = False
    yield ["preparation", "", timed(prepare)[0], len(compiled())]
    for path in paths or [""]:
        for number, (name, tool) in enumerate(command_tools().items()):
            bpy.ops.wm.read_homefile(use_empty=True)
            load(Path(path)) if path else bpy.ops.mesh.primitive_monkey_add()
            bpy.context.object.scale *= 1 + number / 100  # So that no result is found in the cache.
            bpy.context.view_layer.update()
            mesh = bpy.context.object.data
            heights = np.array([vertex.co.z for vertex in mesh.vertices])
            mesh.vertices.foreach_set("select", heights > np.quantile(heights, 0.9))
            bpy.context.object.vertex_groups.new().add(np.flatnonzero(heights > 0).tolist(), 1, "REPLACE")
            before = compiled()
            seconds, outcomes = timed(partial(run, tool, {}))
            late = " ".join(sorted(path.name.partition("-")[0] for path in compiled() - before))
            yield [name, Path(path).name or "Suzanne", seconds, outcomes[0].error or late]
    eigenmesh.unregister()


def measure(name: str) -> list[object]:
    with tempfile.TemporaryDirectory() as kernels:
        command, variables = [sys.executable, __file__, "--click", name], os.environ | {"NUMBA_CACHE_DIR": kernels}
        runs = [subprocess.run(command, env=variables, capture_output=True, check=True) for _ in range(2)]
    (_, first_ever, _), (enable, first, later) = (json.loads(run.stderr.splitlines()[-1]) for run in runs)
    return [name, enable, first_ever, first, later]


if __name__ == "__main__":
    if sys.argv[1:2] == ["--click"]:
        click_twice(sys.argv[2])
    elif sys.argv[1:2] == ["--prepared"]:
        with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
            print_table(["Tool", "Mesh", "Seconds", "Compiled"], first_clicks(sys.argv[2:]))
    else:
        from eigenmesh.addon.tools.catalog import command_tools

        names = sys.argv[1:] or [tool.name for tool in command_tools().values()]
        print_table(["Tool", "Enabling s", "First ever s", "New Blender s", "Later s"], map(measure, names))
