"""The device that a benchmark trains on: finding it, computing repeatably, and its memory."""

from __future__ import annotations

import contextlib
import functools
import os
import platform
import warnings
from collections.abc import Iterator
from typing import Any, TypeVar, cast

import filelock
import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from naslib_core.data import data_folder
from naslib_core.errors import InputError, quoted

T = TypeVar("T")

CPU = torch.device("cpu")

_NO_MEMORY = (
    "DefaultCPUAllocator",
    "CUDA error: out of memory",
    "CUBLAS_STATUS_ALLOC_FAILED",
    "CUDNN_STATUS_ALLOC_FAILED",
    "DEVICE_ALLOCATION_FAILED",
    "MPS backend out of memory",
)
_OWN_CONTEXT = 2**30
"""The bytes that CUDA's libraries may hold for this process, outside torch's allocator."""


def named(device: str | torch.device) -> torch.device:
    """Return the device of that name. It need not exist here, since only workers may train."""
    try:
        return torch.device(device)
    except (RuntimeError, TypeError) as error:
        raise _unusable(device, error) from None


def require(device: torch.device) -> None:
    """Refuse a device that this machine lacks, without taking any of its memory."""
    try:
        count = torch.get_device_module(device).device_count()
    except RuntimeError as error:
        raise _unusable(str(device), error) from None
    if device.type != "cpu" and (device.index or 0) >= count:
        raise _unusable(str(device), f"torch {torch.__version__} finds {count} of its kind")


@functools.cache
def usable(device: torch.device) -> torch.device:
    """Return a device as this process reaches it, or refuse it."""
    reached = _among_visible(device)
    if device.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # for repeatable products
    try:
        torch.zeros(1, device=reached).item()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise _unusable(str(device), error) from None
    if device.type == "cuda":
        _claim(str(torch.cuda.get_device_properties(reached).uuid))
    return reached


def _unusable(device: object, error: object) -> InputError:
    reason = str(error).partition("\n")[0][:200]
    return InputError(f"device={quoted(device)} cannot be used here ({reason}); try device=cpu")


def _among_visible(device: torch.device) -> torch.device:
    """A worker sees one GPU, so in one that is asked for ``cuda:1`` that has to be the one."""
    machines = os.environ.get("NASLIB_GPUS", "").split(",")
    if device.type != "cuda" or device.index is None or machines == [""]:
        return device
    if device.index >= len(machines):
        return device
    if os.environ["CUDA_VISIBLE_DEVICES"] != machines[device.index]:
        if torch.cuda.is_initialized():
            raise InputError(
                f"device={device} cannot be used by a worker that has trained on another GPU; "
                "give all benchmarks of a study the same device"
            )
        os.environ["CUDA_VISIBLE_DEVICES"] = machines[device.index]
    return torch.device("cuda", 0)


@functools.cache
def _claim(gpu: str) -> filelock.BaseFileLock:
    """Mark a GPU as in use until this process ends, and warn if another process has."""
    lock = filelock.FileLock(
        data_folder() / "locks" / f"{platform.node()}-training-{gpu}", thread_local=False
    )
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        warnings.warn(
            "several processes train on one GPU, and so share its memory and its time; "
            "run one job for each GPU",
            stacklevel=2,
        )
    return lock


@contextlib.contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """On a GPU, run the block with deterministic algorithms and without TF32."""
    if device.type != "cuda":
        yield
        return
    backends: Any = torch.backends
    products = (backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn)
    settings: list[tuple[Any, str, Any]] = [(kind, "fp32_precision", "ieee") for kind in products]
    settings.append((backends.cudnn, "benchmark", False))
    with contextlib.ExitStack() as undo:
        for owner, name, value in settings:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        if not torch.are_deterministic_algorithms_enabled():
            undo.callback(torch.use_deterministic_algorithms, False)
            torch.use_deterministic_algorithms(True, warn_only=True)
        yield


def sent(values: T, device: torch.device) -> T:
    """Return tensors, however nested, on a device. The copies to a GPU do not wait for it."""

    def send(tensor: Tensor) -> Tensor:
        if device.type == "cuda" and tensor.is_cpu:
            return tensor.pin_memory().to(device, non_blocking=True)
        return tensor.to(device)

    return cast(
        T, send(values) if isinstance(values, Tensor) else tree_map_only(Tensor, send, values)
    )


def too_large(error: BaseException, device: torch.device) -> bool:
    """Say whether an error means that a network does not fit into the device's memory.

    If other processes hold over a tenth of a GPU, the network is not to blame, and the study stops.
    """
    kinds = (MemoryError, torch.OutOfMemoryError)
    if not (isinstance(error, kinds) or any(words in str(error) for words in _NO_MEMORY)):
        return False
    if device.type == "cuda":
        free, total = torch.cuda.mem_get_info(device)
        others = total - free - torch.cuda.memory_reserved(device) - _OWN_CONTEXT
        if others > total / 10:
            raise InputError(
                f"the GPU ran out of memory while other processes held about {others / 2**30:.0f} "
                f"of its {total / 2**30:.0f} GiB; stop them, or run one job for each GPU"
            ) from error
    return True
