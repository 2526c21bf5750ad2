"""PC-DARTS: a sampler, on a supernet with partial channels."""

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

import naslib_core as nas
from naslib_core.typing import Floats
from naslib_optimizers.weight_sharing import Draw, Settings, Softmax, WeightSharing


class EdgeSoftmax(Softmax):
    """Multiplies each edge's ops by a second softmax, over the edges among which a node chooses."""

    def extra_logits(self) -> int:
        return sum(len(group.edges) for group in self.relaxation.edge_groups)

    def expected(self, logits: Floats) -> Draw:
        end = self.relaxation.width
        ops, nodes, scale = super().expected(logits[:end]), [], np.ones(end)
        for group in self.relaxation.edge_groups:
            own, end = logits[end : end + len(group.edges)], end + len(group.edges)
            shares = np.exp(own - np.logaddexp.reduce(own))
            nodes.append((group.edges, shares))
            for edge, share in zip(group.edges, shares, strict=True):
                scale[edge.span] = share

        def backward(gradient: Floats) -> Floats:
            pieces = [ops.backward(gradient * scale)]
            for edges, shares in nodes:
                by_share = np.array([gradient[e.span] @ ops.mixture[e.span] for e in edges])
                pieces.append(shares * (by_share - shares @ by_share))
            return np.concatenate(pieces)

        return Draw(ops.mixture * scale, backward)


class PcDarts(WeightSharing):
    """PC-DARTS (Xu et al., ICLR 2020): mixes ops on a quarter of the channels, and weights edges.

    The warm-up is 30% of the search, for the authors' 15 of 50 epochs. Edges get weights only where
    a node chooses among them, as in DARTS's cells. The shared weights follow the benchmark's
    pipeline; on CIFAR-10 the authors use ``batch_size=256,learning_rate=0.1``.
    """

    revision = 1

    class Config(Settings):
        sampler: str = nas.component("edge-softmax", off="softmax")
        architecture_rate: PositiveFloat | None = nas.tunable(6e-4, low=1e-4, high=1e-1, log=True)
        warm_up: float | None = nas.component(Field(0.3, ge=0, lt=1), off=0.0)
        partial_channels: PositiveInt = nas.component(4, off=1)

    bibtex = """@inproceedings{xu2020pcdarts,
  title = {{PC-DARTS}: Partial Channel Connections for Memory-Efficient Architecture Search},
  author = {Xu, Yuhui and Xie, Lingxi and Zhang, Xiaopeng and Chen, Xin and Qi, Guo-Jun
            and Tian, Qi and Xiong, Hongkai},
  booktitle = {International Conference on Learning Representations}, year = {2020},
}"""
