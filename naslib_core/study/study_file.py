"""A study written down as TOML. Its keys are the arguments of ``compare``."""

from __future__ import annotations

import inspect
import os
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import pydantic

from naslib_core.benchmark import Budget
from naslib_core.benchmark.problem import AXES
from naslib_core.errors import InputError, did_you_mean, explain, quoted
from naslib_core.registry.method import Method
from naslib_core.store.table_file import SUFFIX
from naslib_core.study import arguments
from naslib_core.study.compare import compare
from naslib_core.study.method_entry import MethodEntry, StrictTable
from naslib_core.study.results import Results

MOST_BYTES = 1_000_000
MOST_DOTS = 5_000


class StudyFile(StrictTable):
    """The keys of a study file. ``compare`` checks their ranges."""

    methods: list[MethodEntry]
    benchmarks: list[Any]
    seeds: Any
    budget: dict[str, float]
    out: str | None = None
    baselines: bool = True
    noise: Literal["run", "mean"] = "run"
    fidelity: int | None = None
    objectives: list[str] = pydantic.Field(default_factory=list)
    limits: dict[str, Any] = pydantic.Field(default_factory=dict)
    sources: list[Any] = pydantic.Field(default_factory=list)
    source_evaluations: int | None = None
    workers: int = 1
    jobs: int = 1
    skip_unmet: bool = False
    tuning: list[str] = pydantic.Field(default_factory=list)
    scheduler: str | None = None
    threads: int = 1
    time_limit: float | None = None

    @pydantic.field_validator(
        "methods", "benchmarks", "objectives", "sources", "tuning", mode="before"
    )
    @classmethod
    def _one_or_many(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given


def read_study_file(path: Path) -> StudyFile:
    """Read a study file and check its keys and their types."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the study file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be; save it as UTF-8") from None
    # tomllib takes quadratic time and memory for a key of many dotted parts.
    if len(text) > MOST_BYTES or text.count(".") > MOST_DOTS:
        raise InputError(
            f"{path} is over the limit for a study file: {MOST_BYTES:,} characters, "
            f"{MOST_DOTS:,} of them dots"
        )
    try:
        fields = tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path} nests lists or tables too deeply") from None
    except ValueError as error:
        # Quoting the line shows what an editor hides, such as a no-break space.
        place = re.search(r"at line (\d+), column \d+\)$", str(error))
        line = ": " + quoted(text.split("\n")[int(place[1]) - 1]) if place else ""
        raise InputError(f"{path} is not valid TOML: {error}{line}") from None
    for axis in fields.keys() & set(AXES):
        raise InputError(f"{path}: write the budget as budget = {{ {axis} = ... }}")
    try:
        study = StudyFile.model_validate(fields)
    except pydantic.ValidationError as error:
        known = [*StudyFile.model_fields]
        if error.errors()[0]["loc"][:1] == ("methods",):
            known = [field.alias or name for name, field in MethodEntry.model_fields.items()]
        below = isinstance(fields.get("budget"), dict) and fields["budget"].keys() & set(known)
        hint = ". Keys below [budget] belong to it; move them above it" if below else ""
        raise InputError(f"{path}: {explain(error, known, 'key')}{hint}") from None
    for key in study.budget.keys() - set(AXES):
        remedy = "; move it above [budget]" if key in StudyFile.model_fields else None
        raise InputError(f"{path}: unknown budget {quoted(key)}{remedy or did_you_mean(key, AXES)}")
    return study


def located(entry: object, folder: Path) -> arguments.BenchmarkLike:
    """Check an entry of ``benchmarks``, and make its path relative to the folder."""
    if isinstance(entry, str):
        return folder / entry if entry.endswith(SUFFIX) else entry
    if isinstance(entry, dict) and set(entry) == {"name"} and isinstance(entry["name"], str):
        return entry["name"]
    if not (isinstance(entry, dict) and isinstance(entry.get("path"), str)):
        raise InputError(
            f"the benchmark {quoted(entry)} must be a name, or a table with a path and the "
            "arguments of load_table"
        )
    if set(entry) != {"path"} or not entry["path"].endswith(SUFFIX):
        from naslib_core.store.user_table import load_table

        signature = inspect.signature(load_table)
        for key in entry.keys() - signature.parameters.keys():
            hint = did_you_mean(key, signature.parameters)
            raise InputError(f"the benchmark {entry['path']!r} has the unknown key {key!r}{hint}")
        try:
            signature.bind(**entry)
        except TypeError as error:
            raise InputError(f"the benchmark {entry['path']!r}: {error}") from None
    return {**entry, "path": str(folder / Path(entry["path"]).expanduser())}


def run_study_file(
    path: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    rerun: Iterable[str] = (),
    retry_failed: bool = False,
    progress: bool = True,
) -> Results:
    """Run a study file. Its paths count from its folder; ``out`` defaults to ``runs/<name>``."""
    path = Path(path)
    study, folder = read_study_file(path), path.parent
    seeds = arguments.seed_list(study.seeds)
    entries = arguments.listed("methods", study.methods, arguments.MOST_METHODS)
    methods: list[tuple[Method, int]] = [
        (entry.method(folder), min(entry.seeds or len(seeds), len(seeds))) for entry in entries
    ]
    named = arguments.listed("benchmarks", study.benchmarks, arguments.MOST_BENCHMARKS)
    benchmarks = [located(entry, folder) for entry in named]
    shared = study.model_dump(exclude={"methods", "benchmarks", "seeds", "budget"})
    shared |= {
        "budget": Budget(**study.budget),
        "out": out or folder / Path(study.out or f"runs/{path.stem}").expanduser(),
        "jobs": study.jobs if jobs is None else jobs,
        "scheduler": scheduler or study.scheduler,
        "sources": [located(entry, folder) for entry in study.sources],
        "tuning": [folder / record for record in study.tuning],
        "retry_failed": retry_failed,
        "progress": progress,
    }
    # The first round has every method, so it meets whatever there is to refuse.
    for count in sorted({len(seeds), *(count for _, count in methods)}):
        still = [method for method, its_count in methods if its_count >= count]
        if still or study.baselines or not methods:
            results = compare(still, benchmarks, seeds=seeds[:count], rerun=rerun, **shared)
        rerun = ()
    return results
