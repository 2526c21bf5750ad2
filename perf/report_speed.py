"""The CPU time and the size of the report of 30 methods on 40 benchmarks.

    python perf/report_speed.py DIR

The study is made in DIR unless it is there, so that another release can report on the same one.
Its tables are made up, with learning curves and times, so each has four panels of curves.
"""

import itertools
import sys
import time
from pathlib import Path

import numpy as np

import naslib_core as nas

METHODS = [
    f"regularized-evolution:population={p},tournament={t}"
    for p in range(5, 33, 4)
    for t in (2, 3, 4, 5)
]


def table(number):
    rng = np.random.default_rng(number)
    space = nas.GraphSpace.from_choices({f"layer{i}": list("abcd") for i in range(6)})
    rows = np.array(list(itertools.product(range(4), repeat=6)))
    quality = 85 + rng.normal(size=(6, 4))[np.arange(6), rows].sum(axis=1) + rng.normal(size=4096)
    truth = quality[:, None, None] - np.array([6.0, 2.0, 0.0])
    valid, test = truth + 0.5 * rng.normal(size=(2, 4096, 3, 3))
    recording = nas.Recording((1, 2, 4), valid, test=test, seconds=rng.uniform(5, 15, (4096, 3)))
    metric = nas.Metric("accuracy", unit="%", maximize=True)
    return nas.Table(f"made-up/table-{number}", space, rows, [recording], metric=metric)


def main(folder):
    if not (folder / "study.json").exists():
        tables, budget = map(table, range(40)), nas.Budget(evaluations=100)
        nas.compare(METHODS, tables, seeds=20, budget=budget, out=folder, progress=False)
    began = time.process_time()
    page = nas.load(folder).report()
    seconds = time.process_time() - began
    paper = sum(path.stat().st_size for path in (folder / "paper").iterdir())
    print(f"{seconds:.1f} s; page {page.stat().st_size / 1e6:.1f} MB, paper/ {paper / 1e6:.1f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
