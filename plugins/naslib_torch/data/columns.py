"""Turning a data frame's columns into features, alike for training rows and for new ones."""

from __future__ import annotations

import numbers
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from naslib_core.errors import InputError, quoted

MOST_CATEGORIES = 100
_FEW = 20


class Column(NamedTuple):
    """How a column is encoded. It holds only plain values, so that a model file can.

    A column of numbers has a ``median``, which stands in for a missing one. Any other has a feature
    for each of its ``categories``. With ``gaps``, a further feature marks the missing values.
    """

    name: str
    median: float | None
    categories: tuple[str, ...]
    gaps: bool


def _label(value: Any) -> str:
    """Spell a category alike whether it was read as 7, 7.0 or " 7"."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and value % 1 == 0:
        return str(int(value))  # type: ignore[call-overload]
    return str(value).strip()


def _labels(values: pd.Series[Any]) -> pd.Series[Any]:
    """Return each value's spelling, which is empty for a missing one."""
    return values.astype(object).map(_label, na_action="ignore").fillna("").astype(object)


def _numbers(name: str, values: pd.Series[Any]) -> NDArray[np.float64]:
    if not pd.api.types.is_numeric_dtype(values):
        values = values.astype(object).where(_labels(values) != "")
    parsed = pd.to_numeric(values, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if (wrong := ~np.isfinite(parsed) & values.notna().to_numpy()).any():
        raise InputError(
            f"the column {quoted(name)} is one of numbers, but holds "
            f"{quoted(values.to_numpy(object)[wrong][0])}; correct it, or make it a missing value"
        )
    return parsed


def column_of(name: str, values: pd.Series[Any]) -> Column:
    """Learn a column's encoding from the training rows."""
    if values.dtype.kind in "mMc":
        raise InputError(
            f"the column {quoted(name)} is of type {values.dtype}; turn it into numbers, such as a "
            "weekday or the days since a date, or drop it"
        )
    if pd.api.types.is_numeric_dtype(values) or pd.api.types.infer_dtype(values) in (
        *("integer", "floating", "mixed-integer-float", "decimal", "boolean"),
    ):
        known = _numbers(name, values)
        known = known[~np.isnan(known)]
        return Column(
            name, float(np.median(known)) if len(known) else 0.0, (), len(known) < len(values)
        )
    labels = _labels(values)
    counts = (
        labels[labels != ""].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    )
    if not isinstance(values.dtype, pd.CategoricalDtype):
        _require_categories(name, counts)
    kept = tuple(sorted(map(str, counts.index[:MOST_CATEGORIES])))
    return Column(name, None, kept, bool((labels == "").any()))


def _require_categories(name: str, counts: pd.Series[int]) -> None:
    """Refuse text that is more likely to be numbers, or a name for each row."""
    texts, remedy = counts.index.to_series(), "To keep it as categories, use astype('category')"
    numeric = texts.str.fullmatch(r"[-+$€£]?\s?\d[\d\s,.']*([eE][-+]?\d+)?\s?[%€]?")
    if len(texts) > _FEW and numeric.mean() > 0.8:
        odd = texts[pd.to_numeric(texts, errors="coerce").isna()]
        raise InputError(
            f"the column {quoted(name)} holds numbers as text, such as "
            f"{quoted((odd if len(odd) else texts).iloc[0])}; read it with na_values=, decimal= or "
            f"thousands=, or convert it with pandas.to_numeric. {remedy}"
        )
    if len(texts) > max(_FEW, counts.sum() / 2):
        raise InputError(
            f"the column {quoted(name)} has {len(texts):,} different texts in {counts.sum():,} "
            f"training rows, as names, dates or free text do; drop it. {remedy}"
        )


def by_name(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a frame whose columns have distinct names, as text."""
    named = frame.set_axis([str(name) for name in frame.columns], axis=1)
    if len(twice := named.columns[named.columns.duplicated()]):
        raise InputError(f"the frame has several columns named {quoted(twice[0])}; rename them")
    return named


def warn_of_new_categories(frame: pd.DataFrame, columns: Sequence[Sequence[Any]]) -> None:
    """Warn of values that the training rows lacked, unless rare ones were left out there too."""
    frame = by_name(frame)
    for name, median, categories, _ in columns:
        listed = median is None and name in frame and len(categories) < MOST_CATEGORIES
        if listed and (new := sorted(set(_labels(frame[name])) - {"", *categories})):
            warnings.warn(
                f"the column {quoted(name)} holds {quoted(new)}, which the model has never seen; "
                f"it knows {quoted(list(categories))}",
                stacklevel=4,
            )


def encoded(frame: pd.DataFrame, columns: Sequence[Sequence[Any]]) -> NDArray[np.float64]:
    """Return a row of features for each of a frame's. A category that is new sets no feature."""
    frame, features = by_name(frame), list[NDArray[Any]]()
    for name, median, categories, gaps in columns:
        if name not in frame:
            raise InputError(f"the rows lack the column {quoted(name)}, which the model reads")
        if median is None:
            labels = _labels(frame[name]).to_numpy()
            features += [labels == category for category in categories]
            missing = labels == ""
        else:
            values = _numbers(name, frame[name])
            missing = np.isnan(values)
            features.append(np.where(missing, median, values))
        features += [missing] * gaps
    return np.column_stack(features).astype(np.float64)
