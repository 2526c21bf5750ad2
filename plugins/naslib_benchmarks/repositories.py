"""Data sources whose files lie in GitHub repositories.

``repositories.sha256`` pins the files, a line each, as ``sha256sum`` writes them.
"""

from __future__ import annotations

import fnmatch
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path, PurePosixPath
from typing import Any

from naslib_benchmarks.cached import TableSource
from naslib_benchmarks.pinned import GITHUB, sha256_of
from naslib_core import Table
from naslib_core.data import DataSource, Download, load_pickle
from naslib_core.errors import InputError


@dataclass(frozen=True)
class Files:
    """Checked copies of a repository's files, by their paths in it."""

    copies: Mapping[str, Path]

    def __getitem__(self, path: str) -> Path:
        return self.copies[path]

    def records(self, pattern: str) -> Iterator[dict[str, Any]]:
        """Yield the items of the pickled lists whose paths match."""
        for path in fnmatch.filter(self.copies, pattern):
            with self.copies[path].open("rb") as file:
                yield from load_pickle(file, what=path)


class PinnedSource(DataSource):
    """Reads the files whose lines in ``repositories.sha256`` match ``pinned``, and no others."""

    pinned: tuple[str, ...]

    @abstractmethod
    def convert(self, files: Files) -> list[Path]:
        """Put what the files hold into the cache, and return what was written."""

    def downloads(self) -> dict[str, Download]:
        """Return the files, by their paths in the repository."""
        text = (resources.files("naslib_benchmarks") / "repositories.sha256").read_text("ascii")
        return {
            location.split("/", 3)[3]: Download(GITHUB + location, sha256)
            for sha256, location in map(str.split, text.splitlines())
            if any(fnmatch.fnmatchcase(location, pattern) for pattern in self.pinned)
        }

    def fetch(self, *, progress: bool = True) -> list[Path]:
        copies = {path: file.get(progress=progress) for path, file in self.downloads().items()}
        return self.convert(Files(copies))

    def import_path(self, path: Path, *, progress: bool = True) -> list[Path]:
        """Find the files anywhere in a folder, such as a clone of the repository."""
        wanted = self.downloads()
        names = {PurePosixPath(member).name for member in wanted}
        offered = [file for file in path.rglob("*") if file.name in names] or [path]
        found = {sha256_of(file): file for file in offered if file.is_file()}
        for download in wanted.values():
            if download.sha256 not in found:
                raise InputError(
                    f"cannot import {path}. Expected a folder with a copy of {download.url}, "
                    f"whose SHA-256 is {download.sha256}. Or run: naslib data fetch {self.name}"
                )
        return self.convert(Files({at: found[file.sha256] for at, file in wanted.items()}))


class RepositorySource(TableSource, PinnedSource):
    """A source of tables whose files are pinned."""

    @abstractmethod
    def read(self, files: Files) -> Sequence[Table]:
        """Return the source's tables."""

    def convert(self, files: Files) -> list[Path]:
        return self.store(self.read(files))
