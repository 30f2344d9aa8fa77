"""The sweep's work inside Blender: load an asset, try one tool on a fresh copy, measure its cost, and draw it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np
import psutil
from bpy.types import Object

import eigenmesh
from eigenmesh import core as em
from eigenmesh.addon.bridge import objects
from eigenmesh.addon.files.loading import load
from eigenmesh.core.cache import forget_all
from eigenmesh.core.drawing.render import CLAY, drawn_points
from eigenmesh.core.vectors import row_lengths

from .invariants import Change, Trial, applies_to, mesh_tools, try_tool
from .records import LOAD, Record
from .snapshots import furnish

# Linear cost: a start, a share for each object and one for each vertex. The dearest tool needs about a quarter of it.
_SECONDS = 1.0, 0.15, 1e-4
_MEGABYTES = 300.0, 1.0, 0.012
_POLL_SECONDS = 0.02
_TURNED_COLOR = (0.9, 0.1, 0.1)
_ADDED_COLOR = (0.2, 0.5, 0.9)
_TILE_SIZE = 300


class Bench:
    def __init__(self, scratch: Path, seed: int) -> None:
        eigenmesh.register()
        self._scene_file, self._seed = str(scratch / "asset.blend"), seed
        self._asset, self._up = "", "z"
        self._is_used = False

    def tool_names(self) -> list[str]:
        return list(mesh_tools())

    def check(self, asset: str, tool: str) -> Record:
        """The tool `LOAD` only reads the file."""
        if tool == LOAD:
            try:
                self._fresh_copy(asset)
            except em.InputError as error:
                return Record(asset, tool, skipped=str(error))
            return Record(asset, tool)
        if not applies_to(mesh_tools()[tool], self._fresh_copy(asset)):
            return Record(asset, tool, skipped="it holds no shape of the kind that the tool is for")
        record = self._measure(asset, tool)
        if "cost" in record.violations:  # The first run may have compiled kernels.
            record = self._measure(asset, tool)
        return record

    def draw(self, asset: str, tool: str) -> list[em.Tile]:
        """The asset's worst object, before and after."""
        changes = self._try(asset, tool)[0].changes
        return _draw(changes[0], Path(asset).name, self._up) if changes else []

    def _fresh_copy(self, asset: str) -> list[Object]:
        if asset != self._asset:
            self._asset, loaded = "", load(asset)
            random = np.random.default_rng(self._seed)
            for obj in _targets():
                furnish(obj, random)
            bpy.ops.wm.save_as_mainfile(filepath=self._scene_file, copy=True, compress=False)
            self._asset, self._up, self._is_used = asset, loaded.up.lower(), False
        elif self._is_used:
            bpy.ops.wm.open_mainfile(filepath=self._scene_file, load_ui=False, use_scripts=False)
            self._is_used = False
        return _targets()

    def _try(self, asset: str, tool: str) -> tuple[Trial, float]:
        """With the megabytes that it took."""
        targets = self._fresh_copy(asset)
        self._is_used = True
        forget_all()
        with _watching_memory() as samples:
            trial = try_tool(mesh_tools()[tool], targets)
        return trial, (max(samples) - samples[0]) / 1e6

    def _measure(self, asset: str, tool: str) -> Record:
        trial, megabytes = self._try(asset, tool)
        vertices = sum(len(change.before.vertices) for change in trial.changes)
        size = 1, len(trial.changes), vertices
        violations = dict(trial.violations)
        if trial.seconds > np.dot(_SECONDS, size) or megabytes > np.dot(_MEGABYTES, size):
            violations["cost"] = f"{trial.seconds:.1f} s and {megabytes:.0f} MB for {vertices:,} vertices"
        moved = max((change.moved for change in trial.changes), default=0.0)
        return Record(
            asset, tool, violations, vertices=vertices, moved=moved, seconds=trial.seconds, megabytes=megabytes
        )


def _targets() -> list[Object]:
    return [obj for obj in objects.one_for_each_mesh(objects.chosen(bpy.context)) if not objects.why_unusable(obj)]


@contextmanager
def _watching_memory() -> Iterator[list[int]]:
    """Samples of this process's resident bytes, from the start of the block to its end."""
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(_POLL_SECONDS):
            samples.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()


def _draw(change: Change, title: str, up: str) -> list[em.Tile]:
    """Afterwards, turned triangles are red or added ones blue. Otherwise colour shows how far each vertex moved."""
    before, after = change.before, change.after
    if not all(len(each.vertices) and np.isfinite(each.vertices).all() for each in (before, after)):
        return []
    view = em.View.of(drawn_points(before.vertices, before.triangles), up=up)
    colors, face_colors = np.array(CLAY), None
    if len(change.turned):
        face_colors = np.tile(CLAY, (len(before.triangles), 1))
        face_colors[change.turned] = _TURNED_COLOR
    elif len(after.vertices) > len(before.vertices) and change.moved:
        face_colors = np.tile(CLAY, (len(after.triangles), 1))
        face_colors[len(before.triangles) :] = _ADDED_COLOR
    elif change.moved:
        distances = row_lengths(after.vertices - before.vertices)
        colors = em.color_field(distances, limits=(0, distances.max()))[0]
    triangles = before.triangles if len(change.turned) else after.triangles
    first = em.render(before.vertices, before.triangles, view=view, size=_TILE_SIZE, flat=True)
    second = em.render(
        after.vertices, triangles, colors, face_colors=face_colors, view=view, size=_TILE_SIZE, flat=True
    )
    return [em.Tile(first, title), em.Tile(second, ", ".join([f"moved {change.moved:.1%}", *change.violations]))]
