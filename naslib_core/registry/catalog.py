"""What plugins have registered. Nothing is imported until it is used."""

from __future__ import annotations

import importlib
import importlib.util
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from importlib.machinery import PathFinder
from typing import Any

from naslib_core.errors import InputError, did_you_mean, missing_extra, quoted

KINDS = ("method", "predictor", "space", "benchmark", "suite", "data")

_NAME = re.compile(r"[A-Za-z0-9][\w.+/-]*")
_REFERENCE = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A registered name, and where to find what it stands for. A suite has ``members`` instead."""

    kind: str
    name: str
    reference: str
    owner: str
    summary: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    extra: str | None = None
    offers: tuple[str, ...] = ()
    members: tuple[str, ...] = ()

    def load(self) -> Any:
        """Import what the reference names."""
        module, _, path = self.reference.partition(":")
        try:
            return reduce(getattr, path.split("."), importlib.import_module(module))
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            if self.extra and isinstance(error, ModuleNotFoundError):
                raise missing_extra(error.name or module, self.extra) from error
            raise InputError(
                f"{self.kind} {self.name!r} of plugin {self.owner} cannot be loaded from "
                f"{self.reference}: {type(error).__name__}: {error}. Mend or remove the plugin"
            ) from error

    def fault(self, *, load: bool) -> str | None:
        """Say what is wrong with the reference. Only with ``load`` is anything imported."""
        if self.kind == "suite":
            return None
        module, called = self.reference.partition(":")[0], f"{self.kind} {self.name!r}"
        if not (load or module in sys.modules):
            return None if _exists(module) else f"{called}: there is no module {module}"
        try:
            found = self.load()
        except InputError as error:
            cause = error.__cause__ or error
            return f"{called} ({self.reference}): {type(cause).__name__}: {cause}"
        if self.kind not in ("method", "predictor"):
            return (
                None if callable(found) else f"{called}: {self.reference} is no class or function"
            )
        from naslib_core.registry.method import Method
        from naslib_core.registry.predictor import PredictorSpec

        spec = Method if self.kind == "method" else PredictorSpec
        try:
            spec._class_of(found, f"{called}: {self.reference}")
        except InputError as error:
            return str(error)
        return None


def _exists(module: str) -> bool:
    """Say whether a module may be there, without importing the packages around it."""
    top, *inner = module.split(".")
    try:
        spec = importlib.util.find_spec(top)
        for name in inner:
            if spec is None or not spec.submodule_search_locations:
                break
            spec = PathFinder.find_spec(name, list(spec.submodule_search_locations))
    except (ImportError, ValueError):  # a module made at run time, which only importing can judge
        return True
    return spec is not None


class Registry:
    """What a plugin's ``naslib_register`` hook receives.

    Each method registers a name with a reference, which is text such as
    ``"package.module:attribute"``. Nothing is imported until the name is used.
    """

    def __init__(self, owner: str) -> None:
        self._owner = owner
        self.entries: list[Entry] = []

    def method(
        self, name: str, reference: str, *, summary: str = "", extra: str | None = None
    ) -> None:
        """Register a subclass of ``Optimizer``, or a function of ``(problem, evaluate)``.

        Args:
            name: What users call the method.
            reference: Where it is, as ``"package.module:attribute"``.
            summary: The line that ``naslib list`` shows.
            extra: The extra of naslib-core without which the module cannot be imported.
        """
        self._add("method", name, reference, summary=summary, extra=extra)

    def predictor(
        self, name: str, reference: str, *, summary: str = "", extra: str | None = None
    ) -> None:
        """Register a subclass of ``Predictor``, or a zero-cost score of ``(network, batch)``.

        Args:
            name: What users call the predictor.
            reference: Where it is, as ``"package.module:attribute"``.
            summary: The line that ``naslib list`` shows.
            extra: The extra of naslib-core without which the module cannot be imported.
        """
        self._add("predictor", name, reference, summary=summary, extra=extra)

    def space(
        self,
        name: str,
        reference: str,
        *,
        summary: str = "",
        arguments: Mapping[str, Any] | None = None,
    ) -> None:
        """Register a class or function that returns a ``Space``.

        Args:
            name: What users call the space.
            reference: Where it is, as ``"package.module:attribute"``.
            summary: The line that ``naslib list`` shows.
            arguments: Keyword arguments to call it with.
        """
        self._add("space", name, reference, summary=summary, arguments=dict(arguments or {}))

    def benchmark(
        self,
        name: str,
        reference: str,
        *,
        summary: str = "",
        arguments: Mapping[str, Any] | None = None,
        extra: str | None = None,
        offers: Collection[str] = (),
    ) -> None:
        """Register a class or function that returns a ``Benchmark``.

        Its further keyword arguments are settings, which users give as ``name:key=value``. It gets
        those as text, and must validate them.

        Args:
            name: What users call the benchmark.
            reference: Where it is, as ``"package.module:attribute"``.
            summary: The line that ``naslib list`` shows.
            arguments: Keyword arguments to call it with.
            extra: The extra of naslib-core without which the module cannot be imported.
            offers: The needs of methods that it meets, so that a refusal can point to it, and
                ``"live"`` if its trials really train.
        """
        self._add(
            "benchmark",
            name,
            reference,
            summary=summary,
            arguments=dict(arguments or {}),
            extra=extra,
            offers=(offers,) if isinstance(offers, str) else tuple(offers),
        )

    def suite(self, name: str, benchmarks: Sequence[str], *, summary: str = "") -> None:
        """Register a name for several benchmarks, which stands wherever benchmarks are listed.

        Args:
            name: The suite's name. A benchmark of the same name takes precedence.
            benchmarks: Registered names, with settings if need be, or patterns of them.
            summary: The line that ``naslib list suites`` shows.
        """
        listed = isinstance(benchmarks, Sequence) and not isinstance(benchmarks, str)
        if not (listed and benchmarks and all(isinstance(member, str) for member in benchmarks)):
            raise InputError(
                f"suite {quoted(name)} needs a list of benchmarks' names, not {quoted(benchmarks)}"
            )
        self._add("suite", name, "", summary=summary, members=tuple(benchmarks))

    def data(
        self, name: str, reference: str, *, summary: str = "", extra: str | None = None
    ) -> None:
        """Register a ``DataSource``, for ``naslib data``.

        Args:
            name: What users call the data.
            reference: Where it is, as ``"package.module:attribute"``.
            summary: The line that ``naslib list`` shows.
            extra: The extra of naslib-core without which the module cannot be imported.
        """
        self._add("data", name, reference, summary=summary, extra=extra)

    def _add(self, kind: str, name: str, reference: str, **details: Any) -> None:
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise InputError(
                f"{kind} name {quoted(name)} must be letters, digits and any of - _ . + /"
            )
        if kind != "suite" and not (isinstance(reference, str) and _REFERENCE.fullmatch(reference)):
            raise InputError(
                f"{kind} {name!r} needs a reference such as 'package.module:Name', "
                f"not {quoted(reference)}"
            )
        details["summary"] = " ".join(str(details["summary"]).split())
        self.entries.append(
            Entry(kind=kind, name=name, reference=reference, owner=self._owner, **details)
        )


def unknown(kind: str, name: str, known: Collection[str]) -> InputError:
    """Return the error for a name that nothing has registered."""
    listing = "naslib data list" if kind == "data" else f"naslib list {kind}s"
    return InputError(f"unknown {kind} {quoted(name)}{did_you_mean(name, known)} See: {listing}")
