"""The 56 numbers that the official boosted models of NAS-Bench-301 read."""

from __future__ import annotations

import numpy as np

from naslib_core.space import Architecture, Space
from naslib_core.typing import Floats
from naslib_spaces.darts import CELLS, EDGES

WIDTH = 56

_TRAINING_SETTINGS = {
    0: 0.5863451791322545,
    4: 0.16666444442962952,
    5: 0.3099999239999697,
    14: 0.003149999006299998,
    21: 0.000749999001499998,
    24: -3.6888794541139363,
    25: 0.8988764044943821,
    26: -8.111728083308073,
    27: 0.009949999019899998,
    28: 1e-12,
    31: 0.7051278400653053,
}
_UNUSED = -1


class OfficialFeatures:
    """The official configuration of a ``darts`` architecture, as ConfigSpace lays it out."""

    def __init__(self, space: Space) -> None:
        positions = {choice.name: i for i, choice in enumerate(space.choices)}
        later = sorted(range(2, len(EDGES)), key=str)
        self._blank = [_TRAINING_SETTINGS.get(column, 0.0) for column in range(WIDTH)]
        self._copied: list[tuple[int, int]] = []
        self._nodes: list[tuple[int, list[list[tuple[int, int]]]]] = []
        for kind, cell in enumerate(CELLS):
            places = {}
            for number, (source, node) in enumerate(EDGES):
                column = (
                    10 + 2 * kind + number if number < 2 else 32 + 12 * kind + later.index(number)
                )
                self._blank[column] = _UNUSED
                places[f"{cell}_{source}", node] = column, positions[f"{cell}_edge_{source}_{node}"]
            for node in range(2, 6):
                parents = positions[f"{cell}_parents_{node}"]
                pairs = space.choices[parents].values
                self._nodes.append((parents, [[places[s, node] for s in pair] for pair in pairs]))
                if node > 2:
                    self._copied.append((12 + 3 * kind + node, parents))

    def __call__(self, architecture: Architecture) -> Floats:
        row = self._blank.copy()
        used = (edge for parents, edges in self._nodes for edge in edges[architecture[parents]])
        for column, position in (*self._copied, *used):
            row[column] = architecture[position]
        return np.array(row, dtype=np.float32)
