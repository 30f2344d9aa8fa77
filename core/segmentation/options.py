"""Options of the tools that split graphs, shapes and pictures."""

from dataclasses import dataclass

from ..options import AUTO, Options, option

MOST_PARTS = 250


@dataclass(frozen=True)
class CutOptions(Options):
    parts: int = option(2, "How many parts to make", low=1, high=MOST_PARTS)
    method: str = option(
        "recursive",
        "How eigenvectors become parts",
        choices={
            "recursive": "Split in two at the best threshold, always the part whose cut is cheapest",
            "kway": "Cluster as many eigenvectors as there are parts",
        },
    )


@dataclass(frozen=True)
class PartCountOptions(Options):
    parts: int = option(AUTO, "How many parts to make", low=1, high=MOST_PARTS, auto=True)


@dataclass(frozen=True)
class SegmentOptions(PartCountOptions):
    concavity: float = option(1.0, "How strongly creases draw the borders", low=0, high=4, advanced=True)
    thickness: float = option(1.0, "How strongly changes in thickness draw the borders", low=0, high=2, advanced=True)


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
class ImageOptions(PartCountOptions):
    color: float = option(
        1.0, "How strongly differences in colour and texture part regions", low=0, high=4, advanced=True
    )
    edges: float = option(1.0, "How strongly edges in the picture part regions", low=0, high=4, advanced=True)
