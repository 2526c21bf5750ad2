"""Four published methods, each a choice of parts for the same loop."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt

import naslib_core as nas
from naslib_core.typing import Floats
from naslib_optimizers.model_based.acquisitions import AcquisitionName
from naslib_optimizers.model_based.candidates import CandidatesName
from naslib_optimizers.model_based.predictor_search import (
    Memory,
    Pool,
    PredictorChoice,
    PredictorSearch,
    PredictorSearchConfig,
    Share,
)
from naslib_optimizers.model_based.targets import TargetName
from naslib_optimizers.predictors.features import EncodingName


class ForestBo(PredictorSearch):
    """SMAC (Hutter, Hoos and Leyton-Brown, LION 2011): expected improvement under a forest.

    The forest, the log-scaled losses and the share of random trials are SMAC3's for
    hyperparameters. Departures: the improvement is that of the logarithm; a split on an unordered
    choice sets one value against the rest; the local search starts from 300 random candidates, not
    10,000, to save time, and takes three steps; the first ten trials are random, where SMAC3 gives
    up to a quarter of the budget to a Sobol design; and nothing is trained twice, so there is no
    racing against the incumbent.
    """

    class Config(PredictorSearchConfig):
        encoding: EncodingName = "choices"
        predictor: PredictorChoice = "forest"
        acquisition: AcquisitionName = nas.component("improvement", off="mean")
        candidates: CandidatesName = nas.component("local", off="random")
        targets: TargetName = nas.component("log", off="raw")
        batch: PositiveInt = nas.tunable(1, low=1, high=20, log=True)
        pool: Pool = nas.tunable(300, low=20, high=1000, log=True)
        parents: PositiveInt = 5
        random_share: Share = nas.component(nas.tunable(0.2, low=0.0, high=0.5), off=0.0)

    revision = 2

    bibtex = """@inproceedings{hutter2011sequential,
  title = {Sequential Model-Based Optimization for General Algorithm Configuration},
  author = {Hutter, Frank and Hoos, Holger H. and Leyton-Brown, Kevin},
  booktitle = {Learning and Intelligent Optimization},
  year = {2011},
}"""


class Bananas(PredictorSearch):
    """BANANAS (White, Neiswanger and Savani, AAAI 2021): an ensemble of networks on the truncated
    path encoding picks ten mutants of the best by independent Thompson sampling.

    The defaults are those of the authors' code, naszilla. Departures: to save time, a network takes
    100 steps and one more for each result, up to 600, instead of 150 epochs; so that one encoding
    serves every space, paths leave out identities and end at zero ops, and the 40 paths kept are
    the commonest among the results and candidates at hand.
    """

    class Config(PredictorSearchConfig):
        encoding: EncodingName = nas.component("paths", off="one-hot")
        predictor: PredictorChoice = "ensemble"
        acquisition: AcquisitionName = nas.component("thompson", off="mean")
        candidates: CandidatesName = nas.component("mutation", off="random")
        targets: TargetName = "raw"
        parents: PositiveInt = nas.tunable(1, low=1, high=10)

    revision = 2

    bibtex = """@inproceedings{white2021bananas,
  title = {{BANANAS}: {B}ayesian Optimization with Neural Architectures for Neural Architecture
           Search},
  author = {White, Colin and Neiswanger, Willie and Savani, Yash},
  booktitle = {AAAI Conference on Artificial Intelligence},
  year = {2021},
}"""


class NasBowl(PredictorSearch):
    """NAS-BOWL (Ru, Wan, Dong and Osborne, ICLR 2021): expected improvement under a Gaussian
    process with the Weisfeiler-Lehman kernel, whose depth the marginal likelihood picks.

    The defaults are those of the authors' command for NAS-Bench-101, with the optimal assignment
    kernel. Their command for NAS-Bench-201 is ``encoding=weisfeiler-lehman,candidates=mutation``.
    As in their code, a batch takes only one of several candidates with the same score, such as
    isomorphic ones.

    Departures: the noise comes from a grid of three values, of which 0.1 exceeds their bound; the
    logarithm is taken of the distance to the best loss, since a loss need not be an error rate;
    no architecture is trained twice; ``weisfeiler-lehman`` may also stop at depth 0.
    """

    class Config(PredictorSearchConfig):
        encoding: EncodingName = nas.component("optimal-assignment", off="one-hot")
        predictor: PredictorChoice = "gp"
        acquisition: AcquisitionName = nas.component("improvement", off="mean")
        candidates: CandidatesName = nas.component("mixed", off="random")
        targets: TargetName = "log"
        batch: PositiveInt = nas.tunable(5, low=1, high=20, log=True)
        pool: Pool = nas.tunable(200, low=20, high=1000, log=True)
        memory: Memory = 300

    revision = 2

    bibtex = """@inproceedings{ru2021interpretable,
  title = {Interpretable Neural Architecture Search via {B}ayesian Optimisation with
           {W}eisfeiler-{L}ehman Kernels},
  author = {Ru, Binxin and Wan, Xingchen and Dong, Xiaowen and Osborne, Michael},
  booktitle = {International Conference on Learning Representations},
  year = {2021},
}"""

    def ranking(self, scores: Floats) -> NDArray[np.intp]:
        # Equal rows of a matrix product can differ in their last bits.
        mantissas, exponents = np.frexp(scores)
        rounded = np.ldexp(mantissas.round(8), exponents)
        ranking = super().ranking(rounded)
        return ranking.compress(np.diff(rounded[ranking], prepend=np.inf) != 0)


class WeakNas(PredictorSearch):
    """WeakNAS (Wu et al., NeurIPS 2021): each round fits a new predictor, ranks the space with it,
    and draws ten architectures uniformly from the predicted top 100.

    The defaults are those of the authors' command for NAS-Bench-201.

    Departures: the network has two layers of 64 units, since theirs, with four of 1,000, takes
    seconds for each fit; the top is that of the untried architectures, where theirs counts the
    tried ones too; a space of more than ``pool`` architectures is stood in for by a sample and the
    neighbours of the best.
    """

    class Config(PredictorSearchConfig):
        encoding: EncodingName = "one-hot"
        predictor: PredictorChoice = "network"
        acquisition: AcquisitionName = "mean"
        candidates: CandidatesName = "space"
        targets: TargetName = "raw"
        pool: Pool = 30_000
        top: PositiveInt = nas.component(nas.tunable(100, low=10, high=1000, log=True), off=1)

    revision = 2

    bibtex = """@inproceedings{wu2021stronger,
  title = {Stronger {NAS} with Weaker Predictors},
  author = {Wu, Junru and Dai, Xiyang and Chen, Dongdong and Chen, Yinpeng and Liu, Mengchen and
            Yu, Ye and Wang, Zhangyang and Liu, Zicheng and Chen, Mei and Yuan, Lu},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2021},
}"""
