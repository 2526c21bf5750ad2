"""graph-bo against Optuna's TPE and GP samplers on six real problems with ranges and conditions.

    python perf/real_problems.py [--out runs/real] [--methods METHOD ...]

The runs are kept in studies under the folder, so the slow peers run only once. For each problem it
prints the median over 20 seeds of the best loss; the share of pairs of runs in which ours is ahead
at 30 trainings, a tie counting half; and the trainings that ours needs for a peer's median at 60.
The exit status is 1 if graph-bo is behind a peer at 30 on the median problem.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import naslib_core as nas

sys.path.append(str(Path(__file__).parent))

from small_fits import PROBLEMS, benchmark

PEERS = ("optuna:sampler=tpe", "optuna:sampler=gp")
SEEDS, EARLY, LATE = 20, 30, 60


def curves(method, trainings, out):
    """Return for each problem the best loss so far, with a row a seed."""
    results = nas.compare(
        method,
        [benchmark(name) for name in PROBLEMS],
        seeds=SEEDS,
        budget=nas.Budget(evaluations=trainings),
        baselines=False,
        progress=False,
        out=out / method.replace(":", "-"),
    )
    assert set(results.final().status) == {"ok"}
    trials, found = results.trials(), {}
    for name in PROBLEMS:
        losses = trials[trials.benchmark == name].pivot(
            index="seed", columns="trial", values="value"
        )
        found[name] = np.minimum.accumulate(losses.fillna(np.inf).to_numpy(), axis=1)
    return found


def compared(ours, theirs):
    """Return our share of wins at 30, and the trainings in which we reach their median at 60."""
    first, second = ours[:, EARLY - 1, None], theirs[:, EARLY - 1]
    reached = np.flatnonzero(np.median(ours, axis=0) <= np.median(theirs[:, LATE - 1]))
    wins = np.mean(first < second) + np.mean(first == second) / 2
    return wins, reached[0] + 1 if len(reached) else np.inf


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("runs/real"))
    parser.add_argument("--methods", nargs="*", default=["graph-bo"])
    options = parser.parse_args()
    peers, behind = {peer: curves(peer, LATE, options.out) for peer in PEERS}, False
    for method in options.methods:
        ours = curves(method, LATE, options.out)
        for peer, theirs in peers.items():
            print(f"\n{method} against {peer}")
            heads = ("ours at 30", "theirs", "ours at 60", "theirs", "wins at 30", "to match 60")
            print(" " * 20 + "".join(f"{head:>12}" for head in heads))
            rows = {name: compared(ours[name], theirs[name]) for name in PROBLEMS}
            for name, (wins, needed) in rows.items():
                both = (side[name][:, n - 1] for n in (EARLY, LATE) for side in (ours, theirs))
                medians = "".join(f"{np.median(losses):12.4f}" for losses in both)
                print(f"{name:20}{medians}{wins:12.2f}{needed:12g}")
            wins, needed = np.median(list(rows.values()), axis=0)
            print(f"{'median problem':68}{wins:12.2f}{needed:12g}")
            behind |= method == "graph-bo" and wins < 0.5
    return int(behind)


if __name__ == "__main__":
    sys.exit(main())
