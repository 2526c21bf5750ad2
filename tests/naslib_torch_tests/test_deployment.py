"""Leaving with an ONNX model, and measuring a latency."""

import json
import threading
import time

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

import naslib_core as nas
import naslib_torch as nt
import own_models
from naslib_torch import quiet, timing


def run(path, *arrays):
    session = onnxruntime.InferenceSession(path)
    names = [given.name for given in session.get_inputs()]
    return session.run(None, dict(zip(names, arrays, strict=True)))[0], session


def test_the_command_writes_an_onnx_model_that_predicts_as_the_weights_do(tmp_path, naslib):
    x = np.random.default_rng(0).normal(50, 9, size=(40, 3))
    np.savez(tmp_path / "mine.npz", x=x, y=np.where(x[:, 0] > 50, "high", "low"))
    name = f"nas-hpo/live:data=({tmp_path / 'mine.npz'}),epochs=1"
    text = nas.get_space("nas-hpo").format((0,) * 9)
    for file in ("m.onnx", "m.pt"):
        assert naslib("train", name, text, "--out", tmp_path / file)[0] == 0
    outputs, session = run(tmp_path / "m.onnx", x.astype(np.float32))
    np.testing.assert_allclose(outputs, nt.load_model(tmp_path / "m.pt")(x), atol=1e-5)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == ["high", "low"]


def test_weights_load_into_build_with_torch_alone_and_export_from_there(tmp_path):
    (build, _, draw), benchmark = (
        own_models.MODELS["transformer"],
        own_models.benchmark("transformer"),
    )
    config, (x, y) = {"width": 8, "heads": 2, "hidden": 4, "depth": 1}, draw(32, 2)
    score = benchmark.train_and_save(config, tmp_path / "model.pt", progress=False)
    module = build(config).eval()
    module.load_state_dict(torch.load(tmp_path / "model.pt", weights_only=True))
    expected = module(x).detach()
    assert 100 * (expected.argmax(dim=-1) == y).double().mean() == pytest.approx(score.test)
    model = benchmark.load_model(config, tmp_path)
    np.testing.assert_allclose(model(x.numpy()), expected, atol=1e-5)
    model.export(tmp_path / "model.onnx")
    np.testing.assert_allclose(run(tmp_path / "model.onnx", x.numpy())[0], expected, atol=1e-5)
    with pytest.raises(nas.InputError, match="does not hold the weights"):
        benchmark.load_model(config | {"width": 4}, tmp_path)


class TwoFaced(nn.Module):
    def forward(self, first, second):
        return first - second + torch.onnx.is_in_onnx_export()


def test_an_export_that_computes_something_else_is_not_written(tmp_path):
    example = {"second": np.ones((1, 2)), "first": np.zeros((1, 2))}
    with pytest.raises(nas.InputError, match="outputs differ"):
        nt.to_onnx(TwoFaced(), example, tmp_path / "m.onnx")
    assert not [*tmp_path.iterdir()]


class Clocked(nn.Module):
    """Moves a made-up clock by 2 ms in one call of five, and otherwise by more."""

    now = calls = 0

    def forward(self, inputs):
        assert not any([self.training, torch.is_grad_enabled()])
        assert (torch.get_num_threads(), inputs.dtype) == (2, torch.float32)
        self.calls += 1
        self.now += 0.002 + 0.01 * (self.calls % 5)


def test_a_latency_is_that_of_the_least_disturbed_call(monkeypatch):
    module, threads = Clocked(), torch.get_num_threads()
    monkeypatch.setattr(timing, "time", type("Time", (), {"perf_counter": lambda: module.now}))
    assert nt.latency(module, np.zeros(3), threads=2) == pytest.approx(0.002)
    assert (module.training, torch.get_num_threads()) == (True, threads)


def test_onnxruntime_can_be_timed():
    assert nt.latency(nn.Linear(4, 2), torch.zeros(1, 4), runtime="onnxruntime", seconds=0) > 0
    with pytest.raises(nas.InputError, match="choose torch or onnxruntime"):
        nt.latency(nn.Linear(4, 2), torch.zeros(1, 4), runtime="onnx")


def test_no_training_step_runs_while_a_latency_is_taken():
    steps, stop = [], threading.Event()

    class Watched(nn.Sequential):
        def forward(self, inputs):
            steps.append("begun")
            time.sleep(0.002)
            steps.append("ended")
            return super().forward(inputs)

    def build(config):
        return Watched(nn.Flatten(), nn.Linear(64, config["n"]))

    benchmark = nt.from_module(build, {"n": [2, 3]}, own_models.splits(own_models.pictures))
    training = benchmark.recipe(10).training((0,), 1)
    steps.clear()
    trainer = threading.Thread(
        target=lambda: all(training.run_epoch() for _ in iter(stop.is_set, True))
    )
    trainer.start()
    try:
        while not steps:
            time.sleep(0.001)
        with quiet.undisturbed():
            before = [*steps]
            time.sleep(0.05)
            assert (steps, before[-1]) == (before, "ended")
    finally:
        stop.set()
        trainer.join()


@pytest.mark.parametrize(("later", "answer"), [([0.9], 3), ([2.0, 0.8], 3), ([2.0, 3.0], 2)])
def test_a_search_times_its_answer_again_and_drops_one_that_was_lucky(later, answer, tmp_path):
    readings, counted = {1: [0.1], 2: [0.2, 0.3], 3: [0.5, *later], 4: [5.0]}, []

    def delay(config):
        nt.latency(nn.Identity(), torch.zeros(1), seconds=0)
        return readings[config["n"]].pop(0)

    nas.search(
        lambda trial: trial.config["n"],
        {"n": [1, 2, 3, 4]},
        maximize=True,
        budget=nas.Budget(evaluations=3),
        start_from=[{"n": n} for n in (1, 2, 3)],
        measures={"delay": delay, "size": lambda config: counted.append(config["n"]) or 1},
        limits={"delay": 1.0},
        keep="best",
        out=tmp_path,
        progress=False,
    )
    best = nas.Search(tmp_path).best
    assert best.config == {"n": answer}
    assert list(best.folder.parent.iterdir()) == [best.folder]
    assert best.measures["delay"] == (later[-1] if answer == 3 else 0.3)
    assert len(counted) == len(set(counted))
