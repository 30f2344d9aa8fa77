"""Blender 4.5 as a module hangs at exit once its glTF or USD code has run under pytest, so there we leave at once."""

import atexit
import os
import sys


def pytest_sessionfinish(exitstatus):
    def leave():
        sys.stdout.flush()
        os._exit(int(exitstatus))

    if "bpy" in sys.modules and sys.modules["bpy"].app.version < (5,):
        atexit.register(leave)
