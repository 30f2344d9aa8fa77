"""Options that concern Blender alone: where a tool acts, and what it stores and shows."""

from dataclasses import dataclass

from ...core.normals.options import ORIENTATIONS, OrientOptions
from ...core.options import Options, option
from ...core.retrieval.options import CompareOptions


@dataclass(frozen=True)
class CurvatureDisplayOptions(Options):
    show: str = option(
        "mean",
        "Which curvature colours the surface. All of them are stored",
        choices={
            "mean": "Red on ridges and bumps, blue in creases and dents",
            "gaussian": "Red on domes and in bowls, blue on saddles, grey where the surface could be laid flat",
            "max": "The greater principal curvature: ridges",
            "min": "The lesser principal curvature: valleys",
        },
    )


@dataclass(frozen=True)
class AttributeChoice(Options):
    attribute: str = option(
        "",
        "The vertex group, colour or float attribute to smooth; if empty, the one that is active",
        names="attribute",
    )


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
    store_distance: bool = option(
        False, "Store how far each vertex moved, as the attribute distance_moved", advanced=True
    )


@dataclass(frozen=True)
class NormalToolOptions(OrientOptions):
    """What the operator adds: things in the scene to face, an attribute to weigh by, and what to show."""

    orient: str = option(
        "outward",
        "Which way the normals point",
        choices={**ORIENTATIONS, "camera": "Toward the scene's camera", "object": "Toward an object's origin"},
    )
    toward: str = option("", "The object that the normals face", names="object", when={"orient": ("object",)})
    weight_attribute: str = option(
        "",
        "A number for each point, such as intensity, that says how much it counts",
        names="attribute",
        when={"method": ("weighted",)},
    )
    show: str = option(
        "shading",
        "What the viewport shows afterwards",
        choices={
            "shading": "The points in their own colours, lit by their normals",
            "normal": "The normal's direction as a colour",
            "variation": "Surface variation: 0 on a plane, a third where there is no surface",
            "confidence": "How well a plane fits, from 0 to 1",
            "planarity": "How evenly the neighbours spread over a plane",
            "linearity": "How nearly the neighbours lie on a line",
        },
        advanced=True,
    )


@dataclass(frozen=True)
class PointDisplayOptions(Options):
    style: str = option(
        "discs",
        "How the points are drawn",
        choices={
            "discs": "Small patches in the points' colours, lit by their normals",
            "needles": "The same, each with a spike that shows which way its normal points",
            "off": "Blender's own dots",
        },
    )
    size: float = option(1.0, "The size of a patch, relative to the spacing of the points", low=0.05, high=20)


@dataclass(frozen=True)
class SegmentScopeOptions(Options):
    only_selected: bool = option(True, "In Edit Mode, split just the selected faces and keep the other parts")
    respect_seams: bool = option(False, "Put borders on UV seams")
    respect_sharp: bool = option(False, "Put borders on edges that are marked sharp", label="Respect Sharp Edges")
    respect_materials: bool = option(False, "Put borders between materials")


@dataclass(frozen=True)
class SegmentOutputOptions(Options):
    face_sets: bool = option(False, "Make the parts the face sets of Sculpt Mode", label="Make Face Sets")
    vertex_groups: bool = option(False, "Make a vertex group for each part", label="Make Vertex Groups")
    materials: bool = option(False, "Give each part a material in its colour", label="Make Materials")
    seams: bool = option(False, "Mark the borders as UV seams", label="Mark UV Seams")
    separate: bool = option(False, "Make each part an object, with its UVs and materials", label="Separate Objects")


@dataclass(frozen=True)
class SelectOptions(CompareOptions):
    least_score: float = option(
        0.55, "How alike a shape must be: 1 takes only duplicates", label="Likeness", low=0, high=1, unit="factor"
    )


@dataclass(frozen=True)
class LibraryChoice(Options):
    library: str = option("", "The library's file, if not the one named in the panel", names="file", advanced=True)


@dataclass(frozen=True)
class FolderChoice(Options):
    folder: str = option("", "A folder of assets to add. With none, the library's folders are updated", names="folder")
    asset_library: str = option("", "The name of one of Blender's asset libraries to add", advanced=True)


@dataclass(frozen=True)
class PlaceChoice(Options):
    within: str = option(
        "scene", "Where to look", choices={"scene": "The visible objects", "library": "The assets of the library"}
    )
