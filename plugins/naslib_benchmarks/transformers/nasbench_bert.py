"""NAS-Bench-BERT, from its authors' JSON file."""

from __future__ import annotations

import csv
import json
from typing import Any

from naslib_benchmarks.repositories import Files, RepositorySource
from naslib_benchmarks.trainings import Training, table_of
from naslib_core import Card, Metric, Table
from naslib_core.space import Architecture
from naslib_spaces.transformers.nasbench_bert import NasBenchBert

NAME = "nasbench-bert/glue"

CARD = Card(
    summary="Encoders pretrained by ELECTRA's method, and fine-tuned on eight GLUE tasks",
    edition="official",
    source="https://github.com/aaronserianni/training-free-nas",
    licence="Apache-2.0",
    citation="Serianni and Kalita (2023). Training-free Neural Architecture Search for RNNs and "
    "Transformers. arXiv:2306.00288",
    bibtex="""@inproceedings{serianni2023trainingfree,
  title = {Training-free Neural Architecture Search for {RNNs} and Transformers},
  author = {Serianni, Aaron and Kalita, Jugal},
  booktitle = {Annual Meeting of the Association for Computational Linguistics},
  year = {2023}
}""",
    notes=(
        "Each value is the mean of eight scores on one split; that it is the development set is "
        "unverified. Only nine encoders were trained twice, and there are no learning curves.",
        "The table is a sample of 491 encoders, so only budgets of a few dozen evaluations mean "
        "anything. A mutation leads to one of the nearest rows, and regret is against the best "
        "row.",
        "One training scored 0 on RTE, which looks like a failure and counts in its mean.",
        "Whether the training times include fine-tuning is unverified.",
    ),
)


def _encoder(space: NasBenchBert, settings: dict[str, Any]) -> Architecture:
    layers = settings["nas_config"]["encoder_layers"]
    code = [settings["hidden_size"], len(layers)]
    for layer in layers:
        code += [
            f"{layer['operation_type']}_{layer['operation_parameter']}",
            layer["num_operation_heads"],
            layer["feed_forward_dimension"],
            layer["num_feed_forward"],
        ]
    return space.from_code(code)


class Source(RepositorySource):
    name = "nasbench-bert"
    pinned = ("aaronserianni/training-free-nas/*",)
    tables = (NAME,)
    source, licence, citation = CARD.source, CARD.licence, CARD.citation
    size = "0.6 MB"

    def read(self, files: Files) -> list[Table]:
        space = NasBenchBert()
        with files["data/BERT_results_activation.csv"].open(encoding="utf-8", newline="") as file:
            sizes = {int(r["ID"]): int(r["Number of Parameters"]) for r in csv.DictReader(file)}
        trainings = (
            Training(
                _encoder(space, record["hparams"]["model_hparam_overrides"]),
                record["scores"]["glue"],
                {"parameters": sizes[record["id"]]},
                record["time_to_train"],
            )
            for record in json.loads(files["data/BERT_benchmark.json"].read_bytes())
        )
        return [table_of(NAME, space, trainings, metric=Metric("GLUE score"), card=CARD)]
