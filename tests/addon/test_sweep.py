"""The sweep sees each kind of harm, outlives its Blender, and resumes."""

import json
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import awkward
import bpy
import numpy as np
import psutil
import pytest
import scenes
from sweeping import invariants
from sweeping.snapshots import furnish, take_snapshot

from eigenmesh.addon.run import press
from eigenmesh.core.geometry import samples

pytestmark = pytest.mark.usefixtures("blender")
TOOLS = invariants.mesh_tools()
SWEEP = Path(__file__).parents[2] / "scripts" / "sweep.py"


def spoil_position(obj, move):
    obj.data.vertices[0].co = move(obj.data.vertices[0].co)


@pytest.mark.parametrize(
    ("harm", "violation"),
    [
        (lambda obj: spoil_position(obj, lambda place: (np.nan, 0, 0)), "not finite"),
        (lambda obj: spoil_position(obj, lambda place: 1.5 * place), "too far"),
        (lambda obj: spoil_position(obj, lambda place: (-place.x, 0, place.z)), "turned over"),
        (lambda obj: obj.data.attributes.remove(obj.data.attributes["users_paint"]), "user's data"),
        (lambda obj: obj.vertex_groups[0].add([0], 0.9, "REPLACE"), "user's data"),
    ],
)
def test_the_checks_see_harm(harm, violation):
    obj = scenes.add_mesh(*awkward.globe(8))
    furnish(obj, np.random.default_rng(0))
    before = take_snapshot(obj)
    harm(obj)
    assert violation in invariants.compare(TOOLS["smooth"], obj.name, before, take_snapshot(obj)).violations


def test_a_tool_that_only_measures_may_not_move_a_vertex():
    obj = scenes.add_mesh(*awkward.globe(8))
    before = take_snapshot(obj)
    after = replace(before, arrays=before.arrays | {"attribute position": before.vertices + 1e-3})
    assert "user's data" in invariants.compare(TOOLS["curvature"], obj.name, before, after).violations


def test_a_run_outlives_a_crash_and_resumes_after_a_cut_line(tmp_path):
    (tmp_path / "assets").mkdir()
    for name in "abc":
        (tmp_path / "assets" / f"{name}.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    command = [sys.executable, SWEEP, tmp_path / "assets", "--output", tmp_path, "--tools", "smooth-attribute"]
    results = tmp_path / "results.jsonl"
    with psutil.Popen([*command, "--sample", "2"]) as sweep:
        while sweep.poll() is None and not (results.exists() and results.stat().st_size):
            time.sleep(0.002)
        max(sweep.children(), key=lambda child: child.memory_info().rss).kill()
    first = results.read_text()
    assert (
        sweep.returncode == 1 and first.count('"crash"') == 1 and not json.loads(first.splitlines()[-1])["violations"]
    )
    results.write_text(first + '{"asset": "cut o')
    subprocess.run(command, check=False)
    assert results.read_text().startswith(first)
    assert len([json.loads(line) for line in results.read_text().splitlines()]) == len(first.splitlines()) + 2


@pytest.mark.parametrize("name", ["parts_to_objects", "make_instances"])
def test_a_tool_that_rearranges_meshes_may_not_move_one(name, monkeypatch):
    def press_and_nudge(tool, settings):
        outcomes = press(tool, settings)
        assert len(bpy.data.objects) > 1
        obj.location.x += 0.1
        return outcomes

    obj = scenes.add_mesh(*awkward.globe(8))
    furnish(obj, np.random.default_rng(0))
    monkeypatch.setattr(invariants, "press", press_and_nudge)
    assert invariants.try_tool(TOOLS[name], [obj]).violations.keys() == {"user's data"}


@pytest.mark.parametrize(("vertex", "violation"), [(0, "user's data"), (-1, "too far")])
def test_a_patch_may_neither_move_the_mesh_nor_fly_off(vertex, violation):
    vertices, faces = samples.sphere(300)
    obj = scenes.add_mesh(vertices, faces[(vertices[faces, 2] < 0.8).all(axis=1)])
    before = take_snapshot(obj)
    assert not invariants.try_tool(TOOLS["fill_holes"], [obj]).violations
    obj.data.vertices[vertex].co.z += 9
    assert violation in invariants.compare(TOOLS["fill_holes"], obj.name, before, take_snapshot(obj)).violations
