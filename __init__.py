"""Eigenmesh: geometry processing as a Blender extension, a command and a library (`from eigenmesh import core`)."""


def register() -> None:
    """Blender calls this to enable the extension. The import waits until now so that the library needs no bpy."""
    from .addon.registry import register

    register()


def unregister() -> None:
    from .addon.registry import unregister

    unregister()
