"""Options of curvature."""

from dataclasses import dataclass

from ..options import Options, option


@dataclass(frozen=True)
class CurvatureOptions(Options):
    radius: float = option(
        0.0,
        "Average over about this distance, to see past noise and fine detail. 0 keeps all that the mesh resolves",
        low=0,
        unit="length",
    )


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
