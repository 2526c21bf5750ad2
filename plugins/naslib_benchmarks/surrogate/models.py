"""Fitted models as plain arrays. Predicting needs numpy alone, whatever library fitted them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from naslib_benchmarks.surrogate.noise import Noise
from naslib_core.errors import InputError
from naslib_core.typing import Floats

Integers = NDArray[np.integer[Any]]

MOST_LEVELS = 256
_MOST_CELLS = 16_000  # larger arrays leave the cache, and take twice as long for each row
_normal_quantile = NormalDist().inv_cdf


class Tree(NamedTuple):
    """Node 0 is the root. Values above ``threshold`` go right. A leaf's ``left`` is negative."""

    feature: Integers
    threshold: Floats
    left: Integers
    right: Integers
    value: Floats


@dataclass(frozen=True, eq=False)
class Forest:
    """The boosted trees of several members, laid out so that all descend a level in one step.

    The right child follows the left one, and a leaf leads to itself. ``firsts`` is each member's
    first tree in ``roots``, and ``offsets`` what it adds to the sum of its trees.
    """

    feature: Integers
    threshold: Floats
    left: Integers
    value: Floats
    roots: Integers
    firsts: Integers
    offsets: Floats
    depth: Integers

    @staticmethod
    def of_trees(trees: Sequence[Tree], *, offset: float, width: int) -> Forest:
        """Return one member. Nodes that no root leads to are dropped."""
        sizes = [len(tree.left) for tree in trees]
        if not sizes or any(set(map(len, tree)) != {len(tree.left) or -1} for tree in trees):
            raise InputError("a model has no trees, or an incomplete one")
        feature, threshold, left, right, value = map(np.concatenate, zip(*trees, strict=True))
        starts = np.cumsum([0, *sizes[:-1]])
        shift = np.repeat(starts, sizes)
        levels, seen = [starts], len(starts)
        while len(inner := levels[-1][left[levels[-1]] >= 0]):
            levels.append((np.stack([left[inner], right[inner]]) + shift[inner]).T.ravel())
            seen += len(levels[-1])
            if len(levels) > MOST_LEVELS or seen > len(left):
                raise InputError(f"a model's tree has a loop, or over {MOST_LEVELS} levels")
        order = np.concatenate(levels)
        splits = left[order] >= 0
        read = np.where(splits, feature[order], 0)
        if read.min() < 0 or read.max() >= width:
            raise InputError(f"a model reads other features than the {width} that there are")
        wanted = np.where(splits, threshold[order], np.inf)
        # Rounded down, so that a 32-bit feature falls on the side it would at full precision.
        bound = wanted.astype(np.float32)
        bound = np.where(bound > wanted, np.nextafter(bound, -np.inf), bound)
        children = len(trees) + 2 * (np.cumsum(splits) - 1)
        return Forest(
            read.astype(np.min_scalar_type(width)),
            bound,
            np.where(splits, children, np.arange(len(order))).astype(np.int32),
            np.where(splits, 0, value[order]),
            np.arange(len(trees), dtype=np.int32),
            np.zeros(1, dtype=np.int64),
            np.array([offset]),
            np.array([len(levels) - 1]),
        )

    @staticmethod
    def joined(forests: Sequence[Forest]) -> Forest:
        """Return the members of all these as one."""
        nodes = np.cumsum([0, *(len(f.left) for f in forests)]).tolist()
        trees = np.cumsum([0, *(len(f.roots) for f in forests)]).tolist()
        return Forest(
            np.concatenate([f.feature for f in forests]),
            np.concatenate([f.threshold for f in forests]),
            np.concatenate([f.left + n for f, n in zip(forests, nodes, strict=False)]),
            np.concatenate([f.value for f in forests]),
            np.concatenate([f.roots + n for f, n in zip(forests, nodes, strict=False)]),
            np.concatenate([f.firsts + n for f, n in zip(forests, trees, strict=False)]),
            np.concatenate([f.offsets for f in forests]),
            np.max([f.depth for f in forests], axis=0),
        )

    def widened(self) -> Forest:
        """Return it with 64-bit indices, which take more memory and less time."""
        wide = {name: getattr(self, name).astype(np.int64) for name in ("feature", "left", "roots")}
        return replace(self, **wide)

    def __call__(self, rows: Floats) -> Floats:
        """Return each member's output for one row of features, or for each row of a matrix."""
        if rows.ndim == 2 and len(rows) > 1 and len(rows) * len(self.roots) > _MOST_CELLS:
            return np.concatenate([self(half) for half in np.array_split(rows, 2)])
        nodes = self.roots
        starts = None
        if rows.ndim == 2:
            starts = np.arange(len(rows))[:, None] * rows.shape[1]
        # At least one step, which gives every row its own nodes. A leaf leads to itself.
        for _ in range(self.depth.item() or 1):
            nodes = nodes.astype(np.intp, copy=False)
            columns = self.feature.take(nodes)
            found = rows.take(columns if starts is None else columns + starts)
            nodes = self.left.take(nodes) + (found > self.threshold.take(nodes))
        sums = np.add.reduceat(self.value.take(nodes), self.firsts, axis=-1, dtype=np.float64)
        outputs: Floats = sums + self.offsets
        return outputs


@dataclass(frozen=True, eq=False)
class Networks:
    """Perceptrons with two hidden ReLU layers. Each array's first axis is the member."""

    weights_0: Floats
    biases_0: Floats
    weights_1: Floats
    biases_1: Floats
    weights_2: Floats
    biases_2: Floats

    def __call__(self, rows: Floats) -> Floats:
        """Return each member's output for one row of features, or for each row of a matrix."""
        hidden = np.maximum(np.atleast_2d(rows) @ self.weights_0 + self.biases_0, 0)
        hidden = np.maximum(hidden @ self.weights_1 + self.biases_1, 0)
        outputs: Floats = (hidden @ self.weights_2 + self.biases_2)[:, :, 0].T
        return outputs if rows.ndim == 2 else outputs[0]


@dataclass(frozen=True, eq=False)
class Curve:
    """Straight lines between points, and level beyond them."""

    x: Floats
    y: Floats

    def __call__(self, at: Any) -> Any:
        return np.interp(at, self.x, self.y)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Members that predict one quantity. ``scale`` turns their mean into the quantity's unit."""

    forest: Forest | None = None
    networks: Networks | None = None
    scale: Curve | None = None
    noise: Noise | None = None

    def observed(self, members: Floats, value: float, uniform: float) -> float:
        """Return one training's result, given a number strictly between 0 and 1.

        Without ``noise``, it is a normal draw with the members' mean and deviation.
        """
        if self.noise is not None:
            return self.noise.observed(value, uniform)
        drawn = float(members.mean() + members.std() * _normal_quantile(uniform))
        return drawn if self.scale is None else float(self.scale(drawn))

    def members(self, rows: Floats) -> Floats:
        """Return each member's output, before ``scale``."""
        models = [model for model in (self.forest, self.networks) if model is not None]
        return np.concatenate([model(rows) for model in models], axis=-1)

    def value(self, members: Floats) -> Any:
        """Return the prediction that these outputs make together."""
        mean = np.add.reduce(members, axis=-1) / members.shape[-1]
        return mean if self.scale is None else self.scale(mean)

    def __call__(self, rows: Floats) -> Any:
        return self.value(self.members(rows))
