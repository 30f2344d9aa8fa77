"""Options of the tools that split shapes and pictures."""

from dataclasses import dataclass

from ..options import AUTO, Options, option

MOST_PARTS = 250


@dataclass(frozen=True)
class SegmentOptions(Options):
    parts: int = option(AUTO, "How many parts to make", low=1, high=MOST_PARTS, auto=True)
