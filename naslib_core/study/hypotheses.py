"""Checking what a caller asks of the statistics: ``focus``, ``margin`` and ``test``."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from naslib_core.benchmark import Metric
from naslib_core.errors import InputError, quoted
from naslib_core.study.arguments import choose, finite

if TYPE_CHECKING:
    from naslib_core.analysis.comparisons import Hypotheses

Margin = float | Mapping[str, float] | None
Test = Literal["sign-flip", "sign"]


def hypotheses(
    metrics: Mapping[str, Metric], *, focus: str | None = None, margin: Margin, test: str
) -> Hypotheses:
    """Return what is to be tested.

    Args:
        metrics: Each benchmark's metric, by the benchmark's name.
        focus: A method's label, which the caller has checked.
        margin: One number for all benchmarks, or one for each that is named.
        test: The name of a test.
    """
    from naslib_core.analysis.comparisons import SIGN, TESTS, Hypotheses

    choose("test", test, TESTS)
    if margin is None:
        return Hypotheses(focus=focus, test=test)
    if test == SIGN:
        raise InputError("a margin bounds a mean difference, which the sign test does not judge")
    if not isinstance(margin, Mapping):
        units = {metric.unit or metric.name for metric in metrics.values()}
        if len(units) > 1:
            raise InputError(
                f"margin={quoted(margin)} has no one unit, since the benchmarks' metrics differ; "
                f"give one for each benchmark, as {{{next(iter(metrics))!r}: 0.1}}"
            )
        margin = dict.fromkeys(metrics, margin)
    for name, size in margin.items():
        choose("benchmark", name, metrics)
        if not finite("margin", size) > 0:
            raise InputError(f"margin={quoted(size)} must be above 0")
    margins = {name: float(size) for name, size in margin.items()}
    return Hypotheses(focus=focus, margins=margins, test=test)
