"""From a row for each result to arrays by architecture, training and checkpoint."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from naslib_core.benchmark import Recording
from naslib_core.errors import InputError
from naslib_core.store.user_table.sheet import Sheet
from naslib_core.typing import Floats

Integers = NDArray[np.integer[Any]]
Incomplete = Literal["refuse", "drop", "fail"]

MOST_PADDING = 20
"""The arrays may have this many places for each row, once they pass ``_SMALL`` places."""

_SMALL = 10_000_000


@dataclass(frozen=True, kw_only=True)
class Rows:
    """Results, a row each. The first three are codes that ascend as what they stand for does."""

    architecture: Integers
    seed: Integers
    fidelity: Integers
    index: Integers
    """Each row's index in the sheet."""
    numbers: dict[str, Floats]
    """By column."""

    def take(self, which: NDArray[Any]) -> Rows:
        """Return some of the rows."""
        return Rows(
            architecture=self.architecture[which],
            seed=self.seed[which],
            fidelity=self.fidelity[which],
            index=self.index[which],
            numbers={column: values[which] for column, values in self.numbers.items()},
        )

    def renumbered(self) -> Rows:
        """Return the sorted rows with their architectures counted from 0, without gaps."""
        return replace(self, architecture=np.cumsum(starts(self.architecture)) - 1)


def starts(*keys: Integers) -> NDArray[np.bool_]:
    """Mark the sorted rows that differ from the one before in any key."""
    new = np.zeros(len(keys[0]), dtype=bool)
    new[:1] = True
    for key in keys:
        new[1:] |= key[1:] != key[:-1]
    return new


def without_repeats(sheet: Sheet, rows: Rows, same: str, remedy: str) -> Rows:
    """Sort the rows, drop those that repeat another, and refuse those that contradict one."""
    rows = rows.take(np.lexsort((rows.fidelity, rows.seed, rows.architecture)))
    new = starts(rows.architecture, rows.seed, rows.fidelity)
    again = np.flatnonzero(~new)
    for column, values in rows.numbers.items():
        one, other = values[again - 1], values[again]
        differing = again[(one != other) & ~(np.isnan(one) & np.isnan(other))]
        if len(differing):
            at = differing[np.argmin(rows.index[differing])]
            raise InputError(
                f"{sheet.place(*rows.index[at - 1 : at + 1])} have the same {same}, but "
                f"{column!r} is {values[at - 1]} and {values[at]}; {remedy}"
            )
    return rows.take(new) if len(again) else rows


def completed(
    sheet: Sheet, rows: Rows, fidelities: list[int], resumable: bool, incomplete: Incomplete
) -> Rows:
    """Deal with trainings, or without curves architectures, that lack some fidelity."""
    if incomplete == "fail" or len(fidelities) == 1:
        return rows
    keys = (rows.architecture, rows.seed) if resumable else (rows.architecture,)
    group = np.cumsum(starts(*keys)) - 1
    pairs = np.unique(group * len(fidelities) + rows.fidelity)
    whole = (np.bincount(pairs // len(fidelities)) == len(fidelities))[group]
    if whole.all():
        return rows
    if incomplete == "drop" and whole.any():
        return rows.take(whole)
    at = np.flatnonzero(~whole)[np.argmin(rows.index[~whole])]
    lacking = np.setdiff1d(np.arange(len(fidelities)), rows.fidelity[group == group[at]])[0]
    raise InputError(
        f"{sheet.place(rows.index[at])}: this {'training' if resumable else 'architecture'} has no "
        f"row for fidelity {fidelities[lacking]}, which others have. "
        + ("Give incomplete='drop' to leave such ones out, or " if whole.any() else "Give ")
        + "incomplete='fail' if a missing row is a failed training"
        + ", or resumable=False if each row is a training of its own" * resumable
    )


def refuse_falling_times(sheet: Sheet, rows: Rows, column: str, valid: str) -> None:
    """Refuse times that fall along a curve: they would be those of single epochs."""
    known = np.flatnonzero(np.isfinite(rows.numbers[column]))
    seconds = rows.numbers[column][known]
    continued = ~starts(rows.architecture[known], rows.seed[known])[1:]
    # The clock of a training that has failed may stand still.
    failed = np.isnan(rows.numbers[valid][known][1:])
    stuck = np.where(failed, seconds[1:] < seconds[:-1], seconds[1:] <= seconds[:-1])
    for at in np.flatnonzero(continued & stuck)[:1]:
        raise InputError(
            f"{sheet.place(*rows.index[known[at : at + 2]])}: {column!r} goes from {seconds[at]} "
            f"to {seconds[at + 1]} as the training goes on. It must be the time since the training "
            "began; add it up, or give resumable=False if each row is a training of its own"
        )


def recording(
    sheet: Sheet, rows: Rows, architectures: int, checkpoints: list[int], roles: dict[str, str]
) -> Recording:
    """Return one schedule's recording. ``roles`` names the column behind each of its arrays."""
    begins = starts(rows.architecture, rows.seed)
    count = np.bincount(rows.architecture[begins], minlength=architectures)
    training = np.cumsum(begins) - 1 - (np.cumsum(count) - count)[rows.architecture]
    shape = (architectures, max(int(count.max()), 1), len(checkpoints))
    if shape[0] * shape[1] * shape[2] > max(_SMALL, MOST_PADDING * len(rows.index)):
        raise InputError(
            f"{sheet.path} is too uneven: {shape[0]:,} architectures, up to {shape[1]:,} seeds "
            f"and {shape[2]:,} fidelities make over {MOST_PADDING} places for each of its rows; "
            "keep fewer seeds or fidelities"
        )
    arrays: dict[str, Any] = {}
    for role, column in roles.items():
        arrays[role] = np.full(shape, np.nan)
        checkpoint = rows.fidelity if len(checkpoints) > 1 else 0
        arrays[role][rows.architecture, training, checkpoint] = rows.numbers[column]
    if "test" in arrays:
        arrays["test"][np.isnan(arrays["valid"])] = np.nan
    return Recording(checkpoints, count=count, **arrays)


def measure(rows: Rows, column: str, architectures: int) -> Floats:
    """Return each architecture's mean of a column, at the highest fidelity that has a value."""
    known = np.isfinite(rows.numbers[column])
    owner, fidelity = rows.architecture[known], rows.fidelity[known]
    highest = np.zeros(architectures, dtype=fidelity.dtype)
    np.maximum.at(highest, owner, fidelity)
    kept = fidelity == highest[owner]
    owner, values = owner[kept], rows.numbers[column][known][kept]
    # Means of differences from a member, so that a constant stays exactly what it was.
    means = np.full(architectures, np.nan)
    first = starts(owner)
    means[owner[first]] = values[first]
    offsets = np.bincount(owner, values - means[owner], architectures)
    result: Floats = means + offsets / np.maximum(np.bincount(owner, minlength=architectures), 1)
    return result
