"""How numbers, metrics and lists are put into words, alike in every output."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from naslib_core.analysis.scores import BenchmarkScores
from naslib_core.analysis.statistics import ALPHA, standard_deviation
from naslib_core.store.manifest import BenchmarkRecord

NONE = "-"
SPLITS = {"test": "test", "valid": "validation", "value": "observed validation"}
TEST_NAMES = {
    "sign-flip": "paired sign-flip tests of the mean with step-down max-T correction",
    "sign": "paired sign tests with Holm's correction",
}

_UNITS = {"latency": "s", "energy": "J", "memory": "bytes"}


@dataclass(frozen=True)
class Digits:
    """Writes the scores of one benchmark, all to the same place."""

    decimals: int
    exponent: bool = False

    def __call__(self, value: float, *, signed: bool = False) -> str:
        if not math.isfinite(value):
            return NONE
        form = "3e" if self.exponent else f"{self.decimals}f"
        return format(value, f"{'+' if signed else ''}z.{form}")

    def interval(self, low: float, high: float, *, signed: bool = False) -> str:
        """Write an interval, or a dash where there is none."""
        if math.isnan(low):
            return NONE
        return f"[{self(low, signed=signed)}, {self(high, signed=signed)}]"

    def around_zero(self, low: float, high: float) -> str:
        """Write a verdict's interval, in which a bound never rounds to zero."""
        if not (math.isfinite(low) or math.isfinite(high)):
            return NONE if math.isnan(low) else "unbounded"
        texts = [self(bound, signed=True) for bound in (low, high)]
        kept = (
            _one_digit(b) if b and not float(t) else t
            for b, t in zip((low, high), texts, strict=True)
        )
        return f"[{', '.join(kept)}]"


def _one_digit(value: float) -> str:
    place = -math.floor(math.log10(abs(value)))
    return f"{value:+.{place}f}" if place <= 8 else f"{value:+.0e}"


def digits(bench: BenchmarkScores) -> Digits:
    """Keep two digits of the methods' lower-median deviation, and four of the score itself."""
    finished = [e.scores[~e.failed] for e in bench.entries.values() if not e.failed.all()]
    size = max((float(np.abs(scores).max()) for scores in finished), default=0.0) or 1.0
    spreads = sorted(s for s in map(standard_deviation, finished) if s > 1e-7 * size)
    decimals = 3 - math.floor(math.log10(size))
    if spreads:
        decimals = max(decimals, 1 - math.floor(math.log10(spreads[(len(spreads) - 1) // 2])))
    return Digits(max(decimals, 0), exponent=decimals > 8 or size >= 1e9)


def amount(value: float) -> str:
    """Write a cost with three digits, or whole where it is larger."""
    if not math.isfinite(value):
        return NONE
    if abs(value) >= 100 or not value:
        return f"{value:z,.0f}"
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def p_value(p: float) -> str:
    """Write a p-value, never rounded down across the level."""
    return "<0.001" if p < 0.001 else f"{max(p, ALPHA + 0.001) if p > ALPHA else p:.3f}"


def counted(count: int, noun: str) -> str:
    """Write ``1 seed`` or ``2 seeds``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], last: str = "and", most: int | None = None) -> str:
    """Write ``a, b and c``, or with too many ``a, b and 7 more``."""
    words = list(names)
    if most is not None and len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def some(names: Iterable[str]) -> str:
    """List names, cutting a long list short."""
    return listed(names, most=4)


def duration(seconds: float) -> str:
    """Write a measured time in a unit that suits it."""
    if not math.isfinite(seconds):
        return NONE
    if seconds < 1e-4:
        return "<0.1 ms"
    return f"{amount(seconds * 1000)} ms" if seconds < 1 else f"{amount(seconds)} s"


def spaced(name: str) -> str:
    """Write the name of a column as words."""
    return name.replace("_", " ")


def unit_of(measure: str, record: BenchmarkRecord) -> str | None:
    """Return a measure's unit, which is known only on a registered benchmark."""
    return _UNITS.get(measure.partition("/")[0]) if "name" in (record.origin or {}) else None


def measure_name(name: str, record: BenchmarkRecord) -> str:
    """Write ``latency (s)``."""
    unit = unit_of(name, record)
    return f"{spaced(name)} ({unit})" if unit else spaced(name)


def metric_name(bench: BenchmarkScores, *, regret: bool = False) -> str:
    """Write ``test accuracy (%)``."""
    metric = bench.record.metric
    name = f"{SPLITS[bench.split]} {metric.name}{' regret' if regret else ''}"
    return f"{name} ({metric.unit})" if metric.unit else name


def metric_line(bench: BenchmarkScores) -> str:
    """Name the metric, its unit, the split, the direction and the optimum."""
    line = f"{metric_name(bench)}, {'higher' if bench.maximize else 'lower'} is better"
    if bench.split != "test":
        line += "; no test values"
    known = math.isfinite(bench.best)
    optimum = "feasible optimum" if bench.record.limits else "optimum"
    return f"{line}; {optimum} {digits(bench)(bench.best) if known else 'unknown'}"


def schedule(bench: BenchmarkScores) -> str:
    """Name the longest schedule that a search could use, and that of the scores if it differs."""
    record = bench.record
    top, final = record.fidelities[-1], record.final_fidelity
    if final == 1:
        return "a single fidelity"
    if top == final:
        return f"the {top}-epoch schedule"
    return f"the {top}-epoch schedule, scored on the {final}-epoch one"


def noise(bench: BenchmarkScores) -> str:
    """Say what queries really drew from."""
    kind, colon, reason = bench.record.noise.partition(": ")
    return f"{kind} ({reason})" if colon else kind


def seed_text(ranges: Iterable[tuple[int, int]]) -> str:
    """Write ranges of seeds as ``1 to 30 and 50``."""
    return listed((str(a) if a == b else f"{a} to {b}" for a, b in ranges), most=8)
