"""How long a module takes to predict, on this machine."""

from __future__ import annotations

import contextlib
import itertools
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import torch
from torch import nn

from naslib_core.benchmark.trainer import Timings
from naslib_core.errors import InputError, quoted
from naslib_torch import exporting
from naslib_torch.calling import as_tensors, called, evaluating
from naslib_torch.devices import CPU, sent
from naslib_torch.quiet import undisturbed
from naslib_torch.seeding import seeded

_WARMING, _FEWEST = 3, 10


def latency(
    module: nn.Module,
    example: Any,
    *,
    runtime: Literal["torch", "onnxruntime"] = "torch",
    threads: int = 1,
    seconds: float = 0.3,
) -> float:
    """Return the seconds that a module takes for one call, measured here.

    It is the time of the fastest of many calls in evaluation mode, since other programs only ever
    add to it. This library's trainings on the same machine pause meanwhile.

    Args:
        module: Any module. It runs on the device that it is on, and is left as it was.
        example: The batch to time, usually of one example: a tensor or an array, a tuple of
            arguments, or a dict of them by name.
        runtime: ``"onnxruntime"`` exports the module, which takes seconds, and times it on the CPU.
        threads: The CPU threads that a call may use.
        seconds: For how long to repeat the call. It is made at least ten times.

    Returns:
        The latency in seconds.

    Examples:
        >>> seconds = nt.latency(torch.nn.Linear(8, 2), torch.zeros(1, 8), seconds=0.05)
        >>> seconds > 0
        True
    """
    exporting.require_module(module)
    if runtime not in ("torch", "onnxruntime"):
        raise InputError(f"runtime={quoted(runtime)} is unknown; choose torch or onnxruntime")
    if not (isinstance(threads, int) and 1 <= threads <= 1024):
        raise InputError(f"threads={quoted(threads)} must be a whole number from 1 to 1,024")
    if not (isinstance(seconds, int | float) and 0 <= seconds <= 50):
        raise InputError(f"seconds={quoted(seconds)} must be a number from 0 to 50")
    example = as_tensors(example)
    if runtime == "onnxruntime":
        content = exporting.onnx_of(module, example, any_batch=False)
        return _fastest(exporting.runner(content, threads)(example), seconds)
    device = next((x.device for x in itertools.chain(module.parameters(), module.buffers())), CPU)
    call = partial(called, module, sent(example, device))

    def finished() -> None:
        call()
        torch.get_device_module(device).synchronize(*[device] * (device.type == "cuda"))

    with contextlib.ExitStack() as undo, evaluating(module), seeded(0):
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads)
        return _fastest(call if device.type == "cpu" else finished, seconds)


def _fastest(call: Callable[[], object], seconds: float) -> float:
    Timings.count += 1
    with undisturbed():
        for _ in range(_WARMING):
            call()
        least, count, end = math.inf, 0, time.perf_counter() + seconds
        while (began := time.perf_counter()) < end or count < _FEWEST:
            call()
            least, count = min(least, time.perf_counter() - began), count + 1
    return least
