"""What a method and the harness say to each other."""

from __future__ import annotations

import json
import math
import numbers
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from naslib_core.benchmark.base import NO_MEASURES
from naslib_core.benchmark.trainer import Inherited
from naslib_core.space import Architecture


class Trial:
    """A method's request to train one architecture to one fidelity.

    Trials compare by identity, so they can key a method's own records.

    Args:
        architecture: What to train. It may be left out with ``resume``.
        fidelity: How long to train, one of ``problem.fidelities``. The default is the highest.
        resume: An earlier trial whose training this one continues.
        parent: An earlier trial whose weights this one starts from, or what a supernet's
            ``inherited`` returns.
        phase: What the cost is booked under: ``"search"``, ``"tuning"`` or ``"validation"``.
        log: The method's own numbers and texts by name, such as a prediction or a prompt. It is
            stored after ``tell``, which may still set it, and ``Results.logs`` reads it back.
    """

    # Not a frozen dataclass: building one of those takes longer than looking a trial up.
    __slots__ = ("__weakref__", "architecture", "fidelity", "log", "parent", "phase", "resume")

    def __init__(
        self,
        architecture: Architecture | None = None,
        *,
        fidelity: int | None = None,
        resume: Trial | None = None,
        parent: Trial | Inherited | None = None,
        phase: str = "search",
        log: dict[str, Any] | None = None,
    ) -> None:
        if architecture is None:
            if resume is None:
                raise TypeError("a Trial needs an architecture, or a trial to resume")
            architecture = resume.architecture
        self.architecture: Architecture = architecture
        self.fidelity = fidelity
        self.resume = resume
        self.parent = parent
        self.phase = phase
        self.log = log

    def __repr__(self) -> str:
        return f"Trial({self.architecture}, fidelity={self.fidelity}, phase={self.phase!r})"


@dataclass(frozen=True, kw_only=True)
class Step:
    """A unit of the method's own work, already done. It costs what the trainer metered.

    Args:
        phase: What the cost is booked under: ``"search"``, ``"tuning"`` or ``"validation"``.
        weights: Each choice's current preferences over its values, for the report.
        log: The method's own numbers and texts by name, which ``Results.logs`` reads back.
    """

    phase: str = "search"
    weights: Mapping[str, Sequence[float]] | None = None
    log: Mapping[str, Any] | None = None


class Observation(NamedTuple):
    """A trial's result, as a method is told it.

    Attributes:
        loss: The result, signed so that lower is better. It is infinite if the training failed.
        value: The same result in the benchmark's unit.
        failed: Whether the training failed.
        measures: Further numbers by name, such as the study's objectives.
        fidelity: How far the architecture was trained.
        evaluations: What this trial cost, in full trainings.
        seconds: What it cost on the benchmark's clock, or NaN if there is none.
    """

    loss: float
    value: float
    failed: bool = False
    measures: Mapping[str, float] = NO_MEASURES
    fidelity: int = 1
    evaluations: float = 1.0
    seconds: float = math.nan

    @property
    def quality(self) -> tuple[int, float]:
        """What the default incumbent is chosen by. Of two results, the greater is better."""
        return NO_RESULT if self.failed else quality(self.fidelity, self.loss)


NO_RESULT = (0, -math.inf)


def quality(fidelity: int, loss: float) -> tuple[int, float]:
    """Order results: a higher fidelity is better, and at the same fidelity a lower loss."""
    return fidelity, -loss


def logged(values: Mapping[str, Any]) -> Iterator[tuple[str, float | None, str | None]]:
    """Yield each logged name with its number or its text. Any other value becomes JSON."""
    if not isinstance(values, Mapping):
        raise TypeError(f"log={values!r} must map names to values")
    for name, given in values.items():
        value = given.tolist() if hasattr(given, "tolist") else given
        if isinstance(value, numbers.Real):
            yield str(name), float(value), None
        elif value is not None:
            text = value if isinstance(value, str) else json.dumps(value, default=str)
            yield str(name), None, text.encode(errors="backslashreplace").decode()
