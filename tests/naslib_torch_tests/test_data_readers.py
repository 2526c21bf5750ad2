"""Each reader, on small files in the official layout."""

import gzip
import io
import json
import pickle
import shutil
import struct

import numpy as np
import pytest
import scipy.io
import torch

import naslib_core as nas
from naslib_core.registry import catalog
from naslib_torch.data import images, official
from naslib_torch.data.ptb import Ptb
from naslib_torch.data.splits import Examples

pytestmark = pytest.mark.filterwarnings("ignore:This is not the whole official")


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NASLIB_DATA", str(tmp_path / "cache"))


def pixels(count, size=32, channels=3):
    return np.random.default_rng(count).integers(0, 256, (count, channels, size, size), np.uint8)


def batch(x, **labels):
    return pickle.dumps({"data": x.reshape(len(x), -1), **labels}, protocol=2)


def records(x, *labels):
    return np.column_stack([*labels, x.reshape(len(x), -1)]).astype(np.uint8).tobytes()


def mat(x, y):
    file = io.BytesIO()
    scipy.io.savemat(file, {"X": x.transpose(2, 3, 1, 0), "y": np.where(y, y, 10)[:, None]})
    return file.getvalue()


def idx(array):
    header = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape)
    return gzip.compress(header + array.astype(np.uint8).tobytes())


Y, TEST_Y = np.arange(20) % 10, np.arange(8)


def release(form):
    """Return a data set's name, its files, and the training and test images in them."""
    size, channels = {"imagenet16-120": (16, 3), "fashion-mnist": (28, 1)}.get(form, (32, 3))
    x, test = pixels(20, size, channels), pixels(8, size, channels)
    fifths = [(x[i : i + 4], Y[i : i + 4]) for i in range(0, 20, 4)] + [(test, TEST_Y)]
    names = [*(f"data_batch_{i}" for i in range(1, 6)), "test_batch"]
    both = {"train": (x, Y), "test": (test, TEST_Y)}
    if form == "cifar10":
        files = {n: batch(a, labels=b.tolist()) for n, (a, b) in zip(names, fifths, strict=True)}
    elif form == "cifar10 binary":
        files = {f"{n}.bin": records(*part) for n, part in zip(names, fifths, strict=True)}
    elif form == "cifar100":
        files = {n: batch(a, fine_labels=b, coarse_labels=b // 5) for n, (a, b) in both.items()}
    elif form == "cifar100 binary":
        files = {f"{n}.bin": records(a, b // 5, b) for n, (a, b) in both.items()}
    elif form == "svhn":
        files = {f"{n}_32x32.mat": mat(*part) for n, part in both.items()}
    elif form == "imagenet16-120":
        files = {"val_data": batch(test, labels=(TEST_Y + 1).tolist())}
        for i in range(10):
            labels = [*(Y[2 * i : 2 * i + 2] + 1).tolist(), 121]
            files[f"train_data_batch_{i + 1}"] = batch(x[[2 * i, 2 * i + 1, 0]], labels=labels)
    else:
        files = {}
        for split, (a, b) in zip(("train", "t10k"), both.values(), strict=True):
            files[f"{split}-images-idx3-ubyte.gz"] = idx(a[:, 0])
            files[f"{split}-labels-idx1-ubyte.gz"] = idx(b)
    return form.split()[0], files, x, test


def written(folder, files):
    (folder / "inner").mkdir(parents=True)
    for name, content in files.items():
        (folder / "inner" / name).write_bytes(content)
    return folder


FORMS = ["cifar10", "cifar10 binary", "cifar100", "cifar100 binary", "svhn", "imagenet16-120"]


@pytest.mark.parametrize("packing", [None, "gztar", "zip"])
@pytest.mark.parametrize("form", [*FORMS, "fashion-mnist"])
def test_images_come_back_as_they_were_released(form, packing, tmp_path, naslib):
    name, files, x, test = release(form)
    path = written(tmp_path / "release", files)
    path = shutil.make_archive(path, packing, path) if packing else path
    assert naslib("data", "import", name, path).status == 0
    data = official.with_last_held_out(name, 0.2)
    assert np.array_equal(data.search.train.inputs, x[:16])
    assert np.array_equal(data.search.valid.inputs, x[16:])
    assert np.array_equal((data.search.train + data.search.valid).targets, Y)
    assert np.array_equal(data.test.inputs, test)
    assert np.array_equal(data.test.targets, TEST_Y)
    assert "20 train images in place of" in data.notes[0]


TEXTS = {"train": " a b <unk> \n b c \n", "valid": " c a \n", "test": " a new \n"}


@pytest.mark.parametrize("prefix", ["ptb.", ""])
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n")])
def test_ptb_becomes_tokens_with_an_end_for_each_line(prefix, saved, tmp_path):
    files = {f"{prefix}{split}.txt": saved(text).encode() for split, text in TEXTS.items()}
    Ptb().import_path(written(tmp_path / "release", files | {"ptb.char.train.txt": b"a b"}))
    data = official.ptb()
    assert Ptb().arrays()["words"].tolist() == ["a", "b", "<unk>", "<eos>", "c"]
    assert data.search.train.inputs.tolist() == [0, 1, 2, 3, 1, 4]
    assert data.search.train.targets.tolist() == [1, 2, 3, 1, 4, 3]
    assert data.test.targets.tolist() == [2, 3]


def test_every_registered_live_benchmark_opens_with_its_published_pipeline(tmp_path):
    for form in ("cifar10", "cifar100", "svhn", "imagenet16-120", "fashion-mnist"):
        name, files, _, _ = release(form)
        catalog().find("data", name).load()().import_path(written(tmp_path / name, files))
    files = {f"{split}.txt": text.encode() for split, text in TEXTS.items()}
    Ptb().import_path(written(tmp_path / "ptb", files))
    entries = [e for e in catalog().entries("benchmark") if e.reference.endswith(":open_builtin")]
    opened = {e.name: nas.get_benchmark(e.name) for e in entries if "mnist1d" not in e.name}
    assert len({benchmark.fingerprint for benchmark in opened.values()}) == len(opened) >= 27
    for name, lengths, final, train in [
        ("darts/cifar10", [50], (600, 20, 36), 10),
        ("darts/ptb", [50], (8_000, 1, 850), 6),
        ("robustdarts-s2/cifar10", [50], (600, 20, 16), 10),
        ("robustdarts-s1/svhn", [50], (600, 8, 16), 10),
        ("nasbench201/cifar10/live", [12, 200], (200, 5, 16), 10),
        ("nats-size/cifar100/live", [1, 12, 90], (90, 1, 16), 20),
        ("nasbench1shot1/2/live", [4, 12, 36, 108], (108, 3, 128), 16),
    ]:
        benchmark = opened[name]
        described = json.loads(benchmark.card.pipeline)["final"]
        assert [schedule.length for schedule in benchmark.schedules] == lengths
        assert (described["epochs"], described["depth"], described["width"]) == final
        assert len(benchmark.recipe(lengths[0]).data.train) == train
    assert opened["nasbench201/imagenet16-120/live"].final.crop == 2


def test_a_trainer_on_cifar100_gets_no_image_of_the_test_set(tmp_path):
    from naslib_core.benchmark import Meter
    from naslib_torch.trainer.metered import MeteredTrainer

    name, files, x, _ = release("cifar100")
    catalog().find("data", name).load()().import_path(written(tmp_path / name, files))
    benchmark, meter, whole = nas.get_benchmark("nats-size/cifar100/live"), Meter(), Meter()
    factory = benchmark.trainer_factory(12)
    data = factory.args[0].data
    seen = (data.train + data.valid).inputs.numpy()
    assert sorted(image.tobytes() for image in seen) == sorted(image.tobytes() for image in x)
    # The unit of cost is still a training on all of the training set.
    factory(meter, 1).proxy("synflow", (0,) * 5)
    MeteredTrainer(benchmark.recipe(12), whole, 1).proxy("synflow", (0,) * 5)
    assert meter.evaluations == pytest.approx(whole.evaluations)
    assert meter.evaluations > 0


def test_the_halves_of_cifar10_are_those_of_nasbench201():
    rows = torch.arange(50_000)
    train, valid = official._halves(Examples(rows, rows))
    assert train.inputs[:5].tolist() == [0, 5, 7, 11, 13]
    assert torch.equal((train + valid).inputs.sort().values, rows)


class Hostile:
    def __reduce__(self):
        return print, ("code ran",)


@pytest.mark.parametrize(
    ("form", "name", "content", "message"),
    [
        ("cifar10", "data_batch_3", None, "lacks data_batch_3"),
        ("cifar10", "test_batch", pickle.dumps(Hostile()), "could run code"),
        ("cifar10", "test_batch", pickle.dumps([1]), "damaged"),
        ("cifar10", "test_batch", batch(pixels(8), labels=[10] * 8), "labels outside"),
        ("cifar10 binary", "test_batch.bin", b"\0" * 5000, "damaged"),
        ("svhn", "test_32x32.mat", b"<html>", "damaged"),
        ("fashion-mnist", "t10k-labels-idx1-ubyte.gz", idx(TEST_Y)[:-9], "damaged"),
        ("fashion-mnist", "t10k-labels-idx1-ubyte.gz", idx(Y), "damaged"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_bad_release_is_refused_and_leaves_nothing(
    form, name, content, message, tmp_path, naslib
):
    source, files, _, _ = release(form)
    files = {key: value for key, value in (files | {name: content}).items() if value}
    status, out, err = naslib("data", "import", source, written(tmp_path / "release", files))
    assert (status, out) == (2, "")
    assert message in err
    assert not (tmp_path / "cache").exists()


def test_the_real_fashion_mnist_of_debian():
    source = images.FashionMnist()
    if source.installed() is None:
        pytest.skip("needs Debian's dataset-fashion-mnist")
    data = official.with_last_held_out("fashion-mnist", 0.5)
    assert (len(data.search.train), len(data.search.valid), data.notes) == (30_000, 30_000, ())
    assert data.test.targets.bincount().tolist() == [1000] * 10
    assert data.search.train.targets[:5].tolist() == [9, 0, 0, 3, 0]
    normalised = data.search.task.normalised(data.search.train.inputs[:5000])
    assert (normalised.mean(), normalised.std()) == pytest.approx((0, 1), abs=0.02)
