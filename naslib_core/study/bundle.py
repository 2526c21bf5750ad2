"""Packing a study into one archive with all that is needed to check it."""

from __future__ import annotations

import os
import shlex
import warnings
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomli_w

from naslib_core.benchmark import Benchmark
from naslib_core.benchmark.transfer import SourceRecord
from naslib_core.errors import InputError
from naslib_core.registry import catalog
from naslib_core.registry.spec import parse_spec
from naslib_core.store.atomic import replacing
from naslib_core.store.cache import DataSource
from naslib_core.store.frames import StoredStudy
from naslib_core.store.manifest import BenchmarkRecord, Manifest
from naslib_core.store.study_store import MANIFEST, SHARDS, StudyStore
from naslib_core.study.arguments import open_benchmark
from naslib_core.study.method_entry import entry_for
from naslib_core.study.requirements import data_sources, requirements, with_sources
from naslib_core.study.results import Results
from naslib_core.study.study_file import located

_README = """\
# A study made with naslib-core

`report.html` has the results, and `paper/` the figures and tables. To check them, with Python
{python}, in this folder:

    python -m venv .venv
    . .venv/bin/activate
    pip install -r requirements.txt
{fetches}    naslib verify .

`naslib verify . --all` replays every run. `naslib run study.toml` makes the study anew, in
`rerun/`. Both run the code in `wheels/` and `methods/`. In a container:

    docker build -t study . && docker run study
    apptainer build study.sif apptainer.def && apptainer run study.sif
{caveats}"""

_DOCKERFILE = """\
FROM python:{python}-slim
ENV NASLIB_DATA=/data
COPY . /study
WORKDIR /study
RUN {install}
CMD ["naslib", "verify", "."]
"""

_APPTAINER = """\
Bootstrap: docker
From: python:{python}-slim

%files
    . /study

%environment
    export NASLIB_DATA=/data

%post
    export NASLIB_DATA=/data
    cd /study
    {install}

%runscript
    exec naslib verify /study "$@"
"""


def bundle(path: str | os.PathLike[str], *, out: str | os.PathLike[str] | None = None) -> Path:
    """Pack a finished study into a zip archive from which others can check it.

    It holds the results, a fresh report, a study file, pinned requirements, wheels of naslib-core
    and of locally installed plugins, the source of methods that no package holds, the user's own
    tables, and recipes for Docker and Apptainer. Published benchmark data are not included.

    Args:
        path: The study's folder.
        out: The ``.zip`` file to write. The default is ``bundle.zip`` in the study's folder.

    Returns:
        The path of the archive.

    Raises:
        InputError: If runs are missing, or a table has changed since the study ran on it.

    Examples:
        >>> results = nas.compare(
        ...     "local-search", "minibench/mnist1d", seeds=1, budget=nas.Budget(evaluations=5),
        ...     baselines=False, out="runs/first", progress=False,
        ... )
        >>> nas.bundle("runs/first").as_posix()
        'runs/first/bundle.zip'
    """
    study = StoredStudy(StudyStore(path))
    folder = Path(path).expanduser()
    target = folder / "bundle.zip" if out is None else Path(out).expanduser()
    if target.suffix != ".zip" or target.is_dir() or not target.parent.is_dir():
        raise InputError(f"out={str(target)!r} must be a .zip file in a folder that exists")
    if missing := study.missing():
        raise InputError(
            f"{missing:,} runs of the study are missing; repeat the command that made it first"
        )
    copies: dict[str, Path] = {}
    benchmarks = tuple(_portable(record, folder, copies) for record in study.manifest.benchmarks)
    manifest = study.manifest.model_copy(update={"benchmarks": benchmarks})
    files = _instructions(manifest, _named_files(manifest, copies))
    files[MANIFEST] = manifest.model_dump_json(indent=1) + "\n"
    report = Results(study).report()
    for experiment in manifest.experiments:
        shards = study.shards.get(experiment.key, ())
        copies |= {f"{SHARDS}/{name}": folder / SHARDS / name for name in shards}
    copies |= {report.name: report} | {f"paper/{p.name}": p for p in folder.glob("paper/[!.]*")}
    with (
        replacing(target) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        for name, content in files.items():
            archive.writestr(name, content)
        for name, source in copies.items():
            archive.write(source, name)
    return target


def _portable(record: BenchmarkRecord, folder: Path, copies: dict[str, Path]) -> BenchmarkRecord:
    """Point a benchmark and its sources, where they are the user's files, at their copies."""
    origin = _copied(record, folder, copies)
    sources = tuple(replace(each, origin=_copied(each, folder, copies)) for each in record.sources)
    return record.model_copy(update={"origin": origin, "sources": sources})


def _copied(
    record: BenchmarkRecord | SourceRecord, folder: Path, copies: dict[str, Path]
) -> dict[str, Any] | None:
    if record.origin is None or "path" not in record.origin:
        return record.origin
    source = folder / record.origin["path"]
    if not source.is_file():
        raise InputError(f"the table of {record.name} is no longer at {source}; put it back")
    with warnings.catch_warnings(action="ignore"):  # the study has given them already
        _refuse_edited(record, open_benchmark(located(record.origin, folder)), source)
    name = next((known for known, file in copies.items() if file == source), None)
    name = name or f"data/{len(copies) + 1}/{source.name}"
    copies[name] = source
    return {**record.origin, "path": name}


def _refuse_edited(record: BenchmarkRecord | SourceRecord, opened: Benchmark, file: Path) -> None:
    if opened.fingerprint != record.fingerprint:
        raise InputError(
            f"{file} has changed since the study ran on it as {record.name}: its fingerprint was "
            f"{record.fingerprint} and is now {opened.fingerprint}. Put the earlier file back"
        )


def _named_files(manifest: Manifest, copies: dict[str, Path]) -> list[str]:
    """Copy the files that benchmarks name, as in ``surrogate:path=FILE``; say which are left out.

    The name seeds the runs, so the file must keep its path.
    """
    caveats = []
    for record in {each.name: each for each in with_sources(manifest)}.values():
        origin = record.origin or {}
        named = parse_spec(origin["name"])[1].get("path") if origin.keys() == {"name"} else None
        if named is not None:
            file = Path(named)
            if file.is_file() and not file.is_absolute() and ".." not in file.parts:
                try:
                    opened = open_benchmark(origin)
                except InputError as error:
                    caveats.append(f"{named} could not be checked against the study: {error}.")
                else:
                    _refuse_edited(record, opened, file)
                copies[file.as_posix()] = file
            else:
                caveats.append(f"{record.name} reads {named}, which is not included.")
    return caveats


def _instructions(manifest: Manifest, left_out: list[str]) -> dict[str, str | bytes]:
    sources: dict[str, str] = {}
    study, caveats = _study_file(manifest, sources)
    lines, wheels, other_versions = requirements(manifest)
    caveats += [*left_out, *other_versions]
    fetches = []
    for name in data_sources(manifest):
        source: DataSource = catalog().find("data", name).load()()
        if type(source).fetch is not DataSource.fetch:
            fetches.append(shlex.join(["naslib", "data", "fetch", name]))
        if source.by_hand:
            editions = {b.card.edition for b in with_sources(manifest) if b.name.startswith(name)}
            caveats.append(f"{name} was used as: {', '.join(sorted(editions))}. {source.by_hand}")
    last = list(manifest.environments.values())[-1]
    python = ".".join(str(int(part)) for part in last.python.split(".")[:2])
    install = " && ".join(["pip install --no-cache-dir -r requirements.txt", *fetches])
    return {
        "README.md": _README.format(
            python=python,
            fetches="".join(f"    {command}\n" for command in fetches),
            caveats="".join(f"\n- {caveat}" for caveat in caveats) + "\n",
        ),
        "study.toml": tomli_w.dumps(study),
        "requirements.txt": "\n".join(lines) + "\n",
        "Dockerfile": _DOCKERFILE.format(python=python, install=install),
        "apptainer.def": _APPTAINER.format(python=python, install=install),
        **sources,
        **wheels,
    }


def _study_file(manifest: Manifest, sources: dict[str, str]) -> tuple[dict[str, Any], list[str]]:
    protocol, caveats = manifest.protocol, []
    seeds = sorted({seed for experiment in manifest.experiments for seed in experiment.seeds})
    methods = []
    for record in manifest.methods:
        try:
            entry = entry_for(record, sources).model_dump(by_alias=True, exclude_defaults=True)
        except InputError as error:
            caveats.append(f"study.toml leaves a method out: {error}.")
            continue
        last = max(p.seed_ranges[-1][1] for p in manifest.experiments if p.method == record.label)
        methods.append(entry | ({"seeds": seeds.index(last) + 1} if last < seeds[-1] else {}))
    origins = {}
    for benchmark in {each.name: each for each in with_sources(manifest)}.values():
        if benchmark.origin is None:
            caveats.append(f"{benchmark.name} was an object in a program, and is not included.")
        else:
            origins[benchmark.name] = {k: v for k, v in benchmark.origin.items() if v is not None}
    study = {
        "out": "rerun",
        "seeds": len(seeds) if seeds == list(range(1, len(seeds) + 1)) else seeds,
        "baselines": False,
        "skip_unmet": True,
        **protocol.model_dump(mode="json", exclude={"semantics"}, exclude_none=True),
        "benchmarks": [origins[b.name] for b in manifest.benchmarks if b.name in origins],
        "methods": methods,
    }
    if protocol.sources:
        study["sources"] = [origins[name] for name in protocol.sources if name in origins]
    return study, caveats
