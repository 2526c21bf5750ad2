"""Sending a method or benchmark to another process, which must then run the very same code.

A pickle refers to a module by its name, and the other process imports it afresh. So the pickle
comes with digests of the user's variables. Where one differs over there, the caller's value is
taken over; if that does not make them equal, the process refuses.
"""

from __future__ import annotations

import contextlib
import io
import pickle
import pkgutil
import sys
import uuid
from importlib.machinery import PathFinder, SourceFileLoader
from types import FunctionType, ModuleType
from typing import Any, Generic, TypeVar

import cloudpickle

from naslib_core.errors import InputError
from naslib_core.execution.user_code import UserCode, Variable, distribution_of, is_own

T = TypeVar("T")

MOST_BYTES = 32 * 2**20
"""A larger variable is compared, but not sent."""

_ALONE = "jobs=1 and no time limit"
_MOST_OPEN = 3
_opened: dict[str, Any] = {}


class UnfitError(InputError):
    """A process cannot run this work as the caller would."""


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the classes, functions and modules that a value holds."""

    def __init__(self) -> None:
        self.file = io.BytesIO()
        self.code: list[Any] = []
        super().__init__(self.file)

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, type | FunctionType | ModuleType):
            self.code.append(value)
        return super().reducer_override(value)


class Portable(Generic[T]):
    """A value that any process can ``get``, once it is packed. ``also`` is code that it runs."""

    def __init__(self, value: T, what: str, also: object = None, instead: str = _ALONE) -> None:
        self._value, self._what, self._also, self._instead = value, what, also, instead
        self._token = uuid.uuid4().hex
        self._content = b""
        self.variables: dict[Variable, tuple[str, bytes | None]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if name not in ("_value", "_also")}

    def pack(self, *, remote: bool) -> None:
        """Pickle the value, with the code of those modules that the other process cannot import."""
        pickler, carried = _Pickler(), []
        try:
            pickler.dump(self._value)
            code = UserCode([*pickler.code, self._also])
            names = {variable.module for variable in code.variables} | code.modules.keys()
            carried = [name for name in names if _must_be_carried(name, remote)]
            for name in carried:
                cloudpickle.register_pickle_by_value(sys.modules[name])
            self._content = cloudpickle.dumps(self._value) if carried else pickler.file.getvalue()
            for variable, (digest, size) in code.digests().items():
                by_value = variable.module in carried and variable.module not in code.imported_late
                if not by_value and _is_importable(variable):
                    self.variables[variable] = digest, _sent(code.value(variable), size)
        except Exception as error:
            raise InputError(
                f"{self._what} cannot be sent to another process ({error}); make it picklable, "
                f"or run with {self._instead}"
            ) from error
        finally:
            for name in carried:
                cloudpickle.unregister_pickle_by_value(sys.modules[name])

    def get(self) -> T:
        """Return the value. Another process opens it once, and keeps the last few."""
        if "_value" in vars(self):
            return self._value
        if self._token not in _opened:
            try:
                self._take_over()
                _opened[self._token] = pickle.loads(self._content)
            except (ImportError, AttributeError) as error:
                raise UnfitError(
                    f"the worker lacks code that {self._what} needs: {error}"
                ) from error
            except InputError as error:
                raise UnfitError(str(error)) from error
        value: T = _opened.pop(self._token)
        _opened[self._token] = value
        for token in list(_opened)[:-_MOST_OPEN]:
            del _opened[token]
        return value

    def _take_over(self) -> None:
        digest = UserCode(()).digest
        owners = {v: pkgutil.resolve_name(f"{v.module}:{v.owner}") for v in self.variables}

        def differing() -> list[Variable]:
            here = {v: digest(vars(owner).get(v.name)).text for v, owner in owners.items()}
            return [v for v, (wanted, _) in self.variables.items() if here[v] != wanted]

        for variable in differing():
            if (sent := self.variables[variable][1]) is not None:
                with contextlib.suppress(Exception):  # then it still differs
                    setattr(owners[variable], variable.name, pickle.loads(sent))
        if names := [".".join(filter(None, variable)) for variable in differing()]:
            raise InputError(
                f"{self._what} would run other code in another process: {', '.join(names[:3])} "
                "differs there. If you edited the module since it was imported, restart Python; "
                f"if your program sets this value, set it in the module or run with {self._instead}"
            )


def _must_be_carried(name: str, remote: bool) -> bool:
    module = sys.modules.get(name)
    if module is None or name == "__main__" or not is_own(name):
        return False
    if getattr(module, "__file__", None) and not isinstance(module.__loader__, SourceFileLoader):
        return str(module.__file__).endswith(".py")  # a test runner has rewritten it
    found = PathFinder.find_spec(name.partition(".")[0]) is not None
    return (remote or not found) and distribution_of(name)[0] is None


def _is_importable(variable: Variable) -> bool:
    if variable.module not in sys.modules or variable.module == "__main__":
        return False
    with contextlib.suppress(AttributeError, ValueError):
        owner = pkgutil.resolve_name(f"{variable.module}:{variable.owner}")
        return isinstance(owner, type | ModuleType)  # a function's optimizer has its name
    return False


def _sent(value: object, size: int) -> bytes | None:
    with contextlib.suppress(Exception):  # then the other process must have an equal one
        return bytes(cloudpickle.dumps(value)) if size <= MOST_BYTES else None
    return None
