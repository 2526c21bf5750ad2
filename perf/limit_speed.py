"""How fast a study runs under a limit, as a share of its speed without one.

    naslib data fetch nasbench201 nasbench201-hardware accel-nasbench
    python perf/limit_speed.py [BENCHMARK ...]

Each figure is of a whole ``compare`` call, opening the benchmark included, in CPU time.
"""

import sys
import time

import naslib_core as nas

ROUNDS = 2
EVALUATIONS = 100
STUDIES = {
    "nasbench201/cifar10": (
        [{"latency/edgetpu": "q50"}, {"latency/raspi4": "q10"}],
        {"random-search": 300, "regularized-evolution": 300, "local-search": 300}
        | {"reinforce": 30, "tpe": 10, "graph-bo": 2},
    ),
    "accel-nasbench/imagenet-surrogate": (
        [{"parameters": "q10"}, {"latency/zcu102": "q50"}, {"latency/zcu102": "q10"}],
        {"random-search": 20, "regularized-evolution": 20, "local-search": 20},
    ),
}


def seconds(method, benchmark, seeds, limits):
    began = time.process_time()
    budget = nas.Budget(evaluations=EVALUATIONS)
    options = {"limits": limits, "baselines": False, "progress": False}
    results = nas.compare(method, benchmark, seeds=seeds, budget=budget, **options)
    took = time.process_time() - began
    assert (results.final()["evaluations"] > EVALUATIONS - 1).all()
    return took


for benchmark in sys.argv[1:] or STUDIES:
    limits, methods = STUDIES[benchmark]
    seconds("random-search", benchmark, 1, None)
    print(f"{benchmark}: {' and '.join(map(str, limits))}")
    for method, seeds in methods.items():
        rounds = [
            [seconds(method, benchmark, seeds, n) for n in (None, *limits)] for _ in range(ROUNDS)
        ]
        free, *limited = map(min, zip(*rounds, strict=True))
        figures = "".join(f"{free / each:6.2f}" for each in limited)
        print(f"  {method:22} {seeds:4} seeds {free:6.2f} s {figures}", flush=True)
