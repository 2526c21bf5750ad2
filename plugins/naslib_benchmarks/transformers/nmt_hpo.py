"""The translation models of Zhang and Duh: their BLEU scores, and their curves of perplexity."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from naslib_benchmarks.repositories import Files, RepositorySource
from naslib_benchmarks.trainings import Training, table_of
from naslib_core import Card, Metric, Recording, Table
from naslib_spaces.transformers.nmt_hpo import NmtHpo

PAIRS = ("zh-en", "ru-en", "ja-en", "en-ja", "sw-en", "so-en")
WITH_CURVES = PAIRS[1:]
"""Most models of zh-en cannot be matched to one curve."""

_COPIES = (
    "The BPE size seems to have had no effect. It never changes the parameter count, and 42 of the "
    "118 rows repeat the BLEU and perplexity of a row that differs from them in nothing else."
)
"""A note on zh-en alone."""

_SHARED = (
    "The grid has holes, which a search is kept out of. Regret is against the best row.",
    "The latency is the time to decode the development set on a GPU. The release's units for it "
    "(seconds) and for the GPU memory (MiB) are unverified.",
)
CARD = Card(
    edition="official",
    source="https://github.com/Este1le/hpo_nmt",
    licence="MIT",
    citation="Zhang and Duh (2020). Reproducible and Efficient Benchmarks for Hyperparameter "
    "Optimization of Neural Machine Translation Systems. TACL",
    bibtex="""@article{zhang2020reproducible,
  title = {Reproducible and Efficient Benchmarks for Hyperparameter Optimization of Neural
           Machine Translation Systems},
  author = {Zhang, Xuan and Duh, Kevin},
  journal = {Transactions of the Association for Computational Linguistics},
  year = {2020}
}""",
    notes=(
        "Each value is of the development set, after one training. There are no training times.",
        *_SHARED,
    ),
)
CURVES_CARD = replace(
    CARD,
    citation="Zhang and Duh (2024). Best Practices of Successive Halving on Neural Machine "
    "Translation and Large Language Models. AMTA",
    bibtex="""@inproceedings{zhang2024best,
  title = {Best Practices of Successive Halving on Neural Machine Translation and Large Language
           Models},
  author = {Zhang, Xuan and Duh, Kevin},
  booktitle = {Conference of the Association for Machine Translation in the Americas},
  year = {2024}
}""",
    notes=(
        "Each value is the lowest perplexity so far on the development set, in one training. An "
        "epoch here is 2,000 updates. There are no training times.",
        "Perplexities of different BPE sizes are not comparable: this metric favours small "
        "vocabularies, and its best model need not translate best.",
        "The trainings stopped at different lengths. The schedule has their mean length, and its "
        "last epoch stands for the end of each.",
        *_SHARED,
    ),
)


def _tables(files: Files, pair: str, curves: dict[float, list[float]]) -> list[Table]:
    """Return a pair's tables. ``curves`` are its curves by their lowest points."""
    space = NmtHpo(f"nmt-hpo-{pair}" if pair in ("so-en", "sw-en") else "nmt-hpo")
    settings, results = (np.loadtxt(files[f"datasets/{pair}.{end}"]) for end in ("hyps", "evals"))
    trainings, joined = [], []
    for code, result in zip(settings.tolist(), results.tolist(), strict=True):
        bleu, seconds, perplexity, _, memory, size = result
        measures = {"parameters": size, "latency": seconds, "memory": memory * 2**20 or math.nan}
        trainings.append(Training(space.from_code(code), bleu, measures))
        if perplexity in curves:
            joined.append((trainings[-1], curves[perplexity]))
    summary = f"Transformers trained to translate {pair}"
    card = replace(CARD, summary=summary, notes=CARD.notes + (_COPIES,) * (pair == "zh-en"))
    scores = table_of(f"nmt-hpo/{pair}", space, trainings, metric=Metric("BLEU"), card=card)
    if pair not in WITH_CURVES:
        return [scores]
    # Padded to the longest curve, a part of a typical training would be charged too little.
    length = round(float(np.mean([len(curve) for _, curve in joined])))
    lowest = [np.minimum.accumulate(curve) for _, curve in joined]
    valid = [curve.take([*range(length - 1), len(curve)], mode="clip") for curve in lowest]
    return [
        scores,
        Table(
            f"nmt-hpo-curves/{pair}",
            space,
            [training.architecture for training, _ in joined],
            [Recording(range(1, length + 1), np.array(valid)[:, None])],
            metric=Metric("perplexity", maximize=False),
            measures={key: np.array([t.measures[key] for t, _ in joined]) for key in measures},
            card=replace(CURVES_CARD, summary=f"{summary}, with learning curves"),
        ),
    ]


class Source(RepositorySource):
    name = "nmt-hpo"
    pinned = ("Este1le/hpo_nmt/*",)
    tables = (*(f"nmt-hpo/{p}" for p in PAIRS), *(f"nmt-hpo-curves/{p}" for p in WITH_CURVES))
    source, licence, citation = CARD.source, CARD.licence, CARD.citation
    size = "1.6 MB"

    def read(self, files: Files) -> list[Table]:
        # A curve's settings omit the heads, so its lowest point, to six decimals, identifies it.
        curves: dict[str, dict[float, list[float]]] = {pair: {} for pair in PAIRS}
        for record in files.records("lc_datasets/nmtlc.pkl"):
            if record["task"] == "scratch":
                own = curves[f"{record['src']}-{record['trg']}"]
                own[record["perplexity_optimal"]] = record["perplexity_curve"]
        return [table for pair in PAIRS for table in _tables(files, pair, curves[pair])]
