"""What a benchmark's values mean."""

from __future__ import annotations

import re
from dataclasses import KW_ONLY, dataclass

LOWER_IS_BETTER = re.compile(
    r"(?i)(?<![a-z])(loss|err|error|r?mse|mae|nll|ppl|perplexity)(?![a-z])"
)
"""Finds the names of results that nobody means to maximise."""


@dataclass(frozen=True)
class Metric:
    """What a benchmark's values mean."""

    name: str
    _: KW_ONLY
    unit: str = ""
    maximize: bool = True
