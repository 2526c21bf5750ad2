"""Architectures as rows of numbers, for the methods that learn a model of their results.

An encoding is built for one space and called on a batch. It keeps nothing outside itself.
"""

from naslib_core.space.encodings.adjacency import Adjacency
from naslib_core.space.encodings.base import Encoding
from naslib_core.space.encodings.choices import Active, OneHot, Ordinal, is_chain, scalar_positions
from naslib_core.space.encodings.graf import Graf
from naslib_core.space.encodings.paths import Paths
from naslib_core.space.encodings.statistics import Statistics
from naslib_core.space.encodings.weisfeiler_lehman import WeisfeilerLehman

__all__ = [
    "Active",
    "Adjacency",
    "Encoding",
    "Graf",
    "OneHot",
    "Ordinal",
    "Paths",
    "Statistics",
    "WeisfeilerLehman",
    "is_chain",
    "scalar_positions",
]
