"""Live benchmarks: seeded, resumable, blind to test data, and calm about failures."""

import gc
import json
import math
import pickle
import types

import numpy as np
import pytest
import torch

import naslib_core as nas
import naslib_torch as nt
from naslib_torch.training.loop import Training
from toy_training import images, labelled, text, toy

NOISY = {"crop": 1, "flip": True, "dropout": 0.2, "drop_path": 0.3, "mixup": 0.5}


def same_weights(first, second):
    return all(torch.equal(w, second.state.weights[key]) for key, w in first.state.weights.items())


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "rmsprop"])
def test_a_resumed_training_equals_an_unbroken_one(optimizer):
    benchmark = toy(optimizer=optimizer, nesterov=False, **NOISY)
    before = torch.get_rng_state()
    whole = benchmark.train(nas.Query((0, 0), 3, 3, 7))
    start = benchmark.train(nas.Query((0, 0), 3, 1, 7))
    for _ in range(3):  # first the training that is still in memory, then twice its checkpoint
        resumed = benchmark.train(nas.Query((0, 0), 3, 3, 7, 1, start.state))
        assert same_weights(whole, resumed)
        assert resumed.value == whole.value
    assert not same_weights(whole, benchmark.train(nas.Query((0, 0), 3, 3, 8)))
    assert torch.equal(before, torch.get_rng_state())


def test_averaged_sgd_starts_when_validation_stalls_and_resumes_exactly(monkeypatch):
    benchmark = nt.live_benchmark(
        "darts-rnn", text(10), width=4, batch_size=4, epochs=5, averaging_patience=1
    )
    cell = benchmark.space.sample(np.random.default_rng(0))
    training, results, seen = benchmark.recipe(5).training(cell, 1), iter([5, 4, 6]), []
    monkeypatch.setattr(training, "evaluate", lambda _: next(results))
    for _ in range(3):
        assert training.model() is training.network
        training.run_epoch()
    bias = training.network.decoder.bias
    training.descent.weight_optimizer.register_step_post_hook(lambda *_: seen.append(bias.clone()))
    training.run_epoch()
    resumed = benchmark.recipe(5).training(cell, 1)
    resumed.restore(training.checkpoint())
    training.run_epoch()
    resumed.run_epoch()
    torch.testing.assert_close(training.model().decoder.bias, torch.stack(seen).mean(0))
    assert torch.equal(resumed.model().decoder.bias, training.model().decoder.bias)


def test_perplexity_is_that_of_one_pass_over_each_stream():
    data = text(60)
    benchmark = nt.live_benchmark("darts-rnn", data, width=4, sequence_length=5)
    training = benchmark.recipe(50).training(benchmark.space.sample(np.random.default_rng(0)), 1)
    valid = data.search.valid
    inputs, targets = (tokens[:290].view(10, 29).T for tokens in (valid.inputs, valid.targets))
    logits = training.network.eval()(inputs).detach()
    loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten())
    assert training.evaluate(valid) == pytest.approx(math.exp(loss), rel=1e-5)


def test_a_diverged_training_is_a_failed_trial():
    benchmark = toy(learning_rate=1e30)
    query = nas.Query((0, 0), 3, 3, 1)
    outcome = benchmark.train(query)
    assert math.isnan(outcome.value)
    assert outcome.seconds > 0
    assert math.isnan(benchmark.test_model(query, outcome))
    assert math.isnan(benchmark.score((0, 0), 1).test)


def test_running_out_of_memory_is_a_failed_trial_but_a_bug_is_not(monkeypatch):
    benchmark, query = toy(), nas.Query((0, 0), 3, 3, 1)
    monkeypatch.setattr(Training, "run_epoch", lambda _: torch.empty(2**60, dtype=torch.uint8))
    assert math.isnan(benchmark.train(query).value)
    assert math.isnan(benchmark.score((0, 0), 1).test)
    monkeypatch.setattr(Training, "run_epoch", lambda _: torch.ones(2) @ torch.ones(3))
    with pytest.raises(RuntimeError, match="size"):
        benchmark.train(query)


def test_other_test_data_change_no_trial():
    first, second = toy(images()), toy(images(test_seed=9))
    assert same_weights(*(b.train(nas.Query((0, 1), 3, 2, 1)) for b in (first, second)))
    assert first.fingerprint != second.fingerprint


def test_nothing_that_a_method_gets_leads_to_test_data():
    data = images()
    benchmark = toy(data)
    seen, waiting = set(), [benchmark.recipe(3), benchmark.measurer()]
    while waiting:
        found = waiting.pop()
        if id(found) not in seen and not isinstance(
            found, type | types.ModuleType | types.FunctionType
        ):
            seen.add(id(found))
            waiting += gc.get_referents(found)
    assert id(data.search.train.inputs) in seen
    assert not seen & {id(benchmark), id(data), id(data.test), id(data.test.inputs)}


def test_the_final_pipeline_judges_and_may_train_on_validation_data(monkeypatch):
    benchmark = toy(search_epochs=2, final_width=8, final_trains_on_validation=True)
    assert ([s.length for s in benchmark.schedules], benchmark.final_fidelity) == ([2], 3)
    assert json.loads(benchmark.card.pipeline)["final"]["width"] == 8
    sizes = []
    monkeypatch.setattr(Training, "run_epoch", lambda t: sizes.append(len(t.data.train)) or 1.0)
    assert math.isnan(benchmark.score((0, 0), 1).valid)
    at_width_8 = (27 + 2) * 8 + 3 * (72 + 2) * 8 + 2 * 8 + (8 + 1) * 2
    assert benchmark.train(nas.Query((0, 0), 3, 3, 1)).measures["parameters"] == at_width_8
    assert sizes == [48] * 3 + [32] * 3


def test_a_study_learns_and_tests_the_model_that_was_drawn():
    benchmark = pickle.loads(pickle.dumps(toy(epochs=6, norm_momentum=0.5)))
    budget = nas.Budget(evaluations=2)
    results = nas.compare(["random-search"], [benchmark], seeds=1, budget=budget, progress=False)
    final = results.final()
    assert (final.status == "ok").all()
    assert (final.test > 90).all()
    query = nas.Query((0, 0), 6, 6, 1)
    outcome = benchmark.train(query)
    benchmark.train(query._replace(draw=2))
    assert benchmark.test_model(query, outcome) == benchmark.score((0, 0), 1).test


def test_nas_hpo_trains_on_a_users_file_with_the_settings_of_the_architecture(tmp_path):
    x = np.random.default_rng(0).normal(50, 10, (200, 3))
    np.savez(tmp_path / "mine.npz", x=x, y=x @ [1, -2, 3] + 1000)
    benchmark = nas.get_benchmark(f"nas-hpo/live:data=({tmp_path / 'mine.npz'}),epochs=8")
    architecture = (1, 1, 0, 0, 0, 1, 3, 0, 1)
    pipeline = benchmark.recipe(8).training(architecture, 1).feed.pipeline
    assert (pipeline.learning_rate, pipeline.batch_size) == (0.01, 16)
    assert not benchmark.metric.maximize
    assert benchmark.train(nas.Query(architecture, 8, 8, 1)).value < 0.05


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("darts/cifar10:epoch=5", "unknown setting 'epoch'; did you mean 'epochs'"),
        ("darts/cifar10:epochs=0", "epochs='0'"),
        ("darts/cifar10:learning_rate=nan", "finite"),
        ("darts/cifar10:learning_rate=1e-5", "above learning_rate"),
        ("darts/cifar10", "naslib data import cifar10 PATH"),
        ("nasbench-nlp/ptb/live", "ptb.train.txt"),
        ("nas-hpo/live", "data=FILE.npz"),
        ("nas-hpo/live:data=absent.npz", "numpy.savez"),
    ],
)
def test_a_benchmark_that_cannot_open_says_why(name, message):
    with pytest.raises(nas.InputError, match=message):
        nas.get_benchmark(name)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: toy(device="abacus"), "device='abacus' cannot be used here"),
        (lambda: toy(device="cuda:99").score((0, 0), 1), "try device=cpu"),
        (lambda: toy(images((2, 8)), autoaugment=True), "needs grey or RGB images"),
        (lambda: nt.live_benchmark("nats-size", images(), width=8), "width=8 cannot be used"),
        (lambda: nt.live_benchmark("darts", text()), "cannot be trained on a language task"),
        (lambda: nt.live_benchmark("darts", images((5,))), "cannot take examples of shape"),
        (lambda: nt.live_benchmark("darts", labelled(4)), "from_tensors"),
    ],
)
def test_what_cannot_work_is_refused_before_any_training(make, message):
    with pytest.raises(nas.InputError, match=message):
        make()


def test_a_split_that_is_given_again_as_the_test_is_declared():
    train, valid = labelled(32), labelled(16, seed=1)
    assert toy(nt.from_tensors(train, valid, valid)).card.searches_on_test
    assert toy(nt.from_tensors(train, valid, train)).card.searches_on_test
    assert not toy().card.searches_on_test
