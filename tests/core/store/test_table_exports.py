"""Tables as other programs write them, and cells that look like something they are not."""

import gzip
import io
import json
import lzma
import re
import tomllib
import warnings
import zipfile

import pandas as pd
import pytest

import naslib_core as nas
from naslib_core.study.arguments import open_benchmark
from naslib_core.study.study_file import located

CLEAN = """\
op,width,acc,time
conv,16,0.5,10.5
conv,64,0.875,3723
pool,16,0.25,90000
pool,64,,2
"""
HEADER, *ROWS = CLEAN.splitlines()
FRAME = pd.read_csv(io.StringIO(CLEAN))
ROLES = {"choices": ["op", "width"], "valid": "acc", "seconds": "time"}
# Given by release 0.1.0.
FINGERPRINT = "c821683e840e2a24"


@pytest.fixture
def load(tmp_path):
    def load(text, file="mine.csv", **changes):
        (tmp_path / file).write_bytes(text if isinstance(text, bytes) else text.encode())
        return nas.load_table(tmp_path / file, **{**ROLES, **changes})

    return load


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def timed(*times):
    return FRAME.assign(time=times).to_csv(index=False)


WRITE_TABLE = """\
"op" "width" "acc" "time"
"7" "conv" 16 0.5 10.5
"2" "conv" 64 0.875 3723
"b" "pool" 16 0.25 90000
"4" "pool" 64 NA 2
"""
UNQUOTED = FRAME.set_axis(range(1, 5)).to_csv(index_label=False, na_rep="NA")
INDEXED = FRAME.to_csv()
DURATIONS = FRAME.assign(time=pd.to_timedelta(FRAME.time, unit="s"))
FILES = {
    "clean.csv": CLEAN,
    "commented_row.csv": INDEXED + "# 4,pool,128,0.999,5\n",
    "tightly_commented_row.csv": INDEXED + "#4,pool,128,0.999,5\n",
    "commented_choice.csv": CLEAN + "# pool,128,0.999,5\n",
    **{f"commented_{i}.csv": f"{INDEXED}{c} 4,a,8,0.9,5" for i, c in enumerate(("//", "%", "--"))},
    "dashes_for_no_name.csv": FRAME.set_axis(["a", "-- ", "%", "//b/c"]).to_csv(),
    "remark_with_a_quote.csv": CLEAN.replace("pool,16", '# batch 2, "new GPU\npool,16'),
    "notes_on_most_rows.csv": CLEAN.replace("\n", ",note\n").replace("90000,note", "90000"),
    "sorted_row_names.tsv": FRAME.set_axis([2, 4, 1, 3]).to_csv(sep="\t", index_label=False),
    "remark.csv": CLEAN.replace("pool,16", "# second batch, new GPU\npool,16"),
    "long_remark.csv": CLEAN + "  # a, b, c, d, e, f\n",
    "remark_from_excel.csv": CLEAN + '"# second batch, new GPU",,,\n#more,,,\n',
    "remark_naming_the_columns.csv": "# op, width, acc, time\n" + CLEAN,
    "runs_named_with_hashes.csv": FRAME.set_axis(["#1", "#2", "#3", "#4"]).to_csv(),
    "excel_error_in_an_unused_column.csv": FRAME.set_axis([1, "#REF!", "#N/A", 4]).to_csv(),
    "excel_separator_line.csv": "sep=;\n" + FRAME.to_csv(sep=";", decimal=",", index=False),
    "rows_ending_in_separators.csv": "\n".join([HEADER, *(row + ",," for row in ROWS)]),
    "one_row_ending_in_a_separator.csv": CLEAN.replace("3723", "3723,"),
    "blanks_before_quotes.csv": INDEXED.replace("conv", '  "conv"'),
    "odd_names.csv": FRAME.assign(**{"runs\\Exp (1": 1, "two\nlines": 2}).to_csv(),
    "old_mac.csv": CLEAN.replace("\n", "\r"),
    "write_table.txt": WRITE_TABLE,
    "write_table.tsv": WRITE_TABLE.replace(" ", "\t"),
    "write_table.csv": WRITE_TABLE.replace(" ", ","),
    "write_csv2.csv": '"";' + WRITE_TABLE.replace(" ", ";").replace(".", ","),
    "write_table_twice.txt": WRITE_TABLE + WRITE_TABLE.partition("\n")[0],
    "unquoted_row_names.csv": UNQUOTED,
    "unquoted_row_names.txt": UNQUOTED.replace(",", " "),
    "to_string.txt": FRAME.to_string(),
    "savetxt.txt": "# " + FRAME.to_csv(sep=" ", na_rep="nan", index=False),
    "markdown.txt": "".join(
        f"| {row.replace(',', ' | ')} |\n" for row in (HEADER, ":--,--:,---,---", *ROWS)
    ),
    "timedelta.csv": DURATIONS.to_csv(),
    "timedelta.parquet": DURATIONS.to_parquet(),
    "timedelta.json": DURATIONS.to_json(date_format="iso"),
    "clock.csv": timed("0:00:10.5", "01:02:03", "1 day, 1:00:00", "0:00:02"),
    "units.csv": timed("10.5s", "1h 2m 3s", "25 h", "2000ms"),
    "index.parquet": FRAME.set_index(["op", "width"]).to_parquet(),
    **{f"{o}.json": FRAME.to_json(orient=o) for o in ("columns", "index", "split", "table")},
    "records.json": FRAME.to_json(orient="records", indent=2),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "wrapped.json": json.dumps({"task": "x", "results": FRAME.to_dict("records")}),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True).replace("\n", " \r\n\r\n"),
    "lines.json": FRAME.to_json(orient="records", lines=True),
    "lines.jsonl.gz": gzip.compress(FRAME.to_json(orient="records", lines=True).encode()),
    "one.csv.zip": zipped(**{"a/": "", "a/one.csv": CLEAN, "__MACOSX/._one.csv": "\0"}),
    "one.zip": zipped(**{"results.json": FRAME.to_json()}),
    "one.parquet.gzip": FRAME.to_parquet(compression="gzip"),
    "indented.json": "# a remark\n".join(
        json.dumps(row, indent=1) + "\n" for row in FRAME.to_dict("records")
    ),
    "one.csv.xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("file", FILES)
def test_an_export_gives_the_clean_files_table(load, file):
    table = load(FILES[file], file)
    assert (table.best.valid, table.fingerprint) == (0.875, FINGERPRINT)
    assert table.name == file.partition(".")[0]


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        DURATIONS,
        FRAME.set_index(["op", "width"]),
        FRAME.set_axis([5, 5, 1, 0]),
        FRAME.reindex([0, 1, 9, 2, 3]),
        FRAME.astype(object),
        FRAME.astype("category"),
        FRAME.convert_dtypes(),
        FRAME.convert_dtypes(dtype_backend="pyarrow"),
    ],
)
def test_a_data_frame_gives_that_table_too_and_claims_no_file(frame):
    before = frame.copy()
    table = nas.load_table(frame, **ROLES)
    assert (table.fingerprint, table.origin) == (FINGERPRINT, None)
    assert table.card.summary.endswith("read from a data frame")
    pd.testing.assert_frame_equal(frame, before)


def test_a_data_frame_may_hold_lists_and_mixed_values():
    frame = pd.DataFrame({"op": [[64, 64], (8,)], "width": [8, "auto"], "acc": [0.5, 0.25]})
    table = nas.load_table(frame, choices=frame.columns[:2], valid="acc")
    assert [c.values for c in table.space.choices] == [("(8,)", "[64, 64]"), (8, "auto")]
    with pytest.raises(nas.InputError, match="the data frame, row 2: column 'op' is empty"):
        nas.load_table(frame.assign(op=["a", None]), choices="op", valid="acc")


def test_a_function_in_a_data_frame_is_named_without_its_address():
    frame = pd.DataFrame({"op": [zipped, timed], "acc": [0.5, 0.25]})
    table = nas.load_table(frame, choices="op", valid="acc")
    assert table.space.choices[0].values == ("timed", "zipped")


@pytest.mark.parametrize("file", ["lines.jsonl.gz", "records.json", "one.csv.zip", "one.csv.xz"])
def test_a_study_file_takes_every_kind_and_a_bare_path_asks_for_columns(
    load, file, tmp_path, naslib
):
    load(FILES[file], file)
    entry = f'path = "{file}", choices = ["op", "width"], valid = "acc", seconds = "time"'
    given = located(tomllib.loads(f"b = {{{entry}}}")["b"], tmp_path)
    assert open_benchmark(given).fingerprint == FINGERPRINT
    path = str(tmp_path / file)
    rest = ("--evaluations=1", "--seeds=1", f"--out={tmp_path / 'out'}")
    status, _, message = naslib("compare", "-m", "random-search", "-b", path, *rest)
    assert (status, "table of your own" in " ".join(message.split())) == (2, True)


def test_a_single_json_line_with_a_list(load):
    table = load('{"op": [64, 0.5], "acc": 1}', "a.jsonl", choices="op", seconds=None)
    assert table.space.choices[0].values == ("[64, 0.5]",)


def test_nested_json_has_dotted_names_and_exact_numbers(load):
    text = '{"config": {"v": 1.1}, "acc": 0.1}\n{"config": {"v": 1.10}, "acc": 0.30000000000000004}'
    table = load(text, "a.jsonl", choices="config/v", categorical="config/v", seconds=None)
    assert (table.space.choices[0].values, table.best.valid) == (("1.1", "1.10"), 0.1 + 0.2)


@pytest.mark.parametrize(
    ("text", "file", "message"),
    [
        ("op,width,acc,gpus\na,8,0.5,1\nb,0.9,4\n", "a.csv", "row 3 has 3 of the header's 4"),
        ("op,width,acc,note\na,8,0.5,ok\nb,0.9,ok\n", "a.csv", "row 3 has 3 of the header's 4"),
        ("op,width,acc,note\na,8,0.5,ok\nb,0.9,\n", "a.csv", "row 3 has 3 of the header's 4"),
        ("op,width,acc,gpu\na,8,0.5,a100\nb,0.9,3090\n", "a.csv", "row 3 has 3 of the header's 4"),
        ("op,width,acc,gpu\na,0.1,0.5,\nb,0.9,3090\n", "a.csv", "row 3 has 3 of the header's 4"),
        ("op,width,gpu,acc,n\na,8,x,0.5,y\nb,8,0.9,1.5\n", "a.csv", "row 3 has 4 of the header's"),
        ("op\twidth\tacc\nm1\ta\t8\t0.5\n", "a.tsv", "give a column of row names a name"),
        ("op,width,acc\nconv,8,0.5\nconv.,4,0.9\n", "a.csv", "'conv.', but row 2 has 'conv'"),
        ("op,width,acc\nc,8,0.5\n\uff43,4,0.9\n", "a.csv", "but row 2 has 'c'"),
        ("", "a.csv.tar.gz", "pass it as a pandas DataFrame"),
        ("op,width,acc,gpus\nb,0.9,4\n", "a.csv", "row 2 has 3 of the header's 4"),
        ("op,width,acc,\na,8,0.5,\na,4,0.5,\nb,0.9,\n", "a.csv", "row 4 has 2 of the header's 3"),
        ("op,width,acc,note\na,8,0.5,\na,4,0.5,\nb,8,0,9,\n", "a.csv", "row 4 has 5 cells"),
        ("op,width,acc\n1,8,0,5\n2,8,0,9\n", "a.csv", "row 2 has 4 cells"),
        ("op width acc\n64 128 8 0.5\n32 64 8 0.9\n", "a.txt", "row 2 has 4 cells"),
        ('op,width,acc,n\na,8,0.5,"x\ny"\n\nb,8,OOM,\n', "a.csv", "row 5: column 'acc' holds"),
        ('op,width,acc,n\na,8,0.5,"x\nb,8,0.9,"y\nc,8,0.1,\n', "a.csv", "row 2: ',' expected"),
        ('op,width,acc\na,1.5,1\na,"2,5",1\na,3.5,1\n', "a.csv", "'2,5', but most rows have a"),
        (zipped(a=CLEAN, b=CLEAN), "a.zip", "holds ['a', 'b']; give an archive of one table"),
        (CLEAN, "a.zip", "not a zip file"),
        ('[{"op": "a"', "a.json", "line 1 column 12"),
        ('[{"op": "a", "width": 1}]', "a.json", "there is no column 'acc'"),
        ("", "a.pkl", "pass it as a pandas DataFrame"),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) else "",
)
def test_a_refusal_names_the_true_cause(load, text, file, message):
    with pytest.raises(nas.InputError, match=re.escape(message)):
        load(text, file, seconds=None)


@pytest.mark.parametrize("time", ["02:30", "1,5s", "3"])
def test_a_doubtful_duration_is_refused(load, time):
    with pytest.raises(nas.InputError, match="column 'time' holds"):
        load(timed("0:00:01", "0:00:02", "0:00:03", time))


def test_two_spellings_that_may_be_versions_draw_a_warning(tmp_path):
    (tmp_path / "t.csv").write_text("v,seed,acc\n1.1,1,0.3\n1.10,2,0.1\n1.9,1,0.15\n")
    with pytest.warns(UserWarning, match=r"1\.1 and 1\.10.*categorical=\['v'\]"):
        nas.load_table(tmp_path / "t.csv", choices=["v"], valid="acc", seed="seed")


@pytest.mark.parametrize(
    ("cells", "categorical", "values"),
    [
        ("128,128|512,256,128|64 128", False, ("128,128", "512,256,128", "64 128")),
        ("128,128|512,256,128|64 128", True, ("128,128", "512,256,128", "64 128")),
        ("128,128|256,128", False, ("128,128", "256,128")),
        ("64|128|128,128", False, ("128", "128,128", "64")),
        ("64|128|32, 32", False, ("128", "32, 32", "64")),
        ("128,128|0,64,128", False, ("0,64,128", "128,128")),
        ("128 128|64 64 relu", False, ("128 128", "64 64 relu")),
        ("1,128|2,256", False, ("1,128", "2,256")),
        ("512|1,536", True, ("1,536", "512")),
        ("512|1,536", False, (512, 1536)),
        ("1,024|16,384", False, (1024, 16384)),
        ("1.1|1.10", True, ("1.1", "1.10")),
        ("1.2|1.10", True, ("1.10", "1.2")),
        ("1|1.0", True, ("1", "1.0")),
        ("1e3|1000", True, ("1000", "1e3")),
        ("5%|+2", True, ("+2", "5%")),
        ("007|7", True, (7, "007")),
        ("007|7", False, (7, "007")),
        ("12e4|a4f|b07", False, ("12e4", "a4f", "b07")),
        ("1e3|10", False, (10, 1000)),
        ("1e-3|0.5|2.0", True, (0.001, 0.5, 2)),
        ("#f00|red", True, ("#f00", "red")),
    ],
)
@pytest.mark.parametrize("european", [False, True])
def test_a_label_is_not_changed_into_a_number(load, cells, categorical, values, european):
    if european and re.search(r"\b1,", cells):
        return  # then these have decimal commas
    rows = [f'"{cell}";0.{i + 1}' for i, cell in enumerate(cells.split("|"))]
    text = "\n".join(["op;acc", *rows]).replace(";0.", ";0," if european else ";0.")
    table = load(text, choices="op", seconds=None, categorical=["op"] * categorical)
    assert table.space.choices[0].values == values
    assert table.space.size == len(values)


@pytest.mark.parametrize("categorical", [(), "op"])
def test_a_decimal_comma_in_a_choice_is_read(load, categorical):
    table = load("op;acc\n1,5;0,1\n12,5;0,2\n", choices="op", categorical=categorical, seconds=None)
    assert table.space.choices[0].values == (1.5, 12.5)


@pytest.mark.parametrize("roles", [{"seed": "id"}, {"choices": "id", "categorical": "id"}])
def test_a_commented_number_in_a_wanted_column_is_no_label(load, roles):
    with pytest.raises(nas.InputError, match=r"row 4: .*looks like a comment"):
        load("id,op,acc\n1,a,0.1\n2,a,0.2\n#3,a,0.9\n", **{"choices": "op", **roles}, seconds=None)


def test_a_commented_name_of_a_run_is_no_seed(load):
    with pytest.raises(nas.InputError, match=r"row 3: .*looks like a comment"):
        load("id,op,acc\nrun1,a,0.1\n#run2,b,0.9\n", choices="op", seed="id", seconds=None)


UNCLEAR = "value values_0 valid acc_drop 1-acc neg_acc rank_test_score std_test_score lpips_score"
LOSSES = "logloss wer valLoss val_CER RMSE mape top1_err brier_score xentloss ValMSE val/ppl FID"
SCORES = "val_acc valAcc Accuracy top-1 mAP mIoU f1_macro roc_auc BLEU score neg_log_loss"


@pytest.mark.parametrize("name", f"{LOSSES} {UNCLEAR} {SCORES}".split())
def test_only_a_plain_score_is_maximised_unasked_without_a_warning(name):
    def said(**maximize):
        frame = FRAME.rename(columns={"acc": name})
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            table = nas.load_table(frame, choices=["op", "width"], valid=name, **maximize)
        assert table.metric.maximize is maximize.get("maximize", True)
        return [w.filename for w in caught if "maximize=False" in str(w.message)]

    assert said() == [__file__] * (name not in SCORES.split())
    assert said(maximize=True) == [__file__] * (name in LOSSES.split())
    assert said(maximize=False) == []


def test_an_origin_keeps_a_stated_direction(load):
    table = load(CLEAN.replace("acc", "value"), valid="value", maximize=True)
    assert table.origin["maximize"] is True
    assert "maximize" not in load(CLEAN).origin


@pytest.fixture(scope="module")
def study():
    optuna = pytest.importorskip("optuna")

    def objective(trial):
        op = trial.suggest_categorical("op", ["conv", "pool"])
        kernel = trial.suggest_int("kernel", 1, 5) if op == "conv" else 0
        if trial.number % 5 == 0:
            trial.report(0.001, 0)
            raise optuna.TrialPruned
        return float("nan") if trial.number == 7 else 1 + abs(kernel - 3) / 4

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, n_trials=40)
    study.ask()
    return study


@pytest.mark.filterwarnings("ignore:.*epoch")
@pytest.mark.parametrize("form", ["frame", "multi-index", "csv", "parquet", "json"])
def test_optunas_trials_give_its_best_value(load, study, form):
    frame = study.trials_dataframe(multi_index=form == "multi-index")
    frame["duration"] = pd.Timedelta("2.27s")
    roles = {"choices": ["params_op", "params_kernel"], "valid": "value", "seconds": "duration"}
    if hasattr(frame, f"to_{form}"):
        table = load(getattr(frame, f"to_{form}")(), f"a.{form}", **roles, maximize=False)
    else:
        table = nas.load_table(frame, **roles, maximize=False)
    assert table.best.valid == study.best_value == 1
    pool = table.space.parse("params_op=pool|params_kernel=inactive")
    assert table.score(pool).valid == 1.75
    assert table.score(pool).seconds == pytest.approx(2.27)
    assert table.card.notes == ("Pruned and unfinished trials are left out.",)


def test_a_tuners_inactive_setting_may_have_been_saved_again_as_na(load):
    table = load("params_k,acc\n3,0.1\n5,0.2\nNA,0.3\n", choices="params_k", seconds=None)
    assert table.space.choices[0].values == (3, 5, "NA")


def test_a_setting_that_a_tuner_tried_twice_has_two_trainings(load):
    text = "number,acc,params_op,state\n0,0.25,a,COMPLETE\n1,0.75,a,COMPLETE\n"
    assert load(text, choices="params_op", seconds=None).best.valid == 0.5


@pytest.mark.parametrize(
    ("states", "best", "size"),
    [
        ("finished crashed running", 0.1, 2),
        ("FINISHED KILLED FAILED", 0.1, 2),
        ("TrialState.COMPLETE TrialState.COMPLETE TrialState.PRUNED", 0.2, 2),
        ("COMPLETE PRUNED ", 0.3, 2),
        ("ok unheard-of pruned", 0.2, 2),
        ("TERMINATED ERROR RUNNING", 0.1, 2),
        ("dense pruned pruned", 0.3, 3),
    ],
)
def test_only_a_finished_trial_can_be_the_best(states, best, size):
    frame = pd.DataFrame({"op": list("abc"), "acc": [0.1, 0.2, 0.3], "Status": states.split(" ")})
    table = nas.load_table(frame, choices="op", valid="acc")
    assert (table.best.valid, table.space.size) == (best, size)
