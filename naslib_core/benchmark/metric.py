"""What a benchmark's values mean."""

from __future__ import annotations

import re
import warnings
from dataclasses import KW_ONLY, dataclass
from typing import cast

from naslib_core.errors import InputError, quoted

LOWER_IS_BETTER = re.compile(
    r"(?i)(loss(es)?|errors?)(?![a-z])|(?<![a-z])(err|n?r?msl?e|s?map?e|nll|ppl|perplexity"
    r"|bp[bcd]|[wc]er|fid|ece|brier|entropy|regret|cost|latency|time|distance)(?![a-z])"
)
"""Finds the names of results that nobody means to maximise."""

_HIGHER_IS_BETTER = re.compile(
    r"(?<![a-z])((val|valid|test)?acc(s|uracy|uracies)?|score|top[ _-]?[15]|f1|r2|auc|auroc"
    r"|auprc|m ?ap|precision|recall|m?io ?u|dice|bleu|rouge|psnr|ssim|ndcg|mrr|reward)(?![a-z])"
)
_DERIVED = re.compile(
    r"^1 ?-|(?<![a-z])(neg|minus|drop|gap|diff|miss|std|sd|var|rank|dist|lpips|crps|[et]er|l[12]"
    r"|hamming|bouldin|anomaly)(?![a-z])"
)
"""Finds what makes a name such as ``acc_drop`` or ``rank_test_score`` no plain score."""


class _Default(int):
    def __repr__(self) -> str:
        return "True"


MAXIMIZE_BY_DEFAULT = cast("bool", _Default(True))
"""The default of a ``maximize`` argument: true, but distinct from a ``True`` that was given."""


@dataclass(frozen=True)
class Metric:
    """What a benchmark's values mean.

    Args:
        name: What reports call the values, such as ``"accuracy"``.
        unit: Their unit, such as ``"%"``.
        maximize: Whether higher values are better.
    """

    name: str
    _: KW_ONLY
    unit: str = ""
    maximize: bool = True


def checked_maximize(maximize: object, metric: str, benchmark: str) -> bool:
    """Return a ``maximize`` argument as a bool, and warn the caller's caller if it may be a slip.

    The default draws a warning unless the metric's name is plainly that of a score. A ``True``
    that was given draws one only for the name of a loss.
    """
    if maximize is not MAXIMIZE_BY_DEFAULT and not isinstance(maximize, bool):
        raise InputError(f"maximize={quoted(maximize)} must be True or False")
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", metric).lower()
    loss = bool(LOWER_IS_BETTER.search(words) or LOWER_IS_BETTER.search(metric))
    # scikit-learn's scorers, such as neg_log_loss, are losses with their sign turned.
    turned = loss and re.search(r"(?<![a-z])neg[ _-]", words) and "likelihood" not in words
    plain = _HIGHER_IS_BETTER.search(words) and not _DERIVED.search(words)
    unclear = maximize is MAXIMIZE_BY_DEFAULT and not plain
    if maximize and not turned and (loss or unclear):
        remedy = "if lower is, give maximize=False" + ", and otherwise maximize=True" * (not loss)
        warnings.warn(f"{benchmark}: higher {metric!r} counts as better; {remedy}", stacklevel=3)
    return bool(maximize)
