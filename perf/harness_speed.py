"""Evaluations per CPU second: the whole ``compare`` call beside Optuna, Syne Tune and a bare loop.

    naslib data fetch nasbench201
    python perf/harness_speed.py

One thread, NAS-Bench-201 CIFAR-10, 200 evaluations a run. The peers get their answers from a
dictionary and store nothing on disk. Rounds alternate between the rivals, so that a change in the
machine's load meets all of them, and each figure is the median over rounds.
"""

import argparse
import logging
import random
import statistics
import tempfile
import time

import optuna
from syne_tune.backend.trial_status import Trial
from syne_tune.config_space import choice
from syne_tune.optimizer.baselines import RandomSearch

import naslib_core as nas

BENCHMARK = "nasbench201/cifar10"
EVALUATIONS = 200
EDGES = [f"edge{i}" for i in range(6)]
OPS = list(range(5))


def recorded_trainings():
    table = nas.get_benchmark(BENCHMARK)
    rows = zip(table.final.valid[:, :, -1].tolist(), table.final.count.tolist(), strict=True)
    return {a: v[:n] for a, (v, n) in zip(table.space.architectures(), rows, strict=True)}


def ours(method):
    def search(answers, seeds):
        with tempfile.TemporaryDirectory() as out:
            budget = nas.Budget(evaluations=EVALUATIONS)
            options = {"baselines": False, "progress": False}
            nas.compare([method], [BENCHMARK], seeds=seeds, budget=budget, out=out, **options)

    return search


def sample(problem, evaluate):
    while True:
        evaluate(problem.space.sample(problem.rng))


def bare_random(answers, seeds):
    cells = list(answers)
    for seed in range(seeds):
        rng, history, best = random.Random(seed), [], 0.0
        for _ in range(EVALUATIONS):
            cell = rng.choice(cells)
            value = rng.choice(answers[cell])
            best = max(best, value)
            history.append((cell, value, best))


def bare_evolution(answers, seeds):
    cells = list(answers)
    for seed in range(seeds):
        rng, history = random.Random(seed), []
        for _ in range(EVALUATIONS):
            if len(history) < 10:
                cell = rng.choice(cells)
            else:
                ops = list(max(rng.choices(history[-10:], k=3))[1])
                edge = rng.randrange(6)
                ops[edge] = (ops[edge] + rng.randrange(1, 5)) % 5
                cell = tuple(ops)
            history.append((rng.choice(answers[cell]), cell))


def optuna_random(answers, seeds):
    for seed in range(seeds):
        rng = random.Random(seed)
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
        for _ in range(EVALUATIONS):
            trial = study.ask()
            cell = tuple(trial.suggest_categorical(edge, OPS) for edge in EDGES)
            study.tell(trial, -rng.choice(answers[cell]))


def syne_tune_random(answers, seeds):
    for seed in range(seeds):
        rng = random.Random(seed)
        space = {edge: choice(OPS) for edge in EDGES}
        scheduler = RandomSearch(space, metrics=["accuracy"], do_minimize=False, random_seed=seed)
        for number in range(EVALUATIONS):
            trial = Trial(number, scheduler.suggest().config, creation_time=None)
            value = rng.choice(answers[tuple(trial.config[edge] for edge in EDGES)])
            scheduler.on_trial_add(trial)
            scheduler.on_trial_complete(trial, {"accuracy": value})


RIVALS = {
    "random-search": (ours("random-search"), 500),
    "regularized-evolution": (ours("regularized-evolution"), 500),
    "random, as a function": (ours(sample), 500),
    "bare random loop": (bare_random, 500),
    "bare evolution loop": (bare_evolution, 500),
    "Optuna RandomSampler": (optuna_random, 10),
    "Syne Tune RandomSearch": (syne_tune_random, 10),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    logging.disable(logging.WARNING)
    answers, speeds = recorded_trainings(), {name: [] for name in RIVALS}
    for search, _ in RIVALS.values():
        search(answers, 1)  # imports are left out, for all alike
    for _ in range(rounds):
        for name, (search, seeds) in RIVALS.items():
            began = time.process_time()
            search(answers, seeds)
            speeds[name].append(seeds * EVALUATIONS / (time.process_time() - began))
    speed = {name: statistics.median(values) for name, values in speeds.items()}
    for name, value in speed.items():
        print(f"{name:24}{value:10,.0f} evaluations per CPU second")
    for name, bare in (("random-search", "random"), ("regularized-evolution", "evolution")):
        print(
            f"{name}: {speed[name] / speed['Optuna RandomSampler']:.0f}x Optuna, "
            f"{speed[name] / speed['Syne Tune RandomSearch']:.0f}x Syne Tune, "
            f"{speed[f'bare {bare} loop'] / speed[name]:.1f}x the time of the bare loop"
        )


if __name__ == "__main__":
    main()
