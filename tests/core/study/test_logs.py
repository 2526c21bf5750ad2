"""Reading back what methods logged."""

import pandas as pd

import naslib_core as nas
from made_up_studies import Climb, study


def talk(problem, evaluate):
    logs = [
        {"guess": 1.5, "prompt": "a,\nb", "mixed": 1},
        None,
        {"guess": float("nan"), "tokens": [1, 2], "mixed": "two", "seed": 7, "log.seed": 8},
    ]
    for log in logs:
        evaluate(problem.space.sample(problem.rng), log=log)


def test_logged_values_come_back_with_a_row_a_trial_and_a_column_a_name(tmp_path):
    study([talk, Climb], seeds=2, out=tmp_path)
    results = nas.load(tmp_path)
    logs = results.logs()
    assert logs[["method", "seed", "trial"]].to_numpy().tolist() == [
        ["talk", seed, trial] for seed in (1, 2) for trial in (1, 3)
    ]
    own = results.logs("talk", seed=2).iloc[:, 4:].to_dict("records")
    assert [{k: v for k, v in row.items() if not pd.isna(v)} for row in own] == [
        {"guess": 1.5, "prompt": "a,\nb", "mixed": 1},
        {"tokens": "[1, 2]", "mixed": "two", "log.log.seed": 7, "log.seed": 8},
    ]
    assert logs["guess"].dtype == float
    assert len(logs.merge(results.trials())) == 4


def test_a_name_that_trials_have_too_does_not_spoil_the_merge():
    def echo(problem, evaluate):
        evaluate(problem.space.sample(problem.rng), log={"value": -1})

    results = study([echo], seeds=1)
    assert list(results.logs().merge(results.trials())["log.value"]) == [-1]


def test_without_logs_the_frame_is_empty():
    logs = study(seeds=1).logs()
    assert (len(logs), list(logs)) == (0, ["benchmark", "method", "seed", "trial"])
