"""Handing an executor seeds in batches, and finding the run behind a crash."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from naslib_core.execution.executors import Executor
from naslib_core.execution.worker import Crashed
from naslib_core.harness.batch import Batch, FinishedBatch
from naslib_core.store.shard import RunRecord

_MOST_SEEDS = 5000


def dispatch(batches: Sequence[Batch], executor: Executor) -> Iterator[tuple[Batch, FinishedBatch]]:
    """Get every seed run once, and yield the runs as they finish.

    A dead process may have been killed from outside, so its seeds are tried again, one at first. A
    run is blamed only when it has died twice on its own.
    """
    waiting, running = deque(batches), 0
    sizes: dict[str, int] = {}
    deaths: Counter[tuple[str, tuple[int, ...]]] = Counter()
    while waiting or running:
        while waiting and running < executor.capacity:
            batch = waiting.popleft()
            # Towards the end, split what is left so that no worker stands idle.
            parts = executor.capacity if len(waiting) < executor.capacity else 1
            size = min(math.ceil(len(batch.seeds) / parts), sizes.get(batch.key, _MOST_SEEDS))
            if size < len(batch.seeds):
                waiting.appendleft(replace(batch, seeds=batch.seeds[size:]))
            executor.submit(replace(batch, seeds=batch.seeds[:size]))
            running += 1
        for batch, result in executor.collect():
            running -= 1
            if isinstance(result, Crashed):
                sizes[batch.key] = 1
                deaths[batch.key, batch.seeds] += 1
                guilty = len(batch.seeds) == 1 and deaths[batch.key, batch.seeds] > 1
                result = _failure(batch, result) if guilty else None
            elif result is not None and batch.key in sizes:
                sizes[batch.key] = min(2 * sizes[batch.key], _MOST_SEEDS)
            if left := batch.seeds[len(result.seeds) if result else 0 :]:
                waiting.appendleft(replace(batch, seeds=left))
            if result is not None:
                yield batch, result


def _failure(batch: Batch, crash: Crashed) -> FinishedBatch:
    limit = batch.options.time_limit
    if limit is not None and crash.seconds >= limit:
        ended, error = "time limit", f"the run passed its time limit of {limit:g} seconds"
    else:
        ended, error = "crash", f"the run ended its process twice ({crash.detail})"
    return FinishedBatch.of(
        [RunRecord(seed=batch.seeds[0], ended=ended, error=error)], batch.options.threads
    )
