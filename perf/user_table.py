"""Measure load_table's memory and time as a file grows to a million rows, beside pandas.

    python perf/user_table.py

The made-up table has six choices, of whose 1e6 combinations it covers few, four seeds, five
fidelities and three results. Each load has a process of its own. Linux only.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

CHOICES = list("abcdef")
MEASURE = """
import re, sys, time
from pathlib import Path
import pandas, naslib_core as nas
def megabytes(field):
    return int(re.search(field + r":\\s+(\\d+)", Path("/proc/self/status").read_text())[1]) / 1024
def load(path):
    return {call}
load(sys.argv[1])  # a tiny file first, so that imports are not counted
before, began = megabytes("VmRSS"), time.process_time()
loaded = load(sys.argv[2])
print(megabytes("VmHWM") - before, time.process_time() - began)
"""
OURS = (
    f"nas.load_table(path, choices={CHOICES}, valid='valid', test='test', seconds='seconds', "
    "seed='seed', fidelity='epoch', maximize=True)"
)


def made_up(rows):
    rng = np.random.default_rng(0)
    numbers = np.repeat(rng.choice(10**6, rows // 20, replace=False), 20)
    ops = np.array([f"operation_{digit}" for digit in range(10)])
    digits = [numbers // 10**place % 10 for place in range(6)]
    columns = dict(zip(CHOICES, [*(ops[d] for d in digits[:4]), *digits[4:]], strict=True))
    epoch = 1 + np.arange(rows) % 5
    columns |= {"seed": np.arange(rows) // 5 % 4, "epoch": epoch}
    columns |= {name: rng.random(rows).round(6) for name in ("valid", "test")}
    return pa.table(columns | {"seconds": (epoch + rng.random(rows) / 2).round(3)})


def measured(call, tiny, path):
    command = [sys.executable, "-c", MEASURE.format(call=call), tiny, path]
    memory, seconds = map(float, subprocess.check_output(command).split())
    return f"{memory:5.0f} MB {seconds:5.2f} s"


def main():
    with tempfile.TemporaryDirectory() as folder:
        for ending, write, peer, sizes in (
            ("csv", pyarrow.csv.write_csv, "pandas.read_csv(path)", (250_000, 500_000, 1_000_000)),
            ("parquet", pyarrow.parquet.write_table, "pandas.read_parquet(path)", (1_000_000,)),
        ):
            tiny, path = Path(folder, f"tiny.{ending}"), Path(folder, f"table.{ending}")
            write(made_up(100), tiny)
            for rows in sizes:
                write(made_up(rows), path)
                print(
                    f"{ending:8}{rows:>10,} rows, {path.stat().st_size / 2**20:3.0f} MB on disk: "
                    f"load_table {measured(OURS, tiny, path)}, pandas {measured(peer, tiny, path)}"
                )


if __name__ == "__main__":
    main()
