"""DARTS-PT: a discretisation."""

from collections.abc import Iterator

from pydantic import Field

import naslib_core as nas
from naslib_optimizers.weight_sharing import Discretization, Settings, WeightSharing


class Perturbation(Discretization):
    """Settles ops and then edges, in random order, by what their removal does to validation."""

    def reserve(self) -> float:
        return float(self.config.selection or (0.7 if self.relaxation.edge_groups else 0.25))

    def final(self) -> Iterator[nas.Architecture]:
        search, sampler, groups = self.search, self.sampler, self.relaxation.edge_groups
        ops = [([[i] for i in d.entries], 1, True) for d in self.relaxation.decisions]
        edges = [([list(e.entries) for e in g.edges], g.kept, False) for g in groups]
        edges = [choice for choice in edges if len(choice[0]) > choice[1]]
        rounds = [stage[i] for stage in (ops, edges) for i in self.rng.permutation(len(stage))]
        self.supernet.fine_tune(0.1)
        for done, (rivals, kept, at_once) in enumerate(rounds):
            until = search.used + (1 - search.used) / (len(rounds) - done)
            while len(rivals := [r for r in rivals if sampler.mixture()[r].any()]) > kept:
                mixtures = [sampler.mixture(without=rival) for rival in rivals]
                losses = search.validate(mixtures, until=(search.used + until) / 2)
                if losses is None:
                    return
                missed = (-losses).argsort(kind="stable")  # the one that is missed most is first
                sampler.remove([i for k in missed[1 if at_once else -1 :] for i in rivals[k]])
            if done + 1 < len(rounds):
                search.train(epochs=5, until=until)
            yield sampler.strongest()


class DartsPt(WeightSharing):
    """DARTS-PT (Wang et al., ICLR 2021): keeps the ops and edges whose removal hurts most.

    After each decision it tunes for five epochs at a tenth of the rate. That gets about the share
    of the budget that it has in the authors' runs: 25%, or 70% where nodes choose edges. If this is
    too little, it tunes less and validates on fewer batches. The authors settle an edge of the
    normal cell and one of the reduction cell together; here each has a turn of its own.
    """

    revision = 1

    class Config(Settings):
        search_only_ops: bool | None = False
        discretization: str = nas.component("perturbation", off="argmax")
        selection: float | None = Field(None, gt=0, lt=1)

    bibtex = """@inproceedings{wang2021rethinking,
  title = {Rethinking Architecture Selection in Differentiable {NAS}},
  author = {Wang, Ruochen and Cheng, Minhao and Chen, Xiangning and Tang, Xiaocheng
            and Hsieh, Cho-Jui},
  booktitle = {International Conference on Learning Representations}, year = {2021},
}"""
