"""Options of Denoise."""

from dataclasses import dataclass

from ..options import AUTO, Options, option
from ..smoothing.options import SmoothOptions, strength_option


@dataclass(frozen=True)
class DenoiseOptions(Options):
    noise: float = option(
        float(AUTO),
        "The standard deviation of the noise along the normals. Raise it to remove more, lower it to keep more",
        low=0,
        auto=True,
        unit="length",
    )
    strength: float = strength_option()
    borders: str = option(
        "denoise",
        "What happens to open borders and the rims of holes",
        choices={"denoise": "They follow the surface beside them, and keep their size", "hold": "They do not move"},
    )
    max_distance: float = option(0.0, SmoothOptions.specs()["max_distance"].help, low=0, unit="length")
