"""A data set from one data frame."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_torch.data.columns import by_name, column_of, encoded
from naslib_torch.data.own import from_tensors
from naslib_torch.data.splits import DataSet
from naslib_torch.data.targets import Kind

_FEW = 20


def from_frame(
    frame: pd.DataFrame,
    target: Hashable | list[Hashable],
    *,
    task: Kind | None = None,
    valid: float = 0.2,
    test: float = 0.2,
    seed: int = 0,
    name: str = "own",
) -> DataSet:
    """Return a data set from a frame with a row for each example.

    The rows are split at random, with each class in its share. From the training rows alone it
    learns how to encode the other columns: a missing number becomes the median, and a column of
    text or of type ``category`` gets a feature for each of its 100 most frequent values. A column
    with missing values also gets a feature that marks them. A saved model takes such frames.

    Args:
        frame: The examples. Every column but the target is an input.
        target: The name of the column to predict or, for a regression, a list of names.
        task: ``"classification"`` or ``"regression"``, where the target leaves it unclear.
        valid: The share of the rows that a search is judged by.
        test: The share of the rows that only score the result.
        seed: Decides the split.
        name: The name in reports.

    Returns:
        The data set, for ``from_module`` or ``live_benchmark``. ``task.shape[0]`` is its number of
        features, and ``task.outputs`` its number of classes or targets.

    Examples:
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"age": range(20, 70), "churned": [True, False] * 25})
        >>> nt.from_frame(frame, "churned").search.task.outputs
        2
    """
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"{quoted(frame, 60)} is not a pandas DataFrame; read it with pandas first"
        )
    shares = all(isinstance(share, float) and share > 0 for share in (valid, test))
    if not (shares and valid + test < 1):
        raise InputError(f"valid={valid!r} and test={test!r} must be shares that add up to under 1")
    if not (isinstance(seed, int) and seed >= 0):
        raise InputError(f"seed={quoted(seed)} must be a whole number from 0")
    frame = by_name(frame)
    names = [*map(str, target if isinstance(target, list) else [target])]
    for wanted in names:
        if wanted not in frame:
            hint = did_you_mean(wanted, list(frame.columns))
            raise InputError(f"the frame has no column {quoted(wanted)}{hint}")
    inputs, targets = frame.drop(columns=names), frame[names].apply(_trimmed)
    if not names or inputs.columns.empty:
        raise InputError("the frame needs a target, and at least one other column")
    if unknown := int(targets.isna().any(axis=1).sum()):
        raise InputError(f"{unknown:,} rows have no target; drop them with dropna(subset={names})")
    parts = _split(targets, task, (1 - valid - test, 1 - test), seed)
    if min(map(len, parts)) < 2:
        raise InputError(f"{len(frame):,} rows are too few to split; each part needs at least two")
    columns = tuple(tuple(column_of(key, inputs[key].iloc[parts[0]])) for key in inputs.columns)
    features = encoded(inputs, columns)
    aims = targets[names[0]] if len(names) == 1 else targets
    data = from_tensors(*((features[r], aims.iloc[r]) for r in parts), name=name, task=task)
    return replace(data, search=replace(data.search, task=replace(data.task, columns=columns)))


def _trimmed(values: pd.Series[Any]) -> pd.Series[Any]:
    """Take the spaces off labels. An empty one is missing."""
    if pd.api.types.infer_dtype(values) != "string":
        return values
    labels = values.str.strip()
    return labels.where(labels != "")


def _split(
    targets: pd.DataFrame, task: Kind | None, ends: tuple[float, float], seed: int
) -> list[NDArray[np.intp]]:
    """Return the rows of the three splits. A class's first row goes to training."""
    rows, first = np.random.default_rng(seed).permutation(len(targets)), targets.iloc[:, 0]
    labels = first.dtype.kind != "f" or first.nunique() <= _FEW
    classes = task == "classification" or (task is None and labels)
    codes = pd.Series(pd.factorize(first)[0][rows] * classes)
    groups = codes.groupby(codes)
    place = (groups.cumcount() / groups.transform("size")).to_numpy()
    part = np.searchsorted(ends, place + 1e-9)
    return [rows[part == number] for number in range(3)]
