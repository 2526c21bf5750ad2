"""False findings, power and coverage of the statistics, in studies drawn from real runs.

    python perf/calibration.py [--studies 2000] [--runs DIR]

Five methods run 2,000 seeds on four tables, which is the population. Each simulated study draws
its seeds from them, and is judged by the code that judges a user's. The peer is the paired t-test
with Holm's correction. False findings are rare, so they are counted in all studies, and everything
else in a quarter as many. `--runs` keeps the population in a folder for the next call.
"""

import argparse
import itertools

import numpy as np
from scipy import stats

import naslib_core as nas
from naslib_core.analysis import statistics
from naslib_core.analysis.comparisons import SIGN, Hypotheses, Pair, judged
from naslib_core.analysis.sign_flip import max_t

METHODS = ["random-search", "regularized-evolution", "local-search", "reinforce", "hyperband"]
TABLES = ["nasbench201/cifar10", "nasbench201/cifar100", "nasbench201/imagenet16-120"]
TABLES += ["minibench/mnist1d"]
POPULATION, COUNTS = 2000, (6, 10, 30, 100)
PAIRS = list(itertools.combinations(range(len(METHODS)), 2))


def population(out):
    """Return test scores by table, method and seed. Random sampling is the last method."""
    budget = nas.Budget(evaluations=50)
    results = nas.compare(METHODS, TABLES, seeds=POPULATION, budget=budget, out=out, progress=False)
    scores = results.final().set_index(["benchmark", "method"])["test"].sort_index()
    return np.array([[scores[t, m] for m in [*METHODS, "random-sampling"]] for t in TABLES])


def pairs_of(scores):
    seeds = np.arange(scores.shape[2])
    return [
        Pair(str(i), seeds, statistics.gaps(own[a], own[b], worst=worst), 1.0)
        for i, (own, worst) in enumerate(zip(scores, np.nanmin(scores, axis=(1, 2)), strict=True))
        for a, b in itertools.combinations(range(len(own)), 2)
    ]


def found_by_peer(pairs):
    gaps = np.array([pair.gaps.values for pair in pairs])
    count = gaps.shape[1]
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.nan_to_num(gaps.mean(axis=1) / gaps.std(axis=1, ddof=1) * count**0.5)
    return statistics.holm(2 * stats.t.sf(np.abs(t), count - 1)) <= statistics.ALPHA


def any_finding(scores):
    """Say whether the test, and the peer, find anything. This spares the bootstrap intervals."""
    pairs = pairs_of(scores)
    p = max_t([pair.seeds for pair in pairs], [pair.gaps.values for pair in pairs]).p
    return p.min() <= statistics.ALPHA, found_by_peer(pairs).any()


def judge(scores, **options):
    """Return the verdicts on all pairs of a study, which are findings, and which the peer finds."""
    pairs = pairs_of(scores)
    frame = judged(pairs, Hypotheses(**options))
    found = frame["verdict"].isin(["better", "worse"]).to_numpy()
    assert (found == (frame["verdict_p"] <= statistics.ALPHA)).all(), "a verdict against its p"
    assert (found == ((frame["verdict_low"] > 0) | (frame["verdict_high"] < 0))).all()
    return frame, found, found_by_peer(pairs)


def drawn(scores, count, rng):
    return np.array([own[:, rng.integers(POPULATION, size=count)] for own in scores])


def null_studies(scores, rng):
    """Ways to draw a study in which no two methods differ in their mean."""

    def copies(method, count, tables=slice(None), methods=5):
        return np.array([rng.choice(own, (methods, count)) for own in scores[tables, method]])

    real = scores[:, :-1]
    centred = real - real.mean(axis=2, keepdims=True)
    return {
        "real runs, shuffled within seeds": lambda n: rng.permuted(drawn(real, n, rng), axis=1),
        "skew: copies of random sampling": lambda n: copies(-1, n),
        "ties: scores rounded to a point": lambda n: copies(2, n).round(),
        "one run in ten fails": lambda n: np.where(
            rng.random((4, 5, n)) < 0.1, np.nan, copies(0, n)
        ),
        "three methods on one table": lambda n: copies(0, n, slice(1), 3),
        "unlike methods, means made equal": lambda n: drawn(centred, n, rng),
    }


def show(name, columns):
    print(f"{name:<44}" + "".join(f"{share:>8.1%}" for share in columns), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--runs")
    arguments = parser.parse_args()
    scores, rng = population(arguments.runs), np.random.default_rng(0)
    many, studies = range(arguments.studies), range(arguments.studies // 4 or 1)
    print(f"{'seeds':<44}" + "".join(f"{count:>8}" for count in COUNTS))

    print("Studies with a false finding")
    for name, draw in null_studies(scores, rng).items():
        shares = [[any_finding(draw(n)) for _ in many] for n in COUNTS]
        for count, _ in itertools.product(COUNTS, range(25)):
            judge(draw(count))
        ours, peer = np.mean(shares, axis=1).T
        show(f"  {name}", ours)
        show("    the peer", peer)

    real = scores[:, :-1]
    gaps = np.array([own[a] - own[b] for own in real for a, b in PAIRS])
    truth = gaps.mean(axis=1)
    differ = np.abs(truth) > 4 * stats.sem(gaps, axis=1)
    # Each table's margin is its least true difference, so that every "equivalent" is false.
    margins = {str(i): least for i, least in enumerate(np.abs(truth).reshape(4, -1).min(axis=1))}

    def measured(count):
        study = drawn(real, count, rng)
        frame, found, peer = judge(study, margins=margins)
        signs, by_signs, _ = judge(study, test=SIGN)
        right = differ & (np.sign(frame["difference"]) == np.sign(truth))
        by_signs = by_signs & differ & ((signs["verdict"] == "better") == (truth > 0))
        return {
            "  found by the sign-flip test": (found & right).sum() / differ.sum(),
            "  found by the peer": (peer & right).sum() / differ.sum(),
            "  found by the sign test": by_signs.sum() / differ.sum(),
            "A difference's own interval covers": frame["low"]
            .le(truth)
            .mul(frame["high"].ge(truth))
            .mean(),
            "All corrected intervals cover": (
                (frame["verdict_low"] <= truth) & (truth <= frame["verdict_high"])
            ).all(),
            "Studies with a false equivalence": (frame["verdict"] == "equivalent").any(),
        }

    print(f"Of the {differ.sum()} true differences among {len(truth)} pairs")
    rows = [[measured(count) for _ in studies] for count in COUNTS]
    for name in rows[0][0]:
        show(name, [np.mean([row[name] for row in column]) for column in rows])
    for name, method in (("random search", 0), ("random sampling", -1)):
        own = scores[0, method]
        bands = (statistics.mean_band(rng.choice(own, (n, len(many)))) for n in COUNTS)
        shares = [((low <= own.mean()) & (own.mean() <= high)).mean() for low, high in bands]
        show(f"The interval of {name}'s mean covers", shares)
    print("Every verdict agreed with its interval and its p-value.")


if __name__ == "__main__":
    main()
