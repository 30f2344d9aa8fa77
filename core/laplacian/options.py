"""Options that every tool built on a Laplacian shares."""

from dataclasses import dataclass

from ..options import Options, option


@dataclass(frozen=True)
class LaplacianOptions(Options):
    weights: str = option(
        "delaunay",
        "How strongly each edge ties its two vertices",
        choices={
            "delaunay": "Cotangents of the intrinsic Delaunay triangulation: follow the shape, even on bad triangles",
            "cotangent": "Cotangents of the mesh's own triangles: the classic choice, negative on obtuse ones",
            "uniform": "Every edge counts the same: follows the topology, not the shape",
            "normalized": "Every edge counts the same, divided by the number of edges at the vertex",
        },
        advanced=True,
    )
    mass: str = option(
        "voronoi",
        "How area is shared among the vertices",
        choices={
            "voronoi": "Each vertex takes the area nearest to it (mixed Voronoi cells)",
            "barycentric": "Each vertex takes a third of every triangle that it touches",
        },
        advanced=True,
        when={"weights": ("delaunay", "cotangent")},
    )


@dataclass(frozen=True)
class LossOptions(Options):
    reduction: str = option(
        "none",
        "How the losses of a batch's meshes are combined",
        choices={"none": "One loss for each mesh", "sum": "Their sum", "mean": "Their mean"},
    )
