"""Architectures as other people's code writes them."""

import json
import re
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import naslib_core as nas
from release_files import suite_zero

DARTS, CELLS = nas.get_space("darts"), nas.get_space("nasbench201")


def listed(text):
    return [(op, int(source)) for op, source in map(str.split, text.split(","))]


V2 = {
    "normal": listed(
        "sep_conv_3x3 0, sep_conv_3x3 1, sep_conv_3x3 0, sep_conv_3x3 1,"
        "sep_conv_3x3 1, skip_connect 0, skip_connect 0, dil_conv_3x3 2"
    ),
    "reduce": listed(
        "max_pool_3x3 0, max_pool_3x3 1, skip_connect 2, max_pool_3x3 1,"
        "max_pool_3x3 0, skip_connect 2, skip_connect 2, max_pool_3x3 1"
    ),
}
RECURRENT = listed("sigmoid 0, relu 1, relu 1, identity 1, tanh 2, sigmoid 5, tanh 3, relu 5")
Genotype = namedtuple("Genotype", "normal normal_concat reduce reduce_concat")

INPUTS = {
    "pairs": lambda op, source, node: (op, source),
    "source first": lambda op, source, node: [source, op],
    "node, source": lambda op, source, node: (op, node, source),
    "source, node": lambda op, source, node: (op, source, node),
    "weight": lambda op, source, node: (op, source, 1 / node - 0.3),
    "weight 1.0": lambda op, source, node: (op, source, 1.0),
    "weight 1": lambda op, source, node: (op, source, 1),
    "empty remark": lambda op, source, node: (op, source, ""),
    "numpy": lambda op, source, node: (np.str_(op), np.int64(source), np.float32(0.2)),
}


def spelled(pairs, count, spelling, grouped):
    inputs = [INPUTS[spelling](*pair, i // count + count) for i, pair in enumerate(pairs)]
    if grouped:
        return [tuple(inputs[i : i + count]) for i in range(0, len(inputs), count)]
    return inputs[::-1] if "node" in spelling else inputs


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("spelling", INPUTS)
def test_each_spelling_of_the_inputs_is_the_published_cell(spelling, grouped):
    normal, reduce = (spelled(pairs, 2, spelling, grouped) for pairs in V2.values())
    genotype = Genotype(normal, range(2, 6), reduce, range(2, 6))
    found = DARTS.parse(str(genotype))
    assert found == DARTS.from_pairs(**genotype._asdict()) == DARTS.from_pairs(**V2)
    assert DARTS.parameters(found) == 3_349_342
    space, cell = nas.get_space("darts-rnn"), spelled(RECURRENT, 1, spelling, grouped)
    found = space.parse(f"Genotype(recurrent={cell}, concat=list(range(1, 9)))")
    assert space.pairs(found, "recurrent") == RECURRENT


GENOTYPE = Genotype(V2["normal"], [2, 3, 4, 5], V2["reduce"], [2, 3, 4, 5])
TEXT = str(GENOTYPE)


@pytest.mark.parametrize(
    "text",
    [
        *(
            TEXT.replace("[2, 3, 4, 5]", concat)
            for concat in ("list(range(2, 6))", "[*range(2, 6)]", "np.arange(2, 6)", "(5, 4, 3, 2)")
        ),
        re.sub(r"\w+=", "", TEXT),
        str(GENOTYPE._asdict()),
        TEXT.replace("Genotype", "v2 = dict"),
        json.dumps(GENOTYPE),
        json.dumps({**GENOTYPE._asdict(), "connects": None}, indent=1),
        TEXT[:-1] + ", connectN=None, connects=None)",
        TEXT.replace("sep_conv", "dua_sepc").replace("dil_conv", "dil_sepc"),
        TEXT.replace(", 2)", ", tensor(2, device='cuda:0'))"),
        TEXT.replace("_conv", "_\nconv"),
        f'python augment.py --genotype "gt.{TEXT}" --epochs 600',
        f"[epoch 49] best: {TEXT}, valid_acc (top 1) 88.9",
        f"Epoch #3: {TEXT}  # the best so far",
        TEXT.replace("[2, 3, 4, 5]", "None"),
        TEXT.replace(", 2)", ", 2, tensor(0.3, device='cuda:0', grad_fn=<SelectBackward0>))"),
        json.dumps({"genotype": TEXT.replace("'", '"').replace(", red", ",\n red")}),
        GENOTYPE,
    ],
)
def test_each_spelling_of_the_whole_is_the_published_cell(text):
    assert DARTS.parse(text) == DARTS.from_pairs(**V2)
    assert DARTS.parameters(DARTS.parse(text)) == 3_349_342


NORMAL = V2["normal"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            GENOTYPE._replace(normal=[NORMAL[:3], NORMAL[3:4], NORMAL[4:6], NORMAL[6:]]),
            "4 nodes with 2 inputs each",
        ),
        (GENOTYPE._replace(normal=[(*p, i // 2) for i, p in enumerate(NORMAL)]), "name the nodes"),
        (GENOTYPE._replace(normal=[(op, 2, s) for op, s in NORMAL]), "name the nodes"),
        (GENOTYPE._replace(normal=[(op, 2, s) for op, s in NORMAL[:4]]), "8 pairs .* not 4"),
        (GENOTYPE._replace(normal=[(*pair, "se") for pair in NORMAL]), "is no pair"),
        (GENOTYPE._replace(normal=[(op, s + 0.5) for op, s in NORMAL]), "is no pair"),
        (GENOTYPE._replace(reduce_concat=range(2, 10**20)), "reduce_concat must be"),
        (GENOTYPE._replace(reduce_concat="2345"), "reduce_concat must be"),
        (TEXT[:-1] + ", connects=[1])", "also has 'connects'"),
        (f"{TEXT}\n{TEXT}", "holds 2 genotypes"),
        (TEXT[:-9], "before its brackets close"),
        ("Genotype(" + "[" * 5_000 + "]" * 5_000 + ")", "are not Python's"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_refusal_gives_the_true_reason(text, message):
    with pytest.raises(nas.InputError, match=message):
        DARTS.parse(str(text))


ONE = "|nor_conv_3x3~0|+|nor_conv_3x3~0|avg_pool_3x3~1|+|skip_connect~0|nor_conv_3x3~1|skip_connect~2|"  # noqa: E501


@pytest.mark.parametrize("text", ["1", " 1\n", 1, f"'{ONE}'", f"Structure(4 nodes with {ONE})"])
def test_official_cell_one(text):
    assert CELLS.format(CELLS.parse(text)) == ONE


@pytest.mark.parametrize("text", ["15625", "-1", "1.5", "1 2", "012340", "(2, 4, 0, 0, 3, 2)"])
def test_other_numbers_are_not_taken_for_a_cell(text):
    with pytest.raises(nas.InputError, match=r"from 0 to 15624.*from_automl_naslib"):
        CELLS.parse(text)


def test_only_official_spaces_have_official_indices():
    sizes = nas.get_space("nats-size")
    assert sizes.format(sizes.parse("284")) == "8:8:40:32:40"
    assert sizes.index(sizes.parse("32767")) == 32767
    for name, text in (("minibench", "1"), ("nats-size", "32768")):
        with pytest.raises(nas.InputError):
            nas.get_space(name).parse(text)


@pytest.mark.parametrize(
    ("theirs", "index"),
    [((4, 3, 3, 0, 0, 0), 0), ((2, 2, 1, 4, 2, 4), 11), ((0, 0, 1, 0, 3, 1), 284)],
)
def test_automl_naslibs_tuple_is_the_official_cell(theirs, index):
    cell = CELLS.parse(str(index))
    for given in (theirs, str(theirs), np.array(theirs)):
        assert CELLS.from_automl_naslib(given) == cell
    assert CELLS.to_automl_naslib(cell) == theirs


@pytest.mark.parametrize("wrong", [(0,) * 5, (0,) * 5 + (5,), (0,) * 5 + (-1,), (0.5,) * 6, "x", 7])
def test_a_wrong_tuple_is_refused(wrong):
    with pytest.raises(nas.InputError):
        CELLS.from_automl_naslib(wrong)


def test_automl_naslibs_tuples_agree_with_a_published_table_of_both_notations(real_data):
    rows = pd.read_csv(real_data / "reference/nasbench201_zero_cost.csv.gz")[::20]
    assert [CELLS.format(CELLS.from_automl_naslib(net)) for net in rows.net] == list(rows.net_str)


def test_the_converted_tuple_has_the_accuracy_that_it_has_there(fetch):
    fetch("nasbench201")
    table = nas.get_benchmark("nasbench201/cifar10")
    cell = CELLS.from_automl_naslib((2, 4, 0, 0, 3, 2))
    assert table.score(cell).valid == pytest.approx(90.80, abs=0.005)
    assert table.score(CELLS.format(cell)) == table.score(cell)
    assert table.score("1") == table.score(ONE)


def test_a_table_scores_an_architecture_in_any_form():
    table = nas.get_benchmark("minibench/mnist1d")
    cell = (1, 2, 2, 0, 1, 2)
    for form in (table.space.format(cell), list(cell), np.array(cell)):
        assert table.score(form) == table.score(cell)
    for wrong in (5, "junk", {"op": 1}):
        with pytest.raises(nas.InputError, match="is not an architecture of"):
            table.score(wrong)


def test_automl_naslibs_darts_tuple():
    theirs = (
        ((0, 3), (1, 3), (0, 3), (1, 3), (0, 2), (1, 3), (0, 2), (2, 5)),
        ((0, 0), (1, 0), (1, 0), (2, 2), (0, 0), (2, 2), (1, 0), (2, 2)),
    )
    assert DARTS.from_automl_naslib(str(theirs)) == DARTS.from_pairs(**V2)
    assert DARTS.to_automl_naslib(DARTS.from_pairs(**V2)) == theirs


def test_automl_naslibs_darts_tuples_meet_their_accuracies_in_another_table(real_data):
    rows = pd.read_csv(real_data / "reference/darts_cells.csv.gz")
    accuracies = dict(
        zip(zip(rows.normal, rows["reduce"], strict=True), rows.accuracy, strict=True)
    )
    records, joined = suite_zero(real_data, "nb301_zen"), []
    for record in records:
        cells = DARTS.from_automl_naslib(
            json.loads(record["arch"].replace("(", "[").replace(")", "]"))
        )
        pairs = (DARTS.pairs(cells, cell) for cell in ("normal", "reduce"))
        key = tuple(" ".join(f"{op}:{source}" for op, source in cell) for cell in pairs)
        if key in accuracies:
            joined.append((record["zen"]["score"], accuracies[key]))
    assert (len(records), len(joined)) == (11_221, 1_374)
    assert {r["arch"] for r in suite_zero(real_data, "nb301_nwot")} == {r["arch"] for r in records}
    assert spearmanr(joined).statistic == pytest.approx(0.436, abs=5e-4)


def test_automl_naslibs_transnas_tuple_is_in_the_official_order():
    space = nas.get_space("transnas-micro")
    cell = space.from_automl_naslib("(2, 3, 1, 0, 2, 3)")
    assert space.format(cell) == "64-41414-2_31_023"
    assert space.to_automl_naslib(cell) == (2, 3, 1, 0, 2, 3)
    with pytest.raises(nas.InputError, match="from 0 to 3"):
        space.from_automl_naslib((4, 3, 3, 0, 0, 0))


@pytest.mark.parametrize(
    ("space", "theirs", "count", "best"),
    [
        ("nasbench201", "nasbench201", 199, 96.750154),
        ("darts", "nasbench301", 199, 97.506912),
        ("transnas-micro", "transbench101_micro", 192, 96.465888),
    ],
)
def test_the_cells_that_automl_naslib_trained_on_svhn_are_distinct_ones_here(
    real_data, space, theirs, count, best
):
    convert = nas.get_space(space).from_automl_naslib
    records = suite_zero(real_data, "9x_all", f"^zen/.*--{theirs}--svhn")
    accuracies = {convert(record["arch"]): record["val_accuracy"] for record in records}
    assert (len(accuracies), max(accuracies.values())) == (count, pytest.approx(best, abs=1e-6))


def test_automl_naslibs_cells_of_nasbench101_are_distinct_ones_here(real_data):
    space, cells = nas.get_space("nasbench101"), set()
    names = ("input", "output", "maxpool3x3", "conv1x1-bn-relu", "conv3x3-bn-relu")
    for record in suite_zero(real_data, "nb101_zen"):
        numbers = json.loads(f"[{record['arch'][1:-1]}]")
        *matrix, ops = np.reshape(numbers, (-1, int(len(numbers) ** 0.5))).tolist()
        cells.add(space.canonical(space.from_matrix(matrix, [names[op] for op in ops])))
    assert len(cells) == 10_250
