"""Fixtures for all tests. Blender gets a user folder of its own, so that installed extensions play no part."""

import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

_user_folder = tempfile.TemporaryDirectory()
os.environ["BLENDER_USER_RESOURCES"] = _user_folder.name

settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def enabled():
    import bpy  # noqa: F401

    import eigenmesh

    eigenmesh.register()
    yield
    eigenmesh.unregister()


@pytest.fixture
def blender(enabled):
    """The real `bpy`, with the extension enabled and an empty scene."""
    import bpy
    import scenes

    from eigenmesh.addon.run import listening

    bpy.ops.wm.read_homefile(use_empty=True)
    scenes.endings.clear()
    with listening(scenes.endings.append):
        yield bpy


@pytest.fixture
def with_worker(blender, monkeypatch):
    """Jobs go to the compute process, as they do when Blender has a window."""
    from eigenmesh.addon.processes import client

    monkeypatch.setattr(client, "in_place", False)
    return client
