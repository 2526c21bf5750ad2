import json
import math
import multiprocessing
import random
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

import naslib_core as nas
from naslib_core.searching import logged_session
from toy_search import SPACE, START, accuracy, course, opened, search, train


def climb(problem, evaluate):
    best, loss = None, math.inf
    while True:
        space, rng = problem.space, problem.rng
        batch = [space.mutate(best, rng) if best else space.sample(rng) for _ in range(2)]
        for architecture, seen in zip(batch, evaluate(batch), strict=True):
            if seen.loss < loss:
                best, loss = architecture, seen.loss


def logged(folder, kind):
    lines = map(json.loads, (folder / "search.jsonl").read_text().splitlines())
    return [line for line in lines if line["event"] == kind]


@pytest.mark.parametrize(
    ("method", "epochs"),
    [("graph-bo", 1), ("tpe", 1), ("local-search", 1), (climb, 1), ("bohb", 4), ("dehb", 4)],
)
def test_opening_anew_for_every_call_changes_no_trial(tmp_path, method, epochs):
    def played(handle):
        order, waiting = random.Random(1), []
        while not handle().done:
            if len(waiting) < 3 and (trial := handle().ask()):
                waiting.append(trial)
            elif waiting:
                trial = waiting.pop(order.randrange(len(waiting)))
                handle().tell(trial.id, None if trial.id == 2 else train(trial))
        return course(handle())

    options = {"method": method, "epochs": epochs, "start_from": [START] * (method is not climb)}
    kept = opened(tmp_path / "kept", 9, **options)
    assert played(lambda: opened(tmp_path / "anew", 9, **options)) == played(lambda: kept)
    assert logged(tmp_path / "anew", "restart") == []


def test_ask_gives_none_while_the_method_waits_and_the_budget_counts_pending_trials(tmp_path):
    found = opened(tmp_path, 3, method=climb)
    first, second = found.ask(), found.ask()
    assert (found.ask(), found.ask(), found.done) == (None, None, False)
    assert len(logged(tmp_path, "wait")) == 1
    assert [trial.config for trial in nas.Search(tmp_path).pending()] == [
        first.config,
        second.config,
    ]
    found.tell(2, 0.5)
    found.tell(1, math.nan)
    assert (found.ask().id, found.ask(), found.done) == (3, None, False)
    found.tell(3, 0.1)
    assert (found.done, found.best.id, found.pending()) == (True, 2, [])


def test_a_repeated_tell_is_harmless_and_a_conflicting_one_is_refused(tmp_path):
    found = opened(tmp_path)
    for value in (0.5, None, {"value": 1, "memory": 2}):
        trial = found.ask()
        found.tell(trial.id, value)
        nas.Search(tmp_path).tell(trial.id, value)
        with pytest.raises(nas.InputError, match="already has the result"):
            found.tell(trial.id, 0.7)
    for number in (4, "1", True):
        with pytest.raises(nas.InputError, match="has no trial"):
            found.tell(number, 0.5)
    assert len(logged(tmp_path, "tell")) == 3


def test_telling_a_continued_trial_whose_checkpoint_was_not_read_is_refused(tmp_path):
    found = opened(tmp_path, method="asha:eta=2", epochs=2)
    while not (trial := found.ask()).start:
        found.tell(trial.id, train(trial))
    with pytest.raises(nas.InputError, match="never read"):
        found.tell(trial.id, 0.5)
    found.tell(trial.id, train(trial))
    assert found.best.id == trial.id


def test_the_clock_stands_while_nothing_is_pending(tmp_path, monkeypatch):
    now = [1e9]
    monkeypatch.setattr(time, "time", lambda: now[0])
    found = opened(tmp_path, budget=nas.Budget(elapsed_seconds=25))
    while first := found.ask():
        now[0] += 4
        second = found.ask()
        for trial in (first, second):
            now[0] += 3
            found.tell(trial.id, 0.5)
        now[0] += 1000
    assert [line["elapsed"] for line in logged(tmp_path, "tell")] == [7, 10, 17, 20, 27, 30]
    assert list(found.trials().seconds) == [7, 6] * 3


def work_through(folder, method):
    found = opened(folder, 60, method=method, workers=4)
    while not found.done:
        if trial := found.ask():
            found.tell(trial.id, train(trial))
        time.sleep(0.002)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["tpe", climb])
def test_four_processes_share_a_folder(tmp_path, method):
    nas.Method(method)
    context = multiprocessing.get_context("fork")
    processes = [context.Process(target=work_through, args=(tmp_path, method)) for _ in range(4)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * 4
    asks, tells = logged(tmp_path, "ask"), logged(tmp_path, "tell")
    assert [ask["id"] for ask in asks] == list(range(1, 61))
    assert {t["id"]: t["value"] for t in tells} == {a["id"]: accuracy(a["config"]) for a in asks}
    assert (len(tells), len(logged(tmp_path, "begin")), logged(tmp_path, "restart")) == (60, 1, [])


def test_a_function_method_can_be_asked_from_any_thread(tmp_path):
    found = opened(tmp_path / "a", 6, method=climb)
    for _ in range(3):
        with ThreadPoolExecutor(1) as pool:
            trials = [pool.submit(found.ask).result(), found.ask()]
        for trial in trials:
            found.tell(trial.id, train(trial))
    assert course(found) == course(search(tmp_path / "b", 6, method=climb))


def test_a_torn_last_line_is_dropped_and_other_damage_is_named(tmp_path):
    whole = course(search(tmp_path, 5))
    log = tmp_path / "search.jsonl"
    content = log.read_bytes()
    log.write_bytes(content[:-20])
    assert list(nas.Search(tmp_path).trials().status) == ["ok"] * 4 + ["pending"]
    assert course(search(tmp_path, 5)) == whole
    log.write_bytes(content.replace(b'"id": 2', b'"id": 7', 1))
    with pytest.raises(nas.InputError, match=r"line 4 of .* is damaged"):
        nas.Search(tmp_path)


def edited(observes, skip):
    class Mine(nas.Optimizer):
        def setup(self):
            self.rng.random(skip)

        def ask(self):
            return nas.Trial(self.space.sample(self.rng))

    if observes is not None:
        Mine.observe = lambda self, architecture, seen: observes.append(seen.value)
    return Mine


def test_a_method_that_no_longer_replays_is_given_the_results(tmp_path):
    before, observed = opened(tmp_path, 6, method=edited([], 0)), []
    for _ in range(3):
        before.tell(before.ask().id, 0.5)
    late = before.ask()
    with pytest.raises(nas.InputError, match=r"does not replay.*another trial 1.*new folder"):
        opened(tmp_path, 6, method=edited(None, 9)).ask()
    after = opened(tmp_path, 6, method=edited(observed, 9))
    with pytest.warns(UserWarning, match="goes on from the results so far"):
        assert after.ask().id == 5
    after.tell(late.id, 0.7)
    assert after.ask().id == 6
    assert (observed, after.ask()) == ([0.5, 0.5, 0.5, 0.7], None)
    assert after.trials()["config.lr"].nunique() == 6
    with warnings.catch_warnings(action="error"):
        assert opened(tmp_path, 7, method=edited([], 9)).ask().id == 7


def test_a_slow_method_is_given_the_results_and_keeps_its_checkpoints(tmp_path, monkeypatch):
    options = {"method": "asha:eta=3", "epochs": 9}
    count = len(search(tmp_path, 12, **options).trials())
    monkeypatch.setattr(logged_session, "MOST_REPLAY_SECONDS", -1)
    trials = search(tmp_path, 20, **options).trials()
    later = trials[count:][trials.epochs[count:] > 1]
    assert len(logged(tmp_path, "restart")) == 1
    assert later.previous.notna().all()
    assert (later.previous <= count).any()


def test_an_error_in_a_measure_loses_nothing(tmp_path):
    calls = []

    def size(config):
        calls.append(config)
        return 1 / (len(calls) != 3)

    found = opened(tmp_path / "a", 4, measures={"size": size})
    while not found.done:
        try:
            trial = found.ask()
        except ZeroDivisionError:
            continue
        found.tell(trial.id, train(trial))
    assert course(found) == course(search(tmp_path / "b", 4, measures={"size": lambda _: 1}))


def test_a_folder_alone_reads_without_the_users_code_but_does_not_ask(tmp_path):
    space = SPACE | {"activation": [math.sin, math.tanh]}
    assert callable(search(tmp_path, 2, space=space, method=climb).best.config["activation"])
    found = nas.Search(tmp_path, budget=nas.Budget(evaluations=3))
    assert isinstance(found.best.config["activation"], str)
    with pytest.raises(nas.InputError, match="your code for its space and its method"):
        found.ask()
    with pytest.raises(nas.InputError, match="seed= needs the space too"):
        nas.Search(tmp_path, seed=2)


def test_a_shell_script_asks_and_tells(tmp_path, naslib):
    opened(tmp_path / "a", 4, method="asha:eta=2", epochs=2, limits={"memory": 5})
    while (asked := naslib("ask", tmp_path / "a")).status == 0:
        trial = json.loads(asked.out)
        assert (trial["previous"] is None) == (trial["start"] == 0)
        open(f"{trial['folder']}/model", "w").close()
        value = json.dumps({"value": accuracy(trial["config"], trial["stop"]), "memory": 1})
        assert naslib("tell", tmp_path / "a", trial["id"], value).status == 0
    assert (asked.status, asked.out) == (3, "null\n")
    twin = search(
        tmp_path / "b",
        4,
        lambda trial: {"value": train(trial), "memory": 1},
        method="asha:eta=2",
        epochs=2,
        limits={"memory": 5},
    )
    assert course(nas.Search(tmp_path / "a")) == course(twin)
    shown = json.loads(naslib("status", tmp_path / "a", "--json").out)
    assert (shown["done"], shown["best"]["config"]) == (True, twin.best.config)


def test_the_commands_take_any_number_and_say_when_to_wait(tmp_path, naslib):
    opened(tmp_path, method="successive-halving:eta=2", epochs=2)
    statuses = [naslib("ask", tmp_path).status for _ in range(2)]
    assert statuses == [0, 0]
    assert naslib("tell", tmp_path, 1, "-1e-3").status == 0
    for wrong in ("0,93", "93%", "{", ""):
        assert "cannot read the result" in naslib("tell", tmp_path, 2, wrong).err
    assert naslib("tell", tmp_path, 2, "nan").status == 0
    assert list(nas.Search(tmp_path).trials().value.fillna(7)) == [-0.001, 7]
    assert naslib("ask", tmp_path / "typo").status == 2
