"""``spos``: its evolution, its training rules, and what it does under limits."""

import itertools

import numpy as np
import pytest
import torch

import naslib_core as nas
import naslib_torch as nt
import own_models
import tiny_live
from toy_supernet import ToyProblem


class Toy(ToyProblem):
    objectives = limits = open_limits = ()
    live, fidelities, evaluation_cost = False, (1,), 1.0

    def extremes(self):
        return (4,) * 6, (0,) * 6

    def train_together(self, batch, paths, progress, *, distil=False):
        self.calls.append(("together", (paths, distil), 0))
        return [self.train(batch, path, progress) for path in paths][0]  # noqa: RUF015


def merit(toy, path):
    return sum(toy.merits[d.span][path[d.position]] for d in toy.relaxation.decisions)


def test_evolution_finds_the_best_of_15625_paths_among_its_1000_candidates():
    toy = Toy("nasbench201", 70_000)
    answer = toy.solve("spos:epochs=1").incumbent()
    assert answer == max(itertools.product(range(5), repeat=6), key=lambda path: merit(toy, path))
    assert 1000 <= len(set(toy.called("validate"))) <= 1010


@pytest.mark.parametrize("budget", [8, 40, 300, 2000])
def test_it_answers_within_any_budget(budget):
    toy = Toy("nasbench201", budget)
    assert toy.space.is_valid(toy.solve("spos").incumbent())
    assert budget < 300 or toy.unbilled > 0.9 * budget


@pytest.mark.parametrize(
    ("settings", "count", "distil"),
    [("", 1, False), (",sandwich=true", 4, False), (",distillation=true", 2, True)],
)
def test_each_step_trains_the_paths_of_its_rule(settings, count, distil):
    toy = Toy("nasbench201", 500)
    toy.solve(f"spos:epochs=1{settings}")
    for paths, taught in toy.called("together"):
        assert (len(paths), taught) == (count, distil)
        assert count == 1 or paths[0] == (4,) * 6
        assert count < 4 or paths[-1] == (0,) * 6
    assert len({tuple(paths) for paths, _ in toy.called("together")}) == 8


def study(benchmark, method="spos", evaluations=8, **options):
    budget = nas.Budget(evaluations=evaluations)
    return nas.compare(
        method, benchmark, seeds=1, budget=budget, baselines=False, progress=False, **options
    )


def test_the_answer_inherits_its_weights_and_pays_for_one_epoch():
    benchmark = own_models.benchmark("lstm")
    run = tiny_live.played("spos", benchmark, evaluations=15)
    model = run.changes[-1].model
    assert (model.query.start, model.query.fidelity) == (2, 3)
    assert np.diff(tiny_live.column(run, "evaluations"))[-1] == pytest.approx(1 / 3)
    alone = benchmark.train(model.query._replace(start=0))
    assert model.outcome.value > alone.value + 20


def test_one_supernet_gives_a_front_within_a_limit():
    benchmark = own_models.benchmark("lstm", learning_rate=0.005)
    front = study(
        benchmark, evaluations=15, objectives=["parameters"], limits={"parameters": 600}
    ).front()
    assert len(front) > 1
    assert front["parameters"].max() <= 600


def test_a_limit_that_only_a_trial_shows_is_met():
    build, space, draw = own_models.MODELS["lstm"]
    measures = {"delay": lambda config: config["width"] * config["depth"]}
    benchmark = nt.from_module(build, space, own_models.splits(draw), measures=measures, epochs=3)
    trials = study(benchmark, limits={"delay": 4}).trials().dropna(subset="value")
    assert {text.partition("|")[2] for text in trials.architecture} == {"width=4|depth=1"}


def test_it_runs_on_a_supernet_of_mixed_cells():
    method = "spos:sandwich=true"
    run = tiny_live.played(method, tiny_live.needle(examples=128), evaluations=40)
    assert tiny_live.answer(run) == tiny_live.NEEDLE


@pytest.mark.parametrize(("method", "start"), [("spos", 2), ("spos:inherit=false", 0)])
def test_a_search_leaves_weights_that_load_into_build_with_torch_alone(method, start, tmp_path):
    (build, _, draw), benchmark = own_models.MODELS["cnn"], own_models.benchmark("cnn")
    options = {"method": method, "out": tmp_path, "progress": False}
    best = nas.search(benchmark, budget=nas.Budget(evaluations=4), **options).best
    module, (x, y) = build(best.config).eval(), draw(32, 1)
    module.load_state_dict(torch.load(best.folder / "model.pt", weights_only=True))
    assert 100 * (module(x).argmax(dim=1) == y).double().mean() == pytest.approx(best.value)
    # Each epoch has two batches, and recalibrating inherited weights has two more.
    assert module[1].num_batches_tracked == (4 if start else 6)
    assert [path.name for path in (tmp_path / "trials").iterdir()] == ["1"]
    again = nas.search(benchmark, budget=nas.Budget(evaluations=4), **options).best
    assert (again.id, again.value) == (best.id, best.value)
