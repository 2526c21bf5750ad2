"""The containers that NATS-Bench and NAS-Bench-201 were released in."""

from __future__ import annotations

import bz2
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

from naslib_core.data import load_pickle, members, read_within
from naslib_core.errors import InputError

_ONE_ARCHITECTURE = r"\d{6}\.pickle(\.pbz2)?"
_TORCH_MAGIC = 0x1950A86A20F9469CFC6C


def read_architectures(path: Path) -> Iterator[Any]:
    """Yield, for each architecture, the release's mapping from schedule to record."""
    name = path.name.lower()
    if path.is_file() and name.endswith((".pth", ".pickle", ".pbz2")):
        whole = _torch_file(path) if name.endswith(".pth") else _pickle_file(path)
        if "arch2infos" not in whole:
            yield whole
        elif not whole["arch2infos"]:
            raise InputError("it only lists the architectures; give the folder that holds it")
        else:
            while whole["arch2infos"]:
                yield whole["arch2infos"].popitem()[1]
        return
    for member, file in members(path, _ONE_ARCHITECTURE):
        try:
            content = read_within(_unzipped(file, member), 64, member)
        except (OSError, EOFError) as error:
            raise InputError(f"{member} is damaged: {error}") from error
        yield load_pickle(io.BytesIO(content), what=member)


def _unzipped(file: IO[bytes], name: str) -> IO[bytes]:
    return cast("IO[bytes]", bz2.open(file)) if name.lower().endswith(".pbz2") else file


def _pickle_file(path: Path) -> Any:
    with path.open("rb") as file:
        return _load_and_check(_unzipped(file, path.name))


def _load_and_check(file: IO[bytes]) -> Any:
    whole = load_pickle(file, what="it")
    file.read(1)  # a compressed stream's checksum follows its last byte
    return whole


def _torch_file(path: Path) -> Any:
    """Read what ``torch.save`` wrote, in either format. These releases hold no tensors."""
    with path.open("rb") as file:
        if file.read(2) == b"PK":
            with zipfile.ZipFile(path) as archive:
                folder = archive.namelist()[0].partition("/")[0]
                with archive.open(f"{folder}/data.pkl") as data:
                    return _load_and_check(data)
        file.seek(0)
        if load_pickle(file, what="it") != _TORCH_MAGIC:
            raise InputError("it was not written by torch.save")
        for part in ("its format version", "its system description"):
            load_pickle(file, what=part)
        return load_pickle(file, what="it")
