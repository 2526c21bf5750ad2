"""Files that are pinned by checksum: at a URL, or inside another package."""

from __future__ import annotations

import hashlib
import importlib.util
import os
from dataclasses import dataclass
from pathlib import Path

from naslib_core.data import data_folder
from naslib_core.errors import InputError, MissingDataError, missing_extra

GITHUB = "https://raw.githubusercontent.com/"


def sha256_of(path: Path) -> str:
    """Return a file's SHA-256 in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checked(path: Path, sha256: str, remedy: str) -> Path:
    """Return the path, if the file there has this checksum."""
    if not path.is_file():
        raise MissingDataError(f"there is no file {path}. {remedy}")
    if (found := sha256_of(path)) != sha256:
        raise InputError(f"{path} has the SHA-256 {found}, but {sha256} was expected. {remedy}")
    return path


@dataclass(frozen=True)
class Download:
    """A file at a URL that will never change."""

    url: str
    sha256: str

    def get(self, *, progress: bool) -> Path:
        """Return the checked file.

        If ``NASLIB_MIRROR`` is set, nothing else is asked. It stands in for GitHub, and holds the
        files of another host in a folder with that host's name.
        """
        location = self.url.removeprefix(GITHUB).removeprefix("https://")
        mirror = os.environ.get("NASLIB_MIRROR")
        if mirror and "://" not in mirror:
            remedy = f"Put a copy of {self.url} there, or unset NASLIB_MIRROR"
            return checked(Path(mirror).expanduser() / location, self.sha256, remedy)
        import pooch

        url = f"{mirror.rstrip('/')}/{location}" if mirror else self.url
        pooch.get_logger().setLevel("WARNING")
        folder = data_folder() / "downloads"
        folder.mkdir(parents=True, exist_ok=True)  # pooch's own way fails if two processes race
        name = f"{self.sha256[:12]}-{location.rpartition('/')[2]}"
        try:
            pooch.retrieve(url, f"sha256:{self.sha256}", name, folder, progressbar=progress)
        except (OSError, ValueError) as error:
            raise MissingDataError(
                f"could not download {url}: {error}\nTry again, or set NASLIB_MIRROR to a folder "
                f"or URL that holds {location}"
            ) from error
        return folder / name


def package_file(package: str, member: str, sha256: str, *, extra: str | None = None) -> Path:
    """Return a checked data file of an installed package, without importing the package."""
    spec = importlib.util.find_spec(package)
    if spec is None or not spec.submodule_search_locations:
        if extra:
            raise missing_extra(package, extra)
        raise MissingDataError(f"{package!r} is not installed; install naslib-core again")
    path = Path(spec.submodule_search_locations[0], member)
    return checked(path, sha256, f"Install the package that holds {package!r} again")
