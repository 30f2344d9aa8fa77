"""The main job: curvature, eigenfunctions, signatures and parts in one call."""

from dataclasses import replace

import numpy as np

from .analysis_result import Analysis, Figure
from .arrays import Array
from .bulk import bulk_box
from .curvature.estimate import compute_curvature
from .curvature.results import Curvature
from .geometry.surface import Surface
from .laplacian.matrices import mass_unit
from .options import expand_options
from .results import report_progress
from .segmentation.shapes import segment
from .spectral.filter_banks import BANKS
from .spectral.islands import IslandSpectra, island_spectra, shortage_notes
from .spectral.options import AnalyzeOptions, SignatureOptions
from .spectral.signatures import island_signatures


@expand_options()
def analyze(surface: Surface, *, settings: AnalyzeOptions) -> Analysis:
    """Everything that describes a mesh or cloud, from one spectrum for each island."""
    settings = replace(settings, count=max(settings.count, settings.modes + 1))
    report_progress("Measuring curvature")
    curvature = compute_curvature(surface)
    islands = island_spectra(surface, settings)
    signatures = {
        name: surface.to_vertices(island_signatures(islands, name, SignatureOptions.scales)) for name in BANKS
    }
    segmented = segment(surface, parts=settings.parts)
    notes = [*shortage_notes(surface, settings.count), *segmented.notes]
    if surface.island_count > 1:
        notes.append("Each island has its own eigenfunctions, and the eigenvalues are those of the largest.")
    return Analysis(
        curvature,
        _values_of_largest(islands) / mass_unit(surface, settings),
        surface.to_vertices(_modes(islands, len(surface.points), settings.modes)),
        signatures,
        segmented.labels,
        segmented.parts,
        _figures(surface, curvature),
        notes=tuple(notes),
    )


def _values_of_largest(stacks: list[IslandSpectra]) -> Array:
    stack = max(stacks, key=lambda stack: stack.areas.max())
    return stack.values[stack.areas.argmax()]


def _modes(stacks: list[IslandSpectra], point_count: int, wanted: int) -> Array:
    modes = np.zeros((point_count, min(wanted, max(stack.values.shape[1] for stack in stacks) - 1)))
    for stack in stacks:
        own = stack.vectors[..., 1 : wanted + 1]
        modes[stack.members, : own.shape[2]] = own * np.sqrt(stack.areas)[:, None, None]
    return modes


def _figures(surface: Surface, curvature: Curvature) -> dict[str, Figure]:
    def percentiles(values: Array) -> dict[str, float]:
        low, median, high = np.quantile(values[surface.point_sources], [0.05, 0.5, 0.95]).tolist()
        return {"p5": low, "median": median, "p95": high}

    low, high = bulk_box(surface.points)
    figures: dict[str, Figure] = {
        "vertices": len(surface.vertices),
        "joined_vertices": len(surface.points),
        "loose_vertices": int(np.count_nonzero(surface.vertex_map < 0)),
        "triangles": len(surface.faces),
        "islands": surface.island_count,
        "area": surface.area * surface.scale**2,
        "size": ((high - low) * surface.scale).tolist(),
        "mean_curvature": percentiles(curvature.mean),
        "gaussian_curvature": percentiles(curvature.gaussian),
    }
    if not surface.is_cloud:
        figures["border_edges"] = int(np.count_nonzero(surface.edge_uses == 1))
        figures["non_manifold_edges"] = int(np.count_nonzero(surface.edge_uses > 2))
    return figures
