"""Predictors: models that guess an architecture's loss before it is trained."""

from naslib_core import Registry


def register(registry: Registry) -> None:
    """Register the predictors."""
    for name, reference, summary in (
        ("forest", "encoded:Forest", "SMAC's random forest"),
        ("boosted-trees", "encoded:BoostedTrees", "Gradient-boosted trees"),
        ("ensemble", "encoded:Ensemble", "Five networks on the path encoding, as in BANANAS"),
        ("network", "encoded:Network", "One small network on the one-hot encoding"),
        ("gp", "encoded:CosineProcess", "NAS-BOWL's Gaussian process on Weisfeiler-Lehman trees"),
    ):
        registry.predictor(name, f"{__name__}.{reference}", summary=summary)
