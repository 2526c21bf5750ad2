"""A child process, whose death harms nobody else."""

from __future__ import annotations

import os
import signal
import threading
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from naslib_core.execution import provenance

if TYPE_CHECKING:
    import loky

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Work(Protocol):
    """Something to run, here or in another process. Its large parts are ``Portable``."""

    @property
    def trains(self) -> bool:
        """Whether it trains networks, and so wants a GPU to itself."""

    def __call__(self) -> Any:
        """Do the work, and return what can be pickled."""


@dataclass(frozen=True)
class Crashed:
    """The process died during the work, after this many seconds."""

    seconds: float
    detail: str


def _settle_in(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does

    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


def visible_gpus() -> list[str]:
    """Return the GPUs that this process may use, as ``CUDA_VISIBLE_DEVICES`` names them."""
    every = ",".join(map(str, range(len(provenance.gpus()))))
    return os.environ.get("CUDA_VISIBLE_DEVICES", every).replace(",", " ").split()


def gpu_for(number: int) -> str | None:
    """Return the GPU of this machine's n-th worker."""
    gpus = visible_gpus()
    return gpus[number % len(gpus)] if gpus else None


class Worker:
    """One child process, started when needed. With a pool to itself, a death names its work."""

    def __init__(self, gpu: str | None, threads: int) -> None:
        self._variables = dict.fromkeys(_THREAD_VARIABLES, str(threads))
        if gpu is not None:
            self._variables["CUDA_VISIBLE_DEVICES"] = gpu
            self._variables["NASLIB_GPUS"] = ",".join(visible_gpus())  # for device=cuda:1
        self._pool: loky.ProcessPoolExecutor | None = None
        self._closed = False
        self._lock = threading.Lock()

    def run(self, work: Work) -> Any:
        """Wait for the work, and return its result or ``Crashed``. What it raises is raised."""
        import loky

        with self._lock:
            if self._closed:
                return Crashed(0.0, "it was stopped")
            self._pool = pool = self._pool or loky.ProcessPoolExecutor(
                1, initializer=_settle_in, initargs=(os.getpid(),), env=self._variables
            )
        began = time.monotonic()
        try:
            return pool.submit(work).result()
        except loky.BrokenProcessPool as error:
            pool.shutdown(wait=False, kill_workers=True)
            self._pool = None
            codes = str(error).partition("The exit codes of the workers are ")[2].split("\n")[0]
            return Crashed(time.monotonic() - began, f"exit code {codes.strip('{}') or 'unknown'}")

    def close(self) -> None:
        """End the process, even in the middle of its work."""
        with self._lock:
            self._closed = True
            if self._pool is not None:
                self._pool.shutdown(wait=True, kill_workers=True)
