"""The features of ``graph-bo`` on a space with ranges or conditions, and their prior weights."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from naslib_core import Architecture, Problem
from naslib_core.space import encodings
from naslib_core.typing import Floats
from naslib_optimizers.model_based.graph_features import GraphFeatures
from naslib_optimizers.predictors.gaussian_process import KernelLearner, Prior

# Prior weights. docs/graph-bo.md says how these were found.
_TOTAL = 4.0
_SCALE, _CURVE, _LISTED, _SWITCH = 1.0, 0.25, 0.4, 0.2
_OWN_BLOCK = 0.3
_GRAPH, _MEASURES = 0.5, 0.05

# How far, as a standard deviation of its logarithm, the data may move a weight.
_OVERALL_SPREAD, _SETTING_SPREAD = 0.7, 1.3

_PRIOR = Prior(linear=0.03, noise=0.015, least_noise=1e-4, noise_spread=1.2, constant=0.3)


class RangeFeatures:
    """Turns architectures into features. ``weights`` and ``ties`` are a ``KernelLearner``'s prior.

    An ordered setting is its place on its scale and that place's square, and any other is one-hot.
    A conditional one has a further column for whether it is active, and only zeros while it is
    not. The blocks of a repeat share what is learned about a setting, and its mean over the active
    blocks is a feature too. The counts from the graph and the free measures follow.
    """

    def __init__(
        self, problem: Problem, sample: Sequence[Architecture], *, graph: bool, measures: bool
    ) -> None:
        space, choices = problem.space, problem.space.choices
        self._one_hot, self._ordinal = encodings.OneHot(space), encodings.Ordinal(space)
        self._active = encodings.Active(space)
        ordered = np.array([choice.ordered for choice in choices])
        varies = np.array([len(choice.values) > 1 for choice in choices])
        presence = self._active(sample).mean(axis=0)
        positions = self._one_hot.positions
        self._scales = np.flatnonzero(ordered & varies)
        self._hot = np.flatnonzero((~ordered & varies)[positions])
        self._switches = np.flatnonzero((presence < 1) & varies)
        self._chances = 1 / np.bincount(positions)[positions[self._hot]]

        # For each column: its choice, its weight, and what it is within that choice.
        parts = [self._scales, self._scales, positions[self._hot], self._switches]
        self._owners = owners = np.concatenate(parts)
        lengths = [len(part) for part in parts]
        weights = np.repeat([_SCALE, _CURVE, _LISTED, _SWITCH], lengths)
        kinds = [-1] * lengths[0] + [-2] * lengths[1]
        kinds += (self._hot - positions.searchsorted(positions[self._hot])).tolist()

        names = [re.sub(r"\.\d+", "", c.name) + "." * c.name.count(".") for c in choices]
        settings = np.unique(names, return_inverse=True)[1]
        copies = np.bincount(settings, presence)
        repeated = (np.bincount(settings) > 1)[settings[owners]]
        pooled = np.flatnonzero(repeated[: len(kinds)])
        keys = np.stack([settings[owners[: len(kinds)]], kinds], axis=1)[pooled]
        _, firsts, groups = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        self._pooling = np.zeros((len(owners), len(firsts)))
        self._pooling[pooled, groups.ravel()] = 1.0
        own = np.where(repeated, _OWN_BLOCK / np.maximum(copies[settings[owners]], 1), 1.0)
        columns = np.concatenate([owners, owners[pooled[firsts]]])
        weights = np.concatenate([weights * own, weights[pooled[firsts]]])
        count = max(np.minimum(np.bincount(settings, presence * varies), 1).sum(), 1)
        weights *= _TOTAL / count

        self._more = GraphFeatures(problem, sample, graph=graph, measures=measures, choices=False)
        structural = 1 - len(encodings.scalar_positions(space)) / len(choices)
        share = _TOTAL * (_GRAPH * structural * graph + _MEASURES)
        self.weights: Floats = np.concatenate([weights, share * self._more.weights])
        width = settings.max() + 1
        self.ties: Floats = np.zeros((len(self.weights), width + self._more.ties.shape[1] + 1))
        self.ties[:, -1] = _OVERALL_SPREAD
        self.ties[np.arange(len(columns)), settings[columns]] = _SETTING_SPREAD
        self.ties[len(columns) :, width:-1] = self._more.ties

    def learners(self) -> list[KernelLearner]:
        """Return a learner for the one prior."""
        return [KernelLearner(self.weights, self.ties, _PRIOR)]

    def __call__(self, architectures: Sequence[Architecture]) -> Floats:
        vectors: Any = np.array(architectures)  # once, and not in each encoding
        places = 2 * self._ordinal(vectors)[:, self._scales] - 1
        hot = self._one_hot(vectors)[:, self._hot]
        columns = [
            math.sqrt(3) * places,  # each has a variance of 1
            math.sqrt(45 / 4) * (places**2 - 1 / 3),
            (hot - self._chances) / np.sqrt(1 - self._chances),
            np.full((len(places), len(self._switches)), 2.0),
        ]
        active = self._active(vectors)[:, self._owners]
        own = np.hstack(columns) * active
        means = own @ self._pooling / np.maximum(active @ self._pooling, 1)
        more = [self._more(architectures)] if len(self._more.weights) else []
        return np.hstack([own, means, *more])
