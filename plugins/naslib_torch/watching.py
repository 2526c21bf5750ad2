"""Seeing which torch functions a module calls, and with what."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch.overrides import TorchFunctionMode

Arguments = tuple[Any, ...]


class Watching(TorchFunctionMode):
    """Within its block, calls ``note(function, args, kwargs, result)`` after each torch function.

    The functions that ``note`` or a torch function calls in turn are not seen.
    """

    def __init__(self, note: Callable[[Any, Arguments, dict[str, Any], Any], object]) -> None:
        super().__init__()
        self._note = note

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Arguments = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        named = kwargs or {}
        out = func(*args, **named)
        self._note(func, args, named, out)
        return out
