"""Release files that are known by their checksums: on this machine, or inside another package."""

from __future__ import annotations

import hashlib
import importlib.util
from pathlib import Path

from naslib_core.errors import InputError, MissingDataError, missing_extra

GITHUB = "https://raw.githubusercontent.com/"


def sha256_of(path: Path) -> str:
    """Return a file's SHA-256 in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def package_file(package: str, member: str, sha256: str, *, extra: str | None = None) -> Path:
    """Return a checked data file of an installed package, without importing the package."""
    spec = importlib.util.find_spec(package)
    if spec is None or not spec.submodule_search_locations:
        if extra:
            raise missing_extra(package, extra)
        raise MissingDataError(f"{package!r} is not installed; install naslib-core again")
    path = Path(spec.submodule_search_locations[0], member)
    if not path.is_file() or sha256_of(path) != sha256:
        raise InputError(
            f"{path} is missing, or its SHA-256 is not {sha256}. "
            f"Install the package that holds {package!r} again"
        )
    return path
