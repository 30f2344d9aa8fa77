"""The command and the add-on in processes of their own, in the surroundings that users have."""

import os
import subprocess
import sys

from batch_tasks import write_obj

from eigenmesh.addon.processes.entry import runtime_folders

SECONDS = 200


def python(*arguments, **details):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=SECONDS, **details)


def test_the_command_ignores_the_wheels_of_desktop_extensions(tmp_path):
    wheels = tmp_path / "user/extensions/.local/lib/python{}.{}/site-packages".format(*sys.version_info)
    wheels.mkdir(parents=True)
    (wheels / "scipy.py").write_text("raise ImportError('an old SciPy')")
    for name in "ab":
        write_obj(tmp_path / "in" / f"{name}.obj")
    variables = os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path / "user")}
    finished = python("-m", "eigenmesh", "smooth", "in", "-o", "out", "--jobs", "2", cwd=tmp_path, env=variables)
    assert finished.returncode == 0, finished.stderr
    assert (wheels / "scipy.py").exists()


def test_a_script_that_registers_the_add_on_exits_cleanly(tmp_path):
    script = "import bpy, eigenmesh; eigenmesh.register(); bpy.ops.export_scene.gltf(filepath='cube.glb')"
    finished = python("-c", script, cwd=tmp_path)
    assert finished.returncode == 0 and "Not freed" not in finished.stdout + finished.stderr


def test_a_child_finds_the_folder_of_blender_s_c_runtime(tmp_path):
    executable = tmp_path / "Blender 5.2/5.2/python/bin/python.exe"
    executable.parent.mkdir(parents=True)
    assert runtime_folders(str(executable)) == []
    (tmp_path / "Blender 5.2/blender.crt").mkdir()
    assert runtime_folders(str(executable)) == [tmp_path / "Blender 5.2/blender.crt"]
