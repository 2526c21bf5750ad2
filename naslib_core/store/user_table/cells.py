"""What cells mean: results as numbers, choices and seeds as labels, and the states of trials."""

from __future__ import annotations

import math
import re
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from naslib_core.errors import InputError, quoted
from naslib_core.store.user_table.reading import Columns, matches

MOST_VALUES = 10_000

Labels = tuple[list[Any], Any]
"""A column's distinct values, and each row's index into them."""

_WORDS_AMONG_NUMBERS = r"(?i)none|null|off|auto|default|all|full|same|inactive"
_CODE = r"0[0-9]+|[+-]?[0-9]{30}.*"  # no quantity: the ops `012`, or more digits than any count
_LIST = r"[1-9][0-9]*((, ?| )[1-9][0-9]*)+"
_PLAIN = r"-?[0-9]+([.,](0|[0-9]*[1-9]))?(e-[0-9]+)?"
_NO_RESULT = r"^(?i:|[+-]?(nan|inf|infinity)|na|nat|n/a|<na>|null|none|#n/a|#num!)$"
_DURATION = r"^((\d+ days?,? )?\d+:\d\d:\d\d(\.\d+)?|P\d+DT[\d.HM]+S|([\d.]+ ?(h|min|ms?|s) ?)+)$"
_FINISHED = "completed?|finished|terminated|done|ok|success|succeeded"
_UNFINISHED = "pruned|running|waiting|pending|scheduled|killed|paused|abandoned|cancell?ed"
_FAILED = "fail|failed|crashed|error|errored"
_MINUS = "\N{MINUS SIGN}"
_BLANKS = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_GROUPING = {mark: f"[{other}{_BLANKS}'\u2019]" for mark, other in (".,", ",.")}
_NUMBER = {
    mark: f"^[+{_MINUS}-]?(([0-9]+|[1-9][0-9]{{0,2}}({grouping}[0-9]{{3}})+)([{mark}][0-9]*)?"
    f"|[{mark}][0-9]+)([eE][+{_MINUS}-]?[0-9]{{1,3}}|[{_BLANKS}]?%)?$"
    for mark, grouping in _GROUPING.items()
}
"""The spellings of a number under each decimal mark."""


def states(columns: Columns, column: str) -> tuple[Any, Any] | None:
    """Mark the unfinished trials and the failed ones, if the column holds a tuner's states."""
    cells, words = columns.cells[column].cast(pa.string()), (_FINISHED, _UNFINISHED, _FAILED)
    done, under_way, failed = (matches(cells.fill_null(""), rf"(?i)^(\w+\.)?({w})$") for w in words)
    return (under_way, failed) if done.any() or (under_way | failed).all() else None


def decimal_mark(columns: Columns, names: Sequence[str]) -> str:
    """Return the mark that the number columns show, and refuse to guess where they show none."""
    shown: dict[str, tuple[str, int]] = {}
    for column in (name for name in names if columns.cells[name].type == pa.string()):
        cells = columns.cells[column]
        point, comma = (matches(cells, pattern) for pattern in _NUMBER.values())
        # `93.125` is no thousand in a file that commas or tabs separate, unless other cells say so.
        both = point & comma & matches(cells, "[.,]" if columns.separator == ";" else ",")
        for mark, rows in ((".", point & ~comma), (",", comma & ~point), ("either", both)):
            if rows.any():
                shown.setdefault(mark, (column, int(rows.argmax())))
    if "." in shown and "," in shown:
        column, at = shown["."]
        other = f"{quoted(columns.cells[column][at].as_py())} in row {columns.rows[at]}"
        complaint = f", with a decimal comma, but {other} has a point; write all numbers alike"
        raise columns.error(*shown[","], complaint)
    if list(shown) == ["either"]:
        complaint = ", whose mark may set off decimals or thousands; give decimal='.' or ','"
        raise columns.error(*shown["either"], complaint)
    return "," if "," in shown else "."


def numbers(columns: Columns, column: str, mark: str, unit: str) -> tuple[Any, bool]:
    """Return a column's numbers, NaN where it has none, and whether they had per cent signs.

    ``93%`` is 0.93 unless the unit is ``%``. With the unit ``seconds``, durations are read too.
    """
    cells, percent = columns.cells[column], False
    if cells.type == pa.string():
        present = ~matches(cells, _NO_RESULT)
        if unit == "seconds" and matches(cells, _DURATION)[present].all():
            times = pd.to_timedelta(cells.to_numpy(), errors="coerce").total_seconds()
            if not (present & times.isna()).any():
                return np.array(times), False
        for at in np.flatnonzero(present & ~matches(cells, _NUMBER[mark]))[:1]:
            remedy = "correct it, or leave it empty if there is no result"
            raise columns.error(column, at, f", which is not a number such as 93{mark}25; {remedy}")
        signed = matches(cells, "%$")
        percent = bool(signed.any())
        for at in np.flatnonzero(percent & present & ~signed)[:1]:
            raise columns.error(column, at, ", but other rows have a % sign; write all alike")
        cells = pc.replace_substring_regex(pc.if_else(present, cells, "nan"), _GROUPING[mark], "")
        for old, new in ((mark, "."), (_MINUS, "-"), ("%", "" if unit == "%" else "e-2")):
            cells = pc.replace_substring(cells, old, new)
    values = cells.cast(pa.float64(), safe=False).to_numpy()
    return np.where(np.isfinite(values), values + 0.0, np.nan), percent


def distinct(columns: Columns, column: str, empty: str = "") -> Labels:
    """Return a column's texts in order of appearance. Only ``empty`` can fill an empty cell."""
    cells = columns.cells[column].cast(pa.string()).fill_null("").combine_chunks()
    encoded = cells.dictionary_encode()
    texts, codes = [t or empty for t in encoded.dictionary.to_pylist()], encoded.indices.to_numpy()
    if "" in texts:
        remedy = "; fill it in, with a word such as 'none' where nothing applies, or remove the row"
        raise columns.error(column, np.argmax(codes == texts.index("")), remedy)
    return texts, codes


def labels(columns: Columns, column: str, mark: str, role: str) -> Labels:
    """Return a column's sorted values. Its role is ``seed``, ``choice`` or ``categorical``."""
    # Optuna, scikit-learn, MLflow and Ray Tune leave a setting empty where it does not apply.
    tuned = role != "seed" and re.match("(params?|config)[_./]", column)
    texts, codes = distinct(columns, column, "inactive" if tuned else "")
    if role != "seed" and len(texts) > MOST_VALUES:
        raise InputError(
            f"{columns.source}: column {column!r} has {len(texts):,} different values, over the "
            f"limit of {MOST_VALUES:,} for a choice; leave it out if it is a result or identifier"
        )
    typed = columns.cells[column].type != pa.string()
    values = [_meaning(text, "." if typed else mark) for text in texts]
    numeric = np.array([type(value) in (int, float) for value in values])
    of_numbers = numeric[codes].mean() > 0.5
    if role != "seed" and not typed and _are_names(texts, values, mark, role, of_numbers):
        values, of_numbers = list(map(_word, texts)), False
    elif role == "choice" and not typed:
        _warn_of_versions(columns, column, texts)
    # Each slip would quietly become a value of its own.
    spellings: dict[str, int] = {}
    strict = role == "choice" or (role == "seed" and not all(t.startswith("#") for t in texts))
    passing = f"{_WORDS_AMONG_NUMBERS}|{_CODE}" + "|nan?" * bool(tuned)
    for code, word in ((code, word) for code, word in enumerate(values) if isinstance(word, str)):
        read = unicodedata.normalize("NFKC", word).casefold().removesuffix(".")
        other, remedy = spellings.setdefault(read, code), "; correct it"
        if word.startswith("#") and (strict or of_numbers or word[1:] in texts):
            complaint = ", which looks like a comment or Excel's error (a comment starts '# ')"
        elif role != "choice":
            continue
        elif values[other] != word:
            row = columns.rows[np.argmax(codes == other)]
            complaint = f", but row {row} has {quoted(values[other])}"
        elif of_numbers and not re.fullmatch(passing, word):
            complaint = ", but most rows have a number"
        elif re.search("[\x00-\x1f]", word):
            complaint = ", which has a control character, as a terminal's colours do"
        else:
            continue
        remedy += f" or, if it is meant, give categorical=[{column!r}]" * (role == "choice")
        raise columns.error(column, np.argmax(codes == code), complaint + remedy)
    # By type first: True equals 1, and words cannot be compared with numbers.
    keys = [(isinstance(value, str), isinstance(value, bool), value) for value in values]
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    recode = np.array([ranks[key] for key in keys], dtype=np.min_scalar_type(len(ranks)))
    return [key[2] for key in ranks], recode[codes]


def _warn_of_versions(columns: Columns, column: str, texts: list[str]) -> None:
    for text in texts:
        if re.fullmatch(r"[1-9][0-9]*\.[1-9]0+", text) and text.rstrip("0") in texts:
            warnings.warn(
                f"{columns.source}: column {column!r} has {text.rstrip('0')} and {text}, which "
                f"count as one number; if they are two labels, give categorical=[{column!r}]",
                stacklevel=6,
            )


def _are_names(texts: list[str], values: list[Any], mark: str, role: str, of_numbers: bool) -> bool:
    """Say whether reading a column's cells as numbers would change what they say."""
    numerals = {t: v for t, v in zip(texts, values, strict=True) if type(v) in (int, float)}
    marked = [text for text in texts if re.search("[0-9](, ?| )[0-9]", text)]
    # `128,128` lists two widths, whereas `1,024`, `2,5` and a `1,536` beside `512` are numbers.
    if len({text in numerals for text in marked}) > 1:
        return True
    whole = all(type(value) is int for text, value in numerals.items() if text not in marked)
    if marked and whole and all(re.fullmatch(_LIST, text) for text in marked):
        small = all(t in numerals and re.search("^.[, ][0-9]+$|,.$", t) for t in marked)
        if not small or (mark == "." and (role == "categorical" or len(marked) == len(numerals))):
            return True
    words = [v for v in values if isinstance(v, str) and not re.fullmatch(_WORDS_AMONG_NUMBERS, v)]
    plain = all(re.fullmatch(_PLAIN, text) for text in numerals)
    merged = len(set(numerals.values())) < len(numerals)
    return (role == "categorical" or (bool(words) and not of_numbers)) and (merged or not plain)


def _word(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def _meaning(text: str, mark: str) -> str | bool | int | float:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for tried in (mark, "."):
        if len(text) < 100 and re.match(_NUMBER[tried], text) and not re.fullmatch(_CODE, text):
            plain = re.sub(_GROUPING[tried], "", text).replace(tried, ".").replace(_MINUS, "-")
            if plain.lstrip("+-").isdigit():
                return int(plain)
            if math.isfinite(number := float(plain.replace("%", "e-2"))):
                return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return _word(text)
