"""The one interface that every search method meets."""

from naslib_core.optimizer.base import NEEDS, InnerSearch, Optimizer
from naslib_core.optimizer.config import Config, component, tunable
from naslib_core.optimizer.messages import Observation, Step, Trial

__all__ = [
    "NEEDS",
    "Config",
    "InnerSearch",
    "Observation",
    "Optimizer",
    "Step",
    "Trial",
    "component",
    "tunable",
]
