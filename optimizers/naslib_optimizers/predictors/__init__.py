"""Predictors: models that guess an architecture's loss before it is trained."""

from naslib_core import Registry

SCORES = {
    "epe-nas": "how unlike the examples' Jacobians are within each class",
    "fisher": "the Fisher information of the channels",
    "flops": "the operations of one prediction",
    "grad-norm": "the norms of the gradients",
    "grasp": "the weights times the Hessian times the gradient",
    "jacov": "how unlike the examples' Jacobians are",
    "l2-norm": "the norms of the weights",
    "naswot": "how unlike the examples' patterns of active rectifiers are",
    "plain": "the weights times their gradients",
    "snip": "the sizes of the weights times their gradients",
    "synflow": "the flow through the absolute weights",
    "zen": "how far noise moves the last features",
    "zico": "how steady the gradients are between batches",
}


def register(registry: Registry) -> None:
    """Register the predictors."""
    for name, reference, summary in (
        (
            "graph-ensemble",
            "graph_ensemble:GraphEnsemble",
            "A Gaussian process and extra trees on ranks; try it first",
        ),
        ("graf", "graf:Graf", "GRAF: a random forest on paths and degrees in the graph"),
        ("gcn", "gcn:GraphNetwork", "A graph convolutional network"),
        ("forest", "encoded:Forest", "SMAC's random forest"),
        ("boosted-trees", "encoded:BoostedTrees", "Gradient-boosted trees"),
        ("ensemble", "encoded:Ensemble", "Five networks on the path encoding, as in BANANAS"),
        ("network", "encoded:Network", "One small network on the one-hot encoding"),
        ("gp", "encoded:CosineProcess", "NAS-BOWL's Gaussian process on Weisfeiler-Lehman trees"),
        ("early-validation", "curves:EarlyValidation", "The validation result of a short training"),
        ("extrapolation", "curves:Extrapolation", "Extends the start of a learning curve"),
        ("supernet", "supernet:Supernet", "Validates with the weights of a trained supernet"),
        ("parameters", "scores:Parameters", "The parameter count: the baseline of every study"),
        ("az-nas", "scores:AzNas", "Zero-cost: the ranks of four scores, multiplied"),
    ):
        registry.predictor(name, f"{__name__}.{reference}", summary=summary)
    for name, summary in SCORES.items():
        reference = f"{__name__}.scores:{name.title().replace('-', '')}"
        registry.predictor(name, reference, summary=f"Zero-cost: {summary}")
