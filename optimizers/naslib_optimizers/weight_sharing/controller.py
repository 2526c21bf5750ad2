"""ENAS's controller: an LSTM that makes one choice after another."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from naslib_core import Architecture
from naslib_core.space import Relaxation
from naslib_core.typing import Floats

_HIDDEN = 32
_TEMPERATURE, _BOUND = 5.0, 2.5


class _Turn(NamedTuple):
    """What the backward pass needs of one choice. Rows are those of the embeddings and the head."""

    position: int
    token: int
    rows: slice
    picked: int
    joined: Floats
    gates: Floats
    older: Floats
    squashed: Floats
    bounded: Floats
    chances: Floats


class Rollout(NamedTuple):
    """A vector of choices, which may break the space's constraints, and how it came about."""

    vector: Architecture
    turns: list[_Turn]


class _Parts(NamedTuple):
    cell: Floats
    embeddings: Floats
    head: Floats


class Controller:
    """Feeds each choice back as the next input, and skips those that earlier ones made idle."""

    def __init__(self, relaxation: Relaxation, rng: np.random.Generator) -> None:
        self._relaxation, self._rng = relaxation, rng
        self._sizes = [len(choice.values) for choice in relaxation.space.choices]
        options = sum(self._sizes)
        self._shapes = [
            (4 * _HIDDEN, 2 * _HIDDEN + 1),
            (options + 1, _HIDDEN),
            (options, _HIDDEN + 1),
        ]
        self.weights = rng.uniform(-0.1, 0.1, sum(map(math.prod, self._shapes)))

    def _parts(self, flat: Floats) -> _Parts:
        ends = np.cumsum([math.prod(shape) for shape in self._shapes])
        return _Parts(*map(np.reshape, np.split(flat, ends[:-1]), self._shapes))

    def sample(self, forced: Architecture | None = None) -> Rollout:
        """Draw the choices, or follow ``forced``."""
        cell, embeddings, head = self._parts(self.weights)
        hidden, memory = np.zeros(_HIDDEN), np.zeros(_HIDDEN)
        vector: list[int] = []
        turns, token, end = [], len(embeddings) - 1, 0
        for position, size in enumerate(self._sizes):
            rows, end = slice(end, end + size), end + size
            if size == 1 or not self._relaxation.matters(position, vector):
                vector.append(0)
                continue
            joined = np.concatenate([embeddings[token], hidden, [1.0]])
            gates = (cell @ joined).reshape(4, _HIDDEN)
            gates[:3] = 0.5 + 0.5 * np.tanh(gates[:3] / 2)
            gates[3] = np.tanh(gates[3])
            enter, keep, show, candidate = gates
            older, memory = memory, keep * memory + enter * candidate
            squashed = np.tanh(memory)
            hidden = show * squashed
            bounded = np.tanh((head[rows, :-1] @ hidden + head[rows, -1]) / _TEMPERATURE)
            chances = np.exp(_BOUND * bounded)
            chances /= chances.sum()
            drawn = min(int(chances.cumsum().searchsorted(self._rng.random())), size - 1)
            picked = drawn if forced is None else forced[position]
            seen = joined, gates, older, squashed, bounded, chances
            turns.append(_Turn(position, token, rows, picked, *seen))
            vector.append(picked)
            token = rows.start + picked
        return Rollout(tuple(vector), turns)

    def gradient(self, rollout: Rollout, advantage: float, entropy: float) -> Floats:
        """Differentiate ``advantage`` x log-probability + ``entropy`` x the choices' entropies."""
        flat = np.zeros_like(self.weights)
        (cell, _, head), by = self._parts(self.weights), self._parts(flat)
        by_hidden, by_memory = np.zeros(_HIDDEN), np.zeros(_HIDDEN)
        for turn in reversed(rollout.turns):
            chances, logs = turn.chances, np.log(turn.chances)
            by_logits = -advantage * chances - entropy * chances * (logs - chances @ logs)
            by_logits[turn.picked] += advantage
            by_logits *= _BOUND * (1 - turn.bounded**2) / _TEMPERATURE
            enter, keep, show, candidate = turn.gates
            by.head[turn.rows] += np.outer(by_logits, np.append(show * turn.squashed, 1.0))
            by_hidden = by_hidden + by_logits @ head[turn.rows, :-1]
            by_memory = by_memory + by_hidden * show * (1 - turn.squashed**2)
            by_gates = np.concatenate(
                [
                    by_memory * candidate * enter * (1 - enter),
                    by_memory * turn.older * keep * (1 - keep),
                    by_hidden * turn.squashed * show * (1 - show),
                    by_memory * enter * (1 - candidate**2),
                ]
            )
            by.cell[:] += np.outer(by_gates, turn.joined)
            by_joined = by_gates @ cell
            by.embeddings[turn.token] += by_joined[:_HIDDEN]
            by_hidden, by_memory = by_joined[_HIDDEN:-1], by_memory * keep
        return flat
