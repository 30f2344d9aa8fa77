"""Geometry processing on plain arrays: `from eigenmesh import core as em`.

Each topic package lists its public names in `PUBLIC`, as {module: names}. They load on first use, so that Blender's
interface can read the option declarations without importing SciPy or Numba.
"""

from importlib import import_module

from .errors import InputError

_TOPICS = (
    "geometry",
    "linalg",
    "laplacian",
    "curvature",
    "spectral",
    "normals",
    "smoothing",
    "relaxing",
    "holes",
    "denoising",
    "reconstruction",
    "segmentation",
    "parts",
    "retrieval",
    "formats",
    "drawing",
)
_HOMES = {"analyze": ".analysis", "Analysis": ".analysis_result"} | {
    name: f".{topic}.{module}"
    for topic in _TOPICS
    for module, names in import_module(f".{topic}", __name__).PUBLIC.items()
    for name in names
}
__all__ = ["InputError"]
__all__.extend(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)
