"""Which settings mattered in a search: permutation importance on held-out trials."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from naslib_core.store.search_log import LoggedTrial, SearchLog

FEWEST = 10
_WEAK_FIT = 0.2
_MOST = 1000
_FOLDS, _SHUFFLES, _TREES = 5, 5, 40


@dataclass(frozen=True)
class Importance:
    """``shares`` by setting, highest first, from ``entries``.

    ``explained`` is the share of the ranks' variance that the forest explains on held-out trials.
    """

    entries: Sequence[LoggedTrial]
    shares: dict[str, float]
    explained: float = math.nan

    @property
    def is_weak(self) -> bool:
        """Whether the forest explains too little for the shares to mean anything."""
        return self.explained < _WEAK_FIT

    def frame(self) -> pd.DataFrame:
        """Return the columns ``setting`` and ``importance``."""
        shares = np.array(list(self.shares.values()), dtype=float)
        return pd.DataFrame({"setting": list(self.shares), "importance": shares})


def importance_in(log: SearchLog) -> Importance:
    """Judge the settings by the results of the length of training that has the most of them."""
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.model_selection import GroupKFold

    results = [entry for entry in log.entries.values() if not math.isnan(entry.value)]
    counts = Counter(entry.ask.stop for entry in results)
    length = max(counts, key=lambda stop: (counts[stop], stop), default=0)
    entries = [entry for entry in results if entry.ask.stop == length]
    rng = np.random.default_rng(0)
    if len(entries) > _MOST:
        entries = [entries[i] for i in np.sort(rng.permutation(len(entries))[:_MOST])]
    # A configuration that was trained twice must not predict itself.
    groups = [entry.ask.architecture for entry in entries]
    ranks = pd.Series([entry.value for entry in entries], dtype=float).rank().to_numpy()
    if len(set(groups)) < FEWEST or not ranks.var() or not log.begin.space.signature:
        return Importance(entries, {})
    table = pd.DataFrame([dict(_features(entry.ask.config)) for entry in entries])
    owners = np.array([column[0] for column in table.columns])
    # Ranks make a logarithmic range as even as a linear one. What is inactive comes first.
    features = table.rank().fillna(0).to_numpy()
    settings = list(dict.fromkeys(owners.tolist()))
    errors = np.zeros(len(settings) + 1)
    for fitted, held in GroupKFold(_FOLDS).split(features, ranks, groups):
        forest = ExtraTreesRegressor(_TREES, min_samples_leaf=2, random_state=0)
        forest.fit(features[fitted], ranks[fitted])
        rows = np.repeat(held, _SHUFFLES)
        donors = features[rng.integers(len(entries), size=len(rows))]
        variants = [np.where(owners == name, donors, features[rows]) for name in settings]
        predicted = forest.predict(np.vstack([*variants, features[rows]]))
        errors += ((predicted.reshape(len(errors), -1) - ranks[rows]) ** 2).sum(axis=1)
    errors /= _SHUFFLES * len(entries) * ranks.var()
    # A shuffled setting errs both by losing its own effect and by bringing another's: twice over.
    shares = dict(
        zip(settings, np.clip((errors[:-1] - errors[-1]) / 2, 0, 1).tolist(), strict=True)
    )
    ranked = dict(sorted(shares.items(), key=lambda pair: -pair[1]))
    return Importance(entries, ranked, float(1 - errors[-1]))


def _features(config: dict[str, Any]) -> Iterator[tuple[tuple[str, str], float]]:
    for setting, value in config.items():
        sums: dict[str, float] = {}
        for name, number in _numbers(value, ""):
            sums[name] = sums.get(name, 0.0) + number
        yield from (((setting, name), number) for name, number in sums.items())


def _numbers(value: Any, name: str) -> Iterator[tuple[str, float]]:
    """Yield a value as named numbers. A repeat gives its length, and its blocks' to be summed."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _numbers(part, f"{name}.{key}")
    elif isinstance(value, list):
        yield f"{name} length", len(value)
        for part in value:
            yield from _numbers(part, f"{name}[]")
    elif isinstance(value, int | float):
        yield name, float(value)
    else:
        yield f"{name}={value}", 1.0
