"""Which architectures exist."""

from naslib_core.space.base import Architecture, Graph, Space
from naslib_core.space.choice import Choice, Op
from naslib_core.space.conditional import conditions_of
from naslib_core.space.given import as_space, signature_of
from naslib_core.space.graph_space import GraphSpace
from naslib_core.space.morphisms import Morphable, Morphism
from naslib_core.space.ranges import Float, Int, Range
from naslib_core.space.relaxation import Relaxation
from naslib_core.space.settings import Repeat, When

__all__ = [
    "Architecture",
    "Choice",
    "Float",
    "Graph",
    "GraphSpace",
    "Int",
    "Morphable",
    "Morphism",
    "Op",
    "Range",
    "Relaxation",
    "Repeat",
    "Space",
    "When",
    "as_space",
    "conditions_of",
    "signature_of",
]
