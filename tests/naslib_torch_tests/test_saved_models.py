"""``naslib train``, and loading what it wrote."""

import json
import pickle

import numpy as np
import pytest
import torch

import naslib_core as nas
import naslib_torch as nt
from naslib_torch.data.mnist1d import mnist1d
from toy_training import diamond, images, labelled, text, toy

CELL = "|conv_3~0|+|skip_connect~0|max_pool_3~1|+|skip_connect~0|skip_connect~1|conv_3~2|"
QUICK = "minibench/mnist1d/live:epochs=1"


def accuracy(model, examples):
    return 100 * float((model(examples.inputs).argmax(1) == examples.targets).double().mean())


def test_the_saved_model_has_the_test_result_that_was_printed(tmp_path, naslib):
    out = tmp_path / "new" / "model.pt"
    status, printed, _ = naslib("train", f"{QUICK},auxiliary=0.4", CELL, "--out", out, "--json")
    assert status == 0
    assert accuracy(nt.load_model(out), mnist1d().test) == pytest.approx(
        json.loads(printed)["test"]
    )
    assert torch.load(out, weights_only=True)["space"] == "minibench"
    saved = out.read_bytes()
    assert "--overwrite" in naslib("train", QUICK, CELL, "--out", out).err
    status, _, err = naslib(
        "train", f"{QUICK},learning_rate=1e30", CELL, "--out", out, "--overwrite"
    )
    assert (status, out.read_bytes()) == (1, saved)
    assert "diverged" in err


@pytest.mark.parametrize(
    ("benchmark", "cell", "message"),
    [(QUICK, "|conv~0|", "One looks like"), ("nasbench-graph/cora", CELL, "no pipeline")],
)
def test_a_wrong_call_is_explained(benchmark, cell, message, tmp_path, naslib):
    status, _, err = naslib("train", benchmark, cell, "--out", tmp_path / "model.pt")
    assert status == 2
    assert message in err


def test_a_model_of_ones_own_space_loads_and_exports(tmp_path):
    data = images()
    benchmark = toy(data)
    score = benchmark.train_and_save((0, 1), tmp_path / "model.pt")
    with pytest.raises(nas.InputError, match="pass it as space="):
        nt.load_model(tmp_path / "model.pt")
    model = nt.load_model(tmp_path / "model.pt", space=diamond())
    assert accuracy(model, data.test) == score.test
    benchmark.train_and_save((0, 1), tmp_path / "model.pt2")
    exported = torch.export.load(tmp_path / "model.pt2").module()
    for count in (1, 5):
        x = data.test.inputs[:count]
        torch.testing.assert_close(exported(x / 255), model(x))


def test_a_language_model_loads_with_its_words(tmp_path):
    benchmark = nt.live_benchmark("darts-rnn", text(10), epochs=1, width=4, batch_size=4)
    cell = benchmark.space.sample(np.random.default_rng(0))
    benchmark.train_and_save(cell, tmp_path / "model.pt")
    model = nt.load_model(tmp_path / "model.pt")
    tokens = torch.tensor([[model.task.words.index(word)] for word in ("the", "cat")])
    assert model(tokens).shape == (2, 1, len(model.task.words))
    with pytest.raises(nas.InputError, match="cannot be exported"):
        benchmark.train_and_save(cell, tmp_path / "model.pt2")


@pytest.mark.filterwarnings("ignore:Detected pickle protocol")
@pytest.mark.parametrize("content", [b"", b"weights", pickle.dumps(print)])
def test_another_file_is_refused(content, tmp_path):
    (tmp_path / "model.pt").write_bytes(content)
    with pytest.raises(nas.InputError, match="is no model"):
        nt.load_model(tmp_path / "model.pt")


@pytest.mark.parametrize(
    ("cell", "file", "message"),
    [
        ((0, -1), "model.pt", "not an architecture"),
        ((0, 2), "model.pt", "not an architecture"),
        ([0, 1], "model.pt", "or a tuple"),
        ((0, 1), "model.h5", "end it in .pt"),
    ],
)
def test_a_wrong_cell_or_format_is_refused_before_training(cell, file, message, tmp_path):
    with pytest.raises(nas.InputError, match=message):
        toy().train_and_save(cell, tmp_path / file)
    assert not list(tmp_path.iterdir())


def both_files(benchmark, architecture, folder):
    """Return the test result, the loaded model and the exported program."""
    score = benchmark.train_and_save(architecture, folder / "model.pt")
    benchmark.train_and_save(architecture, folder / "model.pt2")
    model = nt.load_model(folder / "model.pt", space=benchmark.space).requires_grad_(False)
    return score.test, model, torch.export.load(folder / "model.pt2")


def test_both_files_take_bytes_as_they_were_given_on_any_device(tmp_path):
    x, y = labelled(64, (8, 8, 3))
    names = np.array(["night", "day"])[y]
    data = nt.from_tensors(*((x[i::3], names[i::3]) for i in range(3)))
    benchmark = nt.live_benchmark("nasbench201", data, depth=1, width=2, epochs=8, norm_momentum=1)
    test, model, program = both_files(benchmark, (3, 0, 1, 0, 0, 1), tmp_path)
    extra = {"classes.json": ""}
    torch.export.load(tmp_path / "model.pt2", extra_files=extra)
    assert list(model.task.classes) == json.loads(extra["classes.json"]) == ["day", "night"]
    given, exported = torch.from_numpy(x[2::3]), program.module()
    expected = model(given)
    assert (test, [model.task.classes[i] for i in expected.argmax(1)]) == (100, list(names[2::3]))
    for batch in (given, given.long(), given / 255, given.double() / 255):
        torch.testing.assert_close(exported(batch), expected)
        torch.testing.assert_close(model(batch), expected)
    torch.testing.assert_close(model(data.test.inputs), expected)
    with pytest.raises(nas.InputError, match=r"examples like \(8, 8, 3\)"):
        model(given[..., :2])
    for moved in (model.to("meta"), exported.to("meta")):
        assert moved(given.to("meta")).is_meta
    assert "cpu" not in program.graph_module.code


def test_both_files_predict_each_target_in_its_own_unit(tmp_path):
    x = np.random.default_rng(0).integers(0, 17, (300, 3))
    y = np.column_stack([x @ [1e4, 0, -2e4], x[:, 1] * 1e-3 + 1e9, np.full(300, 7.5)])
    data = nt.from_tensors(*((x[i::3], y[i::3]) for i in range(3)))
    space = nas.GraphSpace.from_choices({"width": [32]})
    test, model, program = both_files(nt.live_benchmark(space, data, epochs=40), (0,), tmp_path)
    for predict in (model, program.module()):
        for dtype in (torch.int64, torch.uint8, torch.float32, torch.float64):
            errors = (predict(torch.tensor(x[2::3], dtype=dtype)).detach().numpy() - y[2::3]) ** 2
            assert errors.mean() == pytest.approx(test, rel=1e-3)
            assert (errors.mean(0) < 0.05 * y.var(0) + 1e-5).all()


def test_a_grown_network_exports_with_no_device_in_it(tmp_path):
    x, y = labelled(24, (8,))
    data = nt.from_tensors(*[(x, y)] * 3, layout="no-channels")
    benchmark = nt.growing_benchmark(data, epochs=1)
    _, model, program = both_files(
        benchmark, benchmark.space.sample(np.random.default_rng(0)), tmp_path
    )
    given = torch.from_numpy(x)
    torch.testing.assert_close(program.module()(given), model(given))
    assert program.module().to("meta")(given.to("meta")).shape == (24, 2)
