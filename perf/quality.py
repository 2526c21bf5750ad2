"""How good the architectures are that graph-bo finds, on tables that it was not tuned on.

    python perf/quality.py --out runs/quality

The measure is the geometric mean over seeds of the incumbent's rank among all of a table's
architectures by mean validation result; tied architectures share their middle rank. The peers get
60 evaluations, and graph-bo gets 30 and, in other runs, 60. Every method has a study folder of its
own under --out, so a second call makes only the runs that are missing. It needs the tables
(``naslib data fetch all``) and the extra ``bridges``. A run of CQR takes a minute or two;
--cqr and the like set a peer's seeds, and 0 leaves it out.
"""

import argparse
import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import naslib_core as nas

# The suite "recommended", less the table without choices, which no peer can search, and pubmed.
TABLES = [
    *("nasbench201/cifar100", "accel-nasbench/imagenet", "transnas-macro/normal"),
    *("transnas-micro/room-layout", "nasbench-mr/seg", "nasbench-mr/video-p"),
    *("nasbench-graph/physics", "nasbench-graph/proteins", "nasbench-bert/glue"),
    *("nmt-hpo/sw-en", "nas-hpo/parkinsons", "nasbench-graph/pubmed"),
]
PEERS = {
    "TPE": "optuna:sampler=tpe",
    "GP": "optuna:sampler=gp",
    "CQR": "syne-tune:searcher=cqr",
    "SMAC": "smac",
}


def study(method, tables, seeds, evaluations, **options):
    """Run or reopen a study, and stop if a run failed."""
    budget = nas.Budget(evaluations=evaluations)
    results = nas.compare(
        method, tables, seeds=seeds, budget=budget, baselines=False, progress=False, **options
    )
    if (results.final().status != "ok").any():
        raise SystemExit(f"runs of {method} failed: {results.final().error.dropna().iloc[0]}")
    return results


def log_ranks(table, values):
    """Return the logarithm of the rank of each mean validation result in a table."""
    sign = -1 if table.metric.maximize else 1
    # Rounded, since equal means of different trainings differ in their last bits.
    losses = np.sort(np.float32(sign * table.final.mean_valid))
    own = np.float32(sign * np.asarray(values))
    return np.log((losses.searchsorted(own) + losses.searchsorted(own, "right") + 1) / 2)


def scored(label, method, seeds, evaluations, out):
    """Return a row for each run, with the logarithm of its answer's rank."""
    folder = out / (re.sub(r"\W", "-", method) + f"-{evaluations}")
    final = study(method, TABLES, seeds, evaluations, out=folder).final().query("seed <= @seeds")
    final = final.assign(method=label, log_rank=np.nan)
    for name in TABLES:
        rows = final.benchmark == name
        final.loc[rows, "log_rank"] = log_ranks(nas.get_benchmark(name), final.valid[rows])
    return final


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--out", type=Path, default=Path("runs/quality"))
    parser.add_argument("--seeds", type=int, default=50, help="for graph-bo and random search")
    for label in PEERS:
        parser.add_argument(f"--{label.lower()}", type=int, default=50 if label == "TPE" else 10)
    options = parser.parse_args()
    plan = [(f"ours {n}", "graph-bo", options.seeds, n) for n in (30, 60)]
    peers = {label: seeds for label in PEERS if (seeds := getattr(options, label.lower()))}
    plan += [(label, PEERS[label], seeds, 60) for label, seeds in peers.items()]
    plan += [("random", "random-search", options.seeds, 60)]
    runs = pd.concat([scored(*entry, options.out) for entry in plan])

    groups, labels = runs.groupby(["benchmark", "method"]), [entry[0] for entry in plan]
    means = groups.log_rank.mean().unstack().loc[TABLES, labels]
    means["best peer"] = means[list(peers)].min(axis=1)
    # On the others, a peer's suggestion is moved to the nearest row, which may cost it something.
    whole = [name for name in TABLES if nas.get_benchmark(name).space.complete]
    means.loc["all"], means.loc["whole spaces"] = means.mean(), means.loc[whole].mean()
    print(np.exp(means).round(1).to_string(), end="\n\n")
    errors = np.sqrt((groups.log_rank.sem() ** 2).groupby("method").mean() / len(TABLES))
    print("The 95% interval of 'all', as a factor", np.exp(1.96 * errors).round(2).to_dict())

    print("\nThe p-value of a rank test that graph-bo is behind at 60, uncorrected")
    ranks = groups.log_rank.apply(list)
    behind = {
        peer: [
            stats.mannwhitneyu(ranks[t, "ours 60"], ranks[t, peer], alternative="greater").pvalue
            for t in TABLES
        ]
        for peer in peers
    }
    print(pd.DataFrame(behind, TABLES).round(3).to_string(), end="\n\nMean test regret\n")
    regrets = groups.test_regret.mean().unstack().loc[TABLES, labels].dropna()
    print(regrets.to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
