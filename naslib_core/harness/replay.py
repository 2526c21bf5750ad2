"""Whether a method, as it is now, would have made a stored run. Nothing is trained."""

from __future__ import annotations

import json
import math
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from naslib_core.benchmark import Outcome, Query
from naslib_core.benchmark.gate import recall
from naslib_core.harness.session import Session
from naslib_core.harness.simulation import simulate
from naslib_core.harness.testbed import Testbed
from naslib_core.registry.method import Method
from naslib_core.store.shard import ANSWERS, NESTED, without_times

COLUMNS = (
    "seed",
    "status",
    "ended",
    "overhead_seconds",
    "trial_count",
    "trials",
    "incumbents",
    "log",
    ANSWERS,
)


def difference(testbed: Testbed, method: Method, run: dict[str, Any]) -> str | None:
    """Feed a run's results to the method, and say where it first acts otherwise, if it does.

    A run that failed is compared as far as it got.
    """
    recall(testbed.limits, run["log"])
    session, raised = Session(testbed, method, run["seed"]), ""
    live = testbed.benchmark.kind == "live"
    try:
        simulate(session, _recorded(testbed, run) if live else testbed.benchmark.train)
    except (Exception, SystemExit) as error:
        raised = f"{type(error).__name__}: {error}"
    then = [_trial(row) for row in run["trials"]]
    now = [_trial(row) for row in session.recorded().stored]
    if run["status"] != "ok":
        now = now[: len(then)]
    elif raised:
        return f"it now raises {raised}"
    else:
        then += [_incumbent(row["architecture"], row["trial"]) for row in run["incumbents"]]
        now += [_incumbent(change.identity.text, change.trials) for change in session.changes]
        rows = zip(*[iter(session.log)] * len(NESTED["log"]), strict=True)
        then += map(_logged, without_times(run["log"]))
        now += map(_logged, without_times(dict(zip(NESTED["log"], r, strict=True)) for r in rows))
    pairs = zip([*then, "nothing"], [*now, "nothing"], strict=False)
    for number, (old, new) in enumerate(pairs, start=1):
        if old != new:
            return f"request {number} was {old}, and is now {new}"
    return None


def _trial(row: dict[str, Any]) -> str:
    earlier = "".join(f", {key} {row[key]}" for key in ("resume", "parent") if row[key])
    return f"{row['architecture']} ({row['phase']}, fidelity {row['fidelity']}{earlier})"


def _incumbent(text: str, trials: int) -> str:
    return f"the answer {text} after {trials} trials"


def _logged(row: dict[str, Any]) -> str:
    value = row["number"] if row["text"] is None else row["text"]
    return f"the logged {row['name']}={'nan' if value is None else value} of trial {row['trial']}"


def _recorded(testbed: Testbed, run: dict[str, Any]) -> Callable[[Query], Outcome]:
    """Return what answers from a live run's record. What it lacks outlasts any budget."""
    answers: defaultdict[tuple[str, int], deque[Outcome]] = defaultdict(deque)
    for text, fidelity, *answer in json.loads(run[ANSWERS] or "[]"):
        answers[text, fidelity].append(Outcome(*answer))
    if run[ANSWERS] is None:  # format 1 has the trials alone, without their measures
        before, measurer = 0.0, testbed.benchmark.measurer() or (lambda _: {})
        for row in run["trials"]:
            measures = dict.fromkeys(testbed.benchmark.measures, math.nan)
            measures |= measurer(testbed.space.parse(row["architecture"]))
            seconds, before = row["train_seconds"] - before, row["train_seconds"]
            outcome = Outcome(row["value"], seconds, row["training"], measures)
            answers[row["architecture"], row["fidelity"]].append(outcome)

    def train(query: Query) -> Outcome:
        known = answers[testbed.space.format(query.architecture), query.fidelity]
        return known.popleft() if known else Outcome(math.nan, 1e30)

    return train
