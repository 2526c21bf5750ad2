"""Keeping a user's trainings on this machine still while a latency is measured.

Each training step shares a lock, which a measurement takes for itself. A second lock, the gate,
keeps new steps out meanwhile. Windows has no such locks, so nothing pauses there.
"""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterator

_PATIENCE = 60.0
"""After so many seconds, whoever holds a lock is taken for a suspended process."""

_inside = threading.local()


def at_work() -> contextlib.AbstractContextManager[None]:
    """Run a short piece of training, once no measurement is under way."""
    return _turn(alone=False)


def undisturbed() -> contextlib.AbstractContextManager[None]:
    """Run the block once all pieces of training have ended, and let no other begin."""
    return _turn(alone=True)


@contextlib.contextmanager
def _turn(*, alone: bool) -> Iterator[None]:
    if getattr(_inside, "turn", False):
        yield
        return
    with contextlib.ExitStack() as held:
        with contextlib.ExitStack() as passing:
            _lock("gate", held if alone else passing, alone)
            _lock("work", held, alone)
        _inside.turn = True
        held.callback(setattr, _inside, "turn", False)
        yield


def _lock(name: str, held: contextlib.ExitStack, alone: bool) -> None:
    if sys.platform == "win32":
        return
    import fcntl

    path = os.path.join(tempfile.gettempdir(), f"naslib-{os.getuid()}-{name}.lock")
    with contextlib.suppress(OSError):  # a training must not fail for want of a lock
        file = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        held.callback(os.close, file)
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(file, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
                held.callback(fcntl.flock, file, fcntl.LOCK_UN)  # a forked loader has the file too
                return
            time.sleep(0.01)
