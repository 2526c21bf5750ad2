"""The effects of an ablation's changes, which are a family of tests of their own."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from naslib_core.analysis import provenance
from naslib_core.analysis.comparisons import Hypotheses, judged, pair
from naslib_core.analysis.scores import BenchmarkScores
from naslib_core.store.frames import StudyReader


class Contrast(NamedTuple):
    """A change, between two methods on one benchmark or one method on two."""

    text: str
    before: tuple[BenchmarkScores, str]
    after: tuple[BenchmarkScores, str]


def effects(contrasts: Sequence[Contrast], hypotheses: Hypotheses) -> pd.DataFrame:
    """Return a row for each change: after minus before, with its verdict."""
    names = []
    for text, (old, before), (new, after) in contrasts:
        sides = (before, after) if old is new else (old.name, new.name)
        names.append((old.name, text, *sides, old.split))
    pairs = [pair(contrast.after, contrast.before) for contrast in contrasts]
    frame = pd.DataFrame(names, columns=["benchmark", "change", "before", "after", "split"])
    frame = frame.join(judged(pairs, hypotheses))
    frame.insert(frame.columns.tolist().index("p_holm"), "failed", [p.gaps.failed for p in pairs])
    return frame


def contrasts_in(study: StudyReader, benchmarks: Sequence[BenchmarkScores]) -> list[Contrast]:
    """Return the changes that a study isolates: of a method's setting, or of a pipeline."""
    found = [
        Contrast(
            f"{v.setting}: {v.base.settings[v.setting]} → {v.variant.settings.get(v.setting)}",
            (bench, v.base.label),
            (bench, v.variant.label),
        )
        for bench, v in itertools.product(benchmarks, provenance.variations(study.manifest))
    ]
    subject = study.manifest.methods[0].label
    for names in provenance.pipeline_variants(study).values():
        variants = [bench for bench in benchmarks if bench.name in names]
        for variant in variants[1:]:
            if variant.record.metric == variants[0].record.metric:
                text = study.stored_names[variant.name].partition(":")[2] or "no settings"
                found.append(Contrast(text, (variants[0], subject), (variant, subject)))
    return [
        contrast
        for contrast in found
        if all(label in bench.entries for bench, label in (contrast.before, contrast.after))
        and len(pair(contrast.after, contrast.before).seeds)
    ]
