"""Beta-DARTS: a regulariser."""

from pydantic import NonNegativeFloat

import naslib_core as nas
from naslib_core.typing import Floats
from naslib_optimizers.weight_sharing import Regularizer, Settings, WeightSharing


class BetaDecay(Regularizer):
    """The mean log-sum-exp of the decisions' logits, with a strength that grows from 0.

    The authors' code keeps DARTS's L2 penalty of 1e-3 beside it, and so does this.
    """

    def gradient(self, logits: Floats, progress: float) -> Floats:
        relaxation, gradient = self.relaxation, 1e-3 * logits
        strength = self.config.regularization * progress / len(relaxation.decisions)
        gradient[: relaxation.width] += strength * relaxation.softmax(logits[: relaxation.width])
        return gradient


class BetaDarts(WeightSharing):
    """Beta-DARTS (Ye et al., CVPR 2022): first-order DARTS with Beta-Decay regularisation.

    The strength rises from 0 to 50, as in the authors' code for NAS-Bench-201, and does so on every
    space. It rises with each step, not with each epoch. The authors take 39,000 steps. In a search
    of a few hundred, a penalty of this strength can hide the loss from Adam.
    """

    revision = 1

    class Config(Settings):
        regularizer: str = "beta"
        regularization: NonNegativeFloat = nas.component(50.0, off=0.0)

    bibtex = r"""@inproceedings{ye2022beta,
  title = {$\beta$-{DARTS}: Beta-Decay Regularization for Differentiable Architecture Search},
  author = {Ye, Peng and Li, Baopu and Li, Yikang and Chen, Tao and Fan, Jiayuan and Ouyang, Wanli},
  booktitle = {IEEE Conference on Computer Vision and Pattern Recognition},
  year = {2022},
}"""
