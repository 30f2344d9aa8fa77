"""Eigenmesh's commands in an installed Blender: blender -b -P scripts/batch.py -- smooth scans -o smoothed"""

import sys
import traceback
from importlib import import_module

import addon_utils

NOT_INSTALLED = """\
eigenmesh: the extension is not installed in this Blender. Install its zip with

    blender --command extension install-file --repo user_default --enable PATH/TO/eigenmesh.zip

(python scripts/build_extension.py writes the zips to dist/)."""


def main() -> int:
    installed = [
        module.__name__
        for module in addon_utils.modules()
        if module.__name__.startswith("bl_ext.") and module.__name__.endswith(".eigenmesh")
    ]
    if not installed:
        print(NOT_INSTALLED, file=sys.stderr)
        return 2
    enabled = [name for name in installed if addon_utils.check(name)[1]]
    name = (enabled or installed)[0]
    if not enabled and addon_utils.enable(name, default_set=True) is None:
        print(f"eigenmesh: Blender could not enable {name}", file=sys.stderr)
        return 1
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    return import_module(f"{name}.addon.cli.main").main(arguments)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception:  # Blender would print the error and exit with 0.
        traceback.print_exc()
        sys.exit(1)
