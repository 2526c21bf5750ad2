"""What must be known of a space's networks before they can share weights."""

from __future__ import annotations

import functools
import math
import weakref
from typing import Any

import numpy as np
from torch import nn

from naslib_core.space import Architecture, Choice
from naslib_torch.choices import variants
from naslib_torch.hidden_state import first_fault, unshared
from naslib_torch.networks.counts import count_parameters
from naslib_torch.probing import Effect, climbed, effects, typical
from naslib_torch.recipe import Blueprint
from naslib_torch.seeding import seeded
from naslib_torch.supernet.dataflow import Seams, seams_of
from naslib_torch.supernet.pieces import Piece, pieces_of
from naslib_torch.supernet.roles import roles, varying_lists

_surveys: weakref.WeakKeyDictionary[Blueprint, Survey] = weakref.WeakKeyDictionary()


def survey_of(blueprint: Blueprint) -> Survey:
    """Return a blueprint's survey, which all its supernets share."""
    if blueprint not in _surveys:
        _surveys[blueprint] = Survey(blueprint)
    return _surveys[blueprint]


class Survey:
    """Facts from a fixed sample of a blueprint's networks, each found when it is first needed."""

    def __init__(self, blueprint: Blueprint) -> None:
        self._reference, self._space = weakref.ref(blueprint), blueprint.space.unrestricted

    @property
    def _blueprint(self) -> Blueprint:
        blueprint = self._reference()
        assert blueprint is not None
        return blueprint

    @functools.cached_property
    def extremes(self) -> tuple[Architecture, Architecture]:
        """The architectures with the most parameters and the fewest."""
        size = functools.cache(lambda path: count_parameters(self._blueprint.network(path)))
        return climbed(self._space, size), climbed(self._space, lambda path: -size(path))

    @functools.cached_property
    def sample(self) -> list[Architecture]:
        """The largest architecture, those one choice away from it, and some others."""
        space, (largest, smallest) = self._space, self.extremes
        near = (v for at in range(len(space.choices)) for v in variants(space, largest, at))
        paths = [largest, *filter(space.is_valid, near), smallest, *typical(space)]
        return list(dict.fromkeys(map(space.canonical, paths)))

    @functools.cached_property
    def _varying(self) -> frozenset[str]:
        return varying_lists(map(self._blueprint.network, self.sample))

    @functools.cached_property
    def _has_seams(self) -> bool:
        return any(self._seams(self._blueprint.network(path)) != Seams() for path in self.sample)

    def _seams(self, network: nn.Module) -> Seams:
        with seeded(0):
            return seams_of(network, self._blueprint.task.blank(2))

    def pieces(self, network: nn.Module) -> list[Piece]:
        """Return what a network, which is on the CPU, shares."""
        seams = self._seams(network) if self._has_seams else Seams()
        return list(pieces_of(roles(network, self._varying), seams))

    @functools.cached_property
    def settled(self) -> dict[int, int]:
        """A value for each choice that acts only through training, by its position."""
        pipeline, found = self._blueprint.pipeline, effects(self._blueprint)
        return {
            position: _default(choice, getattr(pipeline, choice.name, None))
            for position, choice in enumerate(self._space.choices)
            if found[position] is Effect.TRAINING
        }

    @functools.cached_property
    def obstacle(self) -> str | None:
        """Why the networks cannot share weights, or ``None`` if they can."""
        if not self._space.choices:
            return "it has no choices"
        if reason := first_fault(self._blueprint, unshared):
            return reason
        if Effect.OUTPUTS not in effects(self._blueprint):
            return "its choices change only the training, and all its networks are one"
        return None


def _default(choice: Choice, usual: Any) -> int:
    """Return the pipeline's own value or the nearest to it, or else the middle or first one."""
    values = choice.values
    if isinstance(usual, int | float) and usual > 0 and choice.range is not None:
        return int(choice.range.nearest(usual))
    if choice.range is None and usual in values:
        return int(values.index(usual))
    ends = (values[0], values[-1], usual)
    if choice.range is None and choice.ordered and all(_is_positive(end) for end in ends):
        return int(np.argmin([abs(math.log(value / usual)) for value in values]))
    return (len(values) - 1) // 2 * choice.ordered


def _is_positive(value: Any) -> bool:
    return isinstance(value, int | float) and value > 0
