"""What a user's training gets, and what it gives back."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, SupportsFloat

import numpy as np

from naslib_core.errors import InputError, quoted
from naslib_core.space import Architecture, Space
from naslib_core.space.labels import label_of
from naslib_core.store.search_log import COLUMNS


class SearchTrial:
    """One training to do: ``config``, from epoch ``start`` up to epoch ``stop``.

    A search hands these to your training function. Make one yourself to try that function alone.
    Each argument is also an attribute.

    Args:
        config: The settings, as ``space.values`` gives them. For a space without choices it is
            ``{"architecture": text}``.
        folder: A new, empty folder for the model and anything else.
        id: The trial's number in its search, from 1.
        seed: For the training's random numbers, below 2**31. A continued training keeps its seed.
        start: How many epochs the model in ``previous`` has behind it, or 0.
        stop: How many epochs it is to have behind it at the end.
        epochs: The length of a full training, for a schedule of learning rates.
        previous: The folder of the trial that this one continues, or ``None``.

    Examples:
        >>> def train(trial):
        ...     return trial.config["width"] / 100
        >>> train(nas.SearchTrial(config={"width": 64}, folder="."))
        0.64
    """

    def __init__(
        self,
        *,
        config: dict[str, Any],
        folder: str | os.PathLike[str],
        id: int = 1,
        seed: int = 1,
        start: int = 0,
        stop: int = 1,
        epochs: int = 1,
        previous: Path | None = None,
    ) -> None:
        self.id, self.config, self.folder, self.seed = id, config, Path(folder), seed
        self.start, self.stop, self.epochs = start, stop, epochs
        self._previous, self._unread = previous, start > 0

    @property
    def previous(self) -> Path | None:
        """The folder of the trial that this one continues, or ``None``."""
        self._unread = False
        return self._previous

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        self._unread = False  # the copy may be read where this one cannot see it
        return state

    def _require_read(self) -> None:
        if self._unread:
            raise InputError(
                f"trial {self.id} was to go on from epoch {self.start}, but trial.previous was "
                "never read, so its result is not that of a continued training. Load the model "
                "from trial.previous; or save into trial.folder only when trial.stop == "
                "trial.epochs, and every trial will start at 0"
            )

    def __repr__(self) -> str:
        span = f", epochs {self.start} to {self.stop} of {self.epochs}" * (self.epochs > 1)
        return f"<trial {self.id}{span}: {self.config}>"


@dataclass(frozen=True, kw_only=True)
class FinishedTrial:
    """A training that has ended, such as a search's ``best``.

    Attributes:
        id: The trial's number in its search, from 1.
        value: Its validation result.
        config: Its settings.
        measures: Its further measures by name.
        epochs: How many epochs the model has been trained in all.
        seed: The seed of its training.
        architecture: ``config`` in the space's own notation.
        folder: Where the training saved its files.
    """

    id: int
    value: float
    config: dict[str, Any]
    measures: dict[str, float]
    epochs: int
    seed: int
    architecture: str
    folder: Path


class Result(NamedTuple):
    """What a training gave. A failed one has NaN, and may say why."""

    value: float
    measures: dict[str, float]
    seconds: float | None = None
    error: str = ""


def result_of(given: object, required: Collection[str], taken: Collection[str], who: str) -> Result:
    """Check what a training returned.

    Args:
        given: A number, ``None``, or a dict of numbers that has ``"value"``.
        required: The measures that it must bring, unless it failed.
        taken: The measures that it must not bring, since functions take them.
        who: Where it came from, as the start of a sentence that it completes.
    """
    parts = dict(given) if isinstance(given, Mapping) else {"value": given}
    if "value" not in parts:
        raise InputError(f"{who} {quoted(given)}, which lacks the result: the key 'value'")
    numbers = {name: _number(part) for name, part in parts.items()}
    for name, number in numbers.items():
        if number is None or not isinstance(name, str):
            raise InputError(
                f"{who} {quoted(given)}; a result is one number, such as 0.93, or a dict of "
                "numbers, such as {'value': 0.93, 'memory': 2e9}. NaN is a failed training"
            )
        if name in taken or (name in COLUMNS and name not in ("value", "seconds")):
            raise InputError(f"{who} a measure {name!r}, a name that is in use; choose another")
    measures = {name: float(number or 0.0) for name, number in numbers.items()}
    value, seconds = measures.pop("value"), measures.pop("seconds", None)
    if seconds is not None and not seconds >= 0:
        raise InputError(f"{who} seconds={quoted(parts['seconds'])}, which is no length of time")
    if not math.isnan(value) and (lacking := [name for name in required if name not in measures]):
        raise InputError(
            f"{who} {quoted(given)}, without {lacking[0]!r}, which is a limit or an objective; "
            f"give {{'value': ..., {lacking[0]!r}: ...}}, or a function for it in measures="
        )
    return Result(value, measures, seconds)


def _number(value: Any) -> float | None:
    if value is None:
        return math.nan
    if isinstance(value, str | bytes | bool | np.bool_) or not isinstance(value, SupportsFloat):
        return None
    if math.prod(getattr(value, "shape", ())) != 1:
        return None
    number = float(value.item() if hasattr(value, "item") else value)
    return number if math.isfinite(number) else math.nan


def config_of(space: Space, architecture: Architecture) -> dict[str, Any]:
    """Return an architecture as a training gets it."""
    if space.choices:
        return space.values(architecture)
    return {"architecture": space.format(architecture)}


def as_json(value: Any) -> Any:
    """Return a config as JSON holds it. What JSON cannot hold, such as a class, is named."""
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: as_json(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    value = value.item() if isinstance(value, np.generic) else value
    finite = type(value) is float and math.isfinite(value)
    return value if finite or type(value) in (str, int, bool, type(None)) else label_of(value)
