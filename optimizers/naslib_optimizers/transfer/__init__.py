"""Methods that start from results on other benchmarks."""

from naslib_core import Registry


def register(registry: Registry) -> None:
    """Register this family's methods."""
    registry.method(
        "sources-best",
        f"{__name__}.sources_best:SourcesBest",
        summary="Trains the sources' best architectures in order: the baseline of transfer",
    )
    registry.method(
        "quantile-transfer",
        f"{__name__}.quantiles:QuantileTransfer",
        summary="A prior from the sources' quantiles, corrected by a Gaussian process",
    )
