"""The wheel, the git URL and the extension zip, each installed as a user would and run outside the checkout."""

import os
import runpy
import site
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import version
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PLATFORM = {"linux": "linux-x64", "win32": "windows-x64", "darwin": "macos-arm64"}[sys.platform]


def run(*command, **details):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False, **details)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def new_environment(folder):
    """The folder of its programs, and the command that installs into it."""
    venv.create(folder)
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    python = programs / ("python.exe" if os.name == "nt" else "python")
    return python, [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile"]


def test_the_manifest_and_the_package_have_one_version():
    assert tomllib.loads((ROOT / "blender_manifest.toml").read_text())["version"] == version("eigenmesh")


def test_no_two_zips_share_a_version_and_a_platform():
    script = runpy.run_path(str(ROOT / "scripts/build_extension.py"))
    assert len({script["version_for"]("1.2.3", python) for python in script["PYTHONS"]}) == len(script["PYTHONS"])


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_installs_every_file_and_the_main_job_runs(source, tmp_path):
    python, install = new_environment(tmp_path / "environment")
    if source == "wheel":
        run("git", "clone", ROOT, tmp_path / "clone")
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, tmp_path / "clone")
    run(*install, "--no-deps", *(tmp_path.glob("*.whl") if source == "wheel" else [f"git+{ROOT.as_uri()}"]))
    # The dependencies are borrowed from this environment. Its editable install is not, since that needs a .pth file.
    packages = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    tracked = run("git", "ls-tree", "-r", "--name-only", "HEAD", "core", "addon", cwd=ROOT).split()
    tracked += ["py.typed", "blender_manifest.toml"]
    assert "core/__init__.pyi" in tracked
    assert not [name for name in tracked if not (packages / "eigenmesh" / name).exists()]
    run(python.with_name("eigenmesh"), "analyze", "-o", "results", cwd=tmp_path)
    assert {".blend", ".png", ".json"} <= {path.suffix for path in (tmp_path / "results").iterdir()}


def test_the_zip_runs_in_a_blender_that_has_nothing_else(tmp_path):
    wanted = ["--platform", PLATFORM, "--python", "{}.{}".format(*sys.version_info), "--output", tmp_path]
    run(sys.executable, ROOT / "scripts/build_extension.py", *wanted)
    python, install = new_environment(tmp_path / "environment")
    # Blender's own builds fix their NumPy. The wheel would take the newest, which Numba may not support yet.
    run(*install, f"bpy=={version('bpy')}", f"numpy=={version('numpy')}")
    (tmp_path / "user").mkdir()
    variables = os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path / "user")}
    script = Path(__file__).with_name("use_extension.py")
    assert "all steps done" in run(python, script, *tmp_path.glob("*.zip"), cwd=tmp_path, env=variables)
