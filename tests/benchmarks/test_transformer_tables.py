import csv
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import naslib_core as nas
from naslib_benchmarks.transformers.nmt_hpo import WITH_CURVES
from naslib_core.data import load_pickle

# Rows, grid, best BLEU, a setting that has it, mean, size of the front, rows without a memory.
PAIRS = {
    "zh-en": (118, 216, 14.66, (30000, 4, 512, 1024, 16, 0.0003), 11.949, 3, 1),
    "ru-en": (176, 216, 20.23, (10000, 4, 256, 2048, 8, 0.0003), 16.455, 4, 0),
    "ja-en": (150, 216, 16.41, (30000, 4, 512, 2048, 8, 0.0003), 14.413, 5, 0),
    "en-ja": (168, 216, 20.74, (10000, 4, 1024, 2048, 8, 0.0003), 16.269, 8, 0),
    "sw-en": (767, 864, 26.09, (1000, 2, 256, 1024, 8, 0.0006), 18.265, 14, 25),
    "so-en": (604, 648, 11.23, (8000, 2, 512, 1024, 8, 0.0003), 8.318, 7, 9),
}


@pytest.fixture(scope="module", autouse=True)
def fetched(fetch):
    for name in ("hw-gpt", "nasbench-bert", "nmt-hpo"):
        fetch(name)


@pytest.mark.parametrize(
    ("size", "rows", "best", "mean"),
    [
        ("s", 10_000, 22.159136, 32.397348),
        ("m", 5_245, 21.141306, 28.128173),
        ("l", 429, 18.577000, 23.656525),
    ],
)
def test_gpt_perplexities_are_minimised_and_follow_the_width(size, rows, best, mean):
    table = nas.get_benchmark(f"hw-gpt/{size}")
    values, widths = table.final.mean_valid, table.space.rows[:, 0]
    assert (table.space.size, table.metric.maximize) == (rows, False)
    assert (table.best.valid, values.mean()) == pytest.approx((best, mean), abs=1e-6)
    groups = [values[widths == width] for width in (1, 2, 3)]
    explained = 1 - sum(len(group) * group.var() for group in groups) / (rows * values.var())
    if size == "s":
        ranges = [end for group in groups for end in (group.min(), group.max())]
        assert ranges == pytest.approx([39.62, 41.92, 30.30, 34.77, 22.16, 27.56], abs=5e-3)
        assert explained == pytest.approx(0.990, abs=5e-4)
    else:
        assert explained > 0.990


def test_gpt_costs_are_joined_by_architecture_and_are_in_seconds():
    table = nas.get_benchmark("hw-gpt/s")
    first = table.space.parse("384 no-bias h12m2 h4m3 h12m4 h12m2 h4m3 h4m3 h4m2 h8m3 h12m2 h4m4")
    for row, known in {
        table.space.row(first): (33.121574, 58_468_608, 13.9336e-3, 38.042e-3),
        table.final.mean_valid.argmin(): (22.159136, 173_566_464, 28.9891e-3, 84.1964e-3),
    }.items():
        costs = [table.columns[n][row] for n in ("parameters", "latency/a100", "latency/rtx2080")]
        assert [table.final.mean_valid[row], *costs] == pytest.approx(known, rel=1e-7)
    medians = [np.median(table.columns[f"latency/{device}"]) for device in ("a100", "rtx2080")]
    assert medians == pytest.approx([15.6302e-3, 42.9829e-3], abs=1e-7)
    space = table.space.unrestricted
    assert space.size == pytest.approx(1.9e12, rel=0.02)
    sizes = list(map(space.parameters, table.space.architectures()))
    assert sizes == table.columns["parameters"].tolist()


def gpt_records(real_data, pattern):
    for path in sorted(real_data.glob(f"mirror/*/HW-GPT-Bench/*/{pattern}")):
        with path.open("rb") as file:
            yield from load_pickle(file, what=pattern)


def gpt_network(table, record):
    given = record["arch"]
    layers = list(zip(given["sample_n_head"], given["sample_mlp_ratio"], strict=True))
    assert len(layers) == max(table.space.choices[2].values)
    words = ["h{}m{}".format(*layers[i]) for i in given["sample_layer_indices"]]
    bias = "bias" if given["sample_bias"] else "no-bias"
    return table.space.parse(" ".join([str(given["sample_embed_dim"]), bias, *words]))


@pytest.mark.parametrize(("size", "row"), [("s", 9_832), ("m", 3_838), ("l", 192)])
def test_the_best_gpt_is_the_known_row_of_the_release(real_data, size, row):
    table = nas.get_benchmark(f"hw-gpt/{size}")
    record = list(gpt_records(real_data, f"arch_ppl_bench_{size}/*"))[row]
    assert table.score(gpt_network(table, record)).valid == table.best.valid


@pytest.mark.parametrize("device", ["a100", "rtx2080"])
def test_a_gpt_latency_is_the_mean_of_ten_timings_in_milliseconds(real_data, device):
    table = nas.get_benchmark("hw-gpt/s")
    assert not [name for name in table.measures if "energy" in name]
    records = list(gpt_records(real_data, f"raw_results_hw/latency_{device}/*"))
    assert all(record["unit_gpu"] == ["ms"] * 10 for record in records)
    for record in records[::50]:
        row = table.space.row(gpt_network(table, record))
        ours = (
            1e3 * table.columns[f"latency/{device}"][row],
            2 * table.columns["multiply_adds"][row],
        )
        assert ours[0] == pytest.approx(np.mean(record["times_profiler_gpu"]))
        assert ours[1] == pytest.approx(record["flops"], rel=1e-3)


def test_bert_has_its_known_values_and_keeps_repeats():
    table = nas.get_benchmark("nasbench-bert/glue")
    final, sizes = table.final, table.columns["parameters"]
    assert (table.space.size, final.count.sum()) == (491, 500)
    assert table.space.unrestricted.size == 10_621_440
    assert (table.best.valid, np.nanmean(final.valid)) == pytest.approx((75.13, 68.887985))
    best = table.space.values(table.space.architecture(int(final.mean_valid.argmax())))
    ops = [best[f"op_{i}"].name for i in range(4)]
    assert (best["width"], ops) == (256, ["DSC_9", "LT_DCT", "LT_DFT", "LT_DCT"])
    assert sizes[np.isclose(final.valid[:, 0, 0], 74.73375)].tolist() == [13_330_176]
    assert (sizes.min(), sizes.max()) == (5_189_632, 15_566_612)
    assert np.nanquantile(final.seconds, [0, 1]) == pytest.approx([1_383, 4_461], abs=1)
    gaps = np.ptp(final.valid[final.count == 2], axis=1)
    assert (len(gaps), gaps.min(), gaps.max()) == pytest.approx((9, 0.16, 2.02), abs=5e-3)


def test_bert_scores_correlate_as_known(real_data):
    table, folder = nas.get_benchmark("nasbench-bert/glue"), next(real_data.glob("*/aaron*/*/*"))
    with (folder / "data/BERT_results_activation.csv").open() as file:
        scores = {int(row["ID"]): row for row in csv.DictReader(file)}
    records = json.loads((folder / "data/BERT_benchmark.json").read_bytes())
    ids = {record["time_to_train"]: record["id"] for record in records}
    rows, trainings = np.nonzero(np.isfinite(table.final.seconds))
    values = table.final.valid[rows, trainings, 0]
    theirs = [scores[ids[seconds]] for seconds in table.final.seconds[rows, trainings]]
    assert values == pytest.approx([float(row["GLUE Score"]) for row in theirs])
    columns = [[float(row[k]) for row in theirs] for k in ("Head Confidence", "Jacobian Score")]
    found = [spearmanr(values, c).statistic for c in (*columns, table.columns["parameters"][rows])]
    assert found == pytest.approx([0.716, -0.067, 0.652], abs=5e-4)


def test_glue_is_the_plain_mean_of_eight_tasks_with_the_failed_ones(real_data):
    table = nas.get_benchmark("nasbench-bert/glue")
    [path] = real_data.glob("mirror/*/training-free-nas/*/data/BERT_benchmark.json")
    scores = pd.DataFrame([record["scores"] for record in json.loads(path.read_bytes())])
    tasks, ours = scores.drop(columns="glue"), table.final.valid[np.isfinite(table.final.valid)]
    assert tasks.shape == (500, 8)
    assert np.sort(ours) == pytest.approx(np.sort(tasks.mean(axis=1)))
    assert (scores.glue[0], scores.glue[179]) == pytest.approx((74.73375, table.best.valid))
    assert ((tasks.cola == 0).sum(), tasks.index[tasks.rte == 0].tolist()) == (53, [47])
    shallow = [len(table.space.unrestricted.layers(a)) == 2 for a in table.space.architectures()]
    assert np.mean(shallow) == pytest.approx(0.5, abs=0.05)


def released(real_data, pair, kind):
    return np.loadtxt(next(real_data.glob(f"mirror/*/hpo_nmt/*/datasets/{pair}.{kind}")))


@pytest.mark.parametrize("pair", PAIRS)
def test_translation_has_its_known_values_and_the_released_front(real_data, pair):
    table = nas.get_benchmark(f"nmt-hpo/{pair}")
    rows, grid, best, setting, mean, front, without_memory = PAIRS[pair]
    space, bleu, seconds = (
        table.space.unrestricted,
        table.final.mean_valid,
        table.columns["latency"],
    )
    assert (table.space.size, space.size) == (rows, grid)
    assert table.best.valid == table.score(space.from_code(setting)).valid == best
    assert bleu.mean() == pytest.approx(mean, abs=5e-4)
    assert np.isnan(table.columns["memory"]).sum() == without_memory
    no_worse = (bleu >= bleu[:, None]) & (seconds <= seconds[:, None])
    ours = np.flatnonzero(~(no_worse & ~no_worse.T).any(axis=1)).tolist()
    theirs = released(real_data, pair, "hyps")[released(real_data, pair, "fronts") == 1]
    assert ours == sorted(table.space.row(space.from_code(code)) for code in theirs.tolist())
    assert len(ours) == front


def test_perplexity_ranks_bleu_only_loosely(real_data):
    found = []
    for pair in PAIRS:
        table = nas.get_benchmark(f"nmt-hpo/{pair}")
        codes = map(table.space.unrestricted.from_code, released(real_data, pair, "hyps").tolist())
        bleu = [table.score(code).valid for code in codes]
        found.append(spearmanr(bleu, released(real_data, pair, "evals")[:, 2]).statistic)
    assert (min(found), max(found)) == pytest.approx((-0.86, -0.27), abs=5e-3)


@pytest.mark.parametrize("pair", PAIRS)
def test_the_bpe_size_changes_the_model_except_in_chinese(real_data, pair):
    table = nas.get_benchmark(f"nmt-hpo/{pair}")
    others, bleu = table.space.rows[:, 1:], table.final.mean_valid
    settings, sizes = (
        len(np.unique(rows, axis=0))
        for rows in (others, np.c_[others, table.columns["parameters"]])
    )
    assert sizes == (settings if pair == "zh-en" else table.space.size)
    if pair == "zh-en":
        results = released(real_data, pair, "evals")[:, [0, 2]]
        rows = np.c_[released(real_data, pair, "hyps")[:, 1:], results]
        assert (len(rows) - len(np.unique(rows, axis=0)), (bleu == 14.66).sum()) == (42, 3)
    assert any("no effect" in note for note in table.card.notes) == (pair == "zh-en")


@pytest.fixture(scope="module")
def curves(real_data):
    with next(real_data.glob("mirror/*/hpo_nmt/*/lc_datasets/nmtlc.pkl")).open("rb") as file:
        records = load_pickle(file, what="curves")
    scratch = [record for record in records if record["task"] == "scratch"]
    lengths = [len(record["perplexity_curve"]) for record in scratch]
    assert (len(records), len(scratch), min(lengths), max(lengths)) == (2_483, 2_162, 2, 569)
    return scratch


@pytest.mark.parametrize("pair", PAIRS)
def test_a_pair_has_curves_only_if_their_lowest_points_tell_them_apart(real_data, curves, pair):
    lowest = [c["perplexity_optimal"] for c in curves if f"{c['src']}-{c['trg']}" == pair]
    assert (len(set(lowest)) == len(lowest)) == (pair in WITH_CURVES)
    if pair not in WITH_CURVES:
        assert [lowest.count(p) for p in released(real_data, pair, "evals")[:, 2]].count(1) == 43


@pytest.mark.parametrize(
    ("pair", "rows"),
    [("sw-en", 767), ("so-en", 604), ("ru-en", 176), ("en-ja", 163), ("ja-en", 150)],
)
def test_each_curve_is_of_its_rows_settings_and_length(real_data, curves, pair, rows):
    table = nas.get_benchmark(f"nmt-hpo-curves/{pair}")
    own = {c["perplexity_optimal"]: c for c in curves if f"{c['src']}-{c['trg']}" == pair}
    settings, results = (released(real_data, pair, kind) for kind in ("hyps", "evals"))
    lengths = []
    for code, (_, _, perplexity, updates, _, _) in zip(settings.tolist(), results, strict=True):
        row = table.space.find(table.space.unrestricted.from_code(code))
        if row is not None:
            about, points = own[perplexity]["hyperparams"], own[perplexity]["perplexity_curve"]
            keys = ("num_layers", "model_size", "ff_num_hidden", "initial_lr")
            assert [about["bpe"] * 1000, *map(about.get, keys)] == [*code[:4], code[5]]
            assert len(points) * 2_000 == updates
            ours = table.final.valid[row, 0, [0, 9, -1]].tolist()
            assert ours == [points[0], min(points[:10]), perplexity]
            lengths.append(len(points))
    assert table.space.size == len(lengths) == rows
    assert table.final_fidelity == round(np.mean(lengths))
