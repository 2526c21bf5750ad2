"""A graph convolutional network, in numpy."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, PositiveFloat

import naslib_core as nas
from naslib_core.space import encodings
from naslib_core.typing import Floats
from naslib_optimizers.predictors.features import ScalarChoices, standardised
from naslib_optimizers.predictors.networks import Adam, Singles

_HEAD, _DROPOUT = 128, 0.1
_AT_ONCE = 256
_USUAL_LABELS = 128


class Graphs(NamedTuple):
    """A batch. ``mixing`` averages each vertex with those after it, and with those before it."""

    vertices: Singles
    mixing: Singles
    pooling: Singles


class Convolutions:
    """Layers that look both ways along the edges, the mean over vertices, and a linear head."""

    def __init__(self, widths: Sequence[int], rng: np.random.Generator) -> None:
        shapes = [(2, a, b) for a, b in itertools.pairwise(widths)]
        self._shapes = [*shapes, (1, widths[-1], _HEAD), (1, _HEAD, 1)]
        limits = [math.sqrt(6 / (a + b)) for _, a, b in shapes] + [widths[-1] ** -0.5, _HEAD**-0.5]
        drawn = [
            rng.uniform(-x, x, math.prod(s)) for s, x in zip(self._shapes, limits, strict=True)
        ]
        self.flat = np.concatenate(drawn, dtype=np.float32)
        *self._layers, self._first, self._last = self._views(self.flat)

    def _views(self, flat: Singles) -> list[Singles]:
        parts = np.split(flat, np.cumsum([math.prod(shape) for shape in self._shapes[:-1]]))
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def __call__(self, graphs: Graphs, rng: np.random.Generator | None = None) -> Singles:
        """Return the predictions, with dropout if there is a generator."""

        def kept(shape: tuple[int, ...], factor: float) -> Singles | np.float32:
            if rng is None:
                return np.float32(factor)
            on = rng.integers(256, size=shape, dtype=np.uint8) >= 256 * _DROPOUT
            return on * np.float32(factor / (1 - _DROPOUT))

        state, self._trace = graphs.vertices, []
        for weights in self._layers:
            mixed = (graphs.mixing @ state).reshape(2, -1, state.shape[2])
            both = np.maximum(mixed @ weights, 0)
            mask = kept(both.shape[1:], 0.5)
            state = ((both[0] + both[1]) * mask).reshape(*state.shape[:2], -1)
            self._trace.append((mixed, both, mask))
        self._pooled = (graphs.pooling[:, None] @ state)[:, 0]
        self._mask = kept((len(state), _HEAD), 1.0)
        self._hidden = self._pooled @ self._first[0] * self._mask
        return np.asarray(self._hidden @ self._last[0, :, 0])

    def gradient(self, graphs: Graphs, by_outputs: Singles) -> Singles:
        """Return the gradient by ``flat`` of the latest call's outputs, weighted so."""
        gradient = np.empty_like(self.flat)
        *by_layers, by_first, by_last = self._views(gradient)
        by_last[0, :, 0] = by_outputs @ self._hidden
        error = by_outputs[:, None] * self._last[0].T * self._mask
        by_first[0] = self._pooled.T @ error
        error = graphs.pooling[:, :, None] * (error @ self._first[0].T)[:, None]
        for number in reversed(range(len(self._layers))):
            mixed, both, mask = self._trace[number]
            by_both = error.reshape(both.shape[1:]) * mask * (both > 0)
            np.matmul(mixed.swapaxes(1, 2), by_both, out=by_layers[number])
            if number:
                by_mixed = by_both @ self._layers[number].swapaxes(1, 2)
                error = graphs.mixing.swapaxes(2, 3) @ by_mixed.reshape(2, *error.shape[:2], -1)
                error = error[0] + error[1]
        return gradient


class GraphNetwork(nas.Predictor):
    """The Neural Predictor of Wen et al. (ECCV 2020), without its first stage that classifies.

    The network is theirs. Departures: to save time, it takes ``steps`` steps of 16 labels at a
    rate of 0.003, where they take 300 epochs in steps of 10 at 0.0001; it has 64 units a layer,
    where they have 144; choices that are neither ops nor edges are further inputs of every vertex.
    Past 128 labels, the steps grow with the root of their number, and ``decay`` falls with its
    square, or the network would underfit.
    """

    class Config(nas.Config):
        width: Annotated[int, Field(ge=1, le=2048)] = 64
        layers: Annotated[int, Field(ge=1, le=16)] = 3
        steps: Annotated[int, Field(ge=1, le=10_000_000)] = 1500
        batch: Annotated[int, Field(ge=1, le=1024)] = 16
        rate: PositiveFloat = 0.003
        decay: Annotated[float, Field(ge=0)] = 1e-3

    revision = 1

    bibtex = """@inproceedings{wen2020neural,
  title = {Neural Predictor for Neural Architecture Search},
  author = {Wen, Wei and Liu, Hanxiao and Chen, Yiran and Li, Hai and Bender, Gabriel and
            Kindermans, Pieter-Jan},
  booktitle = {European Conference on Computer Vision},
  year = {2020},
}"""

    def setup(self) -> None:
        self._adjacency, self._scalars = encodings.Adjacency(self.space), ScalarChoices(self.space)

    def _graphs(self, architectures: Sequence[nas.Architecture]) -> Graphs:
        kinds, edges = self._adjacency(architectures)
        real = kinds.sum(axis=2)
        vertices = np.dstack([kinds, self._scalars(architectures)[:, None] * real[:, :, None]])
        both = np.array([edges, edges.swapaxes(1, 2)]) + np.eye(edges.shape[1])
        parts = (
            vertices,
            both / both.sum(axis=3, keepdims=True),
            real / real.sum(axis=1, keepdims=True),
        )
        return Graphs(*(part.astype(np.float32) for part in parts))

    def fit(self, architectures: Sequence[nas.Architecture], losses: Floats) -> None:
        config, graphs = self.config, self._graphs(architectures)
        targets, self._centre, self._scale = standardised(losses)
        widths = [graphs.vertices.shape[2], *[config.width] * config.layers]
        network = self._network = Convolutions(widths, self.rng)
        adam, size, order = Adam(network.flat), min(config.batch, len(targets)), np.zeros(0, int)
        more = max(len(targets) / _USUAL_LABELS, 1)
        steps, decay = round(config.steps * more**0.5), config.decay / more**2
        for step in range(steps):
            order = order if len(order) >= size else self.rng.permutation(len(targets))
            rows, order = order[:size], order[size:]
            batch = Graphs(graphs.vertices[rows], graphs.mixing[:, rows], graphs.pooling[rows])
            errors = network(batch, self.rng) - targets[rows].astype(np.float32)
            gradient = network.gradient(batch, 2 * errors / size) + decay * network.flat
            adam.step(gradient, config.rate * (1 + math.cos(math.pi * step / steps)) / 2)
            if not step % 50:  # weights that decay for long become subnormal, which is very slow
                network.flat[np.abs(network.flat) < 1e-12] = 0

    def predict(self, architectures: Sequence[nas.Architecture]) -> Floats:
        starts = range(0, len(architectures), _AT_ONCE)
        found = [self._network(self._graphs(architectures[i : i + _AT_ONCE])) for i in starts]
        return self._centre + self._scale * np.concatenate(found, dtype=np.float64)
