"""Trials per CPU second: this tree beside an earlier release, and ASHA beside Optuna's pruner.

    naslib data fetch nasbench201
    python perf/release_speed.py [--release 371da24]

One thread, NAS-Bench-201 CIFAR-10, 200 evaluations a run, the whole ``compare`` call. The release
is taken from git. Each round runs both trees, in a process each, and a figure is the median round.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PRUNER = "optuna:sampler=random,pruner=successive-halving,eta={}"
SEEDS = {"random-search": 500, "regularized-evolution": 500}
SEEDS |= {"asha:eta=9": 60, PRUNER.format(9): 2, "asha:eta=4": 60, PRUNER.format(4): 2}


def speed(method, seeds):
    import naslib_core as nas

    with tempfile.TemporaryDirectory() as out:
        options = {"budget": nas.Budget(evaluations=200), "baselines": False, "progress": False}
        began = time.process_time()
        results = nas.compare(method, "nasbench201/cifar10", seeds=seeds, out=out, **options)
        seconds = time.process_time() - began
        return results.final().trial_count.sum() / seconds


def speeds_of(tree, methods):
    folders = [tree, *(tree / name for name in ("spaces", "optimizers", "plugins"))]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    command = [sys.executable, __file__, "--measure", *methods]
    return json.loads(subprocess.check_output(command, env=variables))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--release", default="371da24", help="a commit; by default 0.1.0")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--measure", nargs="+", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        for method in arguments.measure[:4]:
            speed(method, 1)  # imports are left out, for all alike
        print(json.dumps({method: speed(method, SEEDS[method]) for method in arguments.measure}))
        return
    ours = [method for method in SEEDS if not method.startswith("optuna")]
    with tempfile.TemporaryDirectory() as old:
        archive = subprocess.check_output(["git", "archive", arguments.release], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
        rounds = [
            (speeds_of(ROOT, SEEDS), speeds_of(Path(old), ours)) for _ in range(arguments.rounds)
        ]
    for method in SEEDS:
        line = f"{method:56}{statistics.median(new[method] for new, _ in rounds):9,.0f} a second"
        if method in ours:
            ratio = statistics.median(new[method] / old[method] for new, old in rounds)
            line += f"{ratio:7.2f} of the release's"
        if method.startswith("asha"):
            peer = PRUNER.format(method.partition("=")[2])
            line += (
                f"{statistics.median(new[method] / new[peer] for new, _ in rounds):5.0f}x Optuna"
            )
        print(line)


if __name__ == "__main__":
    main()
