"""What must be installed to run a study again: pins, and wheels of what no index serves."""

from __future__ import annotations

import base64
import csv
import hashlib
import importlib.util
import io
import zipfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from naslib_core.benchmark.transfer import SourceRecord
from naslib_core.registry import catalog
from naslib_core.registry.discovery import DISTRIBUTION, GROUP
from naslib_core.store.manifest import BenchmarkRecord, Manifest
from naslib_core.store.same_data import scores_used


def with_sources(manifest: Manifest) -> list[BenchmarkRecord | SourceRecord]:
    """Return the study's benchmarks, then the sources of each."""
    return [*manifest.benchmarks, *(s for record in manifest.benchmarks for s in record.sources)]


def data_sources(manifest: Manifest) -> list[str]:
    """Return the registered data sources of the study's benchmarks, sources and side tables."""
    families = {b.name.partition("/")[0] for b in with_sources(manifest) if b.origin is not None}
    families |= {side.name for record in manifest.benchmarks for side in record.side_tables}
    return [entry.name for entry in catalog().entries("data") if entry.name in families]


def _roots(manifest: Manifest) -> list[Requirement]:
    methods = [part for method in manifest.methods for part in method.with_inner()]
    names = {(method.kind, method.name) for method in methods}
    names |= {("benchmark", record.name.partition(":")[0]) for record in with_sources(manifest)}
    entries = [e for k in ("method", "predictor", "benchmark") for e in catalog().entries(k)]
    entries = [entry for entry in entries if (entry.kind, entry.name) in names]
    extras = {entry.extra for entry in entries if entry.extra}
    extras |= {"torch" for method in methods if "trainer" in method.needs}
    extras |= {"torch" for e in manifest.experiments if scores_used(manifest, e)[1]}
    extras |= {e for name in data_sources(manifest) if (e := catalog().find("data", name).extra)}
    owners = {plugin.owner: plugin.distribution for plugin in catalog().plugins}
    others = {owners[entry.owner] for entry in entries} | {m.distribution for m in methods}
    core = Requirement(f"{DISTRIBUTION}[{','.join(sorted(extras))}]")
    return [core, *(Requirement(name) for name in others - {DISTRIBUTION} if name)]


def _closure(roots: list[Requirement]) -> dict[str, metadata.Distribution | None]:
    found: dict[str, metadata.Distribution | None] = {}
    visited: set[tuple[str, str]] = set()
    while roots:
        wanted = roots.pop()
        name = canonicalize_name(wanted.name)
        found[name] = distribution = next(iter(metadata.distributions(name=name)), None)
        for extra in {"", *wanted.extras}:
            if distribution is not None and (name, extra) not in visited:
                visited.add((name, extra))
                needs = map(Requirement, distribution.requires or ())
                roots += [n for n in needs if not n.marker or n.marker.evaluate({"extra": extra})]
    return found


def requirements(manifest: Manifest) -> tuple[list[str], dict[str, bytes], list[str]]:
    """Return the lines of a requirements file, the wheels that it names, and any caveats.

    Versions are those that the study recorded and, for the rest, those installed now.
    """
    recorded: dict[str, str] = {}
    for environment in manifest.environments.values():
        versions = environment.libraries | environment.plugins
        recorded |= {canonicalize_name(name): version for name, version in versions.items()}
    lines, wheels, caveats = [], {}, []
    for name, distribution in sorted(_closure(_roots(manifest)).items()):
        if distribution is not None and _is_local_plugin(distribution):
            file = f"wheels/{_stem(distribution)}-py3-none-any.whl"
            wheels[file] = _wheel(distribution)
            lines.append(f"./{file}")
            if recorded.get(name, distribution.version) != distribution.version:
                caveats.append(
                    f"The runs used {name} {recorded[name]}; the wheel is {distribution.version}."
                )
        elif version := recorded.get(name) or (distribution and distribution.version):
            lines.append(f"{name}=={Version(version).public}")
    return lines, wheels, caveats


def _is_local_plugin(distribution: metadata.Distribution) -> bool:
    own = distribution.name == DISTRIBUTION or distribution.read_text("direct_url.json") is not None
    return own and bool(distribution.entry_points.select(group=GROUP))


def _stem(distribution: metadata.Distribution) -> str:
    return f"{canonicalize_name(distribution.name).replace('-', '_')}-{distribution.version}"


def _package_files(distribution: metadata.Distribution) -> Iterator[tuple[str, bytes]]:
    """Read the packages where they are imported from, which also serves an editable install."""
    packages = {point.module.partition(".")[0] for point in distribution.entry_points}
    packages |= {
        file.parts[0].removesuffix(".py")
        for file in distribution.files or ()
        if file.suffix == ".py" and not file.parts[0].startswith(("_", "."))
    }
    for package in sorted(packages):
        spec = importlib.util.find_spec(package)
        if spec is not None and spec.origin is not None:
            origin = Path(spec.origin)
            root = origin.parent if spec.submodule_search_locations else origin
            for path in sorted(root.rglob("*")) if root.is_dir() else [root]:
                if path.is_file() and "__pycache__" not in path.parts:
                    yield path.relative_to(root.parent).as_posix(), path.read_bytes()


def _wheel(distribution: metadata.Distribution) -> bytes:
    info = f"{_stem(distribution)}.dist-info"
    files = dict(_package_files(distribution))
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        if text := distribution.read_text(name):
            files[f"{info}/{name}"] = text.encode()
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    record = io.StringIO()
    rows = csv.writer(record)
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        rows.writerow([name, f"sha256={digest}", len(content)])
    rows.writerow([f"{info}/RECORD", "", ""])
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in (*files.items(), (f"{info}/RECORD", record.getvalue().encode())):
            wheel.writestr(name, content)
    return packed.getvalue()
