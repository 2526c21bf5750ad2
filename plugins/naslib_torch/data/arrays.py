"""A split as a user hands it over, turned into NumPy arrays with nothing interpreted yet."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from numpy.typing import NDArray
from torch import Tensor

from naslib_core.errors import InputError, quoted
from naslib_torch.seeding import seeded


class Split(NamedTuple):
    """Numeric ``inputs``, and ``targets`` of shape (examples, columns) that are numbers or text.

    ``names`` are the columns of both, where they came as DataFrames. ``categorical`` says that
    pandas holds the targets as categories.
    """

    inputs: NDArray[Any]
    targets: NDArray[Any]
    names: tuple[tuple[Hashable, ...], ...]
    categorical: bool


def read_split(name: str, given: Any) -> Split:
    """Return a pair of array-likes, or a torch ``Dataset`` of pairs, as arrays."""
    try:
        x, y = _columns(given) if isinstance(given, torch.utils.data.Dataset) else given
        inputs, targets = _array(x), _array(y)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"the {name} split must be a pair (inputs, targets) of arrays, or a Dataset of such "
            f"pairs, and {quoted(given, 60)} is not: {error}"
        ) from error
    if inputs.ndim < 2 or targets.ndim not in (1, 2) or not 2 <= len(inputs) == len(targets):
        raise InputError(
            f"the {name} split has inputs of shape {inputs.shape} and targets of shape "
            f"{targets.shape}; give at least two examples, a row each in both"
        )
    if _reordered(x, y):
        raise InputError(
            f"the {name} split's inputs and targets have the same index in different orders; "
            "pass targets.loc[inputs.index]"
        )
    inputs = _plain(f"the {name} split's inputs", inputs)
    targets = _plain(f"the {name} split's targets", targets.reshape(len(targets), -1))
    if inputs.dtype.kind == "U":
        raise InputError(
            f"the {name} split's inputs are text; encode them, with pandas.get_dummies for example"
        )
    names = tuple(tuple(v.columns) if isinstance(v, pd.DataFrame) else () for v in (x, y))
    types = y.dtypes if isinstance(y, pd.DataFrame) else [getattr(y, "dtype", None)]
    return Split(inputs, targets, names, all(isinstance(t, pd.CategoricalDtype) for t in types))


def _columns(examples: torch.utils.data.Dataset[Any]) -> list[NDArray[Any]]:
    with seeded(0):
        batches = list(torch.utils.data.DataLoader(examples, batch_size=1024))
    return [np.concatenate([*map(_array, column)]) for column in zip(*batches, strict=True)]


def _array(values: Any) -> NDArray[Any]:
    if isinstance(values, Tensor):
        dense = values.detach().cpu().to_dense()
        return (dense.float() if dense.dtype == torch.bfloat16 else dense).numpy()
    if scipy.sparse.issparse(values):
        return np.asarray(cast(Any, values).toarray())
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        return np.where(values.mask, np.nan, values.data.astype(object))
    array = np.asarray(values)
    # NumPy would make text of a number or a NaN that stands among texts.
    return np.asarray(values, dtype=object) if array.dtype.kind in "UT" else array


def _reordered(x: Any, y: Any) -> bool:
    if not all(isinstance(values, pd.DataFrame | pd.Series) for values in (x, y)):
        return False
    # A fresh 0, 1, 2, ... says nothing about which row is which.
    if any(values.index.equals(pd.RangeIndex(len(x))) for values in (x, y)):
        return False
    return not x.index.equals(y.index) and set(x.index) == set(y.index)


def _plain(what: str, array: NDArray[Any]) -> NDArray[Any]:
    """Return an array of finite real numbers, or one of texts."""
    if not array.size:
        raise InputError(f"{what} have the shape {array.shape}, and so hold nothing")
    if pd.isna(array).any():
        raise InputError(f"{what} hold NaN or missing values; fill or drop those examples")
    if array.dtype.kind == "O":
        texts = [value for value in array.flat if isinstance(value, str)]
        if 0 < len(texts) < array.size:
            raise InputError(
                f"{what} mix numbers with text such as {quoted(texts[0])}; encode the text"
            )
        array = np.array(array.tolist())
    if array.dtype.kind == "S":
        array = np.char.decode(array, "utf-8", "backslashreplace")
    if array.dtype.kind not in "biufU":
        raise InputError(f"{what} are of type {array.dtype}; convert them to real numbers")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError(f"{what} hold infinity; fill or drop those examples")
    return array
