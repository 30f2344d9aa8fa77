"""Enabling the extension, and a click on Suzanne: the first ever, the first in a new Blender, and a later one.

python scripts/benchmarks/startup.py [TOOL...]
"""

import json
import os
import subprocess
import sys
import tempfile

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


def measure(name: str) -> list[object]:
    with tempfile.TemporaryDirectory() as kernels:
        command, variables = [sys.executable, __file__, "--click", name], os.environ | {"NUMBA_CACHE_DIR": kernels}
        runs = [subprocess.run(command, env=variables, capture_output=True, check=True) for _ in range(2)]
    (_, first_ever, _), (enable, first, later) = (json.loads(run.stderr.splitlines()[-1]) for run in runs)
    return [name, enable, first_ever, first, later]


if __name__ == "__main__":
    if sys.argv[1:2] == ["--click"]:
        click_twice(sys.argv[2])
    else:
        from eigenmesh.addon.tools.catalog import command_tools

        names = sys.argv[1:] or [tool.name for tool in command_tools().values()]
        print_table(["Tool", "Enabling s", "First ever s", "New Blender s", "Later s"], map(measure, names))
