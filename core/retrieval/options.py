"""Options of describing, searching and indexing."""

from dataclasses import dataclass

from ..options import AUTO, Options, option

_DESCRIPTORS = {
    "fused": "The shape in space, its spectrum and its deep features together: the best at finding things",
    "deep": "The deep shape-aware descriptor alone, which a change of pose leaves as it is",
    "dna": "Shape-DNA: the lowest 50 eigenvalues alone",
}


@dataclass(frozen=True)
class FeatureOptions(Options):
    eigenpairs: int = option(100, "How many eigenpairs the wavelet signatures are made of", low=4, high=1000)
    levels: int = option(
        4, "The wavelet signature's resolution: it has levels (levels + 3) / 2 numbers", low=1, high=20
    )


@dataclass(frozen=True)
class DescribeOptions(Options):
    descriptor: str = option("deep", "Which descriptor is stored", choices=_DESCRIPTORS)
    library: str = option(
        "", "A library whose model is used, in place of the one that comes with Eigenmesh", names="file", advanced=True
    )


@dataclass(frozen=True)
class CompareOptions(Options):
    descriptor: str = option("fused", "What shapes are compared by", choices=_DESCRIPTORS, advanced=True)
    rerank: bool = option(
        True,
        "Move up the matches whose own neighbours are also the query's",
        label="Re-rank",
        advanced=True,
        when={"descriptor": ("fused",)},
    )


@dataclass(frozen=True)
class SearchOptions(CompareOptions):
    top: int = option(12, "How many matches are listed", label="Matches", low=1, high=100_000)


@dataclass(frozen=True)
class GroupOptions(Options):
    groups: int = option(
        AUTO, "How many groups are made. Automatic joins shapes while they are alike", low=1, auto=True
    )


@dataclass(frozen=True)
class IndexOptions(Options):
    refit: bool = option(False, "Learn the model again even if little has changed", advanced=True)
    retry: bool = option(False, "Read files again that failed before, even if they have not changed", advanced=True)
    prune: bool = option(False, "Also drop the assets of folders that are empty or cannot be reached", advanced=True)


@dataclass(frozen=True)
class EvaluateOptions(Options):
    turn: bool = option(True, "Turn every shape at random first, so that a shared alignment cannot help")
