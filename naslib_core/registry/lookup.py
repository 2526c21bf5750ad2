"""Turning registered names into spaces and benchmarks."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Mapping
from typing import Any

from naslib_core.benchmark import Benchmark
from naslib_core.benchmark.problem import note_opening
from naslib_core.errors import InputError, quoted
from naslib_core.registry.catalog import Entry
from naslib_core.registry.discovery import catalog
from naslib_core.registry.spec import format_spec, parse_spec
from naslib_core.space import Space


def get_space(name: str) -> Space:
    """Return a registered space.

    Args:
        name: One of the names that ``naslib list spaces`` shows.

    Examples:
        >>> space = nas.get_space("nasbench201")
        >>> space.size
        15625
        >>> space.is_valid(space.sample(np.random.default_rng(1)))
        True
    """
    entry = catalog().find("space", _text("space", name))
    space = _built(entry, {})
    if not isinstance(space, Space):
        raise _wrong_type(entry, space, "Space")
    space.name = name
    return space


def get_benchmark(name: str, **settings: Any) -> Benchmark:
    """Open a registered benchmark.

    Args:
        name: One of the names that ``naslib list benchmarks`` shows. Settings may follow it, as in
            ``"darts/cifar10:epochs=5"``.
        **settings: Settings of the benchmark. They take precedence over those in the name.

    Returns:
        The benchmark, under a name that includes its settings.

    Raises:
        InputError: If the name or a setting is unknown.
        MissingDataError: If its data are not on this machine. The message says how to get them.

    Examples:
        >>> benchmark = nas.get_benchmark("minibench/mnist1d")
        >>> benchmark.kind, benchmark.space.size, round(benchmark.best.test, 2)
        ('table', 729, 95.77)
    """
    base, typed = parse_spec(_text("benchmark", name))
    entry = catalog().find("benchmark", base)
    settings = {**typed, **settings}
    note_opening()
    benchmark = _built(entry, settings)
    if not isinstance(benchmark, Benchmark):
        raise _wrong_type(entry, benchmark, "Benchmark")
    benchmark.name = format_spec(base, settings)
    on_any_device = {key: value for key, value in settings.items() if key != "device"}
    benchmark.lineage |= {format_spec(base, on_any_device)}
    if all(isinstance(value, str | int | float | None) for value in settings.values()):
        benchmark.origin = {"name": benchmark.name}
    return benchmark


def opener(name: str) -> functools.partial[Benchmark]:
    """Return what opens a benchmark later."""
    return functools.partial(get_benchmark, name)


def _text(kind: str, name: object) -> str:
    if not isinstance(name, str):
        raise InputError(
            f"{quoted(name)} is not a {kind}'s name, which is text. See: naslib list {kind}s"
        )
    return name


def _built(entry: Entry, settings: Mapping[str, Any]) -> object:
    factory = entry.load()
    if not callable(factory):
        raise _wrong_type(entry, factory, "class or function")
    try:
        inspect.signature(factory).bind(**entry.arguments, **settings)
    except TypeError as error:
        reason = f"does not take the settings {sorted(settings)}" if settings else "is faulty"
        raise InputError(
            f"{entry.kind} {entry.name!r} of plugin {entry.owner} {reason}: {error}"
        ) from None
    try:
        return factory(**entry.arguments, **settings)
    except (InputError, OSError):
        raise
    except Exception as error:
        raise InputError(
            f"{entry.kind} {entry.name!r} of plugin {entry.owner} failed to open: "
            f"{type(error).__name__}: {error}"
        ) from error


def _wrong_type(entry: Entry, found: object, wanted: str) -> InputError:
    return InputError(
        f"{entry.kind} {entry.name!r} of plugin {entry.owner} is a {type(found).__name__}, "
        f"not a {wanted}. Mend or remove the plugin"
    )
