"""The official data sets, divided as each benchmark divides them."""

from __future__ import annotations

import random

import torch

from naslib_torch.data import images
from naslib_torch.data.own import text_data
from naslib_torch.data.ptb import Ptb
from naslib_torch.data.splits import DataSet, Examples, SearchData, Task

_IMAGES = (images.Cifar10, images.Cifar100, images.Svhn, images.ImageNet16, images.FashionMnist)


def _whole(name: str) -> DataSet:
    """Return the official training and test examples, with none for validation yet."""
    source: images.Images = {kind.name: kind for kind in _IMAGES}[name]()
    arrays = source.arrays()
    train, test = (
        Examples(*(torch.from_numpy(arrays[f"{split}_{part}"]) for part in ("images", "labels")))
        for split in ("train", "test")
    )
    task = Task(
        "classification",
        source.shape,
        source.classes,
        mean=source.mean,
        deviation=source.deviation,
        byte_inputs=True,
    )
    notes = tuple(filter(None, [source.departure(arrays)]))
    return DataSet(name, SearchData(task, train, train.take(slice(0))), test, notes)


def with_last_held_out(name: str, share: float) -> DataSet:
    """Return the images with the last share of the training set for validation.

    Args:
        name: A data set of images, such as ``"fashion-mnist"``.
        share: The share to hold out, between 0 and 1.
    """
    whole = _whole(name)
    task, both = whole.search.task, whole.search.train
    cut = len(both) - max(round(share * len(both)), 1)
    search = SearchData(task, both.take(slice(cut)), both.take(slice(cut, None)))
    return DataSet(name, search, whole.test, whole.notes)


def _halves(examples: Examples) -> tuple[Examples, Examples]:
    """This shuffle gives NAS-Bench-201's official halves of CIFAR-10's training set."""
    rows = list(range(len(examples)))
    random.Random(1021).shuffle(rows)
    first, second = torch.tensor(rows).tensor_split(2)
    return examples.take(first.sort().values), examples.take(second.sort().values)


def as_nasbench201(name: str) -> DataSet:
    """Return the images with CIFAR-10's training set halved, or any other's test set."""
    whole = _whole(name)
    task, train = whole.search.task, whole.search.train
    if name == "cifar10":
        return DataSet(name, SearchData(task, *_halves(train)), whole.test, whole.notes)
    valid, test = _halves(whole.test)
    note = (
        "Validation and test are fixed halves of the official test set, as in NAS-Bench-201, "
        "but not the same halves as there. A method's trainer gets halves of the training set."
    )
    apart = SearchData(task, *_halves(train))
    return DataSet(name, SearchData(task, train, valid), test, (*whole.notes, note), apart)


def ptb() -> DataSet:
    """Return the Penn Treebank with its official splits."""
    source = Ptb()
    arrays = source.arrays()
    return text_data("ptb", arrays, tuple(filter(None, [source.departure(arrays)])))
