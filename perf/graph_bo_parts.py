"""What graph-bo gains from objectives, sources, curves and scores, on tables it was not tuned on.

    python perf/graph_bo_parts.py [objectives] [sources] [curves] [scores] [--seeds 20]

Ranks are as in quality.py. It needs the tables (``naslib data fetch all``), the recorded
scores (``naslib data fetch nasbench201-zero-cost``) and the extra ``bridges``.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import naslib_core as nas
from naslib_core.analysis.fronts import hypervolume

sys.path.append(str(Path(__file__).parent))

from quality import log_ranks, study

OBJECTIVES = {
    "nasbench201/cifar100": "latency",
    "transnas-macro/normal": "parameters",
    "nasbench-graph/physics": "parameters",
    "nmt-hpo/sw-en": "latency",
}
SOURCES = {
    "nasbench201/cifar100": "nasbench201/imagenet16-120",
    "transnas-macro/normal": "transnas-macro/segmentsemantic",
    "nasbench-graph/physics": "nasbench-graph/cs",
    "nas-hpo/parkinsons": "nas-hpo/slice",
}
CURVES = ("nasbench-nlp/wikitext2", "nmt-hpo-curves/sw-en", "nmt-hpo-curves/ru-en")
ALONE, MOST = 40, 60


def lacking(table, objective, front, split):
    """Return the percentage of the table's hypervolume on that split that each front lacks."""
    sign = -1 if table.metric.maximize else 1
    every = np.column_stack(
        [sign * getattr(table.final, f"mean_{split}"), table.columns[objective]]
    )
    every = every[np.isfinite(every).all(axis=1)]
    if not len(every):
        return pd.Series(dtype=float)
    reference = every.max(axis=0)
    volumes = front.groupby(["method", "seed"])[[split, objective]].apply(
        lambda own: hypervolume(own.to_numpy() * [sign, 1], reference)
    )
    return 100 * (1 - volumes / hypervolume(every, reference))


def objectives(seeds):
    """The hypervolume that is lacking after 100 evaluations."""
    methods = ["graph-bo", "nsga2", "optuna:sampler=tpe", "optuna:sampler=nsga2"]
    for name, objective in OBJECTIVES.items():
        table = nas.get_benchmark(name)
        front = study(methods, table, seeds, 100, objectives=[objective]).front()
        for split in ("valid", "test"):
            if len(gaps := lacking(table, objective, front, split)):
                each = gaps.groupby("method")
                shown = (f"{m} {each.mean()[m]:.2f} ± {each.sem()[m]:.2f}" for m in methods)
                print(f"{name} ({objective}, {split})", *shown, sep="   ", flush=True)


def changed(source, change):
    """Return a table with the mean results of another, changed."""
    values = change(np.array(source.final.mean_valid))[:, None, None]
    cells = list(source.space.architectures())
    recordings = [nas.Recording([1], values)]
    return nas.Table("changed", source.space, cells, recordings, metric=source.metric)


def course(table, seeds, **options):
    """Return the mean log rank after each evaluation, and the mean test regret at the end."""
    results = study("graph-bo", table, seeds, MOST, **options)
    changes, means = results.incumbents().sort_values("trial", kind="stable"), []
    for spent in range(1, MOST + 1):
        latest = changes[changes.evaluations <= spent].drop_duplicates("seed", keep="last")
        means.append(log_ranks(table, latest.valid).mean())
    return np.array(means), results.final().test_regret.mean()


def sources(seeds):
    """The evaluations that it takes to reach the rank that 40 reach without a source."""
    courses = {}
    for name, other in SOURCES.items():
        table, related = nas.get_benchmark(name), nas.get_benchmark(other)
        given = {
            "none": [],
            "related": [related],
            "reversed": [changed(related, np.negative)],
            "shuffled": [changed(related, np.random.default_rng(0).permutation)],
        }
        found = {kind: course(table, seeds, sources=each) for kind, each in given.items()}
        courses[name] = pd.DataFrame({kind: means for kind, (means, _) in found.items()})
        print(name, "test regret", {kind: f"{regret:.3g}" for kind, (_, regret) in found.items()})
    courses["all"] = sum(courses.values()) / len(courses)
    for name, means in courses.items():
        reached = means <= means["none"][ALONE - 1]
        needed = (reached.idxmax() + 1).where(reached.any(), np.inf)
        ranks = np.exp(means.loc[ALONE - 1]).round(1)
        print(f"{name:24} needs {needed.to_dict()}, and ranks at {ALONE} {ranks.to_dict()}")


def ranks_of(methods, name, seeds, evaluations):
    table = nas.get_benchmark(name)
    final = study(methods, table, seeds, evaluations).final()
    means = final.assign(rank=log_ranks(table, final.valid)).groupby("method", sort=False)
    shown = pd.DataFrame({"rank": np.exp(means["rank"].mean()), "test": means.test_regret.mean()})
    print(f"{name} at {evaluations}", shown.round(2).to_string(), sep="\n", flush=True)


def curves(seeds):
    """The rank and the test regret after 10 evaluations, with and without early stopping."""
    for name in CURVES:
        ranks_of(["graph-bo", "graph-bo:stopping=false", "asha"], name, seeds, 10)


def scores(seeds):
    """The rank and the test regret after 15 evaluations, with and without zero-cost scores."""
    methods = ["graph-bo", "graph-bo:scores=synflow+naswot+jacov"]
    ranks_of(methods, "nasbench201/imagenet16-120", seeds, 15)


def main():
    parts = {part.__name__: part for part in (objectives, sources, curves, scores)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    for name in options.parts:
        print(f"\n{parts[name].__doc__}")
        parts[name](options.seeds)


if __name__ == "__main__":
    main()
