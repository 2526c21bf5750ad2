"""CPU time of the model-based methods beside Optuna's samplers, and how it grows.

    python perf/model_based_speed.py [METHOD ...]

One thread, NAS-Bench-201 on CIFAR-10, whole runs through ``compare``. Each method first makes a
short run that is not timed, so that imports do not count. Optuna's GP sampler takes about a
minute, and runs once. It needs ``naslib data fetch nasbench201`` and the extras ``bridges`` and
``torch``. Methods that are named run alone, and only their growth is shown.
"""

import sys
import time

import naslib_core as nas

GP, TPE = "optuna:sampler=gp", "optuna:sampler=tpe"
METHODS = ["graph-bo", "graph-bo:scouting=0", "nasbowl", "forest-bo", "bananas", "weaknas"]


def seconds(method, benchmark, evaluations, seeds):
    """Return the CPU seconds of one run, as the mean over the seeds."""
    budget = nas.Budget(evaluations=evaluations)
    began = time.process_time()
    results = nas.compare(
        method, benchmark, seeds=seeds, budget=budget, baselines=False, progress=False
    )
    spent = time.process_time() - began
    final = results.final()
    if (final.status != "ok").any() or final.evaluations.min() < evaluations - 1:
        raise SystemExit(f"a run of {method} failed or ended early")
    return spent / seeds


def main():
    benchmark = nas.get_benchmark("nasbench201/cifar10")
    for method in sys.argv[1:]:
        seconds(method, benchmark, 12, 1)
        few, many = seconds(method, benchmark, 200, 3), seconds(method, benchmark, 2000, 1)
        print(f"{method}: {few:.2f} s at 200, {many:.1f} s at 2,000, growth {many / few:.1f}")
    if sys.argv[1:]:
        return
    short = {}
    for method in (TPE, *METHODS, GP):
        seconds(method, benchmark, 12, 1)
        short[method] = seconds(method, benchmark, 200, 1 if method == GP else 3)
    print(f"{'':22}{'s at 200':>10}{'GP / it':>10}{'it / TPE':>10}{'s at 2,000':>12}{'growth':>8}")
    for method, spent in short.items():
        line = f"{method:22}{spent:10.2f}{short[GP] / spent:10.1f}{spent / short[TPE]:10.2f}"
        if method in METHODS:
            long = seconds(method, benchmark, 2000, 1)
            line += f"{long:12.1f}{long / spent:8.1f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
