"""The cell of NAS-Bench-201, also called the topology space of NATS-Bench."""

from __future__ import annotations

import functools
import itertools
import random
import re
from collections.abc import Sequence

import networkx as nx

from naslib_core.errors import InputError
from naslib_core.space import Architecture, Choice, Graph, GraphSpace, Op
from naslib_spaces.nasbench101_wiring import live
from naslib_spaces.notation import indices, official_index

OPS = (
    Op("none", zero=True),
    Op("skip_connect", identity=True),
    Op("nor_conv_1x1", parametric=True),
    Op("nor_conv_3x3", parametric=True),
    Op("avg_pool_3x3"),
)
EDGES = ((0, 1), (0, 2), (1, 2), (0, 3), (1, 3), (2, 3))

_TEXT = "|{}~0|+|{}~0|{}~1|+|{}~0|{}~1|{}~2|"
_AUTOML_OPS = (1, 0, 3, 2, 4)
_AUTOML_EDGES = (0, 1, 3, 2, 4, 5)
"""automl/NASLib's orders. Each only swaps neighbours, so it is its own inverse."""


class NasBench201(GraphSpace):
    """Four nodes with one op on each of the six forward edges; ``sample`` is uniform.

    The benchmark trained all 15,625 cells, equivalent ones too, so each is its own canonical
    form. Another list of ``ops`` gives a space of the same shape.
    """

    def __init__(self, ops: tuple[Op, ...] = OPS, name: str = "nasbench201") -> None:
        template: Graph = nx.DiGraph()
        template.add_nodes_from(range(4))
        for source, target in EDGES:
            template.add_edge(source, target, op=Choice(f"edge_{source}_{target}", ops))
        super().__init__(template, name=name)
        self._names = [op.name for op in ops]
        self._official = self._names == [op.name for op in OPS]

    def format(self, architecture: Architecture) -> str:
        """Return the official string, such as ``|none~0|+|none~0|skip_connect~1|+|...|``."""
        return _TEXT.format(*[self._names[index] for index in architecture])

    def parse(self, text: str) -> Architecture:
        """Read the official string, or an official index from 0 to 15,624."""
        tight = re.sub(r"^Structure\(4nodeswith(.*)\)$", r"\1", "".join(str(text).split()))
        tight = tight.strip("'\"")
        if self._official and re.fullmatch(r"[-+.,()\[\]0-9]+", tight):
            if (index := official_index(str(text).strip(), len(_by_index()))) is None:
                raise self.not_an_architecture(
                    text,
                    "an official index is from 0 to 15624, and six numbers have no one meaning. "
                    "For automl/NASLib's, use get_space('nasbench201').from_automl_naslib.",
                )
            return _by_index()[index]
        names = [part.partition("~")[0] for part in tight.split("|") if "~" in part]
        if len(names) != len(EDGES) or _TEXT.format(*names) != tight:
            raise self.not_an_architecture(text, "it does not list the six edges in order.")
        for name in names:
            if name not in self._names:
                raise self.not_an_architecture(text, f"its ops are {', '.join(self._names)}.")
        return tuple(map(self._names.index, names))

    def from_automl_naslib(self, numbers: str | Sequence[int]) -> Architecture:
        """Return the cell that automl/NASLib and NAS-Bench-Suite-Zero write as six numbers.

        They order both the ops and the edges otherwise, so their tuple is another cell here.

        Args:
            numbers: That library's tuple, or its text, such as ``"(2, 4, 0, 0, 3, 2)"``.
        """
        if not self._official:
            raise InputError(f"automl/NASLib has no numbers for the ops of {self.name!r}")
        ops = indices(numbers, (len(EDGES),), (len(OPS),) * len(EDGES))
        return tuple(_AUTOML_OPS[ops[edge]] for edge in _AUTOML_EDGES)

    def to_automl_naslib(self, architecture: Architecture) -> tuple[int, ...]:
        """Invert ``from_automl_naslib``."""
        return self.from_automl_naslib(architecture)


def official_order() -> list[Architecture]:
    """Return the cells by their official index, which is one fixed shuffle of all of them."""
    return list(_by_index())


@functools.cache
def _by_index() -> list[Architecture]:
    cells = list(itertools.product(range(len(OPS)), repeat=len(EDGES)))
    random.Random(88).shuffle(cells)
    return cells


def without_dead_branches(architecture: Architecture) -> Architecture:
    """Return the cell with ``none`` on every edge that lies on no path from input to output.

    Args:
        architecture: A cell of NAS-Bench-201.
    """
    kept = live(list(itertools.compress(EDGES, architecture)), output=3)
    return tuple(op if edge in kept else 0 for edge, op in zip(EDGES, architecture, strict=True))


def unique_string(architecture: Architecture, *, zeros: bool = True) -> str:
    """Return the official text by which equivalent cells are grouped into 6,466 classes.

    The official rule is followed as it stands, so some equivalent cells still differ.

    Args:
        architecture: A cell of NAS-Bench-201.
        zeros: If false, ``none`` counts as an ordinary op, which gives 12,751 classes.
    """
    texts = ["0"]
    for node in range(1, 4):
        terms = []
        for (source, target), index in zip(EDGES, architecture, strict=True):
            if target != node:
                continue
            op, text = OPS[index], texts[source]
            if zeros and (op.zero or text == "#"):
                terms.append("#")
            else:
                terms.append(text if op.identity else f"({text})@{op}")
        texts.append("+".join(sorted(terms)))
    return texts[-1]
