"""The built-in predictors, and any predictor within a search."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import naslib_core as nas
from naslib_core.registry import catalog
from naslib_core.testing import check_optimizer, check_predictor
from naslib_optimizers.predictors.curves import extrapolated
from naslib_optimizers.predictors.gcn import Convolutions, Graphs
from toy_tables import run, toy_table

QUICK = {
    "gcn": "gcn:steps=60,width=16,rate=0.01",
    "graf": "graf:trees=5",
    "graph-ensemble": "graph-ensemble:trees=5",
    "boosted-trees": "boosted-trees:trees=15,rate=0.3",
}
SPECS = [nas.PredictorSpec(QUICK.get(e.name, e.name)) for e in catalog().entries("predictor")]
WITHOUT_TRAINER = [s for s in SPECS if s.needs <= {"fidelities", "curves", "parameters"}]


@pytest.mark.parametrize("spec", WITHOUT_TRAINER, ids=lambda spec: spec.name)
def test_a_built_in_predictor_keeps_the_laws(spec):
    assert spec.revision
    check_predictor(spec)


def test_those_that_learn_rank_unseen_cells_of_a_real_table():
    learners = [spec for spec in SPECS if spec.learns]
    found = nas.compare_predictors(
        learners, "minibench/mnist1d", sizes=100, seeds=1, test_size=200, progress=False
    )
    scores = found.scores().set_index("predictor").spearman
    assert len(learners) == 8
    assert (scores > 0.55).all(), scores


def test_graph_ensemble_leads_graf_on_recorded_cells_and_gains_from_their_scores(fetch, real_data):
    fetch("nasbench201")
    fetch("nasbench201-zero-cost")
    cells = pd.read_csv(real_data / "reference/nasbench201_zero_cost.csv.gz").net_str
    rivals = ["graf", "graph-ensemble", "graph-ensemble:scores=suite-zero", "jacov"]
    found = nas.compare_predictors(
        rivals,
        "nasbench201/cifar10",
        sizes=32,
        seeds=4,
        architectures=cells,
        test_size=400,
        progress=False,
    )
    rows = found.summary().set_index("predictor")
    graf, ours, informed, _ = rows["mean"][rivals]
    assert 0.55 < graf < ours - 0.03 < informed - 0.04
    assert rows.query_evaluations[rivals[2]] == pytest.approx(12 * rows.query_evaluations["jacov"])
    assert rows.query_evaluations["jacov"] > rows.query_evaluations["graf"] == 0
    assert "were recorded ones, and charged" in found.report().read_text()


@pytest.mark.parametrize(
    ("name", "revision", "expected"),
    [
        ("graph-ensemble:tree_share=0", 1, [1.4142, -0.0352, -0.391]),
        ("gp", 1, [-78.835, -87.0532, -92.18]),
    ],
)
def test_a_revision_keeps_its_predictions_whatever_becomes_of_the_shared_process(
    name, revision, expected
):
    def method(problem, evaluate):
        cells = [problem.space.sample(problem.rng) for _ in range(23)]
        predictor = nas.PredictorSpec(name).build(problem)
        predictor.fit(cells[3:], [seen.loss for seen in evaluate(cells[3:])])
        evaluate(cells[0], log=dict(zip("abc", predictor.predict(cells[:3]), strict=True)))

    (found,) = run(method, "minibench/mnist1d", evaluations=22).logs()[[*"abc"]].to_numpy()
    assert nas.PredictorSpec(name).revision == revision
    assert found == pytest.approx(expected, abs=1e-3)


def test_the_graph_networks_gradient_follows_finite_differences():
    rng = np.random.default_rng(0)
    network = Convolutions([3, 4, 5], rng)
    network.flat = network.flat.astype(float)
    *network._layers, network._first, network._last = network._views(network.flat)
    graphs = Graphs(rng.normal(size=(2, 6, 3)), rng.random((2, 2, 6, 6)), rng.random((2, 6)))
    weights, direction = np.array([1.0, -2.0]), rng.normal(size=len(network.flat))

    def total():
        return weights @ network(graphs, np.random.default_rng(1))

    before = total()
    slope = network.gradient(graphs, weights) @ direction
    network.flat += 1e-7 * direction
    assert (total() - before) / 1e-7 == pytest.approx(slope, rel=1e-4)


def test_extrapolation_sees_that_a_slow_starter_ends_better():
    rng = np.random.default_rng(0)
    ends, heights, powers = rng.uniform((0, 1, 0.5), (1, 9, 1.0), (200, 3)).T[:, :, None]
    curves = ends + heights * np.arange(1, 101) ** -powers
    guesses = extrapolated(curves[:, :12] + rng.normal(0, 0.003, (200, 12)), range(1, 13), 100)
    assert np.median(abs(guesses - curves[:, -1])) < 0.05
    assert (
        spearmanr(guesses, curves[:, -1])[0]
        > 0.95
        > 0.85
        > spearmanr(curves[:, 11], curves[:, -1])[0]
    )
    assert extrapolated(np.array([[1.0, 1, 1], [1, 2, 3]]), [1, 2, 3], 9) == pytest.approx([1, 2])


class Sum(nas.Predictor):
    """A line through the labels, over the sum of the choices."""

    def fit(self, architectures, losses):
        self.line = np.linalg.lstsq([(sum(a), 1) for a in architectures], losses)[0]

    def predict(self, architectures):
        return np.array([(sum(a), 1) for a in architectures]) @ self.line


def slope():
    space = nas.GraphSpace.from_choices({f"c{i}": range(5) for i in range(6)})
    return nas.from_function(space, lambda a, *_: sum(a), maximize=False, name="slope")


def test_a_predictor_without_spread_is_bootstrapped_and_the_report_says_so(tmp_path):
    methods = [nas.Method(name, predictor=Sum) for name in ("nasbowl", "weaknas")]
    results = run(methods, slope(), evaluations=30, out=tmp_path)
    assert results.final().valid[0] <= 3
    setup = (results.report().parent / "paper/setup.txt").read_text()
    assert "nasbowl:predictor=Sum: The predictor Sum has no spread of its own" in setup
    assert "weaknas:predictor=Sum: The" not in setup


def test_a_bootstrapped_spread_is_the_standard_error():
    class Mean(nas.Predictor):
        def fit(self, architectures, losses):
            self.mean = losses.mean()

        def predict(self, architectures):
            return np.full(len(architectures), self.mean)

    def method(problem, evaluate):
        predictor, losses = nas.PredictorSpec(Mean).build(problem, spread=True), np.arange(100.0)
        for _ in range(200):
            predictor.fit([(0, 0, 0)] * 100, losses)
            variances.append(predictor.spread([(0, 0, 0)]).item() ** 2)
        evaluate((0, 0, 0))

    variances = []
    run(method)
    assert np.mean(variances) == pytest.approx(np.arange(100).var() / 100 * 4 / 5, rel=0.15)


def test_a_search_with_the_users_predictor_is_verified_from_its_stored_source(tmp_path):
    run(nas.Method("bananas", predictor=Sum), "minibench/mnist1d", evaluations=22, out=tmp_path)
    found = nas.verify(tmp_path, sample=None, progress=False)
    assert (found.differences, found.skipped, found.replayed) == ((), (), 1)


@pytest.mark.parametrize("workers", [1, 3])
def test_a_search_pays_for_the_epochs_of_its_predictor(workers):
    method = "bananas:predictor=(extrapolation:share=0.4),initial=2,pool=6,batch=2"
    trials = run(method, evaluations=12, workers=workers).trials()
    short = trials[trials.fidelity < 9]
    assert set(short.fidelity) == {1, 3}
    assert (short.resume.fillna(0) > 0).tolist() == (short.fidelity == 3).tolist()
    assert (trials.fidelity == 9).sum() > 4
    assert not trials.duplicated(["architecture", "fidelity"]).any()


@pytest.mark.parametrize(
    "predictor", ["early-validation", "parameters", "(graph-ensemble:trees=2)"]
)
def test_a_search_keeps_the_laws_with_other_kinds_of_predictor(predictor):
    check_optimizer(f"nasbowl:predictor={predictor},initial=4,pool=8", evaluations=14)


def test_long_runs_fit_the_predictor_less_often():
    fits = []

    class Counted(Sum):
        def fit(self, architectures, losses):
            fits.append(len(losses))
            super().fit(architectures, losses)

    run(
        nas.Method("bananas", predictor=Counted, acquisition="mean"),
        "nasbench-graph/cora",
        evaluations=800,
    )
    assert fits[:20] == list(range(10, 201, 10))
    assert all(1.05 <= after / before < 1.11 for before, after in itertools.pairwise(fits[19:]))


def test_the_methods_encoding_reaches_a_predictor_that_takes_one_or_is_refused():
    config = nas.Method("bananas:predictor=boosted-trees,encoding=statistics").config
    assert config._spec().config.encoding == "statistics"
    for settings, message in (
        ("predictor=graf,encoding=statistics", "encoding=statistics would have no effect"),
        ("predictor=grafs", "did you mean 'graf'.*naslib list predictors"),
        ("predictor=(graf:trees=0)", "predictor 'graf': trees"),
    ):
        with pytest.raises(nas.InputError, match=message):
            nas.Method(f"bananas:{settings}")
    with pytest.raises(nas.InputError, match="needs curves"):
        run("bananas:predictor=extrapolation", toy_table(schedules=((3,), (9,))))
    with pytest.raises(nas.InputError, match="graf needs trainings"):
        nas.Method("zero-cost:score=graf")
    with pytest.raises(nas.InputError, match="is not a method"):
        run(nas.PredictorSpec("graf"))


@pytest.mark.parametrize("scores", ["", ":scores=zen+jacov"])
def test_a_list_of_scores_is_written_as_it_is_read(scores):
    for kind, name in ((nas.PredictorSpec, "graf"), (nas.Method, "graph-bo")):
        spec = kind(name + scores)
        assert kind(str(spec)).config == spec.config


@pytest.mark.parametrize("scores", ["zen++jacov", "zen+", "zen jacov", ""])
def test_a_malformed_list_of_scores_is_refused(scores):
    with pytest.raises(nas.InputError, match="scores"):
        nas.Method("graph-bo", scores=scores)
