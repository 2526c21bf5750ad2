"""The one interface that every search method meets."""

from naslib_core.optimizer.base import NEEDS, InnerSearch, Optimizer
from naslib_core.optimizer.config import Config, component, tunable
from naslib_core.optimizer.messages import Observation, Step, Trial
from naslib_core.optimizer.predictor import Predictor

__all__ = [
    "NEEDS",
    "Config",
    "InnerSearch",
    "Observation",
    "Optimizer",
    "Predictor",
    "Step",
    "Trial",
    "component",
    "tunable",
]
