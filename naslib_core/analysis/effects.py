"""The effects of an ablation's changes, which are a family of tests of their own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from naslib_core.analysis import provenance
from naslib_core.analysis.comparisons import Hypotheses, judged, pair
from naslib_core.analysis.scores import BenchmarkScores
from naslib_core.store.manifest import Manifest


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


def contrasts_in(manifest: Manifest, benchmarks: Sequence[BenchmarkScores]) -> list[Contrast]:
    """Return the changes of one setting that a study's methods isolate."""
    varied = [
        (f"{v.setting}: {v.base.settings[v.setting]} → {v.variant.settings.get(v.setting)}", v)
        for v in provenance.variations(manifest)
    ]
    return [
        Contrast(text, (bench, v.base.label), (bench, v.variant.label))
        for bench in benchmarks
        for text, v in varied
        if {v.base.label, v.variant.label} <= bench.entries.keys()
        and len(bench.shared(v.base.label, v.variant.label)[0])
    ]
