"""NAS-Bench-MR, from its authors' pickles."""

from __future__ import annotations

from dataclasses import replace

from naslib_benchmarks.repositories import Files, RepositorySource
from naslib_benchmarks.trainings import Training, table_of
from naslib_core import Card, Metric, Table
from naslib_spaces.backbones.nasbench_mr import NasBenchMr

TASKS = {
    "cls-50-1000": "ImageNet, 50 classes of 1,000 images",
    "cls-50-100": "ImageNet, 50 classes of 100 images",
    "cls-10-1000": "ImageNet, 10 classes of 1,000 images",
    "cls-10c": "ImageNet, 50 classes of 1,000 images, for 10 epochs",
    "seg": "Cityscapes",
    "seg-4x": "Cityscapes at a lower resolution",
    "video": "HMDB51",
    "video-p": "HMDB51, after pretraining",
}

CARD = Card(
    edition="official",
    source="https://github.com/dingmyu/NCP",
    licence="BSD-2-Clause for academic use; for commercial use, ask the authors",
    citation="Ding et al. (2022). Learning Versatile Neural Architectures by Propagating Network "
    "Codes. ICLR",
    bibtex="""@inproceedings{ding2022learning,
  title = {Learning Versatile Neural Architectures by Propagating Network Codes},
  author = {Ding, Mingyu and Huo, Yuqi and Lu, Haoyu and Yang, Linjie and Wang, Zhe and
            Lu, Zhiwu and Wang, Jingdong and Luo, Ping},
  booktitle = {International Conference on Learning Representations},
  year = {2022}
}""",
    notes=(
        "Each value is the one held-out score of one training; nothing separates validation from "
        "test. There are no training times and no learning curves.",
        "The table is a sparse sample of its space, and not a uniform one: it includes what seems "
        "to be a result of the authors' own search. A mutation leads to one of the nearest rows, "
        "and regret is against the best row.",
        "The counts of parameters and multiply-adds are the same for all tasks. That the latter "
        "are for 224 pixels is unverified, as are the details of each task's data.",
    ),
)


def _read(files: Files, task: str) -> Table:
    space = NasBenchMr()
    key, metric = ("mIoU", "mIoU") if task.startswith("seg") else ("top1", "accuracy")
    trainings = (
        Training(
            space.from_code(record["embedding"]),
            record[key],
            {
                "parameters": round(record["params"] * 1e6),
                "multiply_adds": round(record["flops"] * 1e9),
            },
        )
        for record in files.records(f"data/{task}/trainval.pkl")
    )
    card = replace(CARD, summary=f"Multi-resolution networks trained on {TASKS[task]}")
    name = f"nasbench-mr/{task}"
    return table_of(name, space, trainings, metric=Metric(metric, unit="%"), card=card)


class Source(RepositorySource):
    name = "nasbench-mr"
    pinned = ("dingmyu/NCP/*",)
    tables = tuple(f"nasbench-mr/{task}" for task in TASKS)
    source, licence, citation = CARD.source, CARD.licence, CARD.citation
    size = "9 MB"

    def read(self, files: Files) -> list[Table]:
        return [_read(files, task) for task in TASKS]
