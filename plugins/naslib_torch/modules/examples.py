"""Tensors, ``Dataset``s and ``DataLoader``s whose batches reach a module as they are."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.utils import data as loading
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from naslib_core import fingerprint_of
from naslib_core.errors import InputError, quoted
from naslib_torch.calling import as_tensors
from naslib_torch.data.ptb import SPLITS
from naslib_torch.data.splits import DataSet, Examples, SearchData, Task
from naslib_torch.data.targets import Kind, evident_kind
from naslib_torch.devices import CPU, sent
from naslib_torch.seeding import seeded

_TARGETS = ("labels", "label", "targets", "target", "y")
_HASHED = 2_048


@dataclass(frozen=True)
class PlainTask(Task):
    """A task whose inputs are not prepared in any way. ``example`` is a batch of two."""

    example: Any = field(default=None, repr=False, compare=False, kw_only=True)

    def blank(self, count: int) -> Any:
        assert count == 2
        return tree_map_only(Tensor, Tensor.clone, self.example)

    def normalised(self, inputs: Tensor) -> Tensor:
        return inputs


class _Columns(loading.Dataset[Any]):
    """Tensors with a row an example, which are read a batch at a time."""

    def __init__(self, columns: Any) -> None:
        self.columns = columns

    def __len__(self) -> int:
        return len(tree_leaves(self.columns)[0])

    def __getitems__(self, rows: list[int]) -> Any:
        return tree_map(lambda column: column[rows], self.columns)


def _as_it_is(batch: Any) -> Any:
    return batch


@dataclass(frozen=True, eq=False)
class Loaded(Examples):
    """Examples that are read when they are needed. ``inputs`` holds their places in ``source``."""

    source: Any
    collate: Callable[[Any], Any] = loading.default_collate
    workers: int = 0

    def take(self, rows: slice | Tensor) -> Loaded:
        return replace(self, inputs=self.inputs[rows], targets=self.targets[rows])

    def __add__(self, other: Examples) -> Loaded:
        if not isinstance(other, Loaded) or type(self.source) is not type(other.source):
            raise InputError("trains_on_validation needs both splits in the same form")
        if isinstance(self.source, _Columns):
            parts = (self.source.columns, other.source.columns)
            both: Any = _Columns(tree_map(lambda *columns: torch.cat(columns), *parts))
        else:
            both = loading.ConcatDataset([self.source, other.source])
        places = torch.cat([self.inputs, other.inputs + len(self.source)])
        return replace(self, inputs=places, targets=places, source=both)

    def read(self, batches: Sequence[Tensor], device: torch.device) -> Iterator[tuple[Any, Any]]:
        places = [self.inputs[rows].tolist() for rows in batches]
        workers = self.workers * (len(places) > 1)
        loader = loading.DataLoader(
            self.source, batch_sampler=places, collate_fn=self.collate, num_workers=workers
        )
        stream = iter(loader)
        for _ in places:
            with _other_generators_seeded():
                batch = next(stream)
            yield sent(_parted(batch), device)

    @cached_property
    def fingerprint(self) -> str:
        everything = isinstance(self.source, _Columns)
        rows = torch.arange(0, len(self), 1 if everything else -(-len(self) // _HASHED))
        with seeded(0):
            hashes = [
                fingerprint_of(*map(_hashable, tree_leaves(batch)))
                for batch in self.read(rows.split(64), CPU)
            ]
        return fingerprint_of(len(self), hashes)


def _hashable(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value if isinstance(value, str | int | float) else type(value).__name__
    return (value.float() if value.dtype == torch.bfloat16 else value).flatten().numpy(force=True)


@contextlib.contextmanager
def _other_generators_seeded() -> Iterator[None]:
    """Let a data set's transforms draw from Python or NumPy, and follow torch's seed."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    seed = int(torch.randint(2**31, ()))
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


def _parted(batch: Any) -> tuple[Any, Any]:
    """Return a batch's inputs, as a tensor, a tuple or a dict, and its targets."""
    if isinstance(batch, Mapping):
        named = [key for key in _TARGETS if key in batch]
        if len(named) != 1 or len(batch) < 2:
            raise InputError(
                f"a batch has the keys {quoted(list(batch))}; give it the module's arguments, "
                f"and the targets as exactly one of {', '.join(_TARGETS)}"
            )
        return {key: value for key, value in batch.items() if key != named[0]}, batch[named[0]]
    if not isinstance(batch, tuple | list) or len(batch) < 2:
        raise InputError(
            f"{quoted(batch, 60)} is not a batch; give (inputs, targets), or several inputs and "
            "then the targets"
        )
    inputs = batch[0] if len(batch) == 2 else batch[:-1]
    if isinstance(inputs, Mapping):
        return dict(inputs), batch[-1]
    return (tuple(inputs) if type(inputs) is list else inputs), batch[-1]


def _tensor(column: Any) -> Tensor:
    if isinstance(column, Tensor):
        return column.detach().to(CPU, copy=True)
    tensor: Tensor = as_tensors(column)
    return tensor


def _in_memory(name: str, given: Any) -> Examples:
    leaves = tree_leaves(given)
    if not all(isinstance(leaf, Tensor | np.ndarray) and leaf.ndim for leaf in leaves):
        tables = any(isinstance(leaf, pd.DataFrame | pd.Series) for leaf in leaves)
        remedy = "use from_frame" if tables else "give tensors or arrays, a Dataset or a DataLoader"
        raise InputError(f"the {name} split is {quoted(given, 60)}; {remedy}")
    if len(lengths := {len(leaf) for leaf in leaves}) > 1:
        raise InputError(
            f"the {name} split's parts have {' and '.join(map(str, sorted(lengths)))} rows; "
            "give each a row for every example"
        )
    try:
        inputs, targets = tree_map(_tensor, _parted(given))
    except TypeError:
        raise InputError(
            f"the {name} split holds text or objects; give numbers, or use from_tensors"
        ) from None
    if isinstance(inputs, Tensor) and isinstance(targets, Tensor):
        return Examples(inputs, targets)
    places = torch.arange(len(leaves[0]))
    return Loaded(places, places, _Columns((inputs, targets)), _as_it_is)


def _examples(name: str, given: Any) -> Examples:
    if not isinstance(given, loading.Dataset | loading.DataLoader):
        return _in_memory(name, given)
    loader = given if isinstance(given, loading.DataLoader) else None
    source: Any = given if loader is None else loader.dataset
    if isinstance(source, loading.IterableDataset) or not hasattr(source, "__len__"):
        raise InputError(f"the {name} split cannot be indexed; give a Dataset with a length")
    places = torch.arange(len(source)) if loader is None else _places(name, loader)
    while type(source) is loading.Subset:
        source, places = source.dataset, torch.as_tensor(source.indices, dtype=torch.long)[places]
    collate = loading.default_collate if loader is None else loader.collate_fn
    if type(source) is loading.TensorDataset and collate is loading.default_collate:
        return _in_memory(name, tuple(column[places] for column in source.tensors))
    return Loaded(places, places, source, collate, 0 if loader is None else loader.num_workers)


def _places(name: str, loader: loading.DataLoader[Any]) -> Tensor:
    """Return the examples that a loader reads, each once in an epoch."""
    sampler: Any = loader.sampler
    count = len(loader.dataset)  # type: ignore[arg-type]
    if loader.batch_size is not None:
        if type(sampler) is loading.SubsetRandomSampler:
            return torch.as_tensor(sampler.indices, dtype=torch.long)
        plain = type(sampler) in (loading.SequentialSampler, loading.RandomSampler)
        if plain and not getattr(sampler, "replacement", False) and len(sampler) == count:
            return torch.arange(count)
    raise InputError(
        f"the {name} loader draws or batches examples in a way of its own, which would be lost, "
        "since the pipeline shuffles; give it a batch_size, and no sampler but SubsetRandomSampler"
    )


class Given(NamedTuple):
    """A user's data, and the batch size of its training loader if it has one."""

    data: DataSet
    batch_size: int | None = None


def read_data(given: Any, task: Kind | None, *, own_loss: bool) -> Given:
    """Return a data set as it is, or the one that three splits make."""
    if task is not None and task not in get_args(Kind):
        raise InputError(f"task={quoted(task)} is unknown; choose classification or regression")
    if isinstance(given, DataSet):
        if given.search.task.kind == "language":
            raise InputError(
                "from_text's data are for the built-in language models; cut your tokens into "
                "rows, and give (tokens[:, :-1], tokens[:, 1:]) as a split"
            )
        if task not in (None, given.search.task.kind):
            raise InputError(f"task={task} contradicts the data set; give it where that is made")
        return Given(given)
    if not isinstance(given, tuple | list) or len(given) != len(SPLITS):
        raise InputError(
            f"data={quoted(given, 60)} must be the three splits (train, valid, test), or a data "
            "set from from_tensors or from_frame"
        )
    train, valid, test = splits = [_examples(*pair) for pair in zip(SPLITS, given, strict=True)]
    for name, split in zip(SPLITS, splits, strict=True):
        if len(split) < 2:
            raise InputError(f"the {name} split has {len(split)} example(s); give at least two")
    rows = torch.arange(0, len(train), -(-len(train) // 256))
    with seeded(0):
        (example, _), (_, targets) = train.read([rows[:2], rows], CPU)
    kind = task or ("regression" if own_loss else _kind(targets))
    pictured = isinstance(example, Tensor) and example.is_floating_point()
    shape = tuple(example.shape[1:]) if pictured else ()
    described = PlainTask(kind, shape, 0, byte_inputs=False, example=example)
    data = DataSet("own", SearchData(described, train, valid, maybe_sorted=True), test)
    return Given(data, getattr(given[0], "batch_size", None))


def _kind(targets: Any) -> Kind:
    if not isinstance(targets, Tensor):
        raise InputError(f"the targets {quoted(targets, 60)} are not one tensor; pass loss=")
    if not targets.is_floating_point():
        return "classification"
    return evident_kind(targets.double().numpy().reshape(len(targets), -1))
