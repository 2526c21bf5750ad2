"""Reading other people's pickles without running their code."""

from __future__ import annotations

import collections
import pickle
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from naslib_core.errors import InputError, quoted

Globals = Mapping[tuple[str, str], Any]
"""What a pickle may refer to: (module, name), and the object that it gets in that place."""


class StandIn:
    """Takes the place of a class or function, and only keeps what the pickle hands it.

    Args:
        *arguments: What the pickle calls it with. They are kept as ``arguments``, and any state
            that the pickle sets as ``state``.
    """

    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any) -> StandIn:
        made = super().__new__(cls)
        made.arguments = arguments
        return made

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _latin1(text: str, encoding: str) -> bytes:
    if encoding != "latin1":
        raise pickle.UnpicklingError(f"bytes are pickled as latin1, not as {quoted(encoding)}")
    return text.encode("latin1")


def _array_class(*_: Any) -> None:
    # The real class would let a pickle lay an array of object pointers over its own bytes.
    raise pickle.UnpicklingError("it calls numpy.ndarray")


def _empty_array(*_: Any) -> Any:
    return np.empty(0)


def _scalar(dtype: np.dtype[Any], data: bytes) -> Any:
    return np.frombuffer(data, dtype)[0]


def _from_buffer(data: bytes, dtype: np.dtype[Any], shape: tuple[int, ...], order: Any) -> Any:
    return np.frombuffer(data, dtype).reshape(shape, order=order)


PLAIN_DATA: Globals = {
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("_codecs", "encode"): _latin1,
    ("numpy", "dtype"): np.dtype,
    ("numpy", "ndarray"): _array_class,
    **{
        (module, kind.__name__): kind
        for module in ("builtins", "__builtin__")
        for kind in (set, frozenset, slice)
    },
    **{
        (f"numpy.{core}.{module}", name): function
        for core in ("core", "_core")
        for module, name, function in (
            ("multiarray", "scalar", _scalar),
            ("multiarray", "_reconstruct", _empty_array),
            ("numeric", "_frombuffer", _from_buffer),
        )
    },
}
"""Containers, and NumPy's scalars and arrays."""


class _Restricted(pickle.Unpickler):
    allowed: Globals

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in self.allowed:
            raise pickle.UnpicklingError(
                f"it refers to {quoted(f'{module}.{name}')}, and loading that could run code"
            )
        return self.allowed[module, name]


def load_pickle(file: IO[bytes], *, what: str, allow: Globals | None = None) -> Any:
    """Return the next pickle of a file, without running code that the pickle chooses.

    It may refer only to ``PLAIN_DATA``, which is containers and NumPy's arrays, and to ``allow``.

    Args:
        file: The file, open for reading bytes.
        what: What an error calls the file.
        allow: The object to use for each further ``(module, name)``, such as a ``StandIn``.

    Raises:
        InputError: If the pickle is damaged, or refers to anything else.
    """
    unpickler = _Restricted(file, encoding="latin1")
    unpickler.allowed = {**PLAIN_DATA, **(allow or {})}
    try:
        return unpickler.load()
    except MemoryError:
        raise InputError(f"{what} does not fit into memory") from None
    except Exception as error:  # the documentation sets no bound on what a bad pickle raises
        reason = str(error)[:200] or type(error).__name__
        raise InputError(f"{what} is not a whole pickle of plain data: {reason}") from error
