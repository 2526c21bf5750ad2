"""Data sets that come as official files: finding those, and keeping their arrays in the cache."""

from __future__ import annotations

import gzip
import re
import tarfile
import warnings
import zipfile
import zlib
from abc import abstractmethod
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from naslib_core.data import DataSource, data_folder, members, read_within, replacing
from naslib_core.errors import InputError, MissingDataError

Arrays = dict[str, NDArray[Any]]

MOST_MEGABYTES = 1024
"""The largest official file, SVHN's training set, has about a fifth of this."""

_DAMAGE = (OSError, EOFError, ValueError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


class Release(DataSource):
    """Training data that ``naslib data import`` converts to one NumPy archive in the cache."""

    layouts: tuple[tuple[str, ...], ...]
    """The names of the files, for each form in which the data are published."""

    official: Mapping[str, int]
    """The length that some of the arrays have in the official release."""

    usual_folder: Path | None = None
    """Where a system package puts the files, so that they need no import."""

    @abstractmethod
    def convert(self, files: Mapping[str, bytes]) -> Arrays:
        """Return the arrays in one layout's files, which come in that layout's order."""

    @property
    def path(self) -> Path:
        return data_folder() / "datasets" / f"{self.name}.npz"

    def installed(self) -> str | None:
        if self.path.is_file():
            return f"imported to {self.path}"
        usual = self.usual_folder
        return f"found in {usual}" if usual is not None and usual.is_dir() else None

    def import_path(self, path: Path, *, progress: bool = True) -> list[Path]:
        return self.store(self.read(path))

    @property
    def remedy(self) -> str:
        """How to install the data."""
        return f"{self.by_hand} Then run: naslib data import {self.name} PATH"

    def store(self, arrays: Arrays) -> list[Path]:
        """Write the arrays into the cache, and return the file."""
        if departure := self.departure(arrays):
            warnings.warn(departure, stacklevel=2)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.path) as scratch, scratch.open("wb") as sink:
            np.savez(sink, **arrays)  # type: ignore[arg-type]
        return [self.path]

    def departure(self, arrays: Arrays) -> str:
        """Say how the arrays differ in length from the official ones, if they do."""
        lengths = [
            f"{len(arrays[name]):,} {name.replace('_', ' ')} in place of {official:,}"
            for name, official in self.official.items()
            if len(arrays[name]) != official
        ]
        return f"This is not the whole official {self.name}: {', '.join(lengths)}." * bool(lengths)

    def read(self, path: Path) -> Arrays:
        """Return the arrays in a folder or an archive of official files."""
        if not path.exists():
            raise InputError(f"there is nothing at {path}. {self.remedy}")
        try:
            found = _files(path, {name for layout in self.layouts for name in layout})
            layout = max(self.layouts, key=lambda names: len(found.keys() & names) / len(names))
            if missing := [name for name in layout if name not in found]:
                raise InputError(f"it lacks {', '.join(missing)}")
            return self.convert({name: found[name] for name in layout})
        except (*_DAMAGE, KeyError, TypeError, IndexError) as error:
            reason = str(error)[:300].rstrip(".")
            if not isinstance(error, InputError):
                reason = f"a file is damaged, or not in its official form ({reason})"
            raise InputError(
                f"cannot read {self.name} from {path}: {reason}. {self.remedy}"
            ) from error

    def arrays(self) -> Arrays:
        """Return the installed arrays."""
        if not self.path.is_file():
            if self.usual_folder is not None and self.usual_folder.is_dir():
                return self.read(self.usual_folder)
            raise MissingDataError(
                f"the data set {self.name} is not on this machine. {self.remedy}"
            )
        try:
            with np.load(self.path) as stored:
                return dict(stored)
        except _DAMAGE as error:
            raise InputError(f"{self.path} is damaged. {self.remedy}") from error


def _files(path: Path, wanted: Collection[str]) -> dict[str, bytes]:
    """Read the wanted files at any depth of a folder or an archive. Each may be gzipped."""
    pattern = f"(?i)({'|'.join(map(re.escape, wanted))})(\\.gz)?"
    found: dict[str, bytes] = {}
    # One of several files stands for the folder that it is in.
    whole = path.parent if path.is_file() and re.fullmatch(pattern, path.name) else path
    for given, file in members(whole, pattern):
        name = given.lower().removesuffix(".gz")
        unpacked: Any = file if name == given.lower() else gzip.GzipFile(fileobj=file)
        content = read_within(unpacked, MOST_MEGABYTES, given)
        if found.setdefault(name, content) != content:
            raise InputError(f"it holds two different files named {name}")
    return found
