"""TransNAS-Bench-101, from the extract that was made for NAS-Bench-Suite-Zero."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from pathlib import Path

from naslib_benchmarks.repositories import Files, RepositorySource
from naslib_benchmarks.trainings import Training, table_of
from naslib_core import Card, Metric, Table
from naslib_core.data import members
from naslib_spaces.backbones.transnas import TransNasMacro, TransNasMicro

_ACCURACY, _SSIM = Metric("accuracy", unit="%"), Metric("SSIM")
TASKS = {
    "class-object": ("object classification", _ACCURACY),
    "class-scene": ("scene classification", _ACCURACY),
    "jigsaw": ("jigsaw puzzles", _ACCURACY),
    "room-layout": ("room layouts", Metric("loss", maximize=False)),
    "segmentsemantic": ("semantic segmentation", Metric("pixel accuracy", unit="%")),
    "normal": ("surface normals", _SSIM),
    "autoencoder": ("autoencoding", _SSIM),
}

CARD = Card(
    edition="validation extract",
    source="https://github.com/yawen-d/TransNASBench, through https://github.com/automl/NASLib",
    licence="MIT (the benchmark); Apache-2.0 (the extract)",
    citation="Duan et al. (2021). TransNAS-Bench-101. arXiv:2105.11871",
    bibtex="""@inproceedings{duan2021transnas,
  title = {{TransNAS-Bench-101}: Improving Transferability and Generalizability of Cross-Task
           Neural Architecture Search},
  author = {Duan, Yawen and others},
  booktitle = {IEEE Conference on Computer Vision and Pattern Recognition},
  year = {2021}
}""",
    notes=(
        "Each value is of the validation split, at the last epoch of one training. There are no "
        "training times and no learning curves.",
        "The values are those of NAS-Bench-Suite-Zero, and are unverified against the official "
        "file. Some optima in the paper are better, and seem to be of the best epoch.",
        "The parameter count is that of the backbone, without the task's head.",
    ),
)


def _read(space: TransNasMicro | TransNasMacro, archive: Path, task: str) -> Table:
    about, metric = TASKS[task]
    sign = 1 if metric.maximize else -1  # the extract negates the loss
    trainings = []
    for _, file in members(archive, rf"benchmark--\w+--{task.replace('-', '_')}--\d+\.json"):
        for record in json.load(file):
            network = space.parse(re.sub(r"\D", "", record["arch"]))
            measures = {"parameters": space.parameters(network)}
            trainings.append(Training(network, sign * record["val_accuracy"], measures))
    card = replace(CARD, summary=f"Backbones trained for {about} on Taskonomy")
    return table_of(f"{space.name}/{task}", space, trainings, metric=metric, card=card)


class Source(RepositorySource):
    name = "transnas"
    pinned = ("automl/NASLib/*/all_benchmarks_zen.zip", "automl/NASLib/*/tnb101_macro_zen.zip")
    tables = tuple(f"transnas-{kind}/{task}" for kind in ("micro", "macro") for task in TASKS)
    source, licence, citation = CARD.source, CARD.licence, CARD.citation
    size = "1.9 MB"

    def read(self, files: Files) -> list[Table]:
        micro = files["naslib/data/zc_benchmarks/all_benchmarks_zen.zip"]
        macro = files["run/results/benchmarks/tnb101_macro_zen.zip"]
        return [
            *(_read(TransNasMicro(), micro, task) for task in TASKS),
            *(_read(TransNasMacro(), macro, task) for task in TASKS),
        ]
