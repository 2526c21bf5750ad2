"""Reading the wanted columns of a file or a data frame, and remembering where each row stood."""

from __future__ import annotations

import csv
import functools
import io
import json
import lzma
import os
import re
import unicodedata
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_core.space.labels import label_of

MOST_BYTES, MOST_ROWS, MOST_LINE_CHARACTERS, MOST_TITLE_LINES = 2**32, 20_000_000, 1_000_000, 100
ABOUT_TRIALS = ("state", "status", "trialstate", "trialstatus", "number")
"""Columns of a tuner's export, which are read unasked."""

_SUMMARY = r"(?i)^((grand )?totals?|sum|mean|average|median|std):?$"
_NUMERAL = r"^[-+]?[.,]?[0-9][-+0-9.,eE%]*$"
_KINDS = (r"^ *-?[0-9]+ *$", r"^ *-?[0-9]*[.,][0-9]", r"^ *[^-+0-9., ]")  # whole, fraction, word
_REMARK = r"^\s*(#+(\s|$)|(//|%|;|--) +\S|```)"
_COMMENT, _EXCEL_ERROR = rf"{_REMARK}|^\s*#", r"^#(N/A|[A-Z/0]+[!?])$"
_UNREAD = r"(?i)\.(xls[xm]?|ods|numbers|pkl|pickle|feather|arrow|rds|tgz|tar(\.\w+)?)$"
_PARQUET, _JSON = r"(?i)\.(parquet|pq)(\.gzip|\.snappy)?$", r"(?i)\.(nd)?jsonl?(\.(\w?z\w*))?$"
_split = functools.partial(csv.reader, skipinitialspace=True)


@dataclass
class Columns:
    """Arrow columns by the names asked for. Text has no blanks around it, and no nulls."""

    source: str
    cells: Any
    rows: Any
    """Each row's number: its line in a text file, and elsewhere its place, counted from 1."""
    separator: str = ""

    def place(self, *indices: int) -> str:
        """Return the start of a message about some rows."""
        numbers = " and ".join(map(str, sorted({int(self.rows[i]) for i in indices})))
        return f"{self.source}, row{'s' * (' ' in numbers)} {numbers}"

    def error(self, column: str, index: Any, complaint: str) -> InputError:
        """Return the error for one cell."""
        cell = self.cells[column][int(index)].as_py()
        held = "is empty" if cell in ("", None) else f"holds {quoted(cell)}"
        return InputError(f"{self.place(index)}: column {column!r} {held}{complaint}")


def matches(cells: Any, pattern: str) -> Any:
    """Mark the cells of an Arrow column of text in which a regular expression is found."""
    return pc.match_substring_regex(cells, pattern).to_numpy()


def read_columns(source: Path | pd.DataFrame, wanted: Sequence[str], encoding: str) -> Columns:
    """Read these columns of a data frame, or of a file of Parquet, JSON or separated text."""
    if isinstance(source, pd.DataFrame):
        return _from_frame("the data frame", source, wanted)
    if re.search(_UNREAD, source.name) or os.path.isdir(source):
        raise InputError(f"{source} is not read; save it as CSV, or pass it as a pandas DataFrame")
    try:
        if not source.is_file():
            raise InputError(f"there is no file at {source}")
        _limit(source, 0, source.stat().st_size)
        if re.search(_PARQUET, source.name):
            with pq.ParquetFile(source) as file:
                _limit(source, file.metadata.num_rows)
                names = file.schema_arrow.names
                names = [names[i] for i in _places(str(source), names, wanted).values()]
                table = file.read(names, use_threads=False)
            frame = table.to_pandas(ignore_metadata=True, split_blocks=True, self_destruct=True)
            return _from_frame(str(source), frame, wanted)
        name, stream = _unpacked(source)
        if re.search(_JSON, name):
            frame = _json_frame(_text(source, stream, encoding, lines=False).decode(), wanted)
            return _from_frame(str(source), frame, wanted)
        return _from_text(source, _text(source, stream, encoding, lines=True), wanted)
    except InputError:
        raise
    except UnicodeError:
        raise InputError(
            f"{source} is not text in the encoding {encoding.removesuffix('-sig')}; save it as "
            "UTF-8, or give its encoding, such as encoding='cp1252' or encoding='utf-16'"
        ) from None
    except Exception as error:  # each decoder, decompressor and parser has errors of its own
        raise InputError(f"cannot read {source}: {error}") from error


def _limit(source: object, rows: int, size: int = 0) -> None:
    if rows > MOST_ROWS or size > MOST_BYTES:
        limits = f"{MOST_ROWS:,} rows and {MOST_BYTES >> 30} GiB"
        raise InputError(f"{source} is over the limit for a table: {limits}; keep fewer rows")


def _folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()


def _places(where: str, header: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    """Return where each name stands: as it is spelled or, failing that, as it reads."""
    names, found = [name.strip() for name in header], dict[str, int]()
    folded = [None if name in wanted else _folded(name) for name in names]
    for column in wanted:
        places = [i for i, name in enumerate(names) if name == column.strip()]
        places = places or [i for i, name in enumerate(folded) if name == _folded(column)]
        if not places:
            hint = did_you_mean(column, [name for name in names if name not in wanted])
            known = f"The columns: {quoted([name for name in names if name], 600)}"
            raise InputError(f"{where}: there is no column {quoted(column)}{hint} {known}")
        if len(places) > 1:
            both = f"columns {places[0] + 1} and {places[1] + 1}"
            raise InputError(f"{where}: {both} are both called {quoted(column)}; rename one")
        if places[0] in found.values():
            raise InputError(f"{where}: column {quoted(column)} is asked for twice; drop one")
        found[column] = places[0]
    unasked = {name: i for i, name in enumerate(folded) if i not in found.values()}
    return {name: unasked[name] for name in ABOUT_TRIALS if name in unasked} | found


def _from_frame(source: str, frame: pd.DataFrame, wanted: Sequence[str]) -> Columns:
    """Keep columns of numbers, and turn all others into the text that a CSV file would hold."""
    _limit(source, len(frame))
    frame = frame.reset_index([n for n in frame.index.names if n and n not in frame.columns])
    names = ["_".join(map(str, n)).rstrip("_") if type(n) is tuple else str(n) for n in frame]
    columns = {}
    for column, place in _places(source, names, wanted).items():
        if (cells := frame.iloc[:, place]).dtype.kind in "iuf":
            columns[column] = pa.array(cells)
        else:
            texts = cells if cells.dtype == "str" else cells.astype(object).map(label_of, "ignore")
            columns[column] = pc.utf8_trim_whitespace(pa.array(texts, pa.string()).fill_null(""))
    filled = frame.notna().any(axis=1).to_numpy(bool)
    table = pa.table(columns) if filled.all() else pa.table(columns).filter(filled)
    return Columns(source, table, np.flatnonzero(filled) + 1)


class _Numeral(str):
    """A JSON number as it is spelled, also when a list that holds it is printed."""

    __repr__ = str.__str__


def _json_frame(text: str, wanted: Sequence[str]) -> pd.DataFrame:
    """Read an object on each line, or any layout of ``to_json``."""
    decoder = json.JSONDecoder(parse_float=_Numeral, parse_int=_Numeral)
    data, end = decoder.raw_decode(text := re.sub(r"(?m)^[ \t]*(#|//|``).*", "", text).strip())
    if end < len(text):
        data = decoder.decode("[" + re.sub(r"}(?=\s*\n\s*{)", "},", text) + "]")
    elif isinstance(data, dict) and data.keys() >= {"columns", "data"}:
        data = [dict(zip(data["columns"], row, strict=True)) for row in data["data"]]
    elif isinstance(data, dict) and not set(map(_folded, data)) & set(map(_folded, wanted)):
        lists = [part for part in data.values() if isinstance(part, list)]
        data = lists[0] if len(lists) == 1 else list(data.values())
    elif isinstance(data, dict) and all(isinstance(part, dict | list) for part in data.values()):
        data = pd.DataFrame(data).to_dict("records")
    frame = pd.json_normalize(data)
    # Optuna's times: `to_json` writes durations in the unit of its dates, by default milliseconds.
    if "duration" in frame and re.fullmatch(r"\d{13}", str(frame.get("datetime_start", [""])[0])):
        frame["duration"] = frame["duration"].map("{}ms".format, na_action="ignore")
    return frame


def _unpacked(path: Path) -> tuple[str, Any]:
    """Return the name of the table in a file that may be compressed, and a stream of its bytes."""
    if path.suffix.lower() != ".zip":
        opened = lzma.open if path.suffix.lower() == ".xz" else pa.input_stream
        return path.name, opened(str(path))
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not re.search("^__MACOSX/|/$", n)]
        if len(names) != 1 or re.search(f"{_UNREAD}|{_PARQUET[4:]}", names[0]):
            raise InputError(f"{path} holds {quoted(names)}; give an archive of one table as text")
        return names[0], archive.open(names[0])


def _text(path: Path, stream: Any, encoding: str, *, lines: bool) -> bytes:
    """Return a stream's text in UTF-8, with plain line ends."""
    text, rows = io.BytesIO(), 0
    with stream, io.TextIOWrapper(stream, encoding) as file:
        while block := file.read(MOST_LINE_CHARACTERS):
            if "\0" in block:
                raise UnicodeError
            if lines and len(block) == MOST_LINE_CHARACTERS and "\n" not in block:
                limit = f"the limit of {MOST_LINE_CHARACTERS:,} characters"
                raise InputError(f"{path}, row {rows + 1} is over {limit}")
            text.write(block.encode())
            _limit(path, rows := rows + block.count("\n"), text.tell())
    return text.getvalue()


def _header(path: Path, head: list[str], wanted: Sequence[str]) -> tuple[str, int, list[str], int]:
    """Find the first row with most of the wanted names.

    Return its separator, its last line, its names, and how many cells the rows below usually have.
    """
    keys, candidates = set(map(_folded, wanted)), []
    for separator in ",\t;| ":
        reader = _split(head[: MOST_TITLE_LINES + 1], delimiter=separator)
        for cells in filter(any, reader):
            # Blanks come last: any title has them, and may well mention the columns.
            found = len(keys.intersection(map(_folded, cells)))
            rank = (found, separator != " ", len(cells) > 1, not cells[0].startswith("# "))
            candidates.append((rank, separator, reader.line_num, cells))
    if not candidates:
        raise InputError(f"{path} has no table; it needs a row of column names, then the results")
    _, separator, above, header = max(candidates, key=lambda candidate: candidate[0])
    rows = [r for r in _split(head[above:], delimiter=separator) if any(r) and r != header]
    rows = [row for row in rows if not re.match(_COMMENT, row[0])] or [header]
    header, usual = header[separator == " " and header[0] == "#" :], mode(map(len, rows))
    # R's write.table and pandas's to_string give the column of row names no cell in the header.
    if usual == len(header) + 1 and any(row[-1] for row in rows):
        names, below = [row[0] for row in rows], "".join(head[above:])
        counted = set(names) in ({str(i + start) for i in range(len(names))} for start in (0, 1))
        words = head[above - 1][0] == below[:1] == '"' and len(set(names)) == len(names)
        if words or (counted and (separator != "," or "." in below)):
            header = ["", *header]
    return separator, above, header[: max(i + 1 for i, name in enumerate(header) if name)], usual


def _from_text(path: Path, text: bytes, wanted: Sequence[str]) -> Columns:
    # A quotation mark that a remark leaves open would swallow the rows below.
    text = re.sub(rb'(?m)^ *# .*[,;| \t]"[^",\n][^"\n]*$', b"", text) if b"# " in text else text
    head = [line.decode().rstrip(" \n") + "\n" for line in islice(io.BytesIO(text), 200)]
    separator, above, header, usual = _header(path, head, wanted)
    places = _places(f"{path}, row {above}", header, wanted)
    text = b"".join(text.split(b"\n", above)[above:]) + b"\n\n"
    # Arrow would take padding for cells: blanks before a cell, and separators that end each row.
    padding = r"(?m)^ +| +$| +(?= )" if separator == " " else f' (?<=[{separator}] ) *(?="[^"])'
    text = re.sub(padding.encode(), b"", text)
    text = text.replace(f"{separator * (usual - len(header))}\n".encode(), b"\n")
    table, lines, ragged = _records(path, text, separator, above, len(header))
    del text
    last = len(header) if separator == " " else max(places.values())
    padded = _padded(path, ragged, table, header, last)
    table = pa.concat_tables([table, pa.Table.from_pylist(list(padded.values()), table.schema)])
    lines = np.append(lines, list(padded)).astype(np.int32)
    # Empty rows, a Markdown table's rule and the header again have no filled cell.
    filled = [~matches(table[i], f"^([- :]*| *{re.escape(n)} *)$") for i, n in enumerate(header)]
    comment = matches(table[0], _COMMENT) & ~matches(table[0], _EXCEL_ERROR)
    # A `#1` may be a run's name where all rows have one, or a label where the column is wanted.
    if 0 in places.values() or comment[filled[0]].all():
        comment &= matches(table[0], _REMARK) | ~np.any(filled[1:], axis=0)
    keep = np.any(filled, axis=0) & ~comment
    # An op may be called `mean`, but would hardly stand just once, at the foot of the table.
    firsts, lines = table[0].filter(keep), lines[keep]
    for at in np.argsort(lines)[-3:] if len(lines) > 3 else ():
        word = firsts[at].as_py()
        if re.match(_SUMMARY, word) and matches(firsts, f"^{word}$").sum() == 1:
            summary = f"{path}, row {lines[at]} starts with {word!r} and looks like a summary"
            raise InputError(f"{summary}; remove it or, if it is a result, move it to the top")
    columns = {name: pc.utf8_trim_whitespace(table[i].filter(keep)) for name, i in places.items()}
    return Columns(str(path), pa.table(columns), lines, separator)


def _padded(
    path: Path, ragged: dict[int, list[str]], table: Any, header: list[str], last: int
) -> dict[int, dict[str, str]]:
    """Return the rows of another width that hold results, if a shift of their cells would show.

    So a row may lack remarks after the ``last`` wanted column if it ends in a number, and either
    most rows are as short or its cells look like their columns. It may end in further separators
    if no row's last cell is empty.
    """
    numeric = [i for i, cells in enumerate(table) if ragged and matches(cells, _NUMERAL).any()]
    width, padded = len(header), {}
    fewest = 1 + max(*numeric, last) if numeric else width
    dense = numeric and (matches(table[-1], ".") >= matches(table[numeric[0]], ".")).all()
    fits = functools.cache(lambda column, kind: matches(table[column], kind).any())
    rare = sum(len(row) >= fewest for row in ragged.values()) <= matches(table[0], ".").sum()
    for line, row in ragged.items():
        if not "".join(row).strip() or re.match(_COMMENT, row[0]) or row in (header, header[1:]):
            continue
        odd = (re.match(k, c) and not fits(i, k) for i, c in enumerate(row) for k in _KINDS)
        if len(row) < width and (
            len(row) < fewest or not re.match(_NUMERAL, row[-1]) or (rare and any(odd))
        ):
            count = f"{len(row)} of the header's {width} cells: {quoted(row)}"
            raise InputError(f"{path}, row {line} has {count}; complete or remove it")
        if len(row) > width and (any(row[width:]) or not dense):
            count = f"{len(row)} cells, but the header has {width}: {quoted(row)}"
            remedy = "quote any that holds the separator, or give a column of row names a name"
            raise InputError(f"{path}, row {line} has {count}; {remedy}")
        padded[line] = dict(zip(table.column_names, row + [""] * width, strict=False))
    return padded


def _records(
    path: Path, text: bytes, separator: str, above: int, width: int
) -> tuple[Any, Any, dict[int, list[str]]]:
    """Return the rows of this width, their line numbers, and the other rows by theirs."""
    names, others = list(map(str, range(width))), dict[int, str]()
    parsing = pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
    parsing.delimiter = separator
    parsing.invalid_row_handler = lambda row: others.update({row.number - 1: row.text}) or "skip"
    reading = pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**22)
    as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    table = pyarrow.csv.read_csv(pa.BufferReader(text), reading, parsing, as_text)
    lines: Any = np.arange(len(table) + len(others)) + above + 1
    if len(lines) != text.count(b"\n"):  # a cell spans lines, or a quotation mark was left open
        reader = _split(io.StringIO(text.decode()), delimiter=separator, strict=True)
        lines = [above + 1]
        try:
            lines.extend(above + reader.line_num + 1 for _ in reader)
        except csv.Error as error:
            raise InputError(f"{path}, row {lines[-1]}: {error}; check its quotes") from None
    ragged = {lines[i]: next(_split([row], delimiter=separator)) for i, row in others.items()}
    return table, np.delete(lines, list(others))[: len(table)], ragged
