"""A device that is not the CPU, for machines without a GPU. Run it as a script: it is global.

Its tensors hold real values. Like CUDA it refuses to mix them with the CPU's, and like MPS it has
no double precision and no kernels for lists of tensors. It shows nothing of timing, of cuDNN or of
a GPU's generators. It prints, as JSON, each check's result on the CPU and on the device.
"""

import collections
import json
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch.utils import backend_registration
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

import naslib_core as nas
import naslib_torch as nt
import own_models
import tiny_live
import toy_training
from naslib_core.benchmark.trainer import Meter

aten = torch.ops.aten
INDEXING = (aten.index.Tensor, aten.index_put_.default, aten._index_put_impl_.default)
crossings = collections.Counter()


class Backend(backend_registration._DummyBackendModule):
    def get_rng_state(self, device=0):
        return torch.zeros(1)

    def set_rng_state(self, state, device=0):
        pass

    def synchronize(self):
        pass


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        if held.dtype == torch.float64:
            raise TypeError("this device has no double precision")
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset()}
        made = cls._make_wrapper_subclass(
            cls, held.shape, **layout, dtype=held.dtype, device="sim:0"
        )
        made.held = held
        return made

    def __tensor_flatten__(self):
        return ["held"], None

    @staticmethod
    def __tensor_unflatten__(inner, *_):
        return Remote(inner["held"])

    @property
    def data(self):
        return self.detach()

    @data.setter
    def data(self, other):
        self.held = other.held

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if func is aten.copy_.default:
            return copied(args[1], args[0])
        check(func, args, kwargs)
        leaving = torch.device(kwargs.get("device") or "sim").type == "cpu"
        crossings["back"] += leaving or func is aten._local_scalar_dense.default
        named = held(kwargs) | dict.fromkeys(kwargs.keys() & {"device"}, "cpu")
        out = func(*held(args), **named)
        if leaving:
            return out
        return return_and_correct_aliasing(
            func, args, kwargs, tree_map_only(torch.Tensor, Remote, out)
        )


def held(values):
    return tree_map_only(Remote, lambda tensor: tensor.held, values)


def check(func, args, kwargs):
    if "foreach" in func.__name__ or "fused" in func.__name__:
        raise RuntimeError(f"this device has no {func}")
    operands = (args[0], args[2:]) if func in INDEXING else (args, kwargs)
    local = [x for x in tree_leaves(operands) if type(x) is torch.Tensor and x.numel()]
    written = func._schema.is_mutable and type(args[0]) is torch.Tensor
    if written or any(tensor.dim() for tensor in local):
        raise RuntimeError(f"{func} mixes the CPU's tensors with the device's")


def copied(source, target, non_blocking=False):
    crossings["there"] += isinstance(target, Remote) and not isinstance(source, Remote)
    held(target).copy_(held(source))
    return target


def install():
    backend_registration._setup_privateuseone_for_python_backend("sim", Backend())
    library = torch.library.Library("aten", "IMPL")
    makers = "empty.memory_format empty_strided arange arange.start arange.start_step zeros ones"
    for name in f"{makers} full rand randint randint.low randperm scalar_tensor".split():
        base, _, overload = name.partition(".")
        op = getattr(getattr(aten, base), overload or "default")
        library.impl(
            name, lambda *a, op=op, **k: Remote(op(*a, **k | {"device": "cpu"})), "PrivateUse1"
        )
    library.impl("_copy_from", copied, "PrivateUse1")
    library.impl("copy_", lambda target, source, *_: copied(source, target), "PrivateUse1")
    return library


def trained(benchmark, architecture):
    """Return the value of a training that is stopped and resumed."""
    paused = benchmark.train(nas.Query(architecture, 3, 1, 1))
    benchmark._latest = None
    return benchmark.train(nas.Query(architecture, 3, 3, 1, 1, paused.state)).value


def augmented(device):
    noisy = {"crop": 1, "flip": True, "cutout": 2, "mixup": 0.5, "clip": 1, "drop_path": 0.2}
    training = toy_training.toy(device=device, **noisy).recipe(3).training((0, 0), 1)
    return training.run_epoch()


def precise_regression(device):
    x = 1e9 + np.random.default_rng(0).normal(size=(16, 2))
    data = nt.from_tensors(*[(x, x.sum(axis=1))] * 3)
    return trained(nt.live_benchmark({"width": [2, 4]}, data, epochs=3, device=device), (1,))


def sliced(model):
    def searched(device):
        benchmark = own_models.benchmark(model, device=device, train_examples=16, valid_examples=8)
        run = tiny_live.played(
            "spos:epochs=2,candidates=2,distillation=true", benchmark, evaluations=9
        )
        return run.changes[-1].model.outcome.value

    return searched


def mixed_cells(device):
    run = tiny_live.played(
        "darts:order=2,epochs=1", tiny_live.needle(device=device), evaluations=30
    )
    return sum(np.square(run.weights[2]))


def scores(device):
    trainer = own_models.benchmark("cnn", device=device).trainer_factory(3)(Meter(), 0)
    return [trainer.proxy(name, (0,) * 5) for name in ("synflow", "naswot", "jacov", "snip")]


def table(device):
    benchmark = nas.get_benchmark(f"minibench/mnist1d:device={device}")
    benchmark.require_device()
    trainer = benchmark.trainer_factory(9)(Meter(), 0)
    assert trainer._recipe.device.type == device
    return len(trainer.offers)


def saved(device):
    benchmark = own_models.benchmark("cnn", device=device)
    with tempfile.TemporaryDirectory() as folder:
        benchmark.train_and_save((0,) * 5, Path(folder, "model.pt"), progress=False)
        model = benchmark.load_model(benchmark.space.values((0,) * 5), folder).to(device)
    example = np.ones((1, 1, 8, 8))
    assert nt.latency(model, example, seconds=0) > 0
    return model.predict(example)[0].tolist()


def crossings_of_an_epoch(device):
    """Return how many more copies an epoch makes with six times as many steps."""
    counts = []
    for size in (2, 12):
        benchmark = toy_training.toy(device=device, batch_size=size, train_examples=12, crop=1)
        training = benchmark.recipe(3).training((0, 0), 1)
        training.run_epoch()
        crossings.clear()
        training.run_epoch()
        counts.append(crossings.total())
    return counts[0] - counts[1]


CHECKS = {
    "augmented": augmented,
    "precise regression": precise_regression,
    "sliced cnn": sliced("cnn"),
    "sliced transformer": sliced("transformer"),
    "mixed cells": mixed_cells,
    "scores": scores,
    "table": table,
    "saved": saved,
    "crossings": crossings_of_an_epoch,
}

if __name__ == "__main__":
    registered = install()
    print(json.dumps({name: [run("cpu"), run("sim")] for name, run in CHECKS.items()}))
