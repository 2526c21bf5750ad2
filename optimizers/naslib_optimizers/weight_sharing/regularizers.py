"""The usual penalties on architecture weights."""

from __future__ import annotations

import numpy as np

from naslib_core.typing import Floats
from naslib_optimizers.weight_sharing.parts import Regularizer


class L2(Regularizer):
    """Half the squared norm, which is the weight decay of torch's Adam."""

    needs_logits = False

    def gradient(self, logits: Floats, progress: float) -> Floats:
        return float(self.config.regularization) * logits


class Entropy(Regularizer):
    """The mixture's negative entropy, which favours even weights. A controller uses its own."""

    needs_logits = False

    def gradient(self, logits: Floats, progress: float) -> Floats:
        shares, backward = self.sampler.expected(logits)
        return float(self.config.regularization) * backward(np.log(shares + 1e-300))


class NoPenalty(Regularizer):
    """Leaves the loss as it is."""

    needs_logits = False

    def gradient(self, logits: Floats, progress: float) -> Floats:
        return np.zeros_like(logits)
