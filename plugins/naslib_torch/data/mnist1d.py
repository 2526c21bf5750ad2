"""MNIST-1D (Greydanus and Kobak, 2024): ten classes of sequences of 40 numbers, generated here."""

from __future__ import annotations

import functools
import random
import zipfile
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from naslib_core.data import data_folder, replacing
from naslib_core.errors import import_extra
from naslib_torch.data.splits import DataSet, Examples, SearchData, Task

_TRAIN = 2_048


@functools.cache
def mnist1d() -> DataSet:
    """Return the default data set, with 1,952 of its 4,000 training examples for validation."""
    arrays = _cached()

    def examples(inputs: str, targets: str) -> Examples:
        return Examples(
            torch.from_numpy(arrays[inputs]).float().unsqueeze(1),
            torch.from_numpy(arrays[targets]).long(),
        )

    both = examples("x", "y")
    train, valid = both.take(slice(_TRAIN)), both.take(slice(_TRAIN, None))
    search = SearchData(Task("classification", (1, 40), 10), train, valid)
    return DataSet("mnist1d", search, examples("x_test", "y_test"))


def _cached() -> dict[str, NDArray[Any]]:
    """Generating takes seconds, which every worker of a study would spend again."""
    path = data_folder() / "datasets" / "mnist1d.npz"
    try:
        with np.load(path) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        arrays = _generate()
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch, scratch.open("wb") as sink:
        np.savez(sink, **arrays)
    return arrays


def _generate() -> dict[str, Any]:
    generator = import_extra("mnist1d.data", "torch")
    # make_dataset reseeds both global generators.
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        made = generator.make_dataset()
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
    return {name: made[name] for name in ("x", "y", "x_test", "y_test")}
