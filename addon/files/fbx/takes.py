"""One FBX take for each action, under its name, with all the objects and shape keys that it animates.

Left to itself, Blender's exporter makes a take for each object and action, and another for each strip, and none for
shape keys. It has no setting for that, so its own function that lists the takes is replaced while it runs.
"""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from typing import Protocol

from bpy.types import Object

from ...bridge.blender import scene_of
from ..changes import change
from ..clips import find_casts, find_players, play, rest


class _Wrapper(Protocol):
    is_object: bool
    bdata: Object


class _Exported(Protocol):
    objects: Iterable[_Wrapper]


def export_actions_as_takes(undo: ExitStack, were_clips: bool) -> None:
    """Until `undo` closes. Actions that `were_clips` of another file keep their times, and play one at a time.

    Those of a .blend start at zero, and whatever else is playing goes on beside them.
    """
    from io_scene_fbx import export_fbx_bin

    change(undo, export_fbx_bin, "fbx_animations", partial(_bake_takes, were_clips))


def _bake_takes(were_clips: bool, exported: _Exported) -> tuple[list[object], set[object], float, float]:
    """The takes, the properties that they animate, and their first and last frames."""
    from io_scene_fbx.export_fbx_bin import fbx_animations_do

    wrappers = [wrapper for wrapper in exported.objects if wrapper.is_object]
    players = find_players(wrapper.bdata for wrapper in wrappers)
    takes = []
    for action, cast in find_casts(players).items():
        with ExitStack() as undo:
            for block, data in players.items() if were_clips else ():
                rest(undo, block, data)
            for block, slot in cast.items():
                play(undo, block, players[block], action, slot)
            baked = {each for each in wrappers if each.bdata in cast or (each.bdata in players and each.bdata.pose)}
            first, last = action.frame_range[:]
            takes.append(fbx_animations_do(exported, action, first, last, not were_clips, baked, force_keep=True))
    scene_of().frame_set(scene_of().frame_current)
    takes = [take for take in takes if take]
    animated: set[object] = {(key, name) for take in takes for key, (_, curves) in take[1].items() for name in curves}
    return takes, animated, min((take[4] for take in takes), default=0), max((take[5] for take in takes), default=0)
