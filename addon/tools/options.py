"""Options that concern Blender alone, and that several tools share."""

from dataclasses import dataclass

from ...core.options import Options, option


@dataclass(frozen=True)
class InfluenceOptions(Options):
    """Where an operator acts, besides the selection in Edit Mode and the mask in Sculpt Mode."""

    vertex_group: str = option("", "Act on each vertex in proportion to its weight in this group", names="vertex_group")
    invert_group: bool = option(False, "Act where the group's weight is low", advanced=True)


@dataclass(frozen=True)
class MarkOptions(Options):
    keep_marks: bool = option(True, "Keep edges that are creased or marked sharp")


@dataclass(frozen=True)
class MirrorOptions(Options):
    mirror: str = option(
        "modifier",
        "The planes across which half a mesh is taken to continue. Vertices in them stay in them",
        choices={
            "modifier": "Those of the object's Mirror modifiers, if it has any",
            "none": "No plane",
            **{
                axes: f"The object's own {' and '.join(axes.upper())} = 0"
                for axes in ("x", "y", "z", "xy", "xz", "yz", "xyz")
            },
        },
        advanced=True,
    )


@dataclass(frozen=True)
class MoveOutputOptions(Options):
    shape_key: bool = option(
        False, "Put the result in a new shape key, and leave the mesh as it is", label="As Shape Key"
    )
    as_modifier: bool = option(
        False, "Put the result in a modifier, which has a Strength and a vertex group, and leave the mesh as it is"
    )
    store_distance: bool = option(
        False, "Store how far each vertex moved, as the attribute distance_moved", advanced=True
    )


@dataclass(frozen=True)
class LibraryChoice(Options):
    library: str = option("", "The library's file, if not the one named in the panel", names="file", advanced=True)
