"""Reading the files of a folder, tar or zip in turn. Nothing is unpacked, so no name is a path."""

from __future__ import annotations

import re
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from naslib_core.errors import InputError, quoted


class _Header(tarfile.TarInfo):
    """Makes a cut or garbled header an error, where ``tarfile`` takes it for the end."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError("the archive is cut short or damaged") from error


def members(path: Path, pattern: str, *, folders: bool = False) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield the name and the open file of each regular file that matches, at any depth.

    Args:
        path: A folder, a tar or zip archive, or one such file.
        pattern: A regular expression that a file's whole name, without folders, must match.
        folders: Yield each name with the folders above it.

    Raises:
        InputError: If no file matches.
    """
    name = None
    for name, file in _matching(path, re.compile(pattern)):
        yield (name if folders else PurePosixPath(name).name), file
    if name is None:
        raise InputError("it holds no file with a name of the release")


def _matching(path: Path, wanted: re.Pattern[str]) -> Iterator[tuple[str, IO[bytes]]]:
    if path.is_dir() or wanted.fullmatch(path.name):
        for found in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if wanted.fullmatch(found.name) and found.is_file():
                with found.open("rb") as file:
                    yield found.absolute().as_posix(), file
    elif tarfile.is_tarfile(path):
        with tarfile.open(path, tarinfo=_Header) as tar:
            for member in tar:
                name = PurePosixPath(member.name).name
                if member.isfile() and wanted.fullmatch(name) and (part := tar.extractfile(member)):
                    yield member.name, part
            while tar.fileobj and tar.fileobj.read(1 << 20):  # gzip's checksum is at its very end
                pass
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            for info in archive.infolist():
                name = PurePosixPath(info.filename).name
                if not info.is_dir() and wanted.fullmatch(name):
                    with archive.open(info) as part:
                        yield info.filename, part
    else:
        raise InputError("it is not a folder, nor a whole tar or zip archive")


def read_within(file: IO[bytes], megabytes: int, name: str) -> bytes:
    """Return the content of a file, and refuse one that is larger than it should be.

    Args:
        file: The file, open for reading bytes.
        megabytes: The largest size to accept.
        name: What the error calls the file.
    """
    content = file.read((megabytes << 20) + 1)
    if len(content) > megabytes << 20:
        raise InputError(f"{quoted(name)} is larger than the limit of {megabytes} MB")
    return content
