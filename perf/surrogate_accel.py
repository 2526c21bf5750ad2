"""How well the surrogate of Accel-NASBench ranks held-out networks, over several random splits.

naslib data fetch accel-nasbench
python perf/surrogate_accel.py [SPLITS]
"""

import sys

import naslib_core as nas
from naslib_benchmarks.surrogate import fit_surrogate

table = nas.get_benchmark("accel-nasbench/imagenet")
for seed in range(int(sys.argv[1]) if sys.argv[1:] else 5):
    print(f"seed {seed}: {fit_surrogate(table, seed=seed).validation[0]}", flush=True)
