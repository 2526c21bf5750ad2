"""The entry point. It imports nothing that it registers."""

from naslib_core import Registry, hookimpl


@hookimpl
def naslib_register(registry: Registry) -> None:
    """Register what this package offers."""
    registry.method(
        "optuna",
        "naslib_bridges.optuna_study:OptunaStudy",
        summary="Optuna itself: sampler=tpe, gp, random or nsga2",
        extra="bridges",
    )
    registry.method(
        "syne-tune",
        "naslib_bridges.syne_tune_searcher:SyneTuneSearcher",
        summary="Syne Tune itself: searcher=kde, bore, cqr, regularized_evolution or random_search",
        extra="bridges",
    )
    registry.method(
        "smac",
        "naslib_bridges.smac_facade:SmacFacade",
        summary="SMAC itself: facade=hpo or black-box",
        extra="bridges",
    )
