"""The published methods, each as settings of the one loop."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

import naslib_core as nas
from naslib_core.space import Relaxation
from naslib_optimizers.weight_sharing.search import WeightSharing
from naslib_optimizers.weight_sharing.settings import Order, Settings, Share


class Darts(WeightSharing):
    """DARTS (Liu, Simonyan and Yang, ICLR 2019): descends a softmax over each choice.

    The architecture's rate is the authors' 3e-4, or their 3e-3 on a language task. There they also
    use ``architecture_momentum=0.9``; here it is 0.5 on every task. The shared weights follow the
    benchmark's pipeline, and the benchmark's validation split takes the place of the paper's
    second half of the training set.
    """

    revision = 1

    class Config(Settings):
        regularizer: str = nas.component("l2", off="none")

    bibtex = """@inproceedings{liu2019darts,
  title = {{DARTS}: Differentiable Architecture Search},
  author = {Liu, Hanxiao and Simonyan, Karen and Yang, Yiming},
  booktitle = {International Conference on Learning Representations},
  year = {2019},
}"""


class DartsEs(WeightSharing):
    """DARTS-ES (Zela et al., ICLR 2020): second-order DARTS that stops as curvature grows.

    The eigenvalue comes from eight Lanczos steps, not from the dense Hessian, and is charged. It
    is measured at most once an epoch, so a search of under eight epochs never stops early.
    """

    revision = 1

    class Config(Darts.Config):
        order: Order = nas.component(2, off=1)
        early_stopping: bool = nas.component(True, off=False)

    bibtex = """@inproceedings{zela2020understanding,
  title = {Understanding and Robustifying Differentiable Architecture Search},
  author = {Zela, Arber and Elsken, Thomas and Saikia, Tonmoy and Marrakchi, Yassine
            and Brox, Thomas and Hutter, Frank},
  booktitle = {International Conference on Learning Representations},
  year = {2020},
}"""


class Gdas(WeightSharing):
    """GDAS (Dong and Yang, CVPR 2019): computes one sampled op a choice.

    The temperature falls linearly from 10 to 0.1. As in the paper, only the sampled op passes a
    gradient back; the official code also adds the other ops' zero weights to the output.
    """

    revision = 1

    class Config(Darts.Config):
        sampler: str = nas.component("gumbel", off="softmax")
        architecture_rate: PositiveFloat | None = nas.tunable(3e-4, low=1e-4, high=1e-1, log=True)

    bibtex = """@inproceedings{dong2019searching,
  title = {Searching for a Robust Neural Architecture in Four {GPU} Hours},
  author = {Dong, Xuanyi and Yang, Yi},
  booktitle = {IEEE Conference on Computer Vision and Pattern Recognition},
  year = {2019},
}"""


class DrNas(WeightSharing):
    """DrNAS (Chen et al., ICLR 2021): learns a Dirichlet distribution over mixtures.

    The L2 penalty on the logits draws each concentration towards 1. The defaults are those of the
    authors' code for NAS-Bench-201, except on convolutional cells whose nodes choose among edges.
    There they are those of its code for the DARTS space: a rate of 6e-4, no ``none`` op, no norms
    after pooling, and two stages of equal length. Each begins with 40% of warm-up, and the second
    keeps the four strongest ops of each edge.

    That code also searches a larger network (20 cells, 36 channels, learning rate 0.1), on a sixth
    and then a quarter of the channels. Here the benchmark's network is searched on all channels.
    Edges are ranked by the Dirichlet's mean, where the code takes a softmax of the logits.
    """

    revision = 2

    class Config(Darts.Config):
        sampler: str = nas.component("dirichlet", off="softmax")
        warm_up: Share | None = None
        prune_to: NonNegativeInt | None = None
        search_only_ops: bool | None = None
        extra_norms: bool | None = None

    def defaults(self) -> Mapping[str, Any]:
        if not (Relaxation(self.space).edge_groups and "vectors" in self.trainer.offers):
            return {**super().defaults(), "architecture_rate": 3e-4}
        progressive = {"architecture_rate": 6e-4, "warm_up": 0.4, "prune_to": 4}
        return {**super().defaults(), **progressive, "search_only_ops": False, "extra_norms": False}

    bibtex = """@inproceedings{chen2021drnas,
  title = {{DrNAS}: Dirichlet Neural Architecture Search},
  author = {Chen, Xiangning and Wang, Ruochen and Cheng, Minhao and Tang, Xiaocheng
            and Hsieh, Cho-Jui},
  booktitle = {International Conference on Learning Representations},
  year = {2021},
}"""


class Enas(WeightSharing):
    """ENAS (Pham et al., ICML 2018): trains sampled paths, and their sampler by REINFORCE.

    The controller learns as in NATS-Bench's code, with the same Adam. An update averages 20
    samples, and there is one for every eight steps on the weights (50 in an epoch of 391). The
    answer is the best of 100 samples on one validation batch.

    Here the updates are spread over the epoch, not made at its end. Their gradient is not clipped,
    the baseline moves with each sample, and entropy enters by its gradient, not by the reward. The
    controller has one layer of 32 units, and picks parents by a softmax, not by attention.
    """

    revision = 2

    class Config(Settings):
        sampler: str = nas.component("controller", off="uniform")
        architecture_rate: PositiveFloat | None = nas.tunable(1e-3, low=1e-4, high=1e-1, log=True)
        architecture_momentum: Share | None = 0.5
        architecture_epsilon: PositiveFloat = 1e-3
        controller_samples: Annotated[int, Field(ge=1, le=10_000)] = 20
        controller_interval: PositiveInt = 8
        regularizer: str = nas.component("entropy", off="none")
        regularization: NonNegativeFloat = 1e-4
        discretization: str = "validation"
        screening_batches: PositiveInt = 1
        finalists: NonNegativeInt = 0

    bibtex = """@inproceedings{pham2018efficient,
  title = {Efficient Neural Architecture Search via Parameter Sharing},
  author = {Pham, Hieu and Guan, Melody Y. and Zoph, Barret and Le, Quoc V. and Dean, Jeff},
  booktitle = {International Conference on Machine Learning},
  year = {2018},
}"""


class RandomWeightSharing(WeightSharing):
    """Random search with weight sharing (Li and Talwalkar, UAI 2019).

    As in the authors' code, it screens 1,000 candidates on ten batches and tries the best ten on
    all validation data. That is charged as validation, and cut short at a fifth of the budget.
    The authors repeat it for every 10,000 steps of training, validate with running statistics,
    and clip gradients at 0.25; here clipping is the pipeline's. The paper's later stage, which
    trains the results of several searches, is ``best-of``.
    """

    revision = 1

    class Config(Settings):
        sampler: str = "uniform"
        architecture_rate: PositiveFloat | None = 1e-3
        regularizer: str = "none"
        discretization: str = "validation"
        candidates: PositiveInt = nas.tunable(1000, low=10, high=1000, log=True)
        finalists: NonNegativeInt = nas.component(10, off=0)

    bibtex = """@inproceedings{li2019random,
  title = {Random Search and Reproducibility for Neural Architecture Search},
  author = {Li, Liam and Talwalkar, Ameet},
  booktitle = {Conference on Uncertainty in Artificial Intelligence},
  year = {2019},
}"""
