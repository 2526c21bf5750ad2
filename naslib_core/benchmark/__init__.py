"""What answers a trial, and the part of it that a method may see."""

from naslib_core.benchmark.base import (
    Benchmark,
    Card,
    Outcome,
    Query,
    Schedule,
    Score,
    fingerprint_of,
)
from naslib_core.benchmark.metric import Metric
from naslib_core.benchmark.problem import Budget, Problem
from naslib_core.benchmark.side_table import SideTable
from naslib_core.benchmark.table import Recording, Table
from naslib_core.benchmark.trainer import Meter
from naslib_core.benchmark.transfer import Source

__all__ = [
    "Benchmark",
    "Budget",
    "Card",
    "Meter",
    "Metric",
    "Outcome",
    "Problem",
    "Query",
    "Recording",
    "Schedule",
    "Score",
    "SideTable",
    "Source",
    "Table",
    "fingerprint_of",
]
