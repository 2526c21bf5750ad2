import numpy as np
import pytest
from scipy.stats import kendalltau

import naslib_core as nas
from naslib_benchmarks.backbones import accel_surrogate
from naslib_core.space.rows import RowSpace

FIRST = "e6k3l1 e4k5l2 e6k3l3 e6k5l3 e6k5l2 e1k3l2 e1k3l2"


@pytest.fixture(scope="module")
def table(fetch):
    fetch("accel-nasbench")
    return nas.get_benchmark("accel-nasbench/imagenet")


def test_the_first_record_and_the_best(table):
    row = table.space.row(table.space.parse(FIRST))
    first = {name: column[row] for name, column in table.columns.items()}
    assert table.final.valid[row, 0, 0] == 59.368
    assert (first["multiply_adds"], first["parameters"]) == (415_361_072, 2_501_160)
    assert 1 / first["seconds_per_image/a100"] == pytest.approx(7034.935468, abs=1e-6)
    assert first["latency/zcu102"] == pytest.approx(5.023424e-3, abs=1e-9)
    best = {name: column[table.final.mean_valid.argmax()] for name, column in table.columns.items()}
    assert table.best.valid == 67.052
    assert (best["multiply_adds"], best["parameters"]) == (619_565_088, 5_885_624)
    assert 1 / best["seconds_per_image/a100"] == pytest.approx(4917.198480, abs=1e-6)


def test_all_trainings_are_kept_and_a_repeat_is_a_second_one(table):
    final = table.final
    assert (table.space.size, final.count.sum(), final.length) == (5_125, 5_138, 16)
    assert table.space.unrestricted.size == 36**6 * 48
    assert np.nanmean(final.valid) == pytest.approx(60.176129, abs=1e-6)
    assert np.nanquantile(final.valid, [0, 0.5, 1]) == pytest.approx([42.85, 60.712, 67.052])
    seconds = np.nanquantile(final.seconds, [0, 0.5, 0.99, 1])
    assert seconds == pytest.approx([1_064, 2_082, 3_401, 31_079], abs=1)
    gaps = np.ptp(final.valid[final.count == 2], axis=1)
    assert np.quantile(gaps, [0, 0.5, 1]) == pytest.approx([0.01, 0.09, 1.28], abs=0.006)


@pytest.mark.parametrize(
    ("measure", "missing", "quantiles"),
    [
        ("multiply_adds", 0, (84.1e6, 368.4e6, 719.0e6)),
        ("parameters", 0, (1.84e6, 3.54e6, 7.97e6)),
        ("seconds_per_image/a100", 0, (1 / 30_275, 1 / 8_173, 1 / 4_280)),
        ("seconds_per_image/rtx3090", 3, (1 / 21_733, 1 / 5_555, 1 / 2_985)),
        ("seconds_per_image/tpuv2", 37, (1 / 1_803, 1 / 669, 1 / 314)),
        ("seconds_per_image/tpuv3", 44, (1 / 1_803, 1 / 1_209, 1 / 634)),
        ("seconds_per_image/zcu102", 2, (1 / 1_449, 1 / 391, 1 / 76)),
        ("seconds_per_image/vck190", 2, (1 / 4_489, 1 / 2_332, 1 / 544)),
        ("latency/zcu102", 2, (1.683e-3, 5.720e-3, 23.580e-3)),
        ("latency/vck190", 2, (1.608e-3, 3.587e-3, 12.108e-3)),
    ],
)
def test_costs_are_in_seconds_or_counts_and_missing_ones_are_nan(
    table, measure, missing, quantiles
):
    column = table.columns[measure]
    assert np.isnan(column).sum() == missing
    assert np.nanquantile(column, [0, 0.5, 1]) == pytest.approx(quantiles, rel=6e-3)


def test_the_space_counts_every_network_as_the_release_does(table):
    counts = list(map(table.space.unrestricted.counts, table.space.architectures()))
    for name in ("parameters", "multiply_adds"):
        assert [count[name] for count in counts] == table.columns[name].tolist()


@pytest.fixture(scope="module")
def surrogate(table):
    return nas.get_benchmark("accel-nasbench/imagenet-surrogate")


def test_the_surrogate_ranks_networks_that_it_has_not_seen(table, surrogate):
    seen = set(RowSpace(surrogate.space, surrogate.trained_on).architectures())
    fresh = [network for network in table.space.architectures() if network not in seen]
    rows = list(map(table.space.row, fresh))
    tau = kendalltau(surrogate.predict(fresh), table.final.mean_valid[rows]).statistic
    assert (len(fresh), tau) == (513, pytest.approx(surrogate.validation[0].kendall_tau))
    assert tau >= 0.90
    # Its authors state a tau of 0.917, an R² of 0.984 and a mean error of 0.317 on another split.
    assert surrogate.validation[0].r_squared > 0.98
    assert surrogate.validation[0].mean_absolute_error < 0.33
    told = [surrogate.train(nas.Query(network, 16, 16, None)).measures for network in fresh]
    assert set(told[0]) == set(surrogate.measures) == set(table.measures)
    for name in table.measures:
        errors = np.abs([measures[name] for measures in told] / table.columns[name][rows] - 1)
        assert np.nanmedian(errors) <= (0.04 if "/" in name else 0)
        assert surrogate.worst(name) >= table.worst(name)


def test_a_predicted_cost_is_the_same_alone_and_in_a_batch(table, surrogate):
    latency, networks = surrogate.recorded("latency/zcu102"), [*table.space.architectures()][::50]
    assert latency.many(networks).tolist() == list(map(latency, networks))


def test_the_table_is_no_source_of_its_surrogate(table, surrogate):
    with pytest.raises(nas.InputError, match="never its own source"):
        nas.compare("tpe", surrogate, sources=table, seeds=1, budget=nas.Budget(evaluations=2))


def test_the_surrogate_is_fitted_once_and_is_searched_beyond_the_table(
    table, surrogate, monkeypatch
):
    monkeypatch.delattr(accel_surrogate, "fit_surrogate")
    again = nas.get_benchmark(surrogate.name)
    assert again.fingerprint == surrogate.fingerprint
    options = {"budget": nas.Budget(evaluations=12), "objectives": ["latency/zcu102"]}
    results = nas.compare("nsga2:population=4", again, seeds=1, progress=False, **options)
    assert set(results.final().status) == {"ok"}
    found = [table.space.find(again.space.parse(text)) for text in results.front().architecture]
    assert set(found) == {None}
