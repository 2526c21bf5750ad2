"""Running work on a Dask cluster. Results travel back as values, so no folder is shared."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import multiprocessing
import platform
import threading
import time
import uuid
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import filelock

from naslib_core.errors import InputError, import_extra
from naslib_core.execution import provenance
from naslib_core.execution.executors import Executor
from naslib_core.execution.portable import Portable, UnfitError
from naslib_core.execution.worker import Work, Worker, visible_gpus
from naslib_core.store.cache import data_folder
from naslib_core.store.manifest import Environment

if TYPE_CHECKING:
    from distributed import Client

_POLL_SECONDS = 0.25
_CONNECT_SECONDS = 10
_PATIENCE_SECONDS = 30
_QUEUED_FOR_EACH = 4  # an adaptive cluster grows only if it sees work that waits

_children = threading.local()
_choosing_gpu, _gpu_in_use = threading.Lock(), threading.Lock()


class _WorkerError(Exception):
    """A Dask worker cannot serve this call. The arguments are its address and the reason."""


def _differences(ours: Environment, theirs: Environment) -> list[str]:
    def versions(described: Environment) -> dict[str, str]:
        python = described.python.rpartition(".")[0]
        builds = {"Python": python, **described.libraries, **described.plugins}
        return {name: build.partition("+")[0] for name, build in builds.items()}  # as in +cu128

    here, there = versions(ours), versions(theirs)
    return [
        f"{name} {there[name]} (here {version})"
        for name, version in here.items()
        if there.get(name, version) != version
    ]


@functools.cache
def _own_gpu() -> tuple[str | None, object]:
    """Return this Dask worker's GPU, and the lock that keeps its place on the machine."""
    if len(gpus := visible_gpus()) < 2:
        return next(iter(gpus), None), None
    # It takes the first that is free, since dask-cuda puts each worker's own first.
    for turn, gpu in ((turn, gpu) for turn in itertools.count() for gpu in gpus):
        name = f"{platform.node()}-{gpu.replace('/', '-')}-{turn}"
        lock = filelock.FileLock(data_folder() / "locks" / name, thread_local=False)
        with contextlib.suppress(filelock.Timeout):
            lock.acquire(blocking=False)
            break
    return gpu, lock


def _on_worker(work: Work, expected: Environment, threads: int, caller: str) -> Any:
    """Run work in a child of the Dask worker, so that a crash or a time limit spares it."""
    from distributed import get_worker

    if differences := _differences(expected, provenance.environment()):
        raise _WorkerError(get_worker().address, f"it has {', '.join(differences)}")
    multiprocessing.current_process().daemon = False  # a daemon may have no children
    with _choosing_gpu:
        gpu, _ = _own_gpu()
    # A child serves one call, since the next may come with edited modules.
    if getattr(_children, "caller", None) != caller:
        if hasattr(_children, "worker"):
            _children.worker.close()
        _children.worker, _children.caller = Worker(gpu, threads), caller
    try:
        with _gpu_in_use if gpu and work.trains else contextlib.nullcontext():
            return _children.worker.run(work)
    except UnfitError as error:
        raise _WorkerError(get_worker().address, str(error)) from None


class Cluster(Executor):
    """Leaves it to Dask where work runs, so workers may come and go.

    One that has other library versions, or lacks a benchmark's data or has other data, says so
    before it runs anything; it is named, and gets no more work.
    """

    name = "dask"

    def __init__(
        self, parts: Sequence[Portable[Any]], scheduler: str | Client, threads: int
    ) -> None:
        self._distributed = import_extra("distributed", "cluster")
        for part in parts:
            part.pack(remote=True)
        self._owns_client = isinstance(scheduler, str)
        self._client: Any = self._connect(scheduler) if isinstance(scheduler, str) else scheduler
        if not isinstance(self._client, self._distributed.Client):
            raise InputError(f"scheduler={scheduler!r} must be an address or a distributed.Client")
        self._arguments = (provenance.environment(), threads, uuid.uuid4().hex)
        self._sent: dict[Any, tuple[Work, set[str] | None]] = {}
        self._unfit: dict[str, str] = {}
        self._warn_at = time.monotonic() + _PATIENCE_SECONDS
        self._look_around()

    def _connect(self, address: str) -> Any:
        try:
            return self._distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {address!r} ({error}); "
                "give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786"
            ) from None

    def _look_around(self) -> None:
        if self._client.status != "running":
            raise ConnectionError("the Dask scheduler is gone")
        present: dict[str, int] = self._client.nthreads()
        self._fit = present.keys() - self._unfit.keys()
        self._restricted = len(self._fit) < len(present)
        self.slots = max(sum(present[address] for address in self._fit), 1)
        if present and not self._fit:
            reasons = "; ".join(f"{address}: {self._unfit[address]}" for address in present)
            raise InputError(f"no Dask worker can run this study. {reasons}")
        if present:
            self._warn_at = time.monotonic() + _PATIENCE_SECONDS
        elif time.monotonic() > self._warn_at:
            warnings.warn("the Dask cluster has no workers; waiting for one", stacklevel=2)
            self._warn_at = math.inf

    @property
    def capacity(self) -> int:
        return self.slots * _QUEUED_FOR_EACH

    def submit(self, work: Work) -> None:
        allowed = self._fit if self._restricted else None
        future = self._client.submit(
            _on_worker, work, *self._arguments, workers=allowed, pure=False
        )
        self._sent[future] = (work, allowed)

    def collect(self) -> list[tuple[Any, Any]]:
        with (
            self._client.as_current(),
            contextlib.suppress(TimeoutError, self._distributed.CancelledError),
        ):
            self._distributed.wait(list(self._sent), _POLL_SECONDS, "FIRST_COMPLETED")
        done = sorted((f for f in self._sent if f.done()), key=lambda f: f.status != "finished")
        ended = [self._take(future) for future in done[:1]]
        self._look_around()
        stranded = [
            f for f, (_, allowed) in self._sent.items() if allowed and not allowed & self._fit
        ]
        return ended + [self._take(future) for future in stranded]

    def _take(self, future: Any) -> tuple[Work, Any]:
        work, _ = self._sent.pop(future)
        lost = (TimeoutError, self._distributed.CancelledError, self._distributed.KilledWorker)
        try:
            with contextlib.suppress(*lost):
                return work, future.result(timeout=_CONNECT_SECONDS) if future.done() else None
        except _WorkerError as error:
            address, reason = error.args
            if address not in self._unfit:
                self._unfit[address] = reason
                warnings.warn(f"Dask worker {address} is left out: {reason}", stacklevel=2)
        finally:
            future.cancel()
        return work, None

    def __exit__(self, *_: object) -> None:
        if self._client.status == "running":
            self._client.cancel(list(self._sent))
        if self._owns_client:
            self._client.close()
