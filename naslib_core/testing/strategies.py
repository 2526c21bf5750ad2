"""Hypothesis strategies for architectures and for whole spaces."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from hypothesis import strategies as st

from naslib_core.errors import InputError, quoted
from naslib_core.registry.lookup import get_space
from naslib_core.space import Architecture, GraphSpace, Space, as_space
from naslib_core.testing.random_spaces import build_settings, build_space


def architectures(space: Space | Mapping[str, Any] | str) -> st.SearchStrategy[Architecture]:
    """Return a strategy for the canonical architectures of a space, or of a registered name.

    Where the space has choices it repairs any vector of them, which reaches corners that
    ``sample`` rarely does, and shrinks to zeros. Elsewhere it mutates a sample up to five times.

    Args:
        space: A space, a dict of settings or a registered name.
    """
    found = get_space(space) if isinstance(space, str) else as_space(space)
    if found.choices:
        indices = (st.integers(0, len(choice.values) - 1) for choice in found.choices)
        return st.tuples(*indices).map(found.repair)

    def walk(seed: int, steps: int) -> Architecture:
        rng = np.random.default_rng(seed)
        architecture = found.sample(rng)
        for _ in range(steps):
            architecture = found.mutate(architecture, rng)
        return architecture

    return st.builds(walk, st.integers(0, 2**32 - 1), st.integers(0, 5))


def graph_spaces(*, max_nodes: int = 4) -> st.SearchStrategy[GraphSpace]:
    """Return a Hypothesis strategy for spaces made from a template.

    They have ops on edges and on nodes, choices of parents, optional edges, scalars and
    constraints. None is empty. They shrink to one edge with two ops.

    Args:
        max_nodes: The most nodes after the input, from 1 to 64.
    """
    if type(max_nodes) is not int or not 1 <= max_nodes <= 64:
        raise InputError(f"max_nodes={quoted(max_nodes)} must be a whole number from 1 to 64")

    @st.composite
    def spaces(draw: st.DrawFn) -> GraphSpace:
        return build_space(lambda bound: draw(st.integers(0, bound - 1)), max_nodes)

    return spaces()


def setting_spaces() -> st.SearchStrategy[GraphSpace]:
    """Return a strategy for spaces made from a dict of settings.

    They have lists, ranges of every kind, conditions, repeats within repeats and sometimes a
    constraint. None is empty. They shrink to one ``Float``.
    """

    @st.composite
    def spaces(draw: st.DrawFn) -> GraphSpace:
        return build_settings(lambda bound: draw(st.integers(0, bound - 1)))

    return spaces()
