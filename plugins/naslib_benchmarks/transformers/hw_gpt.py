"""HW-GPT-Bench, from the raw measurements in an early commit of its repository."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from naslib_benchmarks.repositories import Files, RepositorySource
from naslib_benchmarks.trainings import Training, table_of
from naslib_core import Card, Metric, Table
from naslib_core.space import Architecture
from naslib_spaces.transformers.hw_gpt import SCALES, HwGpt

CARD = Card(
    summary="Sub-networks of a GPT supernet, scored on OpenWebText",
    edition="raw measurements of May 2024",
    source="https://github.com/automl/HW-GPT-Bench",
    licence="Apache-2.0",
    citation="Sukthanker et al. (2024). HW-GPT-Bench. NeurIPS Datasets and Benchmarks",
    bibtex="""@inproceedings{sukthanker2024hwgptbench,
  title = {{HW-GPT-Bench}: Hardware-Aware Architecture Benchmark for Language Models},
  author = {Sukthanker, Rhea Sanjay and others},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2024}
}""",
    notes=(
        "Each value is a validation perplexity with weights inherited from the supernet; no "
        "network was trained by itself. There are no training times and no learning curves.",
        "The width explains 99% of the variance, so without a limit or a second objective the "
        "problem is easy.",
        "The table is a sparse sample of its space. A mutation leads to one of the nearest rows, "
        "and regret is against the best row.",
        "That these early files agree with the paper's final data is unverified.",
    ),
)
_MEASURED = "Latencies and multiply-adds are for a whole batch, by default of 8 sequences."
_COMPUTED = "Parameter counts are computed, by the formula that gives all those of hw-gpt/s."


def _network(space: HwGpt, record: dict[str, Any]) -> Architecture:
    given = record["arch"]
    depth = given["sample_n_layer"]
    # Both lists are as long as the deepest network.
    layers = zip(given["sample_n_head"][:depth], given["sample_mlp_ratio"][:depth], strict=True)
    whole = [given["sample_embed_dim"], given["sample_bias"], depth]
    return space.from_code(whole + [value for layer in layers for value in layer])


def _costs(files: Files, space: HwGpt) -> dict[Architecture, dict[str, float]]:
    costs: dict[Architecture, dict[str, float]] = {}
    for device in ("a100", "rtx2080"):
        for record in files.records(f"raw_results_hw/latency_{device}/*"):
            sizes = {"parameters": record["params"], "multiply_adds": record["macs"]}
            measures = costs.setdefault(_network(space, record), sizes)
            measures[f"latency/{device}"] = record["gpu_lat"] / 1e3
    return costs


def _read(files: Files, size: str) -> Table:
    space = HwGpt(size)
    costs = _costs(files, space) if size == "s" else {}
    trainings = []
    for record in files.records(f"arch_ppl_bench_{size}/*"):
        network = _network(space, record)
        measures = costs[network] if costs else {"parameters": space.parameters(network)}
        trainings.append(Training(network, record["perplexity"], measures))
    card = replace(CARD, notes=(*CARD.notes, _MEASURED if costs else _COMPUTED))
    metric = Metric("perplexity", maximize=False)
    return table_of(f"hw-gpt/{size}", space, trainings, metric=metric, card=card)


class Source(RepositorySource):
    name = "hw-gpt"
    pinned = ("automl/HW-GPT-Bench/*",)
    tables = tuple(f"hw-gpt/{size}" for size in SCALES)
    source, licence, citation = CARD.source, CARD.licence, CARD.citation
    size = "13 MB"

    def read(self, files: Files) -> list[Table]:
        return [_read(files, size) for size in SCALES]
