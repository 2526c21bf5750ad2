"""Fair, fast and repeatable comparisons of neural architecture search methods."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from naslib_core.benchmark import (
        Benchmark,
        Budget,
        Card,
        Metric,
        Outcome,
        Problem,
        Query,
        Recording,
        Schedule,
        Score,
        SideTable,
        Source,
        Table,
        fingerprint_of,
    )
    from naslib_core.benchmark.function import from_function
    from naslib_core.errors import InputError, MissingDataError
    from naslib_core.optimizer import (
        Config,
        Observation,
        Optimizer,
        Predictor,
        Step,
        Trial,
        component,
        tunable,
    )
    from naslib_core.registry import Registry, hookimpl
    from naslib_core.registry.lookup import get_benchmark, get_space
    from naslib_core.registry.method import Method
    from naslib_core.registry.predictor import PredictorSpec
    from naslib_core.searching.driver import search
    from naslib_core.searching.search import Search
    from naslib_core.searching.training import from_training
    from naslib_core.searching.trial import SearchTrial
    from naslib_core.space import (
        Architecture,
        Choice,
        Float,
        GraphSpace,
        Int,
        Op,
        Repeat,
        Space,
        When,
    )
    from naslib_core.store.table_file import read_table, write_table
    from naslib_core.store.user_table import load_table
    from naslib_core.study.ablate import ablate
    from naslib_core.study.bundle import bundle
    from naslib_core.study.compare import compare
    from naslib_core.study.describe import describe
    from naslib_core.study.predictors.compare import compare_predictors
    from naslib_core.study.predictors.results import PredictorResults, load_predictors
    from naslib_core.study.results import Results, load
    from naslib_core.study.tabulate import tabulate
    from naslib_core.study.tune import tune
    from naslib_core.study.verify import verify

# Each name is imported when first used, so that a plugin or a command pays only for what it needs.
_HOMES = {
    "benchmark": "Benchmark Budget Card Metric Outcome Problem Query Recording Schedule Score "
    "SideTable Source Table fingerprint_of",
    "benchmark.function": "from_function",
    "errors": "InputError MissingDataError",
    "optimizer": "Config Observation Optimizer Predictor Step Trial component tunable",
    "registry": "Registry hookimpl",
    "registry.lookup": "get_benchmark get_space",
    "registry.method": "Method",
    "registry.predictor": "PredictorSpec",
    "searching.driver": "search",
    "searching.search": "Search",
    "searching.training": "from_training",
    "searching.trial": "SearchTrial",
    "space": "Architecture Choice Float GraphSpace Int Op Repeat Space When",
    "store.table_file": "read_table write_table",
    "store.user_table": "load_table",
    "study.ablate": "ablate",
    "study.bundle": "bundle",
    "study.compare": "compare",
    "study.describe": "describe",
    "study.predictors.compare": "compare_predictors",
    "study.predictors.results": "PredictorResults load_predictors",
    "study.results": "Results load",
    "study.tabulate": "tabulate",
    "study.tune": "tune",
    "study.verify": "verify",
}

__all__ = [
    "Architecture",
    "Benchmark",
    "Budget",
    "Card",
    "Choice",
    "Config",
    "Float",
    "GraphSpace",
    "InputError",
    "Int",
    "Method",
    "Metric",
    "MissingDataError",
    "Observation",
    "Op",
    "Optimizer",
    "Outcome",
    "Predictor",
    "PredictorResults",
    "PredictorSpec",
    "Problem",
    "Query",
    "Recording",
    "Registry",
    "Repeat",
    "Results",
    "Schedule",
    "Score",
    "Search",
    "SearchTrial",
    "SideTable",
    "Source",
    "Space",
    "Step",
    "Table",
    "Trial",
    "When",
    "ablate",
    "bundle",
    "compare",
    "compare_predictors",
    "component",
    "describe",
    "fingerprint_of",
    "from_function",
    "from_training",
    "get_benchmark",
    "get_space",
    "hookimpl",
    "load",
    "load_predictors",
    "load_table",
    "read_table",
    "search",
    "tabulate",
    "tunable",
    "tune",
    "verify",
    "write_table",
]

__version__ = "0.2.0"

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names.split():
                globals()[name] = getattr(_import_module(f"{__name__}.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
