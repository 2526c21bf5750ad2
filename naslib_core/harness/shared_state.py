"""Noticing state that outlives a run, through which one seed's search would depend on another's."""

from __future__ import annotations

import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from naslib_core.execution.user_code import UserCode
from naslib_core.harness.method_record import with_inner
from naslib_core.registry.method import Method


class SharedState:
    """Looks at the user's own code before and after a batch."""

    def __init__(self, method: Method, *, generators: bool) -> None:
        self._method = method
        self._code = UserCode(part.optimizer for part in with_inner(method))
        self._before = self._digests()
        self.has_user_code = bool(self._code.variables)
        self.holds_benchmark = self._code.holds_benchmark
        self._watches_generators = generators and self.has_user_code
        self.note_generators()

    def _digests(self) -> dict[str, object]:
        found: dict[str, object] = {}
        for key, digest in self._code.digests().items():
            name = (
                f"the class attribute {key.owner.split('>.')[-1]}.{key.name}"
                if key.owner
                else key.name
            )
            holds = callable(self._code.value(key))
            found[f"a value held by {name}" if holds else name] = digest
        for part in with_inner(self._method):
            for name, value in part.config:
                if not isinstance(value, Method):
                    found[f"the setting {name}"] = self._code.digest(value)
        return found

    def note_generators(self) -> None:
        """Start afresh, since a module may draw a number as it loads."""
        self._modules = len(sys.modules)
        self._generators = _global_generators() if self._watches_generators else None

    def warnings(self) -> Iterator[str]:
        """Say what the runs have changed."""
        label, after = self._method.label, self._digests() if self.has_user_code else self._before
        for name in (name for name, digest in self._before.items() if after[name] != digest):
            yield (
                f"method {label!r} changed {name}, which all of its runs share, so a "
                "run may have used what another found; make or copy it in setup()"
            )
        settled = self._generators is not None and len(sys.modules) == self._modules
        if settled and self._generators != _global_generators():
            yield (
                f"method {label!r} used the global generator of random or numpy.random, "
                "which a run's seed does not set, so its runs may not repeat; draw from self.rng"
            )


def _global_generators() -> tuple[object, ...]:
    legacy: Any = np.random
    _, key, *rest = legacy.get_state()
    return random.getstate(), key.tobytes(), rest
