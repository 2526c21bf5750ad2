"""The official files of the image data sets. Reading them needs no torch."""

from __future__ import annotations

import io
import math
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from naslib_core.data import load_pickle
from naslib_torch.data.release import Arrays, Release

Labelled = tuple[NDArray[np.uint8], NDArray[Any]]


class Images(Release):
    """Labelled byte images, and the statistics that normalise them."""

    shape: tuple[int, int, int]
    classes: int
    mean: tuple[float, ...]
    deviation: tuple[float, ...]

    def _arrays(self, splits: Mapping[str, list[Labelled]]) -> Arrays:
        arrays: Arrays = {}
        for split, parts in splits.items():
            images = np.concatenate([x.reshape(len(y), *self.shape) for x, y in parts])
            labels = np.concatenate([y for _, y in parts]).astype(np.int64)
            if images.dtype != np.uint8 or len(labels) < 4:
                raise ValueError(f"the {split} files hold no 4 images of bytes")
            if labels.min() < 0 or labels.max() >= self.classes:
                raise ValueError(
                    f"the {split} files have labels outside the {self.classes} classes"
                )
            arrays |= {f"{split}_images": images, f"{split}_labels": labels}
        return arrays


class _Batches(Images):
    """Each layout lists the training files, and then the one test file."""

    @abstractmethod
    def labelled(self, name: str, content: bytes) -> Labelled:
        """Return one file's images, channel by channel, and their classes counted from 0."""

    def convert(self, files: Mapping[str, bytes]) -> Arrays:
        *train, test = [self.labelled(name, content) for name, content in files.items()]
        return self._arrays({"train": train, "test": [test]})


def _pickled(name: str, content: bytes, labels: str) -> Labelled:
    batch = load_pickle(io.BytesIO(content), what=name)
    # The keys of the originals come as text. Those of a copy that Python 3 wrote may be bytes.
    batch = {k.decode() if isinstance(k, bytes) else k: v for k, v in dict(batch).items()}
    return np.asarray(batch["data"]), np.asarray(batch[labels])


class Cifar10(_Batches):
    name = "cifar10"
    source = "https://www.cs.toronto.edu/~kriz/cifar.html"
    licence = "none stated"
    citation = "Krizhevsky, Learning Multiple Layers of Features from Tiny Images, 2009"
    size = "160 MB"
    by_hand = f"Get cifar-10-python.tar.gz or cifar-10-binary.tar.gz from {source}."
    layouts: tuple[tuple[str, ...], ...] = tuple(
        (*(f"data_batch_{number}{suffix}" for number in range(1, 6)), f"test_batch{suffix}")
        for suffix in ("", ".bin")
    )
    official = {"train_images": 50_000, "test_images": 10_000}  # noqa: RUF012
    shape = (3, 32, 32)
    classes = 10
    mean = (0.49139968, 0.48215827, 0.44653124)
    deviation = (0.24703233, 0.24348505, 0.26158768)

    _label_key, _label_bytes = "labels", 1

    def labelled(self, name: str, content: bytes) -> Labelled:
        if not name.endswith(".bin"):
            return _pickled(name, content, self._label_key)
        start = self._label_bytes
        records = np.frombuffer(content, np.uint8).reshape(-1, start + math.prod(self.shape))
        return records[:, start:], records[:, start - 1]


class Cifar100(Cifar10):
    name = "cifar100"
    by_hand = f"Get cifar-100-python.tar.gz or cifar-100-binary.tar.gz from {Cifar10.source}."
    layouts = (("train", "test"), ("train.bin", "test.bin"))
    classes = 100
    mean = (0.5071, 0.4865, 0.4409)
    deviation = (0.2673, 0.2564, 0.2762)

    _label_key, _label_bytes = "fine_labels", 2


class Svhn(_Batches):
    name = "svhn"
    source = "http://ufldl.stanford.edu/housenumbers/"
    licence = "for non-commercial use only"
    citation = (
        "Netzer et al., Reading Digits in Natural Images with Unsupervised Feature Learning, 2011"
    )
    size = "250 MB"
    by_hand = f"Put train_32x32.mat and test_32x32.mat from {source} into one folder."
    layouts = (("train_32x32.mat", "test_32x32.mat"),)
    official = {"train_images": 73_257, "test_images": 26_032}  # noqa: RUF012
    shape = (3, 32, 32)
    classes = 10
    mean = (0.4377, 0.4438, 0.4728)
    deviation = (0.1980, 0.2010, 0.1970)

    def labelled(self, name: str, content: bytes) -> Labelled:
        import scipy.io

        try:
            file: Any = io.BytesIO(content)
            matrices = scipy.io.loadmat(file, variable_names=["X", "y"])
        except (scipy.io.matlab.MatReadError, NotImplementedError) as error:
            raise ValueError(error) from error
        labels = np.asarray(matrices["y"]).ravel()
        return np.asarray(matrices["X"]).transpose(3, 2, 0, 1), np.where(labels == 10, 0, labels)


class ImageNet16(_Batches):
    name = "imagenet16-120"
    source = "https://github.com/D-X-Y/NATS-Bench"
    licence = "ImageNet's terms of access"
    citation = "Chrabaszcz et al., A Downsampled Variant of ImageNet, 2017; Dong and Yang, 2020"
    size = "1 GB"
    by_hand = f"Get ImageNet16 (train_data_batch_1 to _10, and val_data) as {source} describes."
    layouts = ((*(f"train_data_batch_{number}" for number in range(1, 11)), "val_data"),)
    official = {"train_images": 151_700, "test_images": 6_000}  # noqa: RUF012
    shape = (3, 16, 16)
    classes = 120
    mean = tuple(value / 255 for value in (122.68, 116.66, 104.01))
    deviation = tuple(value / 255 for value in (63.22, 61.26, 65.09))

    def labelled(self, name: str, content: bytes) -> Labelled:
        images, labels = _pickled(name, content, "labels")
        kept = labels <= self.classes
        return images[kept], labels[kept] - 1


class FashionMnist(Images):
    name = "fashion-mnist"
    source = "https://github.com/zalandoresearch/fashion-mnist"
    licence = "MIT"
    citation = "Xiao, Rasul and Vollgraf, Fashion-MNIST, 2017"
    size = "30 MB"
    by_hand = (
        "Install Debian's dataset-fashion-mnist, which needs no import, "
        f"or put the four ubyte.gz files from {source} into one folder."
    )
    usual_folder = Path("/usr/share/datasets/fashion-mnist")
    layouts = (
        tuple(
            f"{split}-{part}-ubyte"
            for split in ("train", "t10k")
            for part in ("images-idx3", "labels-idx1")
        ),
    )
    official = {"train_images": 60_000, "test_images": 10_000}  # noqa: RUF012
    shape = (1, 28, 28)
    classes = 10
    mean = (0.2860,)
    deviation = (0.3530,)

    def convert(self, files: Mapping[str, bytes]) -> Arrays:
        images, labels, test_images, test_labels = map(_idx, files.values())
        return self._arrays({"train": [(images, labels)], "test": [(test_images, test_labels)]})


def _idx(content: bytes) -> NDArray[np.uint8]:
    if content[:3] != b"\0\0\x08":
        raise ValueError("a file is not an IDX array of bytes")
    shape = np.frombuffer(content, ">u4", content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)
