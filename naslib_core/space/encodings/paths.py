"""The path encoding of White et al., "BANANAS" (AAAI 2021)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from naslib_core.space.base import Architecture, Space
from naslib_core.space.encodings.base import Hashes, Matrix, Occurrences, counted, mixed
from naslib_core.space.encodings.networks import NetworkReader

MOST_PATHS = 256
"""Of an architecture with more paths than this, only the shortest are followed."""

# A path is its length in the high bits and a hash of its ops in the rest, so short ones sort first.
_STEP = np.uint64(1 << 52)
_HASH = _STEP - np.uint64(1)
_ABSENT = np.uint64(2**64 - 1)


class Paths:
    """One column for each sequence of ops from an input to an output: 1 if the network has it.

    A zero op cuts a path, and an identity is left out of its sequence. The columns are the paths
    that occur in the batch, so **encode in one call all that is to be compared**.

    Args:
        space: The space whose architectures are encoded.
        most: Keep only so many paths, the commonest, as the paper's truncation does.
    """

    def __init__(self, space: Space, *, most: int | None = None) -> None:
        self._reader = NetworkReader(space)
        self._most = most

    def __call__(self, architectures: Sequence[Architecture]) -> Matrix:
        return counted(*self.occurrences(architectures), len(architectures))

    def occurrences(self, architectures: Sequence[Architecture]) -> Occurrences:
        """Return each path's row in the batch, and a hash of it that is the same in every call.

        Args:
            architectures: The batch.
        """
        networks = self._reader(architectures)
        arriving: list[Hashes] = []
        for unit, codes in enumerate(networks.codes[:, :, None]):
            parts = [
                np.where(link[:, None], arriving[source], _ABSENT)
                for source, link in zip(networks.sources[unit], networks.links[unit], strict=True)
            ]
            parts.append(np.where(networks.starts[unit, :, None], np.uint64(0), _ABSENT))
            paths = _distinct(np.concatenate(parts, axis=1))
            longer = ((paths & ~_HASH) + _STEP) | (mixed(paths ^ codes) & _HASH)
            same = networks.passes[unit, :, None] | (paths == _ABSENT)
            arriving.append(np.where(same, paths, longer))
        rows, places = np.nonzero(arriving[-1] != _ABSENT)
        found = arriving[-1][rows, places]
        if self._most is not None:
            distinct, counts = np.unique(found, return_counts=True)
            kept = np.isin(found, distinct[np.argsort(-counts, kind="stable")[: self._most]])
            rows, found = rows[kept], found[kept]
        return rows, found


def _distinct(paths: Hashes) -> Hashes:
    """Return each row's paths once, shortest first, in as few columns as hold them."""
    paths.sort(axis=1)
    paths[:, 1:][paths[:, 1:] == paths[:, :-1]] = _ABSENT
    paths.sort(axis=1)
    return paths[:, : min(int((paths != _ABSENT).any(axis=0).sum()), MOST_PATHS)]
