"""Type aliases for annotations."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = ["Floats"]

Floats: TypeAlias = NDArray[np.floating[Any]]
"""An array of floating-point numbers."""
