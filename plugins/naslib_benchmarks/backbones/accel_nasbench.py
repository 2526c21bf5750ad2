"""Accel-NASBench, from the measurements behind its authors' surrogates."""

from __future__ import annotations

import json
import math
from typing import Any

from naslib_benchmarks.repositories import Files, RepositorySource
from naslib_benchmarks.trainings import Training, table_of
from naslib_core import Card, Metric, Table
from naslib_core.data import members
from naslib_spaces.backbones.accel_nasbench import AccelNasBench

NAME = "accel-nasbench/imagenet"

SAMPLE = (
    "The table is a sparse random sample of its space. A mutation leads to one of the nearest "
    "rows, and regret is against the best row."
)
CARD = Card(
    summary="Mobile networks trained on ImageNet, and timed on GPUs, TPUs and FPGAs",
    edition="official",
    source="https://github.com/afzalxo/Accel-NASBench",
    licence="Apache-2.0",
    citation="Ahmad et al. (2024). Accel-NASBench: Sustainable Benchmarking for "
    "Accelerator-Aware NAS",
    bibtex="""@misc{ahmad2024accelnasbench,
  title = {{Accel-NASBench}: Sustainable Benchmarking for Accelerator-Aware {NAS}},
  author = {Ahmad, Afzal and others},
  year = {2024}
}""",
    notes=(
        "Each value is of ImageNet's validation set after a cheap training of 16 epochs, far "
        "below a full training's. Only 13 networks were trained twice, and there are no curves.",
        SAMPLE,
        "The units of the release's training times (seconds) and latencies (milliseconds) are "
        "unverified. A few training times are up to fifteen times the usual.",
        "A device's seconds_per_image is the inverse of its recorded throughput.",
    ),
)


def _training(space: AccelNasBench, record: dict[str, Any]) -> Training:
    sizes, results = record["model_info"], record["metrics"]
    measures: dict[str, float] = {
        "parameters": round(sizes["params"] * 1e6),
        "multiply_adds": round(sizes["macs"] * 1e6),
    }
    for key, measured in sorted(record["platform_perf"].items()):
        kind, device = key.replace("3090", "rtx3090").split("_")
        mean = measured[f"{kind}_mean"] or math.nan
        if kind == "latency":
            measures[f"latency/{device}"] = mean / 1e3
        else:
            measures[f"seconds_per_image/{device}"] = 1 / mean
    network = space.from_code([record["architecture"][choice.name] for choice in space.choices])
    return Training(network, results["val_top1"], measures, results["train_time"])


class Source(RepositorySource):
    name = "accel-nasbench"
    pinned = ("afzalxo/Accel-NASBench/*",)
    tables = (NAME,)
    source, licence, citation = CARD.source, CARD.licence, CARD.citation
    size = "1.2 MB"

    def read(self, files: Files) -> list[Table]:
        space, archive = AccelNasBench(), files["anb_dataset/anb_dataset_jsons.tar.gz"]
        records = {
            int(name.removeprefix("result_").removesuffix(".json")): json.load(file)
            for name, file in members(archive, r"result_\d+\.json")
        }
        trainings = (_training(space, records[number]) for number in sorted(records))
        metric = Metric("accuracy", unit="%")
        return [table_of(NAME, space, trainings, metric=metric, card=CARD, epochs=16)]
