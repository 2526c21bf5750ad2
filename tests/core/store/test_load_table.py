"""A user's file as a benchmark: its meaning, its spellings, and what is refused."""

import gzip
import io
import json
import math
import re

import numpy as np
import pandas as pd
import pytest

import naslib_core as nas
from naslib_core.store.user_table import reading
from naslib_core.study.arguments import open_benchmark
from naslib_core.testing import check_benchmark, check_space
from toy_tables import run

CLEAN = """\
op,width,seed,epoch,val_acc,test_acc,time
none,1024,1,1,0.25,0.125,1000.5
none,1024,1,4,0.5,0.375,4000.5
none,1024,2,1,0.3,0.2,1100
none,1024,2,4,0.75,0.625,4400
conv,16,1,1,0.4,0.35,10
conv,16,1,4,,,40
conv,128,7,1,0.6,0.55,20
conv,128,7,4,0.9,0.85,80
"""
ROLES = {
    "choices": ["op", "width"],
    "valid": "val_acc",
    "test": "test_acc",
    "seconds": "time",
    "seed": "seed",
    "fidelity": "epoch",
}
HEADER, *ROWS = CLEAN.splitlines()


@pytest.fixture
def load(tmp_path):
    def load(text=CLEAN, file="mine.csv", **changes):
        (tmp_path / file).write_bytes(text if isinstance(text, bytes) else text.encode())
        return nas.load_table(tmp_path / file, **{**ROLES, **changes})

    return load


def lines(*parts):
    return "\n".join(parts) + "\n"


def frame():
    return pd.read_csv(io.StringIO(CLEAN))


def test_the_space_and_the_results_are_those_of_the_file(load):
    table = load()
    assert table.name == "mine"
    assert table.space.choices == (
        nas.Choice("op", ["conv", "none"]),
        nas.Choice("width", [16, 128, 1024], ordered=True),
    )
    assert table.space.size == 3
    assert table.schedules == (nas.Schedule(4, (1, 4)),)
    wide = table.space.parse("op=none|width=1024")
    assert table.score(wide) == (0.625, 0.5, 4200.25)
    assert table.train(nas.Query(wide, 4, 4, 1, start=1))[:2] == (0.75, 3300)
    assert math.isnan(table.train(nas.Query((0, 0), 4, 4, 0)).value)
    assert table.best[:2] == (0.9, 0.85)
    check_space(table.space)
    check_benchmark(table)


def test_a_large_shuffled_partial_table_agrees_with_pandas(load):
    rng = np.random.default_rng(0)
    keys = {"a": 300, "b": 4, "seed": 5}
    rows = pd.DataFrame({key: rng.integers(n, size=3_000) for key, n in keys.items()})
    rows = rows.drop_duplicates().merge(pd.DataFrame({"epoch": [1, 2, 5, 9]}), how="cross")
    rows = rows.assign(val_acc=rng.random(len(rows)), size=rows.a / 10).sample(
        frac=1, random_state=0
    )
    rows.loc[rows.val_acc < 0.1, "val_acc"] = np.nan
    options = {"choices": ["a", "b"], "test": None, "seconds": None, "measures": "size"}
    for resumable in (True, False):
        table = load(rows.to_csv(), resumable=resumable, **options)
        expected = rows[rows.epoch == 5].groupby(["a", "b"]).val_acc.mean()
        found = [table.space.parse(f"a={a}|b={b}") for a, b in expected.index]
        outcomes = [table.train(nas.Query(a, 9 if resumable else 5, 5, None)) for a in found]
        assert table.space.size == len(expected) < 1200
        np.testing.assert_allclose([outcome.value for outcome in outcomes], expected, rtol=1e-14)
        assert [o.measures["size"] for o in outcomes] == [a / 10 for a, _ in expected.index]


EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SPELLINGS = {
    "rows in another order": lines(HEADER, *reversed(ROWS)),
    "a row twice": CLEAN + ROWS[5],
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "blanks around cells": CLEAN.replace(",", " , "),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1024", "1.024").replace("4400", "4.400"),
    "thousands commas": CLEAN.replace("1024", '"1,024"').replace("4400", '"4,400"'),
    "whole numbers with a point": CLEAN.replace("1024,2,4", "1024.0,2.0,4.0"),
    "exponents": CLEAN.replace("0.25", "2.5E-1"),
    "per cent": frame()
    .assign(**{c: frame()[c].map(lambda v: f"{v:.1%}", "ignore") for c in ("val_acc", "test_acc")})
    .to_csv(),
    "a title": lines("Results by op, width and seed", "", CLEAN),
    "empty rows and comments": lines(HEADER, ",,,,,,", *ROWS[:3], " ", "# second day", *ROWS[3:]),
    "two files joined": lines(HEADER, *ROWS[:3], HEADER, *ROWS[3:]),
    "names as words": lines("Op,WIDTH,Seed ,Epoch,Val Acc,test-acc,Time", *ROWS),
    "a last empty column": CLEAN.replace("\n", ",\n"),
    "notes on some rows": lines(HEADER + ",note", ROWS[0] + ',"two\nlines"', *ROWS[1:]),
    **{word: CLEAN.replace(",,,", f",{word},0.7,") for word in ("NaN", "n/a", "-inf", "#N/A")},
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_another_spelling_gives_the_same_table(load, spelling):
    assert load(SPELLINGS[spelling]).fingerprint == load().fingerprint


def test_parquet_compression_and_encodings_give_the_same_table(load):
    typed = frame().astype({"op": "category", "width": "float32", "val_acc": "Float64"})
    tables = [
        load(typed.to_parquet(), "mine.parquet"),
        load(gzip.compress(CLEAN.encode()), "mine.csv.gz"),
        load(CLEAN.encode("utf-16"), encoding="utf-16"),
    ]
    assert {(table.name, table.fingerprint) for table in tables} == {("mine", load().fingerprint)}


@pytest.mark.parametrize(
    ("text", "changes", "message"),
    [
        (
            CLEAN,
            {"valid": "val_accuracy"},
            "row 1: there is no column 'val_accuracy'; did you mean 'val_acc'",
        ),
        (CLEAN.replace("time", "val_acc"), {"seconds": None}, "columns 5 and 7 are both called"),
        (
            "Title\n\n" + CLEAN.replace("0.75", "OOM"),
            {},
            "row 7: column 'val_acc' holds 'OOM', which is not a number",
        ),
        (
            CLEAN + ROWS[1].replace("0.5,", "0.6,"),
            {},
            "rows 3 and 10 have the same architecture and seed and fidelity, "
            "but 'val_acc' is 0.5 and 0.6",
        ),
        (CLEAN, {"seed": None}, "tells them apart in seed="),
        (CLEAN.replace("conv,16,1,1", ",16,1,1"), {}, "row 6: column 'op' is empty"),
        (CLEAN.replace("conv,16,1,1", "Conv,16,1,1"), {}, "holds 'conv', but row 6 has 'Conv'"),
        (CLEAN.replace("conv,16,1,1", "#conv,16,1,1"), {}, "looks like a comment"),
        (
            CLEAN.replace("conv,16,1,1", "conv,l6,1,1"),
            {},
            "row 6: column 'width' holds 'l6', but most rows have a number",
        ),
        (CLEAN.replace(",1,1,", ",1,0,"), {}, "row 2: column 'epoch' holds '0'; a fidelity is"),
        (CLEAN.replace(",80", ",-80"), {}, "row 9: column 'time' holds '-80'"),
        (CLEAN.replace(",80", ",20"), {}, "rows 8 and 9: 'time' goes from 20.0 to 20.0"),
        (lines(HEADER, *ROWS[:-1]), {}, "row 8: this training has no row for fidelity 4"),
        (CLEAN[:-12], {}, "row 9 has 5 of the header's 7 cells"),
        (CLEAN.replace("0.9", "0,9"), {}, "row 9 has 8 cells, but the header has 7"),
        (
            CLEAN.replace("0.9", '"0,9"'),
            {},
            "row 9: column 'val_acc' holds '0,9', with a decimal comma, but '0.25' in row 2",
        ),
        (CLEAN.replace("0.9", "90%"), {}, "other rows have a % sign"),
        (
            lines(HEADER + ",note", ROWS[0] + ',"open', *ROWS[1:]),
            {},
            "row 2: unexpected end of data",
        ),
        (CLEAN + "Total,4384,22,20,3.7,3,9", {}, "row 10 starts with 'Total' and looks like a sum"),
        (CLEAN.replace("conv", "\x1b[32mconv", 1), {}, "control character"),
        (HEADER, {}, "no rows"),
        ("", {}, "has no table"),
        (CLEAN.encode("utf-16"), {}, "give its encoding"),
        (CLEAN, {"file": "mine.xlsx"}, "save it as CSV"),
        (CLEAN, {"file": "mine.parquet"}, "cannot read"),
        (CLEAN, {"encoding": "klingon"}, "unknown encoding: klingon"),
        (CLEAN, {"maximize": "false"}, "maximize='false'"),
        (CLEAN, {"choices": []}, "give either choices="),
        (CLEAN, {"choices": ["op", "test_acc"]}, "'test_acc' is given 2 times"),
        (CLEAN, {"measures": ["test_acc"]}, "methods see measures"),
        pytest.param("x" * 2_000_000, {}, "row 1 is over the limit", id="a long line"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(load, text, changes, message):
    with pytest.raises(nas.InputError, match=re.escape(message)):
        load(text, **changes)


def test_too_many_rows_are_refused(load, monkeypatch):
    monkeypatch.setattr(reading, "MOST_ROWS", 5)
    for text, file in ((CLEAN, "a.csv"), (frame().to_parquet(), "a.parquet")):
        with pytest.raises(nas.InputError, match="over the limit"):
            load(text, file)


PLAIN = {"choices": "op", "test": None, "seconds": None, "seed": None, "fidelity": None}


def test_a_mark_that_may_set_off_thousands_is_not_guessed(load):
    text = "op;val_acc\na;1,250\nb;12,500\n"
    with pytest.raises(nas.InputError, match=r"row 2: .*'1,250'.*decimal="):
        load(text, **PLAIN)
    assert [load(text, decimal=mark, **PLAIN).best.valid for mark in ",."] == [12.5, 12_500]


@pytest.mark.parametrize(
    ("cells", "options", "values", "ordered"),
    [
        ("1e-3 0.01 -2", {}, (-2, 0.001, 0.01), True),
        ("2 0 1", {"categorical": "op"}, (0, 1, 2), False),
        ("2 1 x", {"categorical": "op"}, (1, 2, "x"), False),
        ("8 None 4", {}, (4, 8, "None"), False),
        ("TRUE false", {}, (False, True), False),
        ("012 120 121", {}, (120, 121, "012"), False),
        ('"0,1" "0,2"', {}, ("0,1", "0,2"), False),
        ("NA null", {}, ("NA", "null"), False),
    ],
)
def test_choices_are_ordered_only_if_they_are_quantities(load, cells, options, values, ordered):
    table = load(lines("op,val_acc", *(f"{c},0.5" for c in cells.split())), **PLAIN, **options)
    assert table.space.choices == (nas.Choice("op", values, ordered=ordered),)


def test_an_incomplete_training_is_dropped_or_fails_as_asked(load):
    text = lines(HEADER, *ROWS[:-1])
    assert load(text, incomplete="drop").space.choices[1].values == (16, 1024)
    table = load(text, incomplete="fail")
    values = [table.train(nas.Query((0, 1), 4, epoch, 0)).value for epoch in (1, 4)]
    np.testing.assert_array_equal(values, [0.6, np.nan])


def test_the_clock_of_a_failed_training_may_stand_still(load):
    assert load(CLEAN.replace(",,,40", ",,,10")).score((0, 0)).seconds == 10


def test_a_column_of_architectures_brings_its_space(load):
    space = nas.get_space("nasbench201")
    cells = [space.format(cell) for cell in ((4, 0, 1, 2, 3, 4), (0, 1, 1, 1, 1, 1))]
    options = {**PLAIN, "choices": (), "space": "nasbench201", "architecture": "cell"}
    table = load(lines("cell,val_acc", f"{cells[0]},0.5", f"{cells[1]},0.75"), **options)
    assert [table.score(table.space.parse(cell)).valid for cell in cells] == [0.5, 0.75]
    with pytest.raises(nas.InputError, match="row 3, column 'cell'"):
        load(lines("cell,val_acc", f"{cells[0]},0.5", "resnet,0.75"), **options)


def test_a_search_on_the_test_column_is_declared(load):
    assert load(test="val_acc").card.searches_on_test
    assert not load().card.searches_on_test


def test_maximising_a_loss_draws_a_warning(load):
    with pytest.warns(UserWarning, match="maximize=False"):
        load(CLEAN.replace("val_acc", "val_loss"), valid="val_loss")


def test_its_origin_opens_it_again_from_any_folder(load, tmp_path, monkeypatch):
    load()
    monkeypatch.chdir(tmp_path)
    table = nas.load_table("mine.csv", **ROLES, maximize=False, measures={"parameters": "width"})
    monkeypatch.chdir(tmp_path.parent)
    assert open_benchmark(json.loads(json.dumps(table.origin))).fingerprint == table.fingerprint
    assert run("random-search", table, evaluations=20).final().valid.tolist() == [0.625]


def test_gaps_in_a_curve_of_times_are_charged_by_that_trainings_own_clock(load):
    times = {"fast": ("", "", 9), "mid": (99, 297, 891), "slow": (1000, 3000, "")}
    rows = [
        f"{op},1,1,{epoch},0.5,0.4,{time}"
        for op, curve in times.items()
        for epoch, time in zip((1, 3, 9), curve, strict=True)
    ]
    table = load("\n".join([HEADER, *rows]))
    fast, _, slow = table.space.architectures()

    def charged(architecture):
        steps = [(0, 1), (1, 3), (3, 9), (0, 9)]
        return [table.train(nas.Query(architecture, 9, to, 0, at)).seconds for at, to in steps]

    assert charged(fast) == pytest.approx([1, 2, 6, 9])
    assert charged(slow) == pytest.approx([1000, 2000, 300, 3300])  # the average is 50 s an epoch
    assert table.final._seconds_until(table.final_fidelity).ravel().tolist() == pytest.approx(
        [9, 891, 3300]
    )


def test_a_name_too_long_for_the_file_system_is_wrong_input():
    with pytest.raises(nas.InputError):
        nas.load_table("t" * 400 + ".csv", choices=["op"], valid="v", maximize=True)
