"""A supernet in numpy, so that a weight-sharing method's every call can be watched and pinned."""

import numpy as np

import naslib_core as nas
from naslib_core.benchmark.trainer import Curvature, Gradients, Lookahead
from naslib_core.space import Relaxation

TRAIN_BATCHES, VALID_BATCHES = 8, 12


class ToyProblem:
    """A problem, its trainer and its supernet in one. A pass forward costs 1 of the budget.

    The network is ``weights * mixture``, which is to match ``merits``. Accuracy is the sum of the
    merits that a subnet holds.
    """

    metric = nas.Metric("accuracy", unit="%")
    spent = 0.0

    def __init__(self, space, budget, *, tokens=False, seed=1):
        self.space, self.rng = nas.get_space(space), np.random.default_rng(seed)
        self.budget, self.unbilled = nas.Budget(evaluations=budget), 0.0
        self.trainer, self.offers = self, ["supernet"] + ["vectors"] * (not tokens)
        self.relaxation = Relaxation(self.space)
        self.merits = np.sin(np.arange(1.0, self.relaxation.width + 1) ** 2) ** 2
        self.weights, self.rate = np.full(self.relaxation.width, 0.5), 0.1
        self.calls, self.drawn = [], 0

    def supernet(self, settings):
        self.settings = settings
        return self

    def batches(self, split):
        return TRAIN_BATCHES if split == "train" else VALID_BATCHES

    def batch(self, split):
        self.drawn += 1
        return self.merits + 0.1 * np.cos(self.drawn * np.arange(self.relaxation.width))

    def called(self, name):
        return [subnet for call, subnet, _ in self.calls if call == name]

    def _book(self, name, subnet, passes):
        self.calls.append((name, subnet, self.unbilled / self.budget.limit))
        self.unbilled += passes
        if not isinstance(subnet, tuple):
            return subnet
        mixture = np.zeros(self.relaxation.width)
        for decision in self.relaxation.decisions:
            mixture[decision.span.start + subnet[decision.position]] = 1
        return mixture

    def train(self, batch, subnet, progress):
        mixture = self._book("train", subnet, 3)
        error = self.weights * mixture - batch
        self.weights = self.weights - self.rate * (1 - progress / 2) * error * mixture
        return error @ error / 2

    def fine_tune(self, factor):
        self._book("fine_tune", factor, 0)
        self.rate *= factor

    def gradients(self, batch, mixture, *, offset=None, of_weights=False):
        self._book("gradients", mixture, 2 + of_weights)
        weights = self.weights + (0 if offset is None else offset)
        error = weights * mixture - batch
        return Gradients(error @ error / 2, error * weights, error * mixture)

    def lookahead(self, batch, mixture, progress):
        self._book("lookahead", mixture, 3)
        return Lookahead(-self.rate * (self.weights * mixture - batch) * mixture, self.rate)

    def curvature(self, batch, mixture):
        self._book("curvature", mixture, 2)
        weights = self.weights
        return Curvature((weights * mixture - batch) * weights, lambda vector: weights**2 * vector)

    def validate(self, architecture, *, batches=None, start=0):
        mixture = self._book("validate", architecture, batches or VALID_BATCHES)
        return 100 * float(self.merits @ mixture) / len(self.relaxation.decisions)

    def solve(self, method):
        """Run a method to its end, and return it. ``steps`` holds what it reported."""
        method = nas.Method.of(method)
        optimizer = method.optimizer(self, method.config)
        optimizer.setup()
        self.steps = list(iter(optimizer.ask, None))
        assert self.unbilled <= self.budget.limit
        return optimizer
