"""The features of ``graph-bo``, and what it believes about their weights beforehand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from naslib_core import Architecture, Problem
from naslib_core.space import encodings
from naslib_core.space.encodings import scalar_positions
from naslib_core.typing import Floats
from naslib_optimizers.predictors.gaussian_process import KernelLearner, Prior

# Each block's share of the prior variance. docs/graph-bo.md says how these were found.
_GRAPH = {
    "counts": 1.0,
    "most": 0.5,
    "fewest": 0.5,
    "average": 0.5,
    "first": 0.1,
    "last": 0.1,
    "pairs": 1.2,
    "shape": 0.5,
}
_STRUCTURAL_CHOICES = 1.0
_SCALAR_CHOICES = 6.0
_OFF_THE_SCALE = 0.05
_MEASURES = 0.4

# How far, as a standard deviation of its logarithm, the data may move a weight.
_OVERALL_SPREAD, _BLOCK_SPREAD, _GROUP_SPREAD = 0.5, 0.6, 0.4

_FARTHEST = 5.0
_MOST_REMEMBERED = 2_000_000  # numbers

# The fine prior has shorter length scales, and less weight on trends and on the graph's counts.
_FINE_PRIOR = Prior(linear=0.08, noise=0.05, noise_spread=0.9)
_FINE_TOTAL, _FINE_COUNTS, _FINE_SPREAD = 2.0, 0.2, 1.4


class _Block(NamedTuple):
    """Columns with their prior weight. Those of equal ``groups`` describe one choice or one op."""

    values: Floats
    weight: float
    groups: Sequence[object] | None = None
    indicators: bool = False
    counted: bool = False


class GraphFeatures:
    """Turns architectures into features, scaled by a sample of the space.

    Columns that are constant in the sample, or repeat an earlier one, are dropped. ``weights``
    and ``ties`` are the prior for a ``KernelLearner``. Without ``choices`` there are only the
    counts from the graph and the measures.
    """

    def __init__(
        self,
        problem: Problem,
        sample: Sequence[Architecture],
        *,
        graph: bool,
        measures: bool,
        choices: bool = True,
    ) -> None:
        space, self._choices = problem.space, choices
        self._measure = problem.measures
        self._measures = list(problem.measures(sample[0])) if measures else []
        self._one_hot, self._ordinal = encodings.OneHot(space), encodings.Ordinal(space)
        self._statistics = encodings.Statistics(space) if graph else None
        places = np.unique(self._one_hot.positions)
        # Without choices nobody says which places are scales, so each is read both ways.
        ordered = np.array([choice.ordered for choice in space.choices] or [True] * len(places))
        self._ordered = np.flatnonzero(ordered)
        scalar = np.isin(places, scalar_positions(space))
        self._structural = 1 - float(scalar.mean())
        shares = np.where(scalar, _SCALAR_CHOICES, _STRUCTURAL_CHOICES) / len(places)
        self._scale_weight = float(shares[ordered].sum())
        self._hot = [
            (np.flatnonzero(chosen[self._one_hot.positions]), factor * float(shares[chosen].sum()))
            for chosen, factor in (
                (~ordered & scalar, 1.0),
                (~ordered & ~scalar, 1.0),
                (ordered, _OFF_THE_SCALE if space.choices else 1.0),
            )
        ]
        self._rows: dict[Architecture, Floats] = {}
        self._calibrate(self._blocks(sample))

    def _blocks(self, architectures: Sequence[Architecture]) -> list[_Block]:
        blocks = [_Block(np.zeros((len(architectures), 0)), 0.0)]
        if self._choices:
            hot, positions = self._one_hot(architectures), self._one_hot.positions
            scales = self._ordinal(architectures)[:, self._ordered]
            blocks = [_Block(scales, self._scale_weight, self._ordered.tolist())]
            blocks += [_Block(hot[:, c], w, positions[c].tolist(), True) for c, w in self._hot if w]
        if self._statistics is not None and self._structural:
            kinds = [*self._statistics.ops, "parametric", "any"]
            for name, values in self._statistics.parts(architectures).items():
                groups = None if name in ("pairs", "shape") else kinds
                weight = _GRAPH[name] * self._structural
                # The first op of a kind changes more than the fourth.
                counts = values if name == "shape" else np.sqrt(values)
                blocks.append(_Block(counts, weight, groups, name == "pairs", counted=True))
        if self._measures:
            rows = map(self._measure, architectures)
            sizes = np.array([[row.get(name, np.nan) for name in self._measures] for row in rows])
            sizes[~np.isfinite(sizes)] = np.nan
            blocks.append(_Block(np.hstack([sizes, np.arcsinh(sizes)]), _MEASURES))
        return blocks

    def _calibrate(self, blocks: list[_Block]) -> None:
        values = np.ma.masked_invalid(np.hstack([block.values for block in blocks]))
        means, spreads = values.mean(axis=0).filled(0), values.std(axis=0).filled(0)
        varies = spreads > 1e-9 * np.abs(means)
        widths = [block.values.shape[1] for block in blocks]
        owners = np.repeat(np.arange(len(blocks)), widths)
        weights = np.zeros(len(owners))
        for number, block in enumerate(blocks):
            own = varies & (owners == number)
            weights[own] = block.weight / max(own.sum(), 1)
            if block.indicators and own.any():  # a rare one must not be blown up
                spreads[own] = np.sqrt(np.mean(spreads[own] ** 2))
        firsts = {values.data[:, j].tobytes(): j for j in np.flatnonzero(varies)[::-1].tolist()}
        self._kept = kept = np.array(sorted(firsts.values()), dtype=np.intp)
        self._means, self._spreads = means[kept], spreads[kept]
        self.weights: Floats = weights[kept] / weights[kept].sum()
        self._counted = np.array([block.counted for block in blocks])[owners[kept]]

        numbers: dict[object, int] = {None: 0}
        named = [g for b, w in zip(blocks, widths, strict=True) for g in b.groups or [None] * w]
        groups = np.array([numbers.setdefault(group, len(numbers)) for group in named], int)[kept]
        self.ties: Floats = np.hstack(
            [
                np.full((len(kept), 1), _OVERALL_SPREAD),
                _BLOCK_SPREAD * _memberships(owners[kept], np.unique(owners[kept])),
                _GROUP_SPREAD * _memberships(groups, np.unique(groups[groups > 0])),
            ]
        )

    def learners(self) -> list[KernelLearner]:
        """Return a learner for the broad prior, and one for the fine prior."""
        others = np.where(self._counted, _FINE_COUNTS, 1.0) * self.weights
        return [
            KernelLearner(self.weights, self.ties),
            KernelLearner(
                _FINE_TOTAL * others / others.sum(), _FINE_SPREAD * self.ties, _FINE_PRIOR
            ),
        ]

    def __call__(self, architectures: Sequence[Architecture]) -> Floats:
        if not architectures:
            return np.zeros((0, len(self._kept)))
        rows = self._rows
        if len(rows) * (len(self._kept) + len(architectures[0])) > _MOST_REMEMBERED:
            rows.clear()
        if new := [a for a in architectures if a not in rows]:
            rows.update(zip(new, self._computed(new), strict=True))
        return np.array([rows[a] for a in architectures])

    def _computed(self, architectures: Sequence[Architecture]) -> Floats:
        values = np.hstack([block.values for block in self._blocks(architectures)])[:, self._kept]
        scaled = (values - self._means) / self._spreads
        scaled[np.isnan(scaled)] = 0.0
        return np.asarray(scaled.clip(-_FARTHEST, _FARTHEST))


def _memberships(labels: NDArray[np.intp], distinct: NDArray[np.intp]) -> Floats:
    return np.asarray(labels[:, None] == distinct, dtype=np.float64)
