"""What defines NSGA-II."""

import math

import numpy as np

from naslib_optimizers.multi_objective.nsga2 import Nsga2, crowding_distances
from naslib_optimizers.multi_objective.pareto import front_numbers
from toy_tables import run


def dominates(first, second):
    return all(a <= b for a, b in zip(first, second, strict=True)) and list(first) != list(second)


def test_fronts_are_peeled_as_by_brute_force():
    points = np.random.default_rng(1).integers(5, size=(60, 3)).astype(float)
    points[:3] = math.inf
    left, expected = set(range(60)), np.zeros(60)
    while left:
        left = {i for i in left if any(dominates(points[j], points[i]) for j in left)}
        expected[list(left)] += 1
    assert front_numbers(points).tolist() == expected.tolist()


def test_crowding_is_the_box_between_the_neighbours():
    front = np.array([[1.0, 60], [0, 100], [10, 0], [4, 50]])
    np.testing.assert_allclose(crowding_distances(front), [0.4 + 0.5, np.inf, np.inf, 0.9 + 0.6])


def test_no_survivor_is_dominated_by_a_member_that_was_dropped():
    sound = []

    class Watched(Nsga2):
        def select(self):
            everyone = self.parents + self.children
            super().select()
            dropped = [member for member in everyone if member not in self.parents]
            sound.append(not any(dominates(d[1], p[1]) for d in dropped for p in self.parents))
            sound.append(len(self.parents) == 20)

    run(Watched, evaluations=100, objectives=("parameters", "latency"), workers=3)
    assert sound == [True] * 10
