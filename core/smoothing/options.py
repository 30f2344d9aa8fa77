"""Options of the tools that smooth."""

import math
from dataclasses import dataclass

from ..laplacian.options import LaplacianOptions
from ..options import AUTO, Options, option

TAUBIN_FACTOR = 0.5
"""Of the step toward the neighbours. It removes the finest frequency, 2, altogether."""
_GREATEST_GAIN = 1.1  # Taubin's filter lifts what it passes a little in each step. This is the most in all.
_WEIGHTS = LaplacianOptions.specs()["weights"]
_METHODS = {
    "implicit": "Remove everything finer than the size, without shrinking or sliding",
    "laplacian": "Step each vertex toward the mean of its neighbours: quick, and it shrinks",
    "taubin": "Step toward the neighbours and back again, which all but cancels the shrinking",
    "flow": "Mean curvature flow: the surface contracts like a soap film",
    "loss": "Minimise the Laplacian loss plus the squared distance moved",
}


def strength_option() -> float:
    return option(1.0, "How much of the way to the result each vertex goes", low=0, high=1, unit="factor")


@dataclass(frozen=True)
class FilterOptions(Options):
    """What is smoothed away, be it from a shape or from a field on it."""

    method: str = option("implicit", "How to smooth", choices=_METHODS)
    size: float = option(
        float(AUTO),
        "The wavelength of a ripple that is halved. Finer ones go and coarser ones stay, at any mesh density",
        low=0,
        auto=True,
        unit="length",
        when={"method": ("implicit", "flow")},
    )
    iterations: int = option(
        10, "How many steps to take", low=1, high=1000, when={"method": ("laplacian", "taubin", "flow")}
    )
    factor: float = option(
        0.5,
        "How much of the way to its neighbours' mean a vertex goes in each step",
        low=0,
        high=1,
        unit="factor",
        when={"method": ("laplacian",)},
    )
    pass_band: float = option(
        0.1,
        "The frequency below which Taubin's filter keeps the shape; the finest on a mesh is 2",
        low=0,
        high=0.5,
        advanced=True,
        when={"method": ("taubin",)},
    )
    loss_weight: float = option(
        10.0, "The weight of the loss against staying in place", low=0, high=10_000, when={"method": ("loss",)}
    )
    weights: str = option(
        "default",
        _WEIGHTS.help,
        choices={
            "default": "Delaunay for the implicit method and the flow, uniform for the rest",
            **(_WEIGHTS.choices or {}),
        },
        advanced=True,
    )

    def describe_unused(self) -> list[str]:
        """A note for each option that was changed although the method does not use it, or cannot as given."""
        notes = [
            f"The option {name} has no effect on the {self.method} method."
            for name, spec in self.specs().items()
            if spec.when and self.method not in spec.when["method"] and getattr(self, name) != spec.default
        ]
        if self.method == "taubin" and self.stable_pass_band < self.pass_band:
            notes.append(f"The pass band was lowered to {self.stable_pass_band:.2g}, or so many steps would diverge.")
        return notes

    @property
    def stable_pass_band(self) -> float:
        """The widest band, up to `pass_band`, in which Taubin's steps together stay within the greatest gain."""
        # A pair of steps has its greatest gain, 1 + k^2 f / (4 (1 / f - k)), in the middle of the band k.
        lift = 4 * (_GREATEST_GAIN ** (1 / self.iterations) - 1) / TAUBIN_FACTOR
        widest = (math.sqrt(lift**2 + 4 * lift / TAUBIN_FACTOR) - lift) / 2
        return min(self.pass_band, widest)

    @property
    def has_size(self) -> bool:
        return self.method in ("implicit", "flow")

    @property
    def edge_weights(self) -> str:
        if self.weights != "default":
            return self.weights
        return "delaunay" if self.has_size else "uniform"


@dataclass(frozen=True)
class SmoothOptions(FilterOptions):
    strength: float = strength_option()
    find_creases: bool = option(
        True,
        "Keep what was modelled: flat polygons, bevels, and edges plainly sharper than the surface around them",
        when={"method": ("implicit",)},
    )
    sharpen: bool = option(
        False,
        "Rebuild the edges that remeshing or scanning has blunted, where the faces beside them meet",
        when={"method": ("implicit",)},
    )
    sharp_angle: float = option(
        180.0, "Keep every edge whose faces turn by more than this; 180 keeps none", low=0, high=180, unit="degrees"
    )
    borders: str = option(
        "hold",
        "What happens to open borders and the rims of holes",
        choices={"hold": "They do not move", "smooth": "They are smoothed along themselves, and keep size and corners"},
    )
    keep_volume: bool = option(False, "Give each island exactly the volume that it had")
    max_distance: float = option(0.0, "No vertex moves further than this; 0 sets no limit", low=0, unit="length")
    direction: str = option(
        "default",
        "Which way vertices may move",
        choices={
            "default": "Along normals for the implicit method, except to undo a fold; freely for the rest",
            "normal": "Along normals only, so that loops and textures stay in place",
            "free": "Also along the surface, which evens out the spacing if the weights are uniform",
        },
        advanced=True,
    )


@dataclass(frozen=True)
class FairOptions(Options):
    continuity: str = option(
        "tangent",
        "How closely the new surface meets the old one at the rim",
        choices={
            "position": "It meets the rim, as a soap film does",
            "tangent": "It also leaves the rim in the direction of the surface outside",
            "curvature": "It also bends as the surface outside does",
        },
    )
    strength: float = strength_option()


def _gain(default: float, band: str) -> float:
    return option(
        default, f"What {band} detail is multiplied by: 0 removes it, 1 keeps it, 2 doubles it", low=0, high=5
    )


def _band_size(help: str) -> float:
    return option(float(AUTO), help, low=0, auto=True, unit="length", advanced=True)


@dataclass(frozen=True)
class BandOptions(Options):
    coarse: float = _gain(1.0, "coarse")
    middle: float = _gain(1.0, "middle")
    fine: float = _gain(0.5, "fine")
    coarse_size: float = _band_size("The wavelength at which coarse detail ends and the shape itself begins")
    middle_size: float = _band_size("The wavelength at which middle detail ends and coarse detail begins")
    fine_size: float = _band_size("The wavelength at which fine detail ends and middle detail begins")


@dataclass(frozen=True)
class FieldOptions(FilterOptions):
    method: str = option(
        "implicit",
        "How to smooth",
        choices={
            **_METHODS,
            "flow": "Heat flow, which never overshoots",
            "implicit": "Remove all that is finer than the size",
        },
    )
