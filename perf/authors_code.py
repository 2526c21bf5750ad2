"""Compare methods with their authors' own packages, on the same table, budget and noise.

    pip install hyperopt dehb smac hpbandster
    python perf/authors_code.py [tpe dehb forest-bo bohb] [--seeds N]

Each package runs with its defaults, and no server is started. The measure is the mean validation
regret, and the difference is ours less theirs, so a negative one is in favour of ours.
"""

import argparse
import logging
import sys
import tempfile
import warnings
from pathlib import Path

import ConfigSpace
import numpy as np
from scipy import stats

import naslib_core as nas
from naslib_optimizers.multi_fidelity.hyperband import Bohb

sys.path.append(str(Path(__file__).parent))

from hpbandster_model import TheirSampler, configuration_space


class Hyperopt(nas.Optimizer):
    def setup(self):
        import hyperopt

        sizes = [len(choice.values) for choice in self.space.choices]
        choices = [hyperopt.hp.choice(str(i), range(size)) for i, size in enumerate(sizes)]
        self.domain, self.trials = hyperopt.Domain(None, choices), hyperopt.Trials()
        self.suggest, self.done = hyperopt.tpe.suggest, hyperopt.JOB_STATE_DONE

    def ask(self):
        seed = int(self.rng.integers(2**31))
        (self.asked,) = self.suggest(self.trials.new_trial_ids(1), self.domain, self.trials, seed)
        values = self.asked["misc"]["vals"]
        return nas.Trial(tuple(int(values[str(i)][0]) for i in range(len(values))))

    def tell(self, trial, observation):
        self.asked.update(state=self.done, result={"status": "ok", "loss": observation.loss})
        self.trials.insert_trial_doc(self.asked)
        self.trials.refresh()


class Smac(nas.Optimizer):
    """Told that the problem has no noise, so that it spends nothing on repeats."""

    def setup(self):
        import smac

        self.folder, seed = tempfile.TemporaryDirectory(), int(self.rng.integers(2**31))
        scenario = smac.Scenario(
            configuration_space(self.space, seed),
            deterministic=True,
            n_trials=int(self.problem.budget.limit),
            seed=seed,
            output_directory=Path(self.folder.name),
        )
        self.smac = smac.HyperparameterOptimizationFacade(
            scenario, lambda config, seed: 0.0, logging_level=False
        )
        self.value = smac.runhistory.TrialValue

    def ask(self):
        self.asked = self.smac.ask()
        return nas.Trial(architecture_of(self.asked.config))

    def tell(self, trial, observation):
        self.smac.tell(self.asked, self.value(cost=100 + observation.loss), save=False)


class TheirDehb(nas.Optimizer):
    """With two rungs and a cut of nine, which is what ours makes of 12 and 200 epochs."""

    def setup(self):
        import dehb

        self.folder, seed = tempfile.TemporaryDirectory(), int(self.rng.integers(2**31))
        self.dehb = dehb.DEHB(
            cs=configuration_space(self.space, seed),
            min_fidelity=1,
            max_fidelity=9,
            eta=9,
            n_workers=1,
            seed=seed,
            output_path=self.folder.name,
            save_freq="end",
            log_level="ERROR",
        )

    def ask(self):
        self.asked = self.dehb.ask()
        fidelity = self.problem.fidelities[-1 if self.asked["fidelity"] > 3 else 0]
        return nas.Trial(architecture_of(self.asked["config"]), fidelity=fidelity)

    def tell(self, trial, observation):
        self.dehb.tell(self.asked, {"fitness": observation.loss, "cost": observation.evaluations})


class HpBandSter(Bohb):
    """HpBandSter's model on our brackets, whose sizes are the same as its own."""

    def new_sampler(self):
        return TheirSampler(self.space, int(self.rng.integers(2**31)))


def architecture_of(config: ConfigSpace.Configuration):
    return tuple(int(config[str(position)]) for position in range(len(config)))


# Each method with its authors' package, the evaluations of a run, and the number of seeds.
PEERS = {
    "tpe": (Hyperopt, 100, 20),
    "dehb": (TheirDehb, 50, 20),
    "forest-bo": (Smac, 60, 10),
    "bohb": (HpBandSter, 20, 20),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("methods", nargs="*", default=list(PEERS))
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--benchmark", default="nasbench201/cifar100")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    for method in options.methods:
        peer, evaluations, seeds = PEERS[method]
        final = nas.compare(
            [method, nas.Method(peer, label="theirs")],
            options.benchmark,
            seeds=options.seeds or seeds,
            budget=nas.Budget(evaluations=evaluations),
            baselines=False,
            progress=False,
        ).final()
        if (final.status != "ok").any():
            raise SystemExit(f"runs failed:\n{final[final.status != 'ok'].iloc[0].to_dict()}")
        ours, theirs = (
            final.valid_regret[final.method == m].to_numpy() for m in (method, "theirs")
        )
        low, high = stats.ttest_rel(ours, theirs).confidence_interval()
        print(
            f"{method}, {evaluations} evaluations, {len(ours)} seeds: {np.mean(ours):.2f} against "
            f"{np.mean(theirs):.2f}; difference {low:+.2f} to {high:+.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
