"""Options of surface reconstruction."""

from dataclasses import dataclass

from ..options import AUTO, Options, option


@dataclass(frozen=True)
class ReconstructOptions(Options):
    cell_size: float = option(
        float(AUTO),
        "About the length of the mesh's edges. Larger cells give fewer faces and average more noise away",
        low=0,
        auto=True,
        unit="length",
    )
    close_gaps: bool = option(
        True, "Close what the scanner did not see of a whole object. Open scans always end where their points do"
    )
