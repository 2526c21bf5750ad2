"""A table as one Arrow IPC file: a row an architecture, and its card in the schema's metadata."""

from __future__ import annotations

import json
import math
import os
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from naslib_core.benchmark import Card, Metric, Recording, Table
from naslib_core.errors import InputError
from naslib_core.registry import catalog
from naslib_core.registry.lookup import get_space, opener
from naslib_core.space import Space
from naslib_core.store.atomic import replacing
from naslib_core.store.space_json import describe_space, rebuild_space

FORMAT_VERSION = 1
SUFFIX = ".arrow"


def write_table(table: Table, path: str | os.PathLike[str], *, compress: bool = False) -> Path:
    """Write a table to a file that ``read_table`` opens.

    Args:
        table: The table. What ``Table.join`` added is left out.
        path: The file to write or replace. Give it the ending ``.arrow``.
        compress: Make the file smaller. It must then be read into memory, and cannot be mapped.

    Returns:
        The file's path.
    """
    arrays: dict[str, NDArray[Any]] = {"architecture": table.space.rows}
    for length, recording in table.recordings.items():
        arrays |= {f"{length}/{name}": array for name, array in recording.arrays().items()}
    arrays |= {f"measure/{name}": column for name, column in table._own_columns.items()}
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    header = {
        "format_version": FORMAT_VERSION,
        "name": table.name,
        "space": table.space.name,
        "template": describe_space(table.space.unrestricted),
        "metric": asdict(table.metric),
        "card": asdict(table.card),
        "pipeline": table.pipeline,
        "fingerprint": table.fingerprint,
        "lineage": sorted(table.lineage),
        "schedules": [
            {"checkpoints": recording.checkpoints, "averaged": recording.averaged}
            for recording in table.recordings.values()
        ],
        "columns": {
            name: {"dtype": array.dtype.str, "shape": array.shape, "crc32": zlib.crc32(array.data)}
            for name, array in arrays.items()
        },
    }
    text = json.dumps(header).encode()
    batch = pa.record_batch(
        [_column(array) for array in arrays.values()],
        names=list(arrays),
        metadata={"naslib": text, "naslib_crc32": str(zlib.crc32(text))},
    )
    options = pa.ipc.IpcWriteOptions(compression=pa.Codec("zstd", 19) if compress else None)
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    with (
        replacing(target) as scratch,
        pa.OSFile(str(scratch), "wb") as sink,
        pa.ipc.new_file(sink, batch.schema, options=options) as writer,
    ):
        writer.write_batch(batch)
    return target


def _column(array: NDArray[Any]) -> Any:
    kind = pa.from_numpy_dtype(array.dtype)
    flat = pa.Array.from_buffers(kind, array.size, [None, pa.py_buffer(array)])
    if array.ndim == 1:
        return flat
    return pa.FixedSizeListArray.from_arrays(flat, math.prod(array.shape[1:]))


def read_header(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return what a table file says of itself, without reading its values."""
    return _open(Path(path))[1]


def read_card(path: str | os.PathLike[str]) -> Card:
    """Return the card of a table file, without reading its values.

    Args:
        path: A file that ``write_table`` or ``tabulate`` wrote.
    """
    card = read_header(path)["card"]
    return Card(**{**card, "notes": tuple(card["notes"])})


def _open(path: Path) -> tuple[Any, dict[str, Any]]:
    if not path.is_file():
        raise InputError(f"there is no table file at {path}")
    try:
        reader = pa.ipc.open_file(pa.memory_map(str(path)))
        text = reader.schema.metadata[b"naslib"]
        header: dict[str, Any] = json.loads(text)
        newer = header["format_version"] > FORMAT_VERSION
        intact = newer or zlib.crc32(text) == int(reader.schema.metadata[b"naslib_crc32"])
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        raise _damaged(path) from error
    if newer:
        raise InputError(
            f"{path} has table format version {header['format_version']}, and this naslib-core "
            f"reads up to version {FORMAT_VERSION}; upgrade naslib-core"
        )
    if not intact:
        raise _damaged(path)
    return reader, header


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a table that naslib-core wrote; "
        "fetch, import or tabulate it again. A table of your own is read by load_table"
    )


def read_table(path: str | os.PathLike[str], *, space: Space | None = None) -> Table:
    """Return the table in a file that ``write_table`` or ``tabulate`` wrote.

    For a CSV file or another table of your own, use ``load_table``.

    Args:
        path: The file.
        space: The table's space. It is needed only for one that is not registered and has rules of
            its own, such as constraints.

    Examples:
        >>> path = nas.write_table(nas.get_benchmark("minibench/mnist1d"), "copy.arrow")
        >>> nas.read_table(path).space.size
        729
    """
    path = Path(path)
    reader, header = _open(path)
    try:
        batch = reader.get_batch(0)
        arrays = {name: _array(batch[name], **form) for name, form in header["columns"].items()}
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        raise _damaged(path) from error

    def under(prefix: str) -> dict[str, Any]:
        return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

    self_contained = space is None
    if space is None and header.get("template"):
        space = rebuild_space(header["template"], header["space"])
    if space is None and header["space"] not in {e.name for e in catalog().entries("space")}:
        raise InputError(
            f"{path} is a table of the space {header['space']!r}, which is not registered; "
            "install its plugin, or pass the space as space="
        )
    rows = arrays["architecture"]
    table = Table(
        header["name"],
        space or get_space(header["space"]),
        rows.astype(np.min_scalar_type(-int(rows.max()) - 1)) - 1,
        [Recording(**form, **under(f"{form['checkpoints'][-1]}/")) for form in header["schedules"]],
        metric=Metric(**header["metric"]),
        measures=under("measure/"),
        card=Card(**{**header["card"], "notes": tuple(header["card"]["notes"])}),
        pipeline=header["pipeline"],
    )
    table.fingerprint = header["fingerprint"]
    table.lineage |= set(header.get("lineage", ()))
    if table.pipeline is not None:
        table.open_pipeline = opener(table.pipeline)
    if self_contained:
        table.origin = {"path": str(path.resolve())}
    return table


def _array(column: Any, dtype: str, shape: list[int], crc32: int) -> NDArray[Any]:
    # Through the buffer, since pyarrow's own conversion imports pandas.
    array = np.frombuffer(column.buffers()[-1], dtype=dtype, count=math.prod(shape))
    if zlib.crc32(array.data) != crc32:
        raise ValueError("a column differs from its checksum")
    return array.reshape(shape)
