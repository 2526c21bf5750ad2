"""``load_table``: which column is what, and the space that the choices span."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, get_type_hints

import numpy as np
import pandas as pd
import pydantic

from naslib_core.benchmark import Card, Metric, Recording, Table
from naslib_core.benchmark.metric import MAXIMIZE_BY_DEFAULT, checked_maximize
from naslib_core.errors import InputError, explain, one_line, quoted
from naslib_core.registry.lookup import get_space
from naslib_core.space import Choice, GraphSpace, Space
from naslib_core.store.table_file import SUFFIX, read_table
from naslib_core.store.user_table import arranging, cells
from naslib_core.store.user_table.arranging import KEYS
from naslib_core.store.user_table.reading import read_columns

MOST_COLUMNS, MOST_FIDELITIES = 256, 10_000
_ENDING = r"(?i)\.(csv|tsv|txt|(nd)?jsonl?|parquet)$"


def load_table(
    path: str | os.PathLike[str] | pd.DataFrame,
    *,
    choices: Sequence[str] = (),
    valid: str = "",
    test: str | None = None,
    seconds: str | None = None,
    seed: str | None = None,
    fidelity: str | None = None,
    maximize: bool = MAXIMIZE_BY_DEFAULT,
    name: str | None = None,
    categorical: Sequence[str] = (),
    measures: Sequence[str] | Mapping[str, str] = (),
    unit: str = "",
    resumable: bool = True,
    incomplete: Literal["refuse", "drop", "fail"] = "refuse",
    space: str | Space | None = None,
    architecture: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8-sig",
) -> Table:
    """Return the results in a CSV, TSV, JSON or Parquet file, or in a data frame, as a benchmark.

    A row is one training's result at one fidelity. An empty, NaN or infinite result is a failed
    training. The table may cover only part of its grid; methods then see only its rows. The order
    of rows changes nothing. Trials that a tuner pruned or has not finished are left out.

    Args:
        path: The file, which may be compressed, or a pandas ``DataFrame``. An ``.arrow`` file
            that ``tabulate`` wrote takes only ``name`` and ``space``.
        choices: The columns that make an architecture. Those that hold numbers are ordered.
        valid: The column of validation results, which methods see.
        test: The column of test results, which they do not.
        seconds: The column of seconds or durations, counted from the start of the training.
        seed: The column that tells an architecture's trainings apart.
        fidelity: The column of epochs, or of other positive whole numbers that cost grows with.
        maximize: Whether higher results are better. Give it unless ``valid`` names a score.
        name: The benchmark's name. The default is the file's, without its ending.
        categorical: Choices whose values are only labels, such as numbered ops. They are not
            ordered, and may mix numbers with words.
        measures: Columns that a study may make objectives, or a mapping of names to columns.
            Those named ``parameters`` and ``multiply_adds`` are known without training.
        unit: The results' unit. ``93%`` in a cell is 0.93, unless the unit is ``"%"``.
        resumable: Whether a seed's rows are one learning curve, so that a method that continues a
            training pays only the difference. If not, each row is a training of its own.
        incomplete: What to do with a training that lacks a row for some fidelity: ``"refuse"``
            the file, ``"drop"`` the training, or let it ``"fail"`` there.
        space: A space, or its name, in place of ``choices``. Methods then see its graphs.
        architecture: The column with each architecture in that space's notation.
        decimal: The decimal mark, where the file leaves it open.
        encoding: The text's encoding.

    Raises:
        InputError: With the row and the column of what cannot be read.

    Examples:
        >>> import pandas as pd
        >>> frame = pd.DataFrame({
        ...     "width": [16, 16, 32, 32], "depth": [1, 2, 1, 2], "accuracy": [81, 85, 84, 88],
        ... })
        >>> table = nas.load_table(frame, choices=["width", "depth"], valid="accuracy")
        >>> table.space.size, table.best.valid
        (4, 88.0)
    """
    passed, defaults = dict(locals()), load_table.__kwdefaults__ or {}
    given = _checked({key: passed[key] for key in defaults if passed[key] is not defaults[key]})
    if not isinstance(path, str | os.PathLike | pd.DataFrame):
        raise InputError(f"path={quoted(path)} must name a file, or be a pandas DataFrame")
    source = path if isinstance(path, pd.DataFrame) else Path(path).expanduser()
    stated = {k: v for k, v in given if v != defaults[k] and v not in ([], {})}
    if isinstance(source, Path) and source.suffix == SUFFIX and not valid:
        for key in stated.keys() - {"name", "space"}:
            unused = f"{key}={quoted(stated[key])} has no effect"
            raise InputError(f"{path} describes itself, so {unused}; give only name= or space=")
        table = read_table(source, space=get_space(space) if isinstance(space, str) else space)
        if name:
            table.name, table.origin = name, table.origin and {**table.origin, "name": name}
        return table
    _check_roles(given)
    higher = checked_maximize(maximize, valid, "load_table")
    table = _Loader(source, given).table(Metric(valid, unit=unit, maximize=higher))
    if isinstance(source, Path) and not isinstance(space, Space):
        stated |= {} if maximize is MAXIMIZE_BY_DEFAULT else {"maximize": maximize}
        table.origin = {"path": os.path.abspath(source), **stated}
    return table


def _checked(passed: dict[str, Any]) -> Any:
    """Return all the keyword arguments of ``load_table``, checked against its signature."""
    for key in passed.keys() & {"choices", "categorical", "measures"}:
        if isinstance(names := passed[key], Iterable) and not isinstance(names, Mapping):
            names = [names] if isinstance(names, str) else list(names)
            passed[key] = {str(name): name for name in names} if key == "measures" else names
    hints, defaults = get_type_hints(load_table), load_table.__kwdefaults__ or {}
    fields: Any = {key: (hints[key], default) for key, default in defaults.items()}
    config = pydantic.ConfigDict(arbitrary_types_allowed=True)
    try:
        given: Any = pydantic.create_model("load_table", __config__=config, **fields)(**passed)
    except pydantic.ValidationError as error:
        raise InputError(f"load_table: {explain(error, defaults)}") from None
    given.choices, given.categorical = list(given.choices), list(given.categorical)
    given.measures, given.name = dict(given.measures), given.name and one_line("name", given.name)
    return given


def _check_roles(given: Any) -> None:
    if not given.valid:
        raise InputError("load_table needs valid=, the name of the column of validation results")
    if not bool(given.choices) == (given.space is None) == (given.architecture is None):
        raise InputError(
            "give either choices=[...], the columns that make an architecture, "
            "or both space= and architecture=, the column with the space's text"
        )
    if max(len(given.choices), len(given.measures)) > MOST_COLUMNS:
        raise InputError(f"a table may have at most {MOST_COLUMNS} choices, and as many measures")
    for column in set(given.categorical) - set(given.choices):
        raise InputError(f"categorical names {column!r}, which is not among the choices")
    # A choice such as the depth may also be an objective, and a search may be on test data.
    roles = [*given.choices, given.architecture, given.seed, given.fidelity, given.seconds]
    roles += {given.valid, given.test}
    for column in (column for column in roles if column and roles.count(column) > 1):
        raise InputError(
            f"column {column!r} is given {roles.count(column)} times; give it one role"
        )
    if given.test != given.valid and given.test in given.measures.values():
        raise InputError(f"methods see measures, so the test column {given.test!r} cannot be one")


class _Loader:
    def __init__(self, source: Path | pd.DataFrame, given: Any) -> None:
        self.given, self.notes, self.failed = given, list[str](), None
        self.file = source.name if isinstance(source, Path) else None
        roles = {"valid": given.valid, "test": given.test, "seconds": given.seconds}
        roles |= {f"measure {name}": column for name, column in given.measures.items()}
        self.roles = {role: column for role, column in roles.items() if column}
        numeric = [*self.roles.values(), *filter(None, [given.fidelity])]
        wanted = [*given.choices, *filter(None, [given.architecture, given.seed]), *numeric]
        self.columns = columns = read_columns(source, list(dict.fromkeys(wanted)), given.encoding)
        unasked = set(columns.cells.column_names) - set(wanted)
        for column in sorted(unasked - {"number"}):
            if self.failed is None and (states := cells.states(columns, column)) is not None:
                done = ~states[0]
                self.failed, columns.rows = states[1][done], columns.rows[done]
                columns.cells = columns.cells.filter(done)
                self.notes += ["Pruned and unfinished trials are left out."] * (not done.all())
        self.numbered = self.failed is not None and "number" in unasked
        if not len(columns.rows):
            raise InputError(f"{columns.source} has its columns, but no rows of finished results")
        self.mark = given.decimal or cells.decimal_mark(columns, numeric)

    def table(self, metric: Metric) -> Table:
        given, columns = self.given, self.columns
        roles = {c: "categorical" if c in given.categorical else "choice" for c in given.choices}
        choices = {c: cells.labels(columns, c, self.mark, role) for c, role in roles.items()}
        space = get_space(given.space) if isinstance(given.space, str) else given.space
        if space is None:
            codes = pd.DataFrame({column: codes for column, (_, codes) in choices.items()})
            numbers = codes.groupby(given.choices).ngroup().to_numpy()
        else:
            parsed, numbers = self.parsed(space)
        fidelities, rungs = self.fidelities()
        rows = self.without_repeats(self.results().assign(architecture=numbers, fidelity=rungs))
        rows = arranging.completed(columns, rows, fidelities, given.resumable, given.incomplete)
        firsts = rows.index[~rows.architecture.duplicated()].to_numpy()
        if space is None:
            space, vectors = _spanned(choices, given.categorical, firsts)
        else:
            vectors = [parsed[number] for number in numbers[firsts].tolist()]
        rows, size = rows.assign(architecture=pd.factorize(rows.architecture)[0]), len(firsts)
        if len(fidelities) > 1 and given.resumable:
            self.notes += ["A seed's rows are taken as one learning curve, which may be resumed."]
        if given.incomplete != "refuse":
            fate = "are left out" if given.incomplete == "drop" else "count as failed there"
            self.notes += [f"Trainings without a row for some fidelity {fate}."]
        card = Card(
            summary=f"A table of {len(rows):,} results, read from {self.file or 'a data frame'}",
            notes=tuple(self.notes),
            searches_on_test="test" in rows and rows.valid.equals(rows.test),
        )
        name = given.name or re.sub(_ENDING, "", Path(self.file or "mine").stem)
        recordings = self.recordings(rows, size, fidelities)
        measures = {n: arranging.measure(rows, f"measure {n}", size) for n in given.measures}
        return Table(name, space, vectors, recordings, metric=metric, measures=measures, card=card)

    def parsed(self, space: Space) -> cells.Labels:
        """Return the canonical architectures of the column, sorted, and each row's among them."""
        column, found = str(self.given.architecture), []
        texts, codes = cells.distinct(self.columns, column)
        for code, text in enumerate(texts):
            try:
                found.append(space.canonical(space.parse(text)))
            except InputError as error:
                place = self.columns.place(int(np.argmax(codes == code)))
                raise InputError(f"{place}, column {column!r}: {error}") from None
        ranks = {architecture: rank for rank, architecture in enumerate(sorted(set(found)))}
        return list(ranks), np.array([ranks[architecture] for architecture in found])[codes]

    def fidelities(self) -> cells.Labels:
        """Return the distinct fidelities, and each row's among them."""
        if (column := self.given.fidelity) is None:
            return [1], 0
        values, _ = cells.numbers(self.columns, column, self.mark, "%")
        for at in np.flatnonzero(~((values >= 1) & (values < 2**31) & (values % 1 == 0)))[:1]:
            remedy = "add 1 if the first epoch is called 0, and scale fractions up"
            raise self.columns.error(column, at, f"; a fidelity is a whole number from 1: {remedy}")
        distinct, codes = np.unique(values, return_inverse=True)
        if len(distinct) > MOST_FIDELITIES:
            limit = f"{len(distinct):,} fidelities, over the limit of {MOST_FIDELITIES:,}"
            raise InputError(f"{self.columns.source}: column {column!r} has {limit}; keep fewer")
        return distinct.astype(int).tolist(), codes.astype(np.uint16)

    def results(self) -> pd.DataFrame:
        given, columns, read, percent = self.given, self.columns, {}, {}
        for role, column in self.roles.items():
            unit = "seconds" if column == given.seconds else given.unit
            read[role], percent[role] = cells.numbers(columns, column, self.mark, unit)
            if np.isnan(read[role]).all():
                raise InputError(f"{columns.source}: column {column!r} holds no number in any row")
        if given.test and given.unit != "%" and percent["test"] != percent["valid"]:
            raise InputError(
                f"{columns.source}: only one of {given.valid!r} and {given.test!r} has % signs; "
                "write both alike, or give unit='%' if both are percentages"
            )
        if self.failed is not None:
            read["valid"][self.failed] = read.get("test", read["valid"])[self.failed] = np.nan
        if given.seconds:
            read["seconds"][np.isnan(read["valid"]) & (read["seconds"] == 0)] = np.nan
            for at in np.flatnonzero(read["seconds"] <= 0)[:1]:
                complaint = "; a training takes more than 0 seconds. Leave an unknown time empty"
                raise columns.error(given.seconds, at, complaint)
        seed = cells.labels(columns, given.seed, self.mark, "seed")[1] if given.seed else 0
        return pd.DataFrame({**read, "seed": seed}, copy=False)

    def without_repeats(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Sort the rows, drop those that repeat another, and refuse those that contradict one."""
        given, columns = self.given, self.columns
        unique = rows.drop_duplicates() if rows.duplicated(KEYS).any() else rows
        clashing = unique[unique.duplicated(KEYS, keep=False)]
        if clashing.empty:
            return unique.sort_values(KEYS)
        if self.numbered and not (given.seed or given.fidelity):
            # A tuner may try a setting again, and each of its trials is a training.
            self.numbered, (_, trials) = False, cells.labels(columns, "number", ".", "seed")
            return self.without_repeats(rows.assign(seed=trials))
        pair = clashing.sort_values(KEYS, kind="stable")[:2]
        role = next(role for role in self.roles if pair[role].nunique(dropna=False) > 1)
        same = " and ".join(["architecture", *(key for key in KEYS[1:] if getattr(given, key))])
        unnamed = [f"{key}=" for key in KEYS[1:] if key not in same]
        unnamed += ["choices="] * bool(given.choices)
        remedy = f", or name the column that tells them apart in {' or '.join(unnamed)}"
        raise InputError(
            f"{columns.place(*pair.index)} have the same {same}, but {self.roles[role]!r} is "
            f"{' and '.join(map(str, pair[role]))}; remove one{remedy * bool(unnamed)}"
        )

    def recordings(self, rows: pd.DataFrame, size: int, fidelities: list[int]) -> list[Recording]:
        given, source = self.given, self.columns.source
        if given.resumable and given.seconds:
            arranging.refuse_falling_times(self.columns, rows, given.seconds)
        parts = [(rows, fidelities)]
        if not given.resumable:
            parts = [(rows[rows.fidelity == i], [n]) for i, n in enumerate(fidelities)]
        recordings = [arranging.recording(source, part, size, points) for part, points in parts]
        for part in recordings:
            # Without any time at the end there is no average to charge for an unknown one.
            for column, array in ((given.valid, part.valid), (given.seconds, part.seconds)):
                if column and np.isnan(part.mean(array)).all():
                    where = f"at fidelity {part.length}; remove those rows"
                    raise InputError(f"{source}: column {column!r} holds no number {where}")
        return recordings


def _spanned(labels: dict[str, cells.Labels], unordered: list[str], rows: Any) -> tuple[Space, Any]:
    """Return the space of the values in these rows, and the rows as its architectures."""
    choices, vectors = [], []
    for name, (every, codes) in labels.items():
        used, vector = np.unique(codes[rows], return_inverse=True)
        values = [every[code] for code in used.tolist()]
        numbers = all(type(value) in (int, float) for value in values)
        choices.append(Choice(name, values, ordered=numbers and name not in unordered))
        vectors.append(vector.astype(np.uint16))
    return GraphSpace.from_choices(choices), np.stack(vectors, axis=1)
