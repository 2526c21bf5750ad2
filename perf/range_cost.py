"""What a range's size, or a list's length, costs each method in CPU time and memory.

    python perf/range_cost.py [METHOD ...]

Every method runs on one space twice: with ranges of a hundred values, and of a million. The exit
status is 1 if either cost more than doubles. Then three methods run on very long lists.
"""

import sys
import time
import tracemalloc

import naslib_core as nas
from naslib_core.space import as_space

METHODS = (
    *("random-search", "regularized-evolution", "local-search", "reinforce", "tpe", "nsga2"),
    *("successive-halving", "hyperband", "asha", "bohb", "dehb"),
    *("graph-bo", "forest-bo", "bananas", "nasbowl", "weaknas", "optuna", "syne-tune"),
)
LISTS = {
    "one scale of 3,000": {"n": range(3_000), "op": list("abc")},
    "one scale of 10,000": {"n": range(10_000), "op": list("abc")},
    "10 choices of 200 ops": {name: [f"op{i}" for i in range(200)] for name in "abcdefghij"},
}


def ranges(count):
    return {
        "width": nas.Int(1, count),
        "leaves": nas.Int(1, count, log=True),
        "kind": ["a", "b"],
        "rate": nas.When({"kind": "a"}, nas.Float(0, 1, step=1 / count)),
        "blocks": nas.Repeat({"op": ["conv", "pool"], "units": nas.Int(1, count)}, 1, 3),
    }


def cost(method, settings, evaluations=40):
    """Return a run's least CPU seconds and its peak of traced memory in megabytes."""
    space = as_space(settings)

    def train(architecture, fidelity, seed):
        places = [i / len(c.values) for i, c in zip(architecture, space.choices, strict=True)]
        loss = sum((place - 0.3) ** 2 for place in places) + 1 / fidelity
        return nas.Outcome(loss, 1.0, measures={"size": places[0]})

    def timed():
        began = time.process_time()
        results = nas.compare(
            [method],
            nas.from_function(
                space, train, maximize=False, fidelities=[1, 3, 9], measures=["size"]
            ),
            seeds=1,
            budget=nas.Budget(evaluations=evaluations),
            objectives=["size"] * (method == "nsga2"),
            baselines=False,
            progress=False,
        )
        seconds = time.process_time() - began
        assert set(results.final().status) == {"ok"}
        return seconds

    seconds = min(timed() for _ in range(2))
    tracemalloc.start()
    timed()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def main(methods):
    worst = 0.0
    heads = ("s: 100", "10^6", "ratio", "MB: 100", "10^6", "ratio")
    print(f"{'40 evaluations':24}" + "".join(f"{head:>9}" for head in heads))
    for method in methods:
        (fast, lean), (slow, fat) = (cost(method, ranges(count)) for count in (100, 10**6))
        worst = max(worst, slow / fast, fat / lean)
        figures = (fast, slow, slow / fast, lean, fat, fat / lean)
        print(f"{method:24}" + "".join(f"{figure:9.3f}" for figure in figures), flush=True)
    for name, settings in LISTS.items():
        for method in (m for m in ("tpe", "bohb", "weaknas") if m in methods):
            print(
                "{}, {}: {:.2f} s, {:.0f} MB".format(name, method, *cost(method, settings)),
                flush=True,
            )
    return int(worst > 2)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or METHODS))
