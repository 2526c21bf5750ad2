"""Methods that train one supernet in place of many networks, and the parts to write another.

A method is a subclass of ``WeightSharing`` whose ``Settings`` name a ``Sampler``, a
``Regularizer`` and a ``Discretization``. See ``docs/weight-sharing.md``.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from naslib_core import Registry

if TYPE_CHECKING:
    from naslib_optimizers.weight_sharing.parts import Discretization, Regularizer, Sampler
    from naslib_optimizers.weight_sharing.samplers import Draw, Softmax
    from naslib_optimizers.weight_sharing.search import WeightSharing
    from naslib_optimizers.weight_sharing.settings import Settings

__all__ = [
    "Discretization",
    "Draw",
    "Regularizer",
    "Sampler",
    "Settings",
    "Softmax",
    "WeightSharing",
]

_HOMES = {"Draw": "samplers", "Softmax": "samplers", "Settings": "settings"}
_HOMES |= {"WeightSharing": "search"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Every start of the command line registers the methods, and should not load them.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'parts')}"), name)


def register(registry: Registry) -> None:
    """Register this family's methods."""
    for name, reference, summary in (
        (
            "darts",
            "published:Darts",
            "Gradient descent on a softmax over each choice; order=1 or 2",
        ),
        (
            "darts-es",
            "published:DartsEs",
            "DARTS, stopped when the Hessian's dominant eigenvalue rises",
        ),
        ("beta-darts", "beta_darts:BetaDarts", "DARTS with a growing penalty on the log-sum-exp"),
        ("darts-pt", "darts_pt:DartsPt", "DARTS that keeps the ops whose removal hurts most"),
        ("pc-darts", "pc_darts:PcDarts", "DARTS on a quarter of the channels, with edge weights"),
        ("gdas", "published:Gdas", "Gradient descent through one Gumbel-sampled path a step"),
        ("drnas", "published:DrNas", "Gradient descent on Dirichlet distributions over mixtures"),
        ("enas", "published:Enas", "An LSTM that learns by REINFORCE which paths to sample"),
        ("spos", "spos:Spos", "Trains random paths, then evolves them under the limits"),
        (
            "random-weight-sharing",
            "published:RandomWeightSharing",
            "Trains random paths, then selects among them with the shared weights",
        ),
    ):
        registry.method(name, f"{__name__}.{reference}", summary=summary)
