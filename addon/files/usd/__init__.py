"""USD, read and patched with the `pxr` that Blender ships."""

import bpy

from ....core.errors import InputError

if not bpy.app.build_options.usd:  # type: ignore[attr-defined]
    raise InputError("this Blender was built without USD")
if not bpy.app.binary_path:  # As a Python module, Blender hides the libraries that it comes with.
    bpy.utils.expose_bundled_modules()
