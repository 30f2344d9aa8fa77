"""Install Eigenmesh into .venv, then analyze the sample shapes or run the tests. Needs only the standard library."""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHONS = {"4.5": "3.11", "5.2": "3.13"}
"""Each long-term release of Blender runs on exactly one Python."""
LIBRARIES = {
    "apt-get": "libx11-6 libxrender1 libxfixes3 libxi6 libxkbcommon0 libxxf86vm1 libsm6 libgl1 libegl1",
    "dnf": "libX11 libXrender libXfixes libXi libxkbcommon libXxf86vm libSM mesa-libGL mesa-libEGL",
}


def python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def succeeds(*command: object, quiet: bool = False) -> bool:
    try:
        return subprocess.run([str(word) for word in command], capture_output=quiet, check=False).returncode == 0
    except OSError:
        return False


def is_version(version: str, *python: object) -> bool:
    return succeeds(*python, "-c", f"import sys; sys.exit(not sys.version.startswith('{version}.'))", quiet=True)


def installed_pythons(version: str) -> Iterator[list[object]]:
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates: list[list[object]] = [[sys.executable], [f"python{version}"], ["py", f"-{version}"]]
    candidates += [[path] for path in pyenv.glob(f"versions/{version}.*/bin/python")]
    return (python for python in candidates if is_version(version, *python))


def install_packages(manager: str, names: str, reason: str) -> None:
    """Install system packages as root; anyone else is told the command."""
    if os.geteuid() == 0:
        if manager == "apt-get":
            succeeds(manager, "update", "-qq")
        if succeeds(manager, "install", "-y", "-q", *names.split()):
            return
    sys.exit(f"{reason}. Run this, then start again:\n\n    sudo {manager} install {names}")


def make_environment(folder: Path, version: str) -> None:
    for python in installed_pythons(version):
        if not succeeds(*python, "-c", "import ensurepip", quiet=True) and shutil.which("apt-get"):
            install_packages("apt-get", f"python{version}-venv", "This Python cannot make virtual environments")
        if succeeds(*python, "-m", "venv", "--clear", folder):
            return
    print(f"Blender needs Python {version}; fetching it into {folder.name}-python", flush=True)
    home = folder.with_name(f"{folder.name}-python")
    conda = shutil.which("micromamba") or shutil.which("conda")
    if conda and succeeds(conda, "create", "-y", "-q", "-p", home, "-c", "conda-forge", f"python={version}"):
        fetched = home / "python.exe" if os.name == "nt" else python_in(home)
        if succeeds(fetched, "-m", "venv", "--clear", folder):
            return
    uv = [python_in(home), "-m", "uv"]
    if not (
        succeeds(sys.executable, "-m", "venv", "--clear", home)
        and succeeds(python_in(home), "-m", "pip", "install", "--quiet", "uv")
        and succeeds(*uv, "venv", "--clear", "--seed", "--python", version, folder)
    ):
        sys.exit(f"Python {version} could not be fetched. Install it from python.org, then start again.")


def install(folder: Path, blender: str, extras: str) -> Path:
    """The Python of an environment that holds this checkout and a `bpy` that loads."""
    python, stamp = python_in(folder), folder / "installed.txt"
    wanted = f"{ROOT} {blender} {(ROOT / 'pyproject.toml').read_text()}"
    if not (stamp.exists() and stamp.read_text("utf-8") in (wanted + extras, wanted + "[dev]")):
        if not is_version(PYTHONS[blender], python):
            if (folder / "pyvenv.cfg").exists() and not stamp.exists():
                sys.exit(f"{folder} is not an environment of Python {PYTHONS[blender]}. Name a new folder with --venv.")
            make_environment(folder, PYTHONS[blender])
        print(f"Installing Eigenmesh with Blender {blender} into {folder} (about 1.5 GB)", flush=True)
        if not succeeds(python, "-m", "pip", "install", "--quiet", f"bpy=={blender}.*", "-e", f"{ROOT}{extras}"):
            sys.exit("pip could not install the dependencies; its message is above.")
        succeeds(python, "-m", "compileall", "-q", ROOT / "addon", ROOT / "core")  # pip skips an editable install.
        stamp.write_text(wanted + extras, "utf-8")
    if not succeeds(python, "-c", "import bpy", quiet=True):
        if manager := next(filter(shutil.which, LIBRARIES), None):
            install_packages(manager, LIBRARIES[manager], "Blender needs some system libraries")
        if not succeeds(python, "-c", "import bpy"):
            sys.exit(f"Blender does not load. Install your system's versions of: {LIBRARIES['dnf']}")
    return python


def choose_blender() -> str:
    """The release that fits this Python, or else one that fits another installed Python."""
    newest_first = sorted(PYTHONS, key=lambda blender: (sys.version.startswith(f"{PYTHONS[blender]}."), blender))[::-1]
    return next((blender for blender in newest_first if any(installed_pythons(PYTHONS[blender]))), newest_first[0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments go to `eigenmesh analyze` or pytest.")
    parser.add_argument("action", nargs="?", choices=("analyze", "test", "install"), default="analyze")
    parser.add_argument("--blender", choices=PYTHONS, help="default: the one that fits your Python")
    parser.add_argument("--venv", type=Path, default=ROOT / ".venv", help="where to install")
    arguments, rest = parser.parse_known_args()
    folder = arguments.venv.resolve()
    if folder.exists() and any(folder.iterdir()) and not (folder / "pyvenv.cfg").exists():
        parser.error(f"{folder} holds other files, and is no virtual environment")
    python = install(folder, arguments.blender or choose_blender(), "" if arguments.action == "analyze" else "[dev]")
    if arguments.action == "analyze":
        return subprocess.call([python, "-m", "eigenmesh", "analyze", *rest])
    return subprocess.call([python, "-m", "pytest", *rest], cwd=ROOT) if arguments.action == "test" else 0


if __name__ == "__main__":
    sys.exit(main())
