"""Install the zip in the argument, use every bundled library as a window would, then disable, update and remove it."""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import bpy

PACKAGE = "bl_ext.user_default.eigenmesh"


def install():
    bpy.ops.extensions.package_install_files(filepath=sys.argv[1], repo="user_default", enable_on_install=True)


def start_worker():
    client = import_module(f"{PACKAGE}.addon.processes.client")
    client.in_place = False
    assert bpy.ops.eigenmesh.curvature() == {"FINISHED"}
    return client._idle[0].process


assert not find_spec("scipy") and not find_spec("eigenmesh")
install()
bpy.ops.mesh.primitive_monkey_add()
worker = start_worker()
assert bpy.ops.eigenmesh.analyze() == bpy.ops.eigenmesh.describe() == {"FINISHED"}
for name in ("points.laz", "points.ply"):
    assert bpy.ops.eigenmesh.export_points(filepath=str(Path(name).resolve())) == {"FINISHED"}
    assert Path(name).stat().st_size > 507
assert "part" in bpy.context.object.data.attributes and not {"scipy", "numba", "sklearn"} & set(sys.modules)
folder = Path(sys.modules[PACKAGE].__file__).parent
assert not list(folder.rglob("*.nbi")), "compiled kernels were written into the extension's own folder"

bpy.ops.preferences.addon_disable(module=PACKAGE)
assert worker.poll() is not None
bpy.ops.preferences.addon_enable(module=PACKAGE)
worker = start_worker()
install()
assert worker.poll() is not None
worker = start_worker()
repositories = bpy.context.preferences.extensions.repos
repository = next(each for each in repositories if each.module == "user_default")
bpy.ops.extensions.package_uninstall(repo_directory=repository.directory, pkg_id="eigenmesh")
assert worker.poll() is not None and not folder.exists()
print("all steps done", flush=True)
