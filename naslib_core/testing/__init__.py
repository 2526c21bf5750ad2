"""Conformance checks and hypothesis strategies, for whoever writes a plugin."""

from naslib_core.errors import import_extra as _import_extra

_import_extra("hypothesis", "testing")

from naslib_core.testing.benchmarks import check_benchmark  # noqa: E402
from naslib_core.testing.laws import ConformanceError  # noqa: E402
from naslib_core.testing.optimizers import check_optimizer  # noqa: E402
from naslib_core.testing.predictors import check_predictor  # noqa: E402
from naslib_core.testing.spaces import check_space  # noqa: E402
from naslib_core.testing.strategies import architectures, graph_spaces, setting_spaces  # noqa: E402

__all__ = [
    "ConformanceError",
    "architectures",
    "check_benchmark",
    "check_optimizer",
    "check_predictor",
    "check_space",
    "graph_spaces",
    "setting_spaces",
]
