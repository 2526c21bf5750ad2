"""A user's own data: arrays, tensors, a torch ``Dataset``, or text."""

from __future__ import annotations

import math
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from naslib_core.errors import InputError, quoted
from naslib_torch.data.arrays import Split, read_split
from naslib_torch.data.layouts import layout_of
from naslib_torch.data.ptb import SPLITS, tokenised
from naslib_torch.data.release import Arrays
from naslib_torch.data.splits import (
    DataSet,
    Examples,
    Layout,
    SearchData,
    Task,
    channels_first,
    precision,
)
from naslib_torch.data.targets import Kind, evident_kind, numbered


def from_tensors(
    train: Any,
    valid: Any,
    test: Any,
    *,
    name: str = "own",
    task: Kind | None = None,
    layout: Layout | None = None,
) -> DataSet:
    """Return a data set from three splits, for ``live_benchmark``.

    Inputs are standardised by channel or feature, and a regression's targets by column, with the
    training split's statistics. Errors and predictions are in the targets' own unit. Everything is
    copied into memory, so a ``Dataset`` is read only once.

    Args:
        train: ``(inputs, targets)`` as arrays, tensors or pandas objects, or a torch ``Dataset``.
        valid: The same for the examples that a search is judged by.
        test: The same for the examples that only score the result.
        name: The name in reports.
        task: ``"classification"`` or ``"regression"``. Without it, text, booleans, pandas
            categories and the integers 0 to k are classes, and floating-point numbers that do not
            look like labels are quantities. For anything else it is asked for.
        layout: ``"channels-first"``, ``"channels-last"`` or ``"no-channels"``, for images and
            signals. It is asked for where the shape leaves it unclear.

    Returns:
        The data set. Its ``search.task.classes`` has the label that each output stands for.

    Examples:
        >>> x = np.random.default_rng(0).normal(size=(90, 4))
        >>> y = np.where(x[:, 0] > 0, "yes", "no")
        >>> data = nt.from_tensors((x[:60], y[:60]), (x[60:75], y[60:75]), (x[75:], y[75:]))
        >>> data.search.task.classes
        ('no', 'yes')
    """
    given = dict(zip(SPLITS, (train, valid, test), strict=True))
    splits = {split: read_split(split, examples) for split, examples in given.items()}
    _require_alike(splits)
    kind = _kind(task, splits["train"], splits["valid"])
    layout = layout_of(splits["train"].inputs.shape[1:], layout)
    inputs, described = _inputs({split: s.inputs for split, s in splits.items()}, layout)
    targets, aimed = (_classes if kind == "classification" else _quantities)(splits)
    first, second, last = (Examples(inputs[split], targets[split]) for split in SPLITS)
    whole = Task(kind, **described, **aimed)
    return DataSet(name, SearchData(whole, first, second, maybe_sorted=True), last)


def _require_alike(splits: Mapping[str, Split]) -> None:
    def form(split: Split) -> str:
        inputs, targets = split.inputs, split.targets
        return (
            f"inputs of shape {inputs.shape[1:]} that are {'not ' * (inputs.dtype != np.uint8)}"
            f"bytes, and {targets.shape[1]} column(s) of "
            f"{'text' if targets.dtype.kind == 'U' else 'numbers'} as targets"
        )

    first = splits["train"]
    for name, split in splits.items():
        pairs = [(form(split), form(first))]
        for own, wanted in zip(split.names, first.names, strict=True):
            pairs += [
                (f"the column {quoted(a)}", f"{quoted(b)} in its place")
                for a, b in zip(own, wanted, strict=False)
                if a != b
            ]
        for found, expected in pairs:
            if found != expected:
                raise InputError(
                    f"the {name} split has {found}, but the train split has {expected}; "
                    "make them alike"
                )


def _kind(stated: Kind | None, train: Split, valid: Split) -> Kind:
    if stated is None:
        if train.categorical:
            return "classification"
        if len({split.targets.dtype.kind == "f" for split in (train, valid)}) > 1:
            raise InputError(
                f"the train split's targets are of type {train.targets.dtype}, and the valid "
                f"split's of type {valid.targets.dtype}; make them alike, or pass task="
            )
        return evident_kind(np.concatenate([train.targets, valid.targets]))
    if stated not in get_args(Kind):
        raise InputError(f"task={quoted(stated)} is unknown; choose classification or regression")
    return stated


def _inputs(
    arrays: Mapping[str, NDArray[Any]], layout: Layout
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return each split's inputs, and the settings of a ``Task`` that describe them."""

    def stored(split: str, dtype: torch.dtype) -> Tensor:
        return channels_first(_copied(split, arrays[split], dtype), layout).contiguous()

    dtype = torch.uint8
    if arrays["train"].dtype != np.uint8:
        exact = torch.float32 if np.can_cast(arrays["train"].dtype, np.float32) else torch.float64
        dtype = precision(*_statistics(stored("train", exact)))
    inputs = {split: stored(split, dtype) for split in arrays}
    train = inputs["train"]
    mean, deviation = _statistics(train)
    # Bytes stand for images from 0 to 1 everywhere. For other data they are plain numbers.
    fractions = train.dim() == 4 and train.is_floating_point() and train.frac().any()
    unit_images = fractions and train.min() >= 0 and train.max() <= 1
    return inputs, {
        "shape": tuple(train.shape[1:]),
        "mean": mean,
        "deviation": deviation,
        "layout": layout,
        "byte_inputs": None if unit_images else dtype == torch.uint8,
    }


def _classes(splits: Mapping[str, Split]) -> tuple[dict[str, Tensor], dict[str, Any]]:
    classes, places = numbered({name: split.targets for name, split in splits.items()})
    targets = {name: torch.from_numpy(numbers) for name, numbers in places.items()}
    return targets, {"outputs": len(classes), "classes": classes}


def _quantities(splits: Mapping[str, Split]) -> tuple[dict[str, Tensor], dict[str, Any]]:
    if splits["train"].targets.dtype.kind == "U":
        example = quoted(str(splits["train"].targets[0, 0]))
        raise InputError(f"a regression cannot take text such as {example}; give numbers")
    exact = {name: _copied(name, split.targets, torch.float64) for name, split in splits.items()}
    mean, deviation = _statistics(exact["train"])
    # A constant column has no scale of its own, and its error must not drown the others'.
    varying = (exact["train"] != exact["train"][0]).any(dim=0).numpy()
    least = min(np.array(deviation)[varying], default=1.0)
    deviation = tuple(np.where(varying, deviation, least).tolist())
    targets = {
        name: _copied(name, split.targets, precision(mean, deviation))
        for name, split in splits.items()
    }
    return targets, {"outputs": len(mean), "target_mean": mean, "target_deviation": deviation}


def _copied(split: str, array: NDArray[Any], dtype: torch.dtype) -> Tensor:
    with np.errstate(over="ignore"):
        copy = np.array(array, torch.empty(0, dtype=dtype).numpy().dtype, order="C")
    if not np.isfinite(copy).all():
        raise InputError(f"the {split} split holds a number that is too large; check it")
    return torch.from_numpy(copy)


def _statistics(values: Tensor) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Return each channel's mean and deviation.

    They are rounded, so that the fingerprint does not depend on the order in which threads add.
    """
    scale = 255 if values.dtype == torch.uint8 else 1
    means, deviations = [], []
    for channel in values.unbind(1):
        spread, mean = map(float, torch.std_mean(channel.double() / scale))
        offset = abs(mean) / (spread or 1.0)
        digits = 7 if offset < 1e4 else 4 + int(math.log10(offset))
        means.append(float(f"{mean:.{digits}g}"))
        deviations.append(float(f"{spread:.7g}") or 1.0)
    return tuple(means), tuple(deviations)


def from_text(train: str, valid: str, test: str, *, name: str = "own") -> DataSet:
    """Return a language-modelling data set from three texts with white space between their words.

    The vocabulary is the training text's, with ``<eos>`` for a line's end and ``<unk>`` for any
    other word.

    Args:
        train: The text to train on, not the name of a file.
        valid: The text that a search is judged by.
        test: The text that only scores the result.
        name: The name in reports.
    """
    texts = dict(zip(SPLITS, (train, valid, test), strict=True))
    for split, text in texts.items():
        if not isinstance(text, str):
            raise InputError(f"the {split} text must be a string, not {quoted(text, 60)}")
    return text_data(name, tokenised(texts))


def text_data(name: str, arrays: Arrays, notes: tuple[str, ...] = ()) -> DataSet:
    """Return tokenised texts as a data set."""
    streams = (torch.from_numpy(arrays[f"{split}_tokens"]).long() for split in SPLITS)
    train, valid, test = (Examples(tokens[:-1], tokens[1:]) for tokens in streams)
    task = Task("language", (), len(arrays["words"]), words=tuple(arrays["words"].tolist()))
    return DataSet(name, SearchData(task, train, valid), test, notes)


def from_archive(path: Path, task: Kind | None) -> DataSet:
    """Return the arrays ``x`` and ``y`` of a NumPy archive, prepared as NAS-HPO-Bench's data were.

    A fixed shuffle is split 60:20:20. A regression's error is that of the standardised targets.
    """
    try:
        with np.load(path) as stored:
            x, y = (stored[name] for name in "xy")
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"cannot read the arrays x and y from {path} ({error}); "
            "write it with numpy.savez(path, x=inputs, y=targets)"
        ) from error
    if x.ndim != 2 or y.ndim not in (1, 2) or not 10 <= len(x) == len(y):
        raise InputError(
            f"{path} has x of shape {x.shape} and y of shape {y.shape}; "
            "give at least 10 examples, a row each in both"
        )
    order = np.random.default_rng(0).permutation(len(x))
    parts = np.split(order, [len(x) * 6 // 10, len(x) * 8 // 10])
    x = x.astype(np.float64) if x.dtype == np.uint8 else x
    train, valid, test = ((x[rows], y[rows]) for rows in parts)
    data = from_tensors(train, valid, test, name=path.stem, task=task)
    data = replace(data, search=replace(data.search, maybe_sorted=False))
    if data.search.task.kind == "classification":
        return data
    y = y.astype(np.float64)
    mean, spread = y[parts[0]].mean(axis=0), y[parts[0]].std(axis=0)
    spread = np.where(spread > 0, spread, 1)
    y = ((y - mean) / spread).reshape(len(y), -1)
    first, second, last = (
        Examples(examples.inputs, torch.from_numpy(y[rows]).float())
        for examples, rows in zip(
            (data.search.train, data.search.valid, data.test), parts, strict=True
        )
    )
    standard = replace(data.search.task, standard_targets=True)
    note = "As in NAS-HPO-Bench, the error is that of targets scaled to a variance of 1."
    return DataSet(data.name, SearchData(standard, first, second), last, (note,))
