"""Timing a search's answer once more, since a single timing may have been lucky."""

from __future__ import annotations

import statistics

from naslib_core.harness.testbed import Testbed
from naslib_core.store import search_events as events
from naslib_core.store.search_log import SearchLog


def measure_again(log: SearchLog, testbed: Testbed) -> None:
    """Take the best trial's timed measures again, and go on to the next best if they are over.

    Where the second timing breaks a limit that the first kept, the median of three decides.
    """
    benchmark, timed = testbed.benchmark, sorted(log.timed)
    with log.writing():
        while timed and (best := log.best) is not None and not best.checked:
            architecture = benchmark.space.parse(best.ask.architecture)
            again = {name: float(benchmark.costly_measures[name](architecture)) for name in timed}
            if not log.allows(best.measures | again):
                for name in timed:
                    third = float(benchmark.costly_measures[name](architecture))
                    again[name] = statistics.median([best.measures[name], again[name], third])
            log.append(events.Checked(id=best.ask.id, measures=again))
        log.discard_folders()
