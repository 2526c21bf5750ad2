"""Awkward tables on the spaces of the tuning suite: one noisy training a cell, and many ties.

In none of them does size predict much. A family draws its effects from a number, so there are as
many tables as one likes. Two families start from a tuning table's real results.
"""

import functools

import numpy as np
from scipy import special, stats

import naslib_core as nas
from naslib_core.space import encodings

SPACES = ("nasbench201/cifar10", "transnas-micro/autoencoder", "nasbench-graph/arxiv")


def normal_scores(values):
    return special.ndtri((stats.rankdata(values) - 0.5) / len(values))


@functools.cache
def parts(name):
    """Return a table, its architectures, and their choices, results and sizes as arrays."""
    table = nas.get_benchmark(name)
    cells = list(table.space.architectures())
    merit = normal_scores(table.final.mean_valid)
    return table, cells, np.array(cells), merit, normal_scores(table.columns["parameters"])


def places(name, rng):
    """Each op has an effect of its own at each place, and some pairs of places interact."""
    rows = parts(name)[2]
    total = sum(rng.exponential() * rng.normal(size=9)[column] for column in rows.T)
    for _ in range(4):
        first, second = rng.permutation(rows.T)[:2]
        total = total + 0.5 * rng.normal(size=(9, 9))[first, second]
    return total


def peaks(name, rng):
    """Results fall with the number of edits from the nearest of a few good cells."""
    rows = parts(name)[2]
    heights = [
        np.exp(-0.1 * i - (rows != centre) @ rng.uniform(0.1, 0.6, rows.shape[1]))
        for i, centre in enumerate(rng.choice(rows, 4))
    ]
    return np.max(heights, axis=0)


def counts(name, rng):
    """A few counts from the graph have a best value each, and the places matter a little."""
    table, cells, *_ = parts(name)
    columns = encodings.Statistics(table.space)(cells)
    columns = stats.zscore(columns[:, columns.std(axis=0) > 0.4])
    chosen = rng.permutation(columns.T)[:4]
    total = -np.abs(chosen - rng.uniform(-1.5, 1.5, (4, 1))).sum(axis=0)
    return stats.zscore(total) + 0.5 * stats.zscore(places(name, rng))


def residual(name, rng):
    """The real results, less the mean of the cells of about the same size."""
    *_, merit, size = parts(name)
    groups = np.unique(np.round(4 * size), return_inverse=True)[1]
    return merit - (np.bincount(groups, merit) / np.bincount(groups))[groups]


def overfitting(name, rng):
    """The real results tell the poor cells from the rest, among which small ones do better."""
    *_, merit, size = parts(name)
    return np.minimum(merit, -0.3) - 0.3 * size + 0.4 * stats.zscore(places(name, rng))


def uneven(name, rng):
    """Trainings of some cells are steady and of others erratic, so luck makes the best results."""
    spread = np.exp(0.4 * stats.zscore(places(name, rng)))
    return 0.6 * stats.zscore(places(name, rng)) + spread * rng.normal(size=len(spread))


def pairs(name, rng):
    """An op's effect depends mostly on the op at another place."""
    rows = parts(name)[2]
    chosen = (rng.permutation(rows.T)[:2] for _ in range(8))
    return sum(rng.normal(size=(9, 9))[first, second] for first, second in chosen)


FAMILIES = (places, peaks, counts, residual, overfitting, uneven, pairs)


def made_up(number):
    """Return table ``number``. A fifth to three fifths of its variance is noise."""
    rng = np.random.default_rng(number)
    family, name = FAMILIES[number % len(FAMILIES)], SPACES[number % len(SPACES)]
    table, _, rows, *_ = parts(name)
    noise = rng.uniform(0.2, 0.6)
    values = np.sqrt(1 - noise) * stats.zscore(family(name, rng))
    values = np.round(8 * (values + np.sqrt(noise) * rng.normal(size=len(rows))))
    return nas.Table(
        f"{family.__name__}-{number}",
        table.space,
        rows,
        [nas.Recording([1], values[:, None, None])],
        metric=nas.Metric("score"),
        measures={"parameters": table.columns["parameters"]},
    )
