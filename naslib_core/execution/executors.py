"""Where work runs: in this process, or in child processes on this machine."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent import futures
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from naslib_core.execution.portable import Portable
from naslib_core.execution.worker import Work, Worker, gpu_for

if TYPE_CHECKING:
    from distributed import Client


class Executor(ABC):
    """Takes work, and hands back what became of it. Leaving its ``with`` block stops all work."""

    name: str

    slots: int = 1
    """How much work can run at once, as of now."""

    @property
    def capacity(self) -> int:
        """How much work it wants to hold at once."""
        return self.slots

    @abstractmethod
    def submit(self, work: Work) -> None:
        """Start some work."""

    @abstractmethod
    def collect(self) -> list[tuple[Any, Any]]:
        """Wait a while, and return the work that has ended, each with its result.

        The result is ``Crashed`` if its process died, and ``None`` if it was lost through no fault
        of its own. What the work raised is raised.
        """

    def drain(self, waiting: deque[Any]) -> Iterator[tuple[Any, Any]]:
        """Yield all work with its result, as ``collect`` does. The caller may queue more."""
        running = 0
        while waiting or running:
            while waiting and running < self.capacity:
                self.submit(waiting.popleft())
                running += 1
            for ended in self.collect():
                running -= 1
                yield ended

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:  # noqa: B027 - optional, so not abstract
        """Stop whatever still runs."""


class InProcess(Executor):
    """Runs work when it is collected."""

    name = "in process"

    def submit(self, work: Work) -> None:
        self._work = work

    def collect(self) -> list[tuple[Any, Any]]:
        return [(self._work, self._work())]


@dataclass(frozen=True)
class _Opening:
    parts: Sequence[Portable[Any]]
    trains = False

    def __call__(self) -> None:
        for part in self.parts:
            part.get()


class Processes(Executor):
    """Runs work in ``jobs`` child processes. It refuses at once what they would not run alike."""

    name = "local processes"

    def __init__(self, parts: Sequence[Portable[Any]], jobs: int, threads: int) -> None:
        for part in parts:
            part.pack(remote=False)
        self.slots = jobs
        self._workers = [Worker(gpu_for(number), threads) for number in range(jobs)]
        self._idle = self._workers[::-1]
        self._waiters = futures.ThreadPoolExecutor(jobs)
        self._running: dict[futures.Future[Any], tuple[Work, Worker]] = {}
        if with_user_code := [part for part in parts if part.variables]:
            try:
                self._workers[0].run(_Opening(with_user_code))
            except BaseException:
                self.__exit__()
                raise

    def submit(self, work: Work) -> None:
        worker = self._idle.pop()
        self._running[self._waiters.submit(worker.run, work)] = (work, worker)

    def collect(self) -> list[tuple[Any, Any]]:
        done, _ = futures.wait(self._running, return_when=futures.FIRST_COMPLETED)
        future = min(done, key=lambda future: future.exception() is not None)  # results come first
        work, worker = self._running.pop(future)
        self._idle.append(worker)
        return [(work, future.result())]

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.close()
        self._waiters.shutdown()


def executor_for(
    parts: Sequence[Portable[Any]],
    *,
    jobs: int = 1,
    scheduler: str | Client | None = None,
    threads: int = 1,
    apart: bool = False,
) -> Executor:
    """Return the executor for work made of these parts. ``apart`` rules out this process."""
    if scheduler is not None:
        from naslib_core.execution.cluster import Cluster

        return Cluster(parts, scheduler, threads)
    return Processes(parts, jobs, threads) if jobs > 1 or apart else InProcess()
