"""Putting converted tables into the cache, and opening them from there."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from naslib_core import Table, read_table, write_table
from naslib_core.data import DataSource, data_folder, read_card, remove_partial, replacing
from naslib_core.errors import InputError, MissingDataError

COMPACT = "compact"
UNOFFICIAL = "unofficial"
"""The edition of a file in a release's layout whose checksum is not the release's."""

_TRAININGS_OF = {"nasbench1shot1": "nasbench101/cifar10", "nmt-hpo-curves": "nmt-hpo/{}"}
"""For a family of tables that holds another benchmark's trainings, the name of that benchmark."""


def table_path(benchmark: str) -> Path:
    """Return where the table of a benchmark such as ``family/data-set`` is cached."""
    return data_folder() / "tables" / f"{benchmark}.arrow"


def open_table(name: str, command: str, device: str | None = None) -> Table:
    """Open a cached table, or name the command that makes it."""
    path = table_path(name)
    if not path.is_file():
        where = " (naslib data list says where to get the file)" if "PATH" in command else ""
        raise MissingDataError(
            f"{name} is not in the data cache {data_folder()}. Run: {command}{where}"
        )
    table = read_table(path)
    if table.name != name:
        raise InputError(f"{path} holds {table.name}, not {name}. Delete it and run: {command}")
    family, _, task = name.partition("/")
    if family in _TRAININGS_OF:
        table.lineage |= {_TRAININGS_OF[family].format(task)}
    return table.training_on(device)


def note_coverage(table: Table, *, held: int | None = None, whole: int | None = None) -> Table:
    """Say on its card if a table lacks part of its release, which by default is all its space."""
    held, whole = held or table.space.size, whole or table.space.unrestricted.size or 0
    if held < whole:
        share = f"{held:,} of {whole:,} architectures"
        note = f"This table is partial: it holds {share}, and regret is against the best of those."
        table.card = replace(
            table.card,
            edition=f"{table.card.edition}, partial ({share})",
            notes=(note, *table.card.notes),
        )
    return table


class TableSource(DataSource):
    """A source whose files become the cached tables named in ``tables``."""

    tables: tuple[str, ...]

    def installed(self) -> str | None:
        editions = {}
        for name in self.tables:
            with contextlib.suppress(InputError):
                editions[name] = read_card(table_path(name)).edition
        if len(editions) == len(self.tables) and len(set(editions.values())) == 1:
            return editions[self.tables[0]]
        return "; ".join(f"{name}: {edition}" for name, edition in editions.items()) or None

    def complete(self) -> bool:
        return all(table_path(name).is_file() for name in self.tables)

    def store(self, tables: Sequence[Table]) -> list[Path]:
        """Cache the tables, all or none, and never in place of ones that hold more."""
        from filelock import FileLock

        paths = [table_path(table.name) for table in tables]
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(data_folder() / f"{self.name}.lock"), contextlib.ExitStack() as renames:
            wanted = [pair for pair in zip(tables, paths, strict=True) if _supersedes(*pair)]
            for table, path in wanted:
                remove_partial(path.parent, path.name)
                write_table(table, renames.enter_context(replacing(path)))
        return [path for _, path in wanted]


def _supersedes(table: Table, path: Path) -> bool:
    try:
        old = read_table(path)
    except InputError:
        return True
    if table.card.edition == COMPACT:
        if old.card.edition != COMPACT and old.space.size >= table.space.size:
            warnings.warn(
                f"kept the {old.card.edition} edition of {table.name}, which holds more than the "
                f"compact one; to change editions, delete {path} first",
                stacklevel=2,
            )
            return False
    elif (
        old.space.size > table.space.size
        or old.recordings.keys() - table.recordings.keys()
        or (old.card.edition.startswith("official") and table.card.edition.startswith(UNOFFICIAL))
    ):
        raise InputError(
            f"this would replace {_extent(old)} by {_extent(table)}, so nothing was changed. "
            f"Delete {path} first, or set NASLIB_DATA to another folder"
        )
    return True


def _extent(table: Table) -> str:
    edition = table.card.edition.partition(",")[0]
    epochs = ", ".join(map(str, table.recordings))
    return f"{table.name} ({edition}; {table.space.size:,} architectures at {epochs} epochs)"


@contextlib.contextmanager
def expecting(path: Path, expected: str) -> Iterator[None]:
    """Turn whatever a foreign or broken file makes a reader raise into one message."""
    import lzma
    import tarfile
    import zipfile
    import zlib

    if not path.exists():
        raise InputError(f"there is nothing at {path}. Expected {expected}")
    containers = (
        OSError,
        EOFError,
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
    )
    contents = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RuntimeError)
    try:
        yield
    except MissingDataError:
        raise
    except (*containers, *contents) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"cannot import {path}: {reason[:400].rstrip('.')}. Expected {expected}"
        ) from error
