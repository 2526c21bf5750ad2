"""An append-only file of JSON lines that survives a kill at any moment."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from naslib_core.store.atomic import replacing


class JsonLog:
    """Reads on from where it stopped, and appends after the last whole line that it read.

    A process that was killed while writing leaves a line without its end, which is dropped.
    Several processes may share a log if each holds a lock from ``read`` until after ``append``.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._end = 0

    def read(self) -> Iterator[Any]:
        """Yield the entries that are new. A damaged line is a ``ValueError``."""
        if self.path.exists():
            with self.path.open("rb") as file:
                file.seek(self._end)
                lines = file.read().split(b"\n")[:-1]
            for line in lines:
                entry = json.loads(line)
                self._end += len(line) + 1
                yield entry

    def append(self, entry: object, *, sync: bool = True) -> None:
        """Add an entry. With ``sync`` it survives a power cut too, as do all before it."""
        line = _line(entry)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.truncate(self._end)
            file.write(line)
            file.flush()
            if sync:
                os.fsync(file.fileno())
        self._end += len(line)

    def replace(self, entries: Iterable[object]) -> None:
        """Make these the only entries."""
        with replacing(self.path) as scratch:
            self._end = scratch.write_bytes(b"".join(map(_line, entries)))


def _line(entry: object) -> bytes:
    return json.dumps(entry).encode() + b"\n"
