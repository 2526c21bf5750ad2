"""The state of a training, such as its weights, in a file.

A state may be any object, so it is a pickle. Each file is signed with a key that never leaves this
machine's data cache, so that no pickle from elsewhere is ever opened.
"""

from __future__ import annotations

import functools
import hmac
import os
import pickle
import secrets
from pathlib import Path
from typing import Any

import cloudpickle

from naslib_core.store.cache import data_folder

_SIGNATURE_BYTES = 32


@functools.cache
def _key(cache: Path) -> bytes:
    path, fresh = cache / "states.key", secrets.token_bytes(_SIGNATURE_BYTES)
    try:
        if not path.exists():
            cache.mkdir(parents=True, exist_ok=True)
            with open(path, "xb", opener=functools.partial(os.open, mode=0o600)) as file:
                file.write(fresh)
        return path.read_bytes() or fresh
    except OSError:  # with no key of its own on disk, a later process trains again
        return fresh


def _signature(content: bytes | memoryview) -> bytes:
    return hmac.digest(_key(data_folder()), content, "sha256")


def _content(path: Path) -> memoryview | None:
    whole = memoryview(path.read_bytes() if path.exists() else b"")
    signature, content = whole[:_SIGNATURE_BYTES], whole[_SIGNATURE_BYTES:]
    return content if hmac.compare_digest(signature, _signature(content)) else None


def save(state: object, path: Path) -> bool:
    """Write a state, and say whether it could be pickled."""
    try:
        content = cloudpickle.dumps(state)
    except Exception:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines((_signature(content), content))
    return True


def is_intact(path: Path) -> bool:
    """Say whether a file is a whole state that was written here."""
    return _content(path) is not None


def load(path: Path) -> Any:
    """Return a state that was written here."""
    content = _content(path)
    if content is None:
        raise OSError(f"the state in {path} is gone or damaged")
    return pickle.loads(content)
