"""Writing a file so that readers see all of it or none."""

from __future__ import annotations

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

_PARTIAL = ".partial"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, and rename it to ``path`` if the block ends without an error.

    Args:
        path: The file to write, or to replace. Readers see all of the new one or none of it.
    """
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{_PARTIAL}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def remove_partial(folder: Path, name: str = "") -> None:
    """Delete the scratch files that killed calls of ``replacing`` left. Hold a lock meanwhile.

    Args:
        folder: Where to look.
        name: The name of the file that was being written. By default, any.
    """
    for leftover in folder.glob(f".*{name}.*{_PARTIAL}"):
        leftover.unlink()
