"""Zero-cost scores: predictors that need no labels, and further columns for those that do."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field

import naslib_core as nas
from naslib_core.typing import Floats

SUITE_ZERO = (
    *("epe-nas", "fisher", "flops", "grad-norm", "grasp", "jacov", "l2-norm", "naswot"),
    *("parameters", "plain", "snip", "synflow", "zen"),
)
"""The 13 scores of NAS-Bench-Suite-Zero."""

_SUITE_ZERO_PAPER = """@inproceedings{krishnakumar2022suitezero,
  title = {{NAS}-{B}ench-{S}uite-{Z}ero: Accelerating Research on Zero Cost Proxies},
  author = {Krishnakumar, Arjun and White, Colin and Zela, Arber and Tu, Renbo and Safari, Mahmoud
            and Hutter, Frank},
  booktitle = {NeurIPS Datasets and Benchmarks},
  year = {2022},
}"""


def need_of(score: str) -> str:
    """Return what a benchmark must offer for a score. The parameter count is a free measure."""
    return score if score == "parameters" else f"zero-cost:{score}"


class Scores:
    """Reads named scores, and pays for each architecture's only once. Higher is better."""

    def __init__(self, problem: nas.Problem, names: Sequence[str]) -> None:
        self._problem, self._names = problem, names
        self._rows: dict[nas.Architecture, list[float]] = {}

    def __call__(self, architectures: Sequence[nas.Architecture]) -> Floats:
        if not self._names:
            return np.zeros((len(architectures), 0))
        for architecture in architectures:
            if architecture not in self._rows:
                self._rows[architecture] = [self._read(n, architecture) for n in self._names]
        rows = np.array([self._rows[architecture] for architecture in architectures])
        return np.where(np.isnan(rows), -np.inf, rows)

    def _read(self, name: str, architecture: nas.Architecture) -> float:
        if name == "parameters":
            return self._problem.measures(architecture)[name]
        return self._problem.zero_cost(name, architecture)


class ScorePredictor(nas.Predictor):
    """Ranks by one score: the benchmark's record of it, or else what its trainer computes."""

    score: ClassVar[str]

    def setup(self) -> None:
        self._scores = Scores(self.problem, [self.score])

    def predict(self, architectures: Sequence[nas.Architecture]) -> Floats:
        return -self._scores(architectures)[:, 0]


def _score(name: str, bibtex: str = _SUITE_ZERO_PAPER) -> type[ScorePredictor]:
    members = {"score": name, "needs": (need_of(name),), "bibtex": bibtex, "revision": 1}
    return type(
        name.title().replace("-", ""), (ScorePredictor,), {"__module__": __name__, **members}
    )


EpeNas, Fisher, Flops, GradNorm, Grasp, Jacov, L2Norm, Naswot = map(_score, SUITE_ZERO[:8])
Plain, Snip, Synflow, Zen = map(_score, SUITE_ZERO[9:])
Parameters = _score("parameters", "")
Zico = _score(
    "zico",
    """@inproceedings{li2023zico,
  title = {{ZiCo}: Zero-shot {NAS} via Inverse Coefficient of Variation on Gradients},
  author = {Li, Guihong and Yang, Yuedong and Bhardwaj, Kartikeya and Marculescu, Radu},
  booktitle = {International Conference on Learning Representations},
  year = {2023},
}""",
)


class AzNas(nas.Predictor):
    """AZ-NAS (Lee and Ham, CVPR 2024): the sum of the logarithms of four scores' ranks.

    A rank is among all architectures that it has been asked about so far, as in the authors'
    search.
    """

    PARTS = ("expressivity", "progressivity", "trainability", "flops")

    needs = tuple(map(need_of, PARTS))

    relative = True

    revision = 1

    bibtex = """@inproceedings{lee2024aznas,
  title = {{AZ-NAS}: Assembling Zero-Cost Proxies for Network Architecture Search},
  author = {Lee, Junghyup and Ham, Bumsub},
  booktitle = {IEEE/CVF Conference on Computer Vision and Pattern Recognition},
  year = {2024},
}"""

    def setup(self) -> None:
        self._scores = Scores(self.problem, self.PARTS)
        self._places: dict[nas.Architecture, int] = {}

    def predict(self, architectures: Sequence[nas.Architecture]) -> Floats:
        from scipy.stats import rankdata

        places = [self._places.setdefault(a, len(self._places)) for a in architectures]
        ranks = rankdata(self._scores(list(self._places)), axis=0)[places]
        return np.asarray(-np.log(ranks / len(self._places)).sum(axis=1))


def _joined(given: Any) -> Any:
    if isinstance(given, list | tuple) and all(isinstance(name, str) for name in given):
        return "+".join(given) or None
    return given


_Joined = Annotated[str, Field(pattern=r"^\s*[^+\s]+(\s*\+\s*[^+\s]+)*\s*$")]
ScoreNames = Annotated[_Joined | None, BeforeValidator(_joined)]
"""A setting of zero-cost scores: names joined by ``+``, where ``suite-zero`` stands for its 13."""


def names_in(scores: str | None) -> list[str]:
    """Return the scores that a ``ScoreNames`` setting stands for, each once."""
    words = map(str.strip, scores.split("+")) if scores else ()
    named = (SUITE_ZERO if word == "suite-zero" else [word] for word in words)
    return list(dict.fromkeys(name for names in named for name in names))


class InformedConfig(nas.Config):
    """What a predictor reads beside the architecture itself.

    ``measures`` are those that cost nothing, such as the parameter count. ``scores`` are zero-cost
    scores, which are charged.
    """

    measures: bool = nas.component(True, off=False)
    scores: ScoreNames = None


class Informed(nas.Predictor):
    """A predictor whose ``Config`` is an ``InformedConfig``."""

    @classmethod
    def needs_with(cls, config: Any) -> Collection[str]:
        return {*cls.needs, *map(need_of, names_in(config.scores))}

    def setup(self) -> None:
        names = names_in(self.config.scores)
        self._scores = Scores(self.problem, names)
        example = self.space.sample(np.random.default_rng(0))
        free = self.problem.measures(example) if self.config.measures else ()
        self._measures = [name for name in free if name not in names]

    def informed(self, architectures: Sequence[nas.Architecture]) -> Floats:
        """Return a column for each measure and each score. What is unknown is ``-inf``."""
        rows = map(self.problem.measures if self._measures else lambda _: {}, architectures)
        free = np.array([[row.get(name, np.nan) for name in self._measures] for row in rows])
        return np.hstack([np.where(np.isfinite(free), free, -np.inf), self._scores(architectures)])
