"""What sources are worth: mean regret with a close source, a distant one and a misleading one.

    naslib data fetch nasbench201 transnas
    python perf/transfer.py [SEEDS]

With Syne Tune and XGBoost installed, the first author's own searcher runs beside ours.
"""

import contextlib
import importlib.util
import sys

import numpy as np
import pandas as pd

import naslib_core as nas

METHODS = ["quantile-transfer", "quantile-transfer:residuals=false", "regularized-evolution"]


def syne_tune(problem, evaluate):
    from syne_tune.config_space import choice
    from syne_tune.optimizer.schedulers.transfer_learning.quantile_based import (
        quantile_based_searcher as theirs,
    )
    from syne_tune.optimizer.schedulers.transfer_learning.transfer_learning_task_evaluation import (
        TransferLearningTaskEvaluations,
    )

    space = {
        c.name: choice([f"op{i}" for i in range(len(c.values))]) for c in problem.space.choices
    }

    def frame(cells):
        return pd.DataFrame([[f"op{i}" for i in cell] for cell in cells], columns=list(space))

    tasks = {
        source.name: TransferLearningTaskEvaluations(
            configuration_space=space,
            hyperparameters=frame(source.architectures),
            objectives_names=["loss"],
            objectives_evaluations=source.losses[:, None, None, None],
        )
        for source in problem.sources
    }
    # Its own model and its own draw, on every cell in place of 100,000 random ones.
    state = np.random.RandomState(problem.rng.integers(2**31))
    with contextlib.redirect_stdout(None):
        model, _, spread = theirs.fit_model(space, tasks, "gaussian", 100_000, state)
    cells = list(problem.space.architectures())
    means = model.predict(frame(cells)).ravel()
    while True:
        evaluate(cells[int(state.normal(means, spread).argmin())])


def upside_down(name):
    table = nas.get_benchmark(name)
    metric = nas.Metric(table.metric.name, maximize=not table.metric.maximize)
    cells = list(table.space.architectures())
    return nas.Table(f"{name}, reversed", table.space, cells, [table.final], metric=metric)


if __name__ == "__main__":
    peer = [syne_tune] * all(map(importlib.util.find_spec, ("syne_tune", "xgboost")))
    for target, source in (
        ("nasbench201/imagenet16-120", "nasbench201/cifar10"),
        ("transnas-micro/room-layout", "transnas-micro/class-scene"),
        ("nasbench201/imagenet16-120", upside_down("nasbench201/cifar10")),
    ):
        results = nas.compare(
            [*METHODS, *peer],
            target,
            sources=source,
            seeds=int(sys.argv[1]) if sys.argv[1:] else 30,
            budget=nas.Budget(evaluations=20),
            progress=False,
        )
        regrets = results.final().groupby("method")["valid_regret"].agg(["mean", "sem"])
        print(f"{target} from {source}", regrets.round(3), sep="\n", flush=True)
