"""Whether targets are classes or quantities, and the numbers that stand for classes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from naslib_core.errors import InputError, quoted

Kind = Literal["classification", "regression"]

MOST_CLASSES = 100_000

_FEW = 20
"""So few distinct whole numbers may well be labels, whatever their type."""


def evident_kind(targets: NDArray[Any]) -> Kind:
    """Return the task that the targets plainly are for, or ask."""
    if targets.dtype.kind in "bU" and targets.shape[1] == 1:
        return "classification"
    floating = targets.dtype.kind == "f"
    if floating and (targets != targets.round()).any():
        return "regression"
    values = np.unique(targets).tolist()
    repeated = 2 * len(values) <= targets.size
    gapless = values == list(range(len(values)))
    if floating:
        from_one = values == list(range(1, len(values) + 1))
        if not (gapless or (repeated and (from_one or len(values) <= _FEW))):
            return "regression"
    elif gapless and targets.shape[1] == 1 and (repeated or len(values) <= _FEW):
        return "classification"
    shown = values if len(values) <= 4 else [*values[:3], "...", values[-1]]
    columns = f" in {targets.shape[1]} columns" if targets.shape[1] > 1 else ""
    raise InputError(
        f"the targets{columns} have {len(values):,} distinct values "
        f"({', '.join(map(str, shown))}), which could be classes or quantities; "
        "say which with task='classification' or task='regression'"
    )


def numbered(
    targets: Mapping[str, NDArray[Any]],
) -> tuple[tuple[Any, ...], dict[str, NDArray[np.int64]]]:
    """Return the sorted labels outside the test split, and each split's places among them."""
    labels = {split: _labels(split, given) for split, given in targets.items()}
    classes = np.unique(np.concatenate([labels["train"], labels["valid"]]))
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"a classification takes 2 to {MOST_CLASSES:,} classes, and the targets have "
            f"{len(classes):,}"
        )
    if unknown := np.setdiff1d(labels["test"], classes).tolist():
        raise InputError(
            f"the test split has the class {quoted(unknown[0])}, and no other split has; "
            "shuffle the examples before you split them"
        )
    places = {split: classes.searchsorted(v).astype(np.int64) for split, v in labels.items()}
    return tuple(classes.tolist()), places


def _labels(split: str, targets: NDArray[Any]) -> NDArray[Any]:
    if targets.shape[1] == 1:
        return targets[:, 0]
    if targets.dtype.kind == "U" or not (
        np.isin(targets, (0, 1)).all() and (targets.sum(axis=1) == 1).all()
    ):
        raise InputError(
            f"the {split} split's targets have {targets.shape[1]} columns and are not one-hot; "
            "give each example one class, or pass task='regression'"
        )
    return np.asarray(targets.argmax(axis=1))
