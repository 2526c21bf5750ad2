"""Run the two studies of docs/leaderboard.md, and print its tables.

    python examples/leaderboard.py runs/leaderboard

It needs the extras ``tables`` and ``bridges``, and the tables of the suite ``recommended``. A
repeated call goes on where it stopped. Nearly all of the time goes to the last three methods.
"""

import os
import sys
from pathlib import Path

import pandas as pd

import naslib_core as nas

BUDGETS, SEEDS = (20, 60), 10
METHODS = [
    *("regularized-evolution", "local-search", "reinforce", "tpe"),
    *("graph-bo", "forest-bo", "bananas", "nasbowl", "weaknas"),
    *("successive-halving", "hyperband", "asha", "bohb", "dehb"),
    *("optuna:sampler=tpe", "optuna:sampler=gp", "smac", "syne-tune:searcher=cqr"),
]


def run(evaluations, folder):
    return nas.compare(
        METHODS,
        "recommended",
        seeds=SEEDS,
        budget=nas.Budget(evaluations=evaluations),
        skip_unmet=True,
        jobs=os.cpu_count(),
        out=folder / f"{evaluations}-evaluations",
    )


def print_table(cells):
    """Print a frame of text, with a row for each method, as Markdown."""
    rows = [[f"`{method}`", *row] for method, *row in cells.fillna("").itertuples()]
    lines = [["Method", *cells.columns], ["---"] * (1 + cells.shape[1]), *rows]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n")


def show(studies):
    """Print the average ranks at every budget, and the regrets at the largest."""
    columns = {}
    for evaluations, results in sorted(studies.items(), reverse=True):
        ranks = results.ranks().set_index("method")
        print(f"At {evaluations}:", ranks.drop(columns="rank").iloc[0].to_dict(), end="\n\n")
        regrets = results.normalised_regret().set_index("method").loc[ranks.index]
        columns[f"Rank at {evaluations}"] = ranks["rank"].map("{:.1f}".format)
        columns[f"Regret at {evaluations}"] = regrets.apply(
            lambda row: f"{row.normalised_regret:.2f} ({row.low:.2f} to {row.high:.2f})", axis=1
        )
    overall = pd.concat(columns, axis=1)
    print_table(overall)

    summary = studies[max(studies)].summary()
    summary["cell"] = [
        ("**{:.3g}**" if row.rank == 1 else "{:.3g}").format(row.regret)
        for row in summary.itertuples()
    ]
    order = dict.fromkeys([*overall.index, *summary.method])
    for split, part in summary.groupby("split"):
        print(f"Regret on the split {split}:", end="\n\n")
        cells = part.pivot(index="method", columns="benchmark", values="cell")
        print_table(cells.loc[[method for method in order if method in cells.index]])


if __name__ == "__main__":
    show({evaluations: run(evaluations, Path(sys.argv[1])) for evaluations in BUDGETS})
