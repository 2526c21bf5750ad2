"""A study's folder: ``study.json``, and shards that are written whole and never changed."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

import filelock

from naslib_core.errors import InputError
from naslib_core.store.atomic import remove_partial, replacing
from naslib_core.store.manifest import Manifest, parse_manifest

MANIFEST = "study.json"
PREDICTORS = "predictors.json"
SHARDS = "shards"
SET_ASIDE = "set-aside"
JOURNALS = "journals"


class DamagedShardError(InputError):
    """A shard's bytes are not those that were written."""


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


class StudyStore:
    """A study in a folder or, without one, in memory.

    A shard is named ``<key of its experiment>-<first seed>-<checksum>.parquet``, so that finding a
    method's runs and noticing damage need no index that could fall out of step.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        if not isinstance(path, str | os.PathLike | None):
            raise InputError(
                f"a study is given by its folder, not as a {type(path).__name__}; "
                "results have theirs as .path"
            )
        self.path = None if path is None else Path(path).expanduser().absolute()
        self._manifest: Manifest | None = None
        self._shards: dict[str, bytes] = {}
        self.interrupted = False
        """Whether the last writer died without leaving. Known inside ``writing``."""

    def read_manifest(self) -> Manifest | None:
        """Return the manifest, or ``None`` if a new study may start here."""
        if self.path is None:
            return self._manifest
        if (self.path / MANIFEST).is_file():
            return parse_manifest((self.path / MANIFEST).read_bytes(), str(self.path / MANIFEST))
        if (self.path / PREDICTORS).is_file():
            raise InputError(
                f"{self.path} holds a study of predictors, and this takes only a study of methods; "
                "open it with load_predictors(), or choose another folder"
            )
        nearest = next(path for path in (self.path, *self.path.parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file; a study needs a folder")
        for name in (MANIFEST, SHARDS, "search.jsonl", "report.html"):
            if (self.path / name).exists():
                raise InputError(
                    f"{self.path} holds {name} but is not a study; choose another folder"
                )
        return None

    def write_manifest(self, manifest: Manifest) -> None:
        """Replace the manifest."""
        self._manifest = manifest
        if self.path is not None:
            with replacing(self.path / MANIFEST) as scratch:
                scratch.write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Be the folder's only writer. The system frees the lock if the process dies."""
        if self.path is None:
            yield
            return
        lock = filelock.FileLock(self.path / ".lock")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=0.5)
        except filelock.Timeout:
            raise InputError(
                f"another process is writing to {self.path}; wait for it or choose another folder"
            ) from None
        except (PermissionError, FileNotFoundError, FileExistsError) as error:
            raise InputError(f"cannot write to {self.path}: {error.strerror}") from None
        marker = self.path / ".running"
        try:
            self.interrupted = marker.exists()
            marker.touch()
            remove_partial(self.path, MANIFEST)
            remove_partial(self.path / SHARDS)
            yield
        finally:
            marker.unlink(missing_ok=True)
            lock.release()

    def shards(self) -> dict[str, list[str]]:
        """Return the shards' names by the key of their experiment."""
        names = list(self._shards)
        if self.path is not None:
            names = [path.name for path in (self.path / SHARDS).glob("[!.]*.parquet")]
        by_key = defaultdict(list)
        for name in sorted(names):
            by_key[name.partition("-")[0]].append(name)
        return by_key

    def add_shard(self, key: str, first_seed: int, content: bytes) -> str:
        """Store a shard, and return its name."""
        name = f"{key}-{first_seed:06d}-{_checksum(content)}.parquet"
        if self.path is None:
            self._shards[name] = content
        else:
            (self.path / SHARDS).mkdir(exist_ok=True)
            with replacing(self.path / SHARDS / name) as scratch:
                scratch.write_bytes(content)
        return name

    def read_shard(self, name: str, *, check: bool = True) -> bytes:
        """Return a shard's bytes, after comparing them with the checksum in its name."""
        if self.path is None:
            return self._shards[name]
        path = self.path / SHARDS / name
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            raise InputError(
                f"{self.path} has changed since these results were opened, by a rerun perhaps; "
                "open it again with load()"
            ) from None
        if check and not name.endswith(f"-{_checksum(content)}.parquet"):
            raise DamagedShardError(
                f"{path} is damaged: it differs from its checksum. Repeat the command that made "
                "the study, which sets the shard aside and redoes its runs"
            )
        return content

    def tidy_journals(self, keys: Collection[str]) -> None:
        """Delete the journals of experiments other than these, and their folder if empty."""
        if self.path is not None and (self.path / JOURNALS).is_dir():
            for file in (self.path / JOURNALS).iterdir():
                if file.name.partition("-")[0] not in keys and file.suffix in (".jsonl", ".state"):
                    file.unlink()
            with contextlib.suppress(OSError):
                (self.path / JOURNALS).rmdir()

    def set_aside(self, name: str) -> None:
        """Take a shard out of the study without deleting it."""
        if self.path is None:
            del self._shards[name]
        else:
            (self.path / SET_ASIDE).mkdir(exist_ok=True)
            (self.path / SHARDS / name).replace(self.path / SET_ASIDE / name)
