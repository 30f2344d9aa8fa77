"""Eigenmesh: geometry processing as a Blender extension, a command and a library (`from eigenmesh import core`)."""


def register() -> None:
    """Blender calls this to enable the extension. The import waits until now so that the library needs no bpy."""
    from .addon import registry

    registry.register()


def unregister() -> None:
    from .addon import registry

    registry.unregister()
