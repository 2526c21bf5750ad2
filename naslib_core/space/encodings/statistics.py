"""Numbers counted from the graph, in the spirit of Kadlecová et al., "GRAF" (ICML 2024)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from naslib_core.space.base import Architecture, Space
from naslib_core.space.choice import Op
from naslib_core.space.encodings.base import Matrix
from naslib_core.space.encodings.networks import NetworkReader, Networks

MOST_PAIRED = 12
"""A space with more ops than this gets no ``pairs``, whose number is their square."""


class Statistics:
    """Counts over the live part of a network: what lies on a path from an input to an output.

    A *kind* is one of ``ops`` (those that are neither zero nor identity), then any op with
    weights, then any op at all. ``parts`` names the groups of columns:

    - ``counts``: the ops of each kind.
    - ``most``, ``fewest``, ``average``: the ops of each kind on one path, over all paths.
    - ``first``, ``last``: the links from an input to each kind, and from each kind to the output.
    - ``pairs``: the links from each op to each op.
    - ``shape``: whether there is a path, log(1 + paths), the paths without an op, the identities,
      and the links between ops.

    Links bridge identities. The columns are the same in every call.

    Args:
        space: The space whose architectures are encoded.
    """

    def __init__(self, space: Space) -> None:
        self._reader = NetworkReader(space)
        self.ops = tuple(
            op for op in self._reader.meanings if isinstance(op, Op) and not op.zero | op.identity
        )
        self._kinds = np.zeros((0, len(self.ops) + 2))
        self._identities = np.zeros(0)

    def __call__(self, architectures: Sequence[Architecture]) -> Matrix:
        return np.hstack(list(self.parts(architectures).values()))

    def _learn_labels(self) -> None:
        """Give each label its kinds. An op that was not known at the start has only its traits."""
        meanings = self._reader.meanings
        if len(meanings) > len(self._kinds):
            self._kinds = np.zeros((len(meanings), len(self.ops) + 2))
            for row, op in zip(self._kinds, meanings, strict=True):
                if isinstance(op, Op) and not (op.zero or op.identity):
                    row[:] = [*(op == known for known in self.ops), op.parametric, True]
            self._identities = np.array([isinstance(m, Op) and m.identity for m in meanings])

    def parts(self, architectures: Sequence[Architecture]) -> dict[str, Matrix]:
        """Return each group of columns by its name.

        Args:
            architectures: The batch. Each group has a row for each of them.
        """
        networks = self._reader(architectures)
        self._learn_labels()
        kinds = self._kinds[networks.labels] * networks.live[:, :, None]
        paths, on_paths = _path_sums(networks, kinds)
        most, fewest = _path_extremes(networks, kinds)
        fed = _feeders(networks, kinds)
        by_input, by_kind = fed[:, :, -1:], fed[:, :, :-1]
        paired = len(self.ops) if len(self.ops) <= MOST_PAIRED else 0
        pairs = by_kind[:, :, :paired].transpose(1, 2, 0) @ kinds[:, :, :paired].transpose(1, 0, 2)
        shape = [
            networks.live[-1],
            np.log1p(paths),
            by_input[-1, :, 0],
            (self._identities[networks.labels] * networks.live).sum(axis=0),
            (by_kind[:, :, -1] * kinds[:, :, -1]).sum(axis=0),
        ]
        return {
            "counts": kinds.sum(axis=0),
            "most": most,
            "fewest": fewest,
            "average": on_paths / np.maximum(paths, 1)[:, None],
            "first": (by_input * kinds).sum(axis=0),
            "last": by_kind[-1],
            "pairs": pairs.reshape(len(architectures), paired * paired),
            "shape": np.array(shape, dtype=np.float64).T,
        }


def _summed(networks: Networks, unit: int, values: Matrix) -> Matrix:
    """Add up the values of the units that feed one."""
    total: Matrix = np.einsum("sa,sak->ak", networks.links[unit], values[networks.sources[unit]])
    return total


def _path_sums(networks: Networks, kinds: Matrix) -> tuple[Matrix, Matrix]:
    """Return the number of paths, and the ops of each kind summed over them."""
    sums = np.zeros((*kinds.shape[:2], kinds.shape[2] + 1))
    sums[:, :, 0] = networks.starts
    for unit, sources in enumerate(networks.sources):
        if len(sources):
            sums[unit] += _summed(networks, unit, sums)
            sums[unit, :, 1:] += sums[unit, :, :1] * kinds[unit]
    return sums[-1, :, 0], sums[-1, :, 1:]


def _path_extremes(networks: Networks, kinds: Matrix) -> tuple[Matrix, Matrix]:
    """Return the most and the fewest ops of each kind on a path; zeros where there is none."""
    best = np.concatenate([kinds, -kinds], axis=2)
    for unit, sources in enumerate(networks.sources):
        if len(sources):
            links = networks.links[unit][:, :, None]
            offered = np.where(links, best[sources], -np.inf).max(axis=0)
            best[unit] += np.where(links.any(axis=0), offered, 0.0)
    return best[-1, :, : kinds.shape[2]], np.abs(best[-1, :, kinds.shape[2] :])


def _feeders(networks: Networks, kinds: Matrix) -> Matrix:
    """Return for each unit how many ops of each kind feed it and, last, how many inputs."""
    sent: Matrix = np.dstack([kinds, networks.starts.astype(np.float64)])
    fed = np.zeros_like(sent)
    for unit, sources in enumerate(networks.sources):
        if len(sources):
            fed[unit] = _summed(networks, unit, sent)
            np.copyto(sent[unit], fed[unit], where=networks.passes[unit, :, None])
    return fed
