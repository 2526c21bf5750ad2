"""From a row for each result to arrays by architecture, training and checkpoint.

``rows`` is a data frame of results and of ``KEYS``. Its index is each row's place in the columns.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from naslib_core.benchmark import Recording
from naslib_core.errors import InputError
from naslib_core.store.user_table.reading import Columns
from naslib_core.typing import Floats

KEYS = ["architecture", "seed", "fidelity"]
"""Codes that ascend as what they stand for does."""

MOST_PADDING, _SMALL = 20, 10_000_000
"""The arrays may have this many places for each row, once they pass that many places."""


def completed(
    columns: Columns, rows: pd.DataFrame, fidelities: list[int], resumable: bool, incomplete: str
) -> pd.DataFrame:
    """Deal with trainings, or without curves architectures, that lack some fidelity."""
    groups = rows.groupby(KEYS[: 1 + resumable]).fidelity
    whole = groups.transform("nunique") == len(fidelities)
    if incomplete == "fail" or whole.all():
        return rows
    if incomplete == "drop" and whole.any():
        return rows[whole]
    at, group = rows.index[~whole].min(), groups.ngroup()
    lacking = min(set(range(len(fidelities))) - set(rows.fidelity[group == group[at]]))
    raise InputError(
        f"{columns.place(at)}: this {'training' if resumable else 'architecture'} has no row for "
        f"fidelity {fidelities[lacking]}, which others have. "
        + ("Give incomplete='drop' to leave such ones out, or " if whole.any() else "Give ")
        + "incomplete='fail' if a missing row is a failed training"
        + ", or resumable=False if each row is a training of its own" * resumable
    )


def refuse_falling_times(columns: Columns, rows: pd.DataFrame, column: str) -> None:
    """Refuse times that fall along a curve: they would be those of single epochs."""
    rows = rows[rows.seconds.notna()]
    step = rows.groupby(KEYS[:2]).seconds.diff()
    # The clock of a training that has failed may stand still.
    for at in np.flatnonzero((step < 0) | ((step == 0) & rows.valid.notna()))[:1]:
        pair = rows.seconds.iloc[at - 1 : at + 1]
        raise InputError(
            f"{columns.place(*pair.index)}: {column!r} goes from {pair.iloc[0]} to {pair.iloc[1]} "
            "as the training goes on. It must be the time since the training began; add it up, "
            "or give resumable=False if each row is a training of its own"
        )


def recording(source: str, rows: pd.DataFrame, size: int, checkpoints: list[int]) -> Recording:
    """Return one schedule's recording of ``size`` architectures."""
    begins = ~rows.duplicated(KEYS[:2]).to_numpy()
    owner = rows.architecture.to_numpy()
    count = np.bincount(owner[begins], minlength=size)
    training = np.cumsum(begins) - 1 - (np.cumsum(count) - count)[owner]
    shape = (size, max(int(count.max()), 1), len(checkpoints))
    if shape[0] * shape[1] * shape[2] > max(_SMALL, MOST_PADDING * len(rows)):
        raise InputError(
            f"{source} is too uneven: {shape[0]:,} architectures, up to {shape[1]:,} seeds and "
            f"{shape[2]:,} fidelities make over {MOST_PADDING} places for each of its rows; "
            "keep fewer seeds or fidelities"
        )
    arrays: dict[str, Any] = {}
    for role in rows.columns.intersection(["valid", "test", "seconds"]):
        arrays[role] = np.full(shape, np.nan)
        arrays[role][owner, training, rows.fidelity if len(checkpoints) > 1 else 0] = rows[role]
    if "test" in arrays:
        arrays["test"][np.isnan(arrays["valid"])] = np.nan
    return Recording(checkpoints, count=count, **arrays)


def measure(rows: pd.DataFrame, key: str, size: int) -> Floats:
    """Return each architecture's mean of a result, at the highest fidelity that has a value."""
    rows = rows[rows[key].notna()]
    rows = rows[rows.fidelity == rows.groupby("architecture").fidelity.transform("max")]
    owner = rows.architecture.to_numpy()
    # Means of differences from a member, so that a constant stays exactly what it was.
    means = rows.groupby("architecture")[key].first().reindex(range(size)).to_numpy()
    offsets = np.bincount(owner, rows[key] - means[owner], size)
    result: Floats = means + offsets / np.maximum(np.bincount(owner, minlength=size), 1)
    return result
