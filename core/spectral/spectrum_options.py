"""Options of the spectrum, which the tools built on it share."""

from dataclasses import dataclass

from ..laplacian.options import LaplacianOptions
from ..options import option


@dataclass(frozen=True)
class SpectrumOptions(LaplacianOptions):
    count: int = option(50, "How many eigenpairs to find, from the lowest up", label="Eigenpairs", low=1, high=1000)
    border: str = option(
        "free",
        "What eigenfunctions do at open borders",
        choices={
            "free": "They take any value there, like a sheet that hangs loose (Neumann)",
            "fixed": "They are zero there, like the skin of a drum (Dirichlet)",
        },
    )
