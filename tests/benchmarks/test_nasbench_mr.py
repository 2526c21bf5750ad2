import numpy as np
import pytest
from scipy.stats import spearmanr

import naslib_core as nas
from naslib_core.data import load_pickle

# The best value and its row in the file, the mean, row 0, and Spearman with the multiply-adds.
PUBLISHED = {
    "cls-50-1000": (86.16, 521, 82.201, 84.12, 0.54),
    "cls-50-100": (57.24, 17, 48.576, 48.44, -0.30),
    "cls-10-1000": (90.4, 1635, 85.713, 86.6, -0.13),
    "cls-10c": (67.96, 17, 57.080, 63.36, -0.06),
    "seg": (79.1, 2506, 72.585, 76.09, 0.51),
    "seg-4x": (68.74, 2506, 62.209, 67.37, 0.45),
    "video": (28.292, 2128, 19.555, 23.043, -0.31),
    "video-p": (40.391, 36, 30.747, 31.584, -0.31),
}


@pytest.fixture(scope="module")
def records(real_data, fetch):
    fetch("nasbench-mr")
    with next(real_data.glob("mirror/dingmyu/NCP/*/data/seg/trainval.pkl")).open("rb") as file:
        return load_pickle(file, what="seg")


@pytest.mark.parametrize("task", PUBLISHED)
def test_known_values(records, task):
    table = nas.get_benchmark(f"nasbench-mr/{task}")
    best, row, mean, first, correlation = PUBLISHED[task]
    codes = [table.space.unrestricted.from_code(records[i]["embedding"]) for i in (row, 0)]
    values = table.final.mean_valid
    found = table.best.valid, *(table.score(code).valid for code in codes), values.mean()
    assert found == pytest.approx((best, best, first, mean), abs=5e-4)
    assert spearmanr(values, table.columns["multiply_adds"]).statistic == pytest.approx(
        correlation, abs=5e-3
    )
    seg = nas.get_benchmark("nasbench-mr/seg")
    assert np.array_equal(table.space.rows, seg.space.rows)
    assert np.array_equal(table.columns["multiply_adds"], seg.columns["multiply_adds"])
    assert (table.space.size, table.timed, np.isnan(table.best.test)) == (2_507, False, True)


def test_the_authors_examples_and_the_range_of_sizes(records):
    table = nas.get_benchmark("nasbench-mr/seg")
    for text, value in {
        "96_128-1_1_1_48-1_2_1_1_128_8-1_3_1_1_1_128_128_120-4_4_4_4_4_4_128_128_128_128-64": 79.1,
        "16_64-1_1_3_128-3_2_3_3_32_48-2_3_2_3_2_16_32_16-1_4_2_4_1_1_96_112_48_80-112": 70.57,
    }.items():
        assert table.score(table.space.parse(text)).valid == value
    parameters, multiply_adds = table.columns["parameters"], table.columns["multiply_adds"]
    assert (parameters.min(), parameters.max()) == pytest.approx((21e3, 28_291e3), abs=500)
    assert (multiply_adds.min(), multiply_adds.max()) == pytest.approx((11e6, 13_727e6), abs=5e5)
    steps = np.unique(nas.get_benchmark("nasbench-mr/cls-10-1000").final.mean_valid) / 0.2
    assert (len(steps), steps) == (58, pytest.approx(steps.round()))
    video = nas.get_benchmark("nasbench-mr/video-p")
    assert (video.final.mean_valid == video.best.valid).sum() == 2
    widths = [len(choice.values) == 16 for choice in table.space.choices]
    shown = [len(set(column)) for column in table.space.rows.T[widths]]
    assert (min(shown), max(shown)) == (8, 14)


def test_the_choices_mean_what_the_release_spells_out(records):
    space = nas.get_space("nasbench-mr")
    configs = [space.values(space.from_code(record["embedding"])) for record in records]
    for config, record in zip(configs, records, strict=True):
        modules = [
            [
                s,
                *(
                    [config[f"{kind}_{s}_{i + 1}"] for i in range(s)]
                    for kind in ("blocks", "width")
                ),
            ]
            for s in (1, 2, 3, 4)
            for _ in range(config[f"modules_{s}"])
        ]
        assert modules == record["inverted_residual_setting"]
        assert [config["stem_1"], config["stem_2"]] == record["input_channel"]
        assert config["head"] == record["last_channel"]
    widths = [choice.name for choice in space.choices if len(choice.values) == 16]
    assert [{config[name] for name in widths} for config in configs[:2]] == [{128}, {16}]


def test_the_nearest_other_row_is_usually_far(records):
    rows = nas.get_benchmark("nasbench-mr/seg").space.rows
    nearest = np.array([np.partition((rows != row).sum(axis=1), 1)[1] for row in rows[::5]])
    assert np.mean((nearest >= 10) & (nearest <= 15)) > 0.9


def test_the_graph_has_the_weights_that_the_release_counts(records):
    space = nas.get_space("nasbench-mr")
    for record in records[::25]:
        graph = space.graph(space.from_code(record["embedding"]))
        widths = dict(graph.nodes(data="width", default=3))
        total = (widths["head"] + 1) * 50  # the classes
        for source, target, op in graph.edges(data="op"):
            if op:
                total += ((9 if "3x3" in op.name else 1) * widths[source] + 2) * widths[target]
        for node, op in graph.nodes(data="op"):
            if op and "block" in op.name:
                total += int(op.name[-1]) * 2 * (9 * widths[node] + 2) * widths[node]
            elif op:
                entering = sum(widths[source] for source in graph.pred[node])
                total += ((9 if "3x3" in op.name else 1) * entering + 2) * widths[node]
        assert total == round(record["params"] * 1e6)
