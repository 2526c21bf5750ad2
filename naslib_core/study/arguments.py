"""Checking what a caller gives for a study, in Python or in a study file."""

from __future__ import annotations

import math
import numbers
import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from naslib_core.benchmark import Benchmark, Budget
from naslib_core.benchmark.limits import checked_limits
from naslib_core.benchmark.transfer import (
    DEFAULT_EVALUATIONS,
    MOST_EVALUATIONS,
    MOST_SOURCES,
    SourceBenchmark,
)
from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_core.registry.lookup import get_benchmark
from naslib_core.registry.suites import expand_benchmarks
from naslib_core.store import table_file
from naslib_core.store.manifest import Protocol

BenchmarkLike = str | os.PathLike[str] | Benchmark | Mapping[str, Any]

MOST_SEEDS = 1_000_000
MOST_METHODS = MOST_BENCHMARKS = 1_000
MOST_WORKERS = 100_000
MOST_JOBS = 1_024

_USER_TABLES = r"(?i)\.(csv|tsv|txt|dat|(nd)?jsonl?|parquet|pq|xlsx|zip|gz|gzip|bz2|xz|zst)$"


def whole(name: str, value: object, most: int, least: int = 1) -> int:
    """Return an argument that must be a whole number in a range."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        number = int(value)
        if least <= number <= most:
            return number
    hint = ", without quotes" if isinstance(value, str) else ""
    raise InputError(
        f"{name}={quoted(value)} must be a whole number from {least} to {most:,}{hint}"
    )


def switch(name: str, value: object) -> bool:
    """Return an argument that must be true or false. The text "false" would count as true."""
    if isinstance(value, str) or value not in (True, False):
        raise InputError(f"{name}={quoted(value)} must be True or False")
    return bool(value)


def choose(name: str, value: object, known: Collection[str]) -> None:
    """Refuse a value that is not one of the known ones."""
    if not (isinstance(value, str) and value in known):
        raise InputError(
            f"unknown {name} {quoted(value)}{did_you_mean(str(value), known)} "
            f"Known: {', '.join(known)}"
        )


def finite(name: str, value: object) -> float:
    """Return an argument that must be a finite number."""
    if isinstance(value, bool) or not (isinstance(value, numbers.Real) and math.isfinite(value)):
        raise InputError(f"{name}={quoted(value)} must be a finite number")
    return float(value)


def folder(out: object) -> Path | None:
    """Return the argument ``out``, which must name a folder or be ``None``."""
    if out is None:
        return None
    if not (isinstance(out, str | os.PathLike) and str(out).strip()):
        raise InputError(f"out={quoted(out)} must name a folder")
    return Path(out).expanduser().absolute()


def listed(name: str, given: object, most: int) -> list[Any]:
    """Return one item, or several, as a list."""
    if hasattr(given, "columns") and isinstance(given, Iterable):
        raise InputError(f"{name} cannot be a data frame; for a table of results, see load_table")
    several = isinstance(given, Iterable) and not isinstance(given, str | Mapping | type)
    items: list[Any] = []
    for item in given if isinstance(given, Iterable) and several else [given]:
        items.append(item)
        if len(items) > most:
            raise InputError(f"{name} has more than {most:,} entries, which is the limit")
    return items


def benchmark_list(given: object, name: str = "benchmarks") -> list[Any]:
    """Return one benchmark or several as a list, with patterns and suites written out."""
    return expand_benchmarks(listed(name, given, MOST_BENCHMARKS))


def seed_list(seeds: int | Iterable[int]) -> list[int]:
    """Return 1..N for a number, or the given seeds in ascending order."""
    if not isinstance(seeds, Iterable) or isinstance(seeds, str):
        return list(range(1, whole("seeds", seeds, MOST_SEEDS) + 1))
    given = [whole("seed", seed, 2**63 - 1, 0) for seed in listed("seeds", seeds, MOST_SEEDS)]
    if not given or len(set(given)) < len(given):
        raise InputError(f"seeds={quoted(given)} must hold at least one seed, and none twice")
    return sorted(given)


def protocol(
    budget: Budget,
    noise: str,
    fidelity: int | None,
    objectives: Iterable[str],
    workers: int,
    limits: Mapping[str, float | str] | None = None,
) -> Protocol:
    """Return the protocol that these arguments describe."""
    if not isinstance(budget, Budget):
        raise InputError(
            f"budget={quoted(budget)} must be a Budget, such as Budget(evaluations=200)"
        )
    if noise not in ("run", "mean"):
        raise InputError(f"noise={quoted(noise)} must be 'run' or 'mean'")
    names = listed("objectives", () if objectives is None else objectives, 16)
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise InputError(f"objectives={quoted(names)} must be names of measures, each once")
    return Protocol(
        budget=budget,
        noise="run" if noise == "run" else "mean",
        fidelity=None if fidelity is None else whole("fidelity", fidelity, 2**31 - 1),
        objectives=tuple(names),
        limits=checked_limits(limits),
        workers=whole("workers", workers, MOST_WORKERS),
    ).current()


def with_sources(
    rules: Protocol, sources: object, evaluations: int | None
) -> tuple[Protocol, list[SourceBenchmark]]:
    """Open a study's sources, and return its protocol with them."""
    named = benchmark_list(() if sources is None else sources, "sources")
    if not named:
        if evaluations is not None:
            raise InputError("source_evaluations needs sources, the benchmarks to take them from")
        return rules, []
    given = DEFAULT_EVALUATIONS if evaluations is None else evaluations
    size = whole("source_evaluations", given, MOST_EVALUATIONS)
    opened = [SourceBenchmark(open_benchmark(s)) for s in listed("sources", named, MOST_SOURCES)]
    names = tuple(source.record.name for source in opened)
    if len(set(names)) < len(names):
        raise InputError(f"sources={quoted(names)} must name each benchmark once")
    return rules.model_copy(update={"sources": names, "source_evaluations": size}), opened


def _is_user_table(given: str | os.PathLike[str]) -> bool:
    # A registered name may have a setting that ends in a file's name.
    named = "=" in str(given) and not os.path.isfile(given)
    return bool(re.search(_USER_TABLES, str(given))) and not named


def open_benchmark(given: BenchmarkLike) -> Benchmark:
    """Open a registered name, a table file, or what a benchmark's ``origin`` describes.

    An origin is ``{"name": ...}``, ``{"path": ...}`` for a table file, or ``path`` together with
    the further arguments of ``load_table``.
    """
    if isinstance(given, Benchmark):
        lacking = [a for a in ("name", "space", "metric", "fingerprint") if not hasattr(given, a)]
        if lacking:
            raise InputError(f"benchmark {type(given).__name__} must set {', '.join(lacking)}")
        return given
    if isinstance(given, Mapping):
        if set(given) in ({"name"}, {"path"}):
            return open_benchmark(given["name"] if "name" in given else Path(given["path"]))
        from naslib_core.store.user_table import load_table

        return load_table(**given)
    if isinstance(given, str | os.PathLike) and _is_user_table(given):
        raise InputError(
            f"{given} is a table of your own, so its columns must be named: use "
            "load_table(path, choices=[...], valid=...) in Python, or a [[benchmarks]] entry with "
            "path, choices and valid in a study file"
        )
    if isinstance(given, os.PathLike) or str(given).endswith(table_file.SUFFIX):
        return table_file.read_table(given)
    if isinstance(given, str):
        return get_benchmark(given)
    raise InputError(
        f"{quoted(given)} is not a benchmark; give a registered name, a table file or a Benchmark"
    )
