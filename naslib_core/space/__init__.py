"""Which architectures exist."""

from naslib_core.space.base import Architecture, Graph, Space
from naslib_core.space.choice import Choice, Op
from naslib_core.space.graph_space import GraphSpace
from naslib_core.space.morphisms import Morphable, Morphism
from naslib_core.space.relaxation import Relaxation
from naslib_core.space.rows import RowSpace
from naslib_core.space.template import Gate

__all__ = [
    "Architecture",
    "Choice",
    "Gate",
    "Graph",
    "GraphSpace",
    "Morphable",
    "Morphism",
    "Op",
    "Relaxation",
    "RowSpace",
    "Space",
]
