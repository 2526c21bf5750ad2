"""The example that reproduces the NAS-Bench-201 paper, with fewer seeds."""

import runpy
from pathlib import Path

import pytest

# Dong and Yang's mean test accuracy, and how far docs/reproduction.md says that we are from it.
EXPECTED = {
    "random-search": (93.70, 0.0),
    "regularized-evolution": (93.92, 0.0),
    "reinforce": (93.85, 0.0),
    "reinforce:learning_rate=0.5": (93.85, -0.65),
    "bohb, as published": (93.61, 0.20),
}


def test_the_example_measures_the_documented_figures(fetch, capsys):
    fetch("nasbench201")
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/nasbench201_paper.py"))
    final = example["main"](["--seeds", "150"]).final()
    assert set(final.status) == {"ok"}
    assert final.train_seconds.max() <= 12_000
    rows = {line[:30].strip(): line[30:].split() for line in capsys.readouterr().out.splitlines()}
    for label, (published, difference) in EXPECTED.items():
        test = final.test[final.method == label]
        # For BOHB this is about 0.13, which tells its model from random proposals (93.64).
        tolerance = 0.03 + 3 * test.sem()
        assert test.mean() == pytest.approx(published + difference, abs=tolerance), label
        assert rows[label][0:4:3] == [f"{published:.2f}", f"{test.mean():.2f}"]
