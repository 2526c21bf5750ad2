"""The two spaces of TransNAS-Bench-101 (Duan et al., 2021).

A backbone is a stem and four to six modules, each of two cells or blocks. A module's digit says
what the first of the two changes: 1 nothing, 2 the width, 3 the resolution, 4 both.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from naslib_core.space import Architecture, Choice, Graph, GraphSpace, Op
from naslib_spaces.nasbench201 import EDGES, NasBench201
from naslib_spaces.notation import indices
from naslib_spaces.unrolled import chain

OPS = (
    Op("none", zero=True),
    Op("skip_connect", identity=True),
    Op("conv_1x1", parametric=True),
    Op("conv_3x3", parametric=True),
)
MODULES = tuple(Op(name, parametric=True) for name in ("plain", "wider", "strided", "both"))
ABSENT = Op("absent", identity=True)

_STEM = (9 * 3 + 2) * 32 + (9 * 32 + 2) * 64


def _modules(digits: str) -> Iterator[tuple[int, int, int]]:
    """Yield each module's entering width, its own width and its stride."""
    width = 64
    for digit in digits:
        entering, width = width, width * (1 + (digit in "24"))
        yield entering, width, 1 + (digit in "34")


class TransNasMicro(NasBench201):
    """The cell of NAS-Bench-201 with four ops, in the skeleton 41414; ``sample`` is uniform.

    The benchmark has a row for each of the 4,096 strings, so each is its own canonical form.
    """

    def __init__(self) -> None:
        super().__init__(OPS, name="transnas-micro")

    def parameters(self, architecture: Architecture) -> int:
        """Return the size of the backbone, without a task's head."""
        total = _STEM
        for entering, width, _ in _modules("41414"):
            for first in (entering, width):
                for (source, _), op in zip(EDGES, architecture, strict=True):
                    fed = first if source == 0 else width
                    # A skip that changes the shape has the weights of a 1x1 convolution.
                    if kernel := (0, fed != width, 1, 9)[op]:
                        total += (kernel * fed + 2) * width
        return total

    def format(self, architecture: Architecture) -> str:
        """Return the official string, such as ``64-41414-3_32_132``."""
        return "64-41414-{}_{}{}_{}{}{}".format(*architecture)

    def parse(self, text: str) -> Architecture:
        found = re.fullmatch("(?:64-41414-)?([0-3]_?[0-3]{2}_?[0-3]{3})", text.strip())
        if not found:
            raise self.not_an_architecture(text, "its cell is not six digits from 0 to 3.")
        return tuple(map(int, found[1].replace("_", "")))

    def from_automl_naslib(self, numbers: str | Sequence[int]) -> Architecture:
        """Return the cell of that library's tuple, or of its text. Here its orders are ours."""
        return tuple(indices(numbers, (len(EDGES),), (len(OPS),) * len(EDGES)))


class TransNasMacro(GraphSpace):
    """Four to six modules of residual blocks, with one to four strides and one to three doublings.

    ``module_4`` and ``module_5`` may be ``absent``. ``sample`` is uniform over the 3,256 networks.

    Graph: the chain ``input``, the modules that are there, ``output``. A module has an ``op``, a
    ``stride`` and the ``width`` of its output.
    """

    def __init__(self) -> None:
        ops = {f"module_{i}": MODULES if i < 4 else (*MODULES, ABSENT) for i in range(6)}
        template = chain({name: {"op": Choice(name, values)} for name, values in ops.items()})
        super().__init__(template, name="transnas-macro")

    @property
    def size(self) -> int:
        return 3_256

    def allows(self, architecture: Architecture) -> bool:
        wider, strided, both = (architecture.count(index) for index in (1, 2, 3))
        gap = architecture[4] == len(MODULES) != architecture[5]
        return not gap and 1 <= strided + both <= 4 and 1 <= wider + both <= 3

    def _digits(self, architecture: Architecture) -> str:
        return "".join([str(index + 1) for index in architecture if index < len(MODULES)])

    def graph(self, architecture: Architecture) -> Graph:
        return chain(
            {
                f"module_{i}": {"op": MODULES[architecture[i]], "width": width, "stride": stride}
                for i, (_, width, stride) in enumerate(_modules(self._digits(architecture)))
            }
        )

    def parameters(self, architecture: Architecture) -> int:
        """Return the size of the backbone, without a task's head."""
        total = _STEM
        for entering, width, stride in _modules(self._digits(architecture)):
            shortcut = (entering + 2) * (stride > 1 or entering != width)
            total += (9 * entering + 2 + 3 * (9 * width + 2) + shortcut) * width
        return total

    def format(self, architecture: Architecture) -> str:
        """Return the official string, such as ``64-1234-basic``."""
        return f"64-{self._digits(architecture)}-basic"

    def parse(self, text: str) -> Architecture:
        digits = text.strip().removeprefix("64-").removesuffix("-basic")
        if not re.fullmatch("[1-4]{4,6}", digits):
            raise self.not_an_architecture(text, "it is not four to six digits from 1 to 4.")
        architecture = tuple(int(digit) - 1 for digit in digits.ljust(6, "5"))
        if not self.allows(architecture):
            rule = "it needs one to four strides (3, 4) and one to three doublings (2, 4)."
            raise self.not_an_architecture(text, rule)
        return architecture
