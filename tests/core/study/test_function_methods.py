"""A plain function with its own loop is a method like any other."""

import threading

import pytest

import naslib_core as nas
from naslib_core.harness.method_record import method_record
from toy_tables import run, toy_table

A, B = (0, 1, 2), (3, 2, 1)


def sample(problem, evaluate):
    while True:
        evaluate(problem.space.sample(problem.rng))


def unlabelled(results):
    return results.trials().drop(columns="method")


def test_sampling_at_random_equals_random_search_and_leaves_no_thread():
    threads = threading.active_count()
    own, built_in = (run(method, seeds=5, evaluations=40) for method in (sample, "random-search"))
    assert unlabelled(own).equals(unlabelled(built_in))
    assert own.final().architecture.equals(built_in.final().architecture)
    assert threading.active_count() == threads


def test_it_runs_inside_a_wrapper_and_in_child_processes():
    own, built_in = (
        run(nas.Method("best-of", label="best", k=2, method=method), seeds=2, jobs=jobs)
        for method, jobs in ((sample, 2), ("random-search", 1))
    )
    assert own.trials().equals(built_in.trials())


def test_a_batch_trains_side_by_side_and_comes_back_in_its_own_order():
    seen = []

    def waves(problem, evaluate):
        batch = [problem.space.sample(problem.rng) for _ in range(4)]
        seen.append(dict(zip(map(problem.space.format, batch), evaluate(batch), strict=True)))

    results = run(waves, workers=4)
    trials = results.trials()
    assert {text: o.value for text, o in seen[0].items()} == dict(
        trials[["architecture", "value"]].values
    )
    assert results.final().elapsed_seconds[0] == max(o.seconds for o in seen[0].values())


def test_further_parameters_are_settings_and_a_returned_architecture_is_the_answer():
    def fixed(problem, evaluate, repeats=1):
        for _ in range(repeats):
            evaluate(A)
        return B

    final = run(nas.Method(fixed, repeats=3)).final().iloc[0]
    assert (final.trial_count, final.architecture) == (3, toy_table().space.format(B))
    with pytest.raises(nas.InputError, match="repeats"):
        nas.Method(fixed, repeats="many")


def test_resuming_pays_only_the_difference():
    def stepwise(problem, evaluate):
        for fidelity in problem.fidelities:
            evaluate(A, fidelity, resume=True)

    assert list(run(stepwise).trials().evaluations) == [1 / 9, 3 / 9, 1]


def test_the_unpaid_call_does_not_return_and_the_function_may_clean_up():
    events = []

    def careful(problem, evaluate):
        try:
            while True:
                evaluate(A)
                events.append("returned")
        except Exception:
            events.append("swallowed")
        finally:
            events.append("closed")

    assert run(careful, evaluations=2.5).final().status[0] == "ok"
    assert events == ["returned", "returned", "closed"]


def test_an_error_in_the_function_fails_its_run_with_its_own_line():
    def faulty(problem, evaluate):
        evaluate(A).accuracy  # noqa: B018

    assert "evaluate(A).accuracy" in run(faulty).final().error[0]


def test_a_function_of_other_parameters_is_refused():
    with pytest.raises(nas.InputError, match=r"takes \(problem, evaluate\)"):
        run(lambda space: None)


@pytest.mark.parametrize("fails", [False, True])
def test_an_optimizer_is_torn_down_once_for_each_run(fails):
    closed = []

    class Tidy(nas.Optimizer):
        def ask(self):
            return nas.Trial(A if not fails else 1 / 0)

        def teardown(self):
            closed.append(self.problem.spent)

    run(Tidy, seeds=2)
    assert closed == [0 if fails else 10] * 2


def test_an_ablation_walks_between_two_settings_of_one_function():
    def fixed(problem, evaluate, first=0, second=0):
        evaluate((first, second, 0))

    options = {"seeds": 1, "budget": nas.Budget(evaluations=1), "baselines": False}
    end = nas.Method(fixed, first=1, second=1)
    found = nas.ablate(fixed, toy_table(), to=end, progress=False, **options)
    assert list(found.results.final().architecture) == ["a=0|b=0|c=0", "a=1|b=0|c=0", "a=1|b=1|c=0"]


def declared(problem, evaluate):
    evaluate(A, problem.fidelities[0])


declared.needs, declared.tuned_on = ["fidelities"], "elsewhere"


def test_the_stored_source_keeps_what_was_declared_on_the_function():
    scope = {}
    exec(method_record(nas.Method(declared)).source["naslib_method"], scope)
    assert vars(scope["declared"]) == vars(declared)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_function_without_a_module_runs_and_a_change_to_it_is_noticed(jobs, tmp_path):
    def made(architecture):
        exec(f"def once(problem, evaluate): evaluate({architecture})", scope := {})
        return scope["once"]

    results = run(made(A), seeds=2, jobs=jobs, out=tmp_path)
    assert set(results.final().architecture) == {toy_table().space.format(A)}
    with pytest.raises(nas.InputError, match="once"):
        run(made(B), seeds=3, out=tmp_path)
