"""The main job from the command line, and the spectrum as bare data."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from .... import core
from ....core.errors import InputError
from ....core.laplacian.options import LaplacianOptions
from ....core.spectral.options import AnalyzeOptions
from ...batch.work import Work
from ...bridge import records
from ...bridge.assembly import read_assembly
from ...bridge.objects import one_for_each_mesh
from ..command import FileCommand
from ..tools import ToolCommand


class Analyze(FileCommand):
    """Find curvature, eigenfunctions, signatures and parts.

    Each input gives a .blend that holds them as attributes, a PNG sheet of them, and a JSON summary.
    """

    name = "analyze"
    example = "eigenmesh analyze assets -o results"
    options = (AnalyzeOptions,)
    writes = (".blend",)
    companions = (".png", ".json")
    default_output = "analysis"

    def samples(self, folder: Path) -> list[Path]:
        from ....core.geometry import samples

        shapes = {"creature": samples.creature(80), "torus": samples.torus(90, 36), "box": samples.box(16)}
        for name, (vertices, faces) in shapes.items():
            core.write_shape(core.Shape(vertices, faces.ravel(), np.full(len(faces), 3)), folder / f"{name}.ply")
        return [folder / f"{name}.ply" for name in shapes]

    def process(self, work: Work) -> None:
        from ...batch.analysis_sheet import draw_sheet

        objects = work.load()
        for obj in objects:
            records.remember(obj.data, "analyze", figures={})  # The input may be an earlier output.
        work.apply("analyze", **work.settings)
        analyzed = [obj for obj in objects if records.recall(obj.data, "analyze")["figures"]]
        assert work.loaded
        work.picture = draw_sheet(work.output(".png"), analyzed, work.source.name, work.loaded.up.lower())
        work.save()
        summary = {
            "source": work.source.name,
            "settings": dict(work.settings),
            "objects": [_summarize(obj) for obj in one_for_each_mesh(analyzed)],
            "notes": work.notes,
        }
        work.output(".json").write_text(json.dumps(summary, indent=2), "utf-8")


def _summarize(obj: Any) -> dict[str, Any]:
    return {
        "name": obj.name,
        **records.recall(obj.data, "analyze")["figures"].to_dict(),
        "eigenvalues": list(records.recall(obj.data, "spectrum")["eigenvalues"]),
        "attributes": list(records.recall(obj.data, "attribute names").values()),
    }


class Spectrum(ToolCommand):
    name = "spectrum"
    example = "eigenmesh spectrum creature.obj --count 100 -o creature.npz"
    exports = (".npz",)

    def export(self, work: Work) -> None:
        """All the file's objects count as one shape. The matrices and vectors have a row for each joined vertex."""
        objects = [obj for obj in work.load() if obj.data.attributes.domain_size("POINT")]
        if not objects:
            raise InputError("the shape is empty: it has no vertices")
        surface = core.Surface(**read_assembly(objects))
        laplacian = core.build_laplacian(surface, **{name: work.settings[name] for name in LaplacianOptions.specs()})
        spectrum = core.compute_spectrum(surface, **work.settings)
        with work.output(".npz").open("wb") as file:
            np.savez(
                file,
                eigenvalues=spectrum.values,
                eigenvectors=spectrum.vectors[surface.point_sources],
                residuals=spectrum.residuals,
                **{f"stiffness_{part}": getattr(laplacian.stiffness, part) for part in ("data", "indices", "indptr")},
                mass=laplacian.mass.diagonal(),
                vertices=surface.vertices,
                faces=surface.faces,
                vertex_map=laplacian.vertex_map,
            )
        work.messages.append(f"exported {len(spectrum.values)} eigenpairs on {len(surface.points):,} joined vertices")
        work.notes += spectrum.notes
        if len(objects) > 1:
            work.notes.append(f"The {len(objects)} objects were taken together, as one shape.")
