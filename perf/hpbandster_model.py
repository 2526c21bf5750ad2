"""Run HpBandSter's own density model under the NAS-Bench-201 paper's protocol.

    pip install hpbandster
    python perf/hpbandster_model.py [--seeds 200]

It stands in for our model in the example's BOHB, and so tells whether a difference from the
published figure lies in the protocol or in the model. No server is started.
"""

import argparse
import logging
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import ConfigSpace
import numpy as np
from hpbandster.optimizers.config_generators.bohb import BOHB

import naslib_core as nas

sys.path.append(str(Path(__file__).parents[1] / "examples"))

from nasbench201_paper import BohbAsPublished


def configuration_space(space, seed):
    """Return the space with each choice as a categorical setting, named by its position."""
    domains = ConfigSpace.ConfigurationSpace(seed=seed)
    for position, choice in enumerate(space.choices):
        values = [*range(len(choice.values))]
        domains.add(ConfigSpace.CategoricalHyperparameter(str(position), values))
    return domains


class TheirSampler:
    def __init__(self, space, seed, **settings):
        np.random.seed(seed)  # noqa: NPY002 - HpBandSter has no generator of its own
        self.names = [str(position) for position in range(len(space.choices))]
        self.model = BOHB(configuration_space(space, seed), **settings)

    def propose(self):
        proposed, _ = self.model.get_config(1)
        return tuple(int(proposed[name]) for name in self.names)

    def observe(self, architecture, fidelity, loss):
        asked = {"budget": fidelity, "config": dict(zip(self.names, architecture, strict=True))}
        job = SimpleNamespace(exception=None, result={"loss": 100 + loss}, kwargs=asked)
        self.model.new_result(job)


class WithTheirModel(BohbAsPublished):
    def setup(self):
        super().setup()
        seed = int(self.rng.integers(2**31))
        self.search.optimizer.sampler = TheirSampler(
            self.space, seed, num_samples=4, random_fraction=0, min_bandwidth=0.3
        )


class WithNoModel(BohbAsPublished):
    def setup(self):
        super().setup()
        self.search.optimizer.sampler.random_fraction = 1


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=200)
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    runs = nas.compare(
        [WithTheirModel, WithNoModel],
        "nasbench201/cifar10",
        seeds=parser.parse_args().seeds,
        budget=nas.Budget(train_seconds=12_000),
        fidelity=12,
        baselines=False,
    ).final()
    print(runs.groupby("method").test.agg(["mean", "std", "sem"]).round(2))


if __name__ == "__main__":
    main()
