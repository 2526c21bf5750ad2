"""``load_table``: which column is what, and the space that the choices span."""

from __future__ import annotations

import os
import re
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pydantic

from naslib_core.benchmark import Card, Metric, Recording, Table
from naslib_core.benchmark.metric import LOWER_IS_BETTER
from naslib_core.errors import InputError, explain, one_line, quoted
from naslib_core.registry.lookup import get_space
from naslib_core.space import Architecture, Choice, GraphSpace, Space
from naslib_core.store.table_file import SUFFIX, read_table
from naslib_core.store.user_table import arranging, cells
from naslib_core.store.user_table.arranging import Incomplete, Integers, Rows
from naslib_core.store.user_table.sheet import Sheet, read_sheet
from naslib_core.typing import Floats

MOST_COLUMNS = 256
MOST_FIDELITIES = 10_000

_Name = Annotated[str, pydantic.StringConstraints(pattern=r"^[^\x00-\x1f]*\S[^\x00-\x1f]*$")]


class _Arguments(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, arbitrary_types_allowed=True, defer_build=True)

    choices: Annotated[list[_Name], pydantic.Field(max_length=MOST_COLUMNS)] = []
    valid: _Name
    test: _Name | None = None
    seconds: _Name | None = None
    seed: _Name | None = None
    fidelity: _Name | None = None
    maximize: pydantic.StrictBool = True
    name: _Name | None = None
    categorical: list[_Name] = []
    measures: Annotated[dict[_Name, _Name], pydantic.Field(max_length=MOST_COLUMNS)] = {}
    unit: str = ""
    resumable: pydantic.StrictBool = True
    incomplete: Incomplete = "refuse"
    space: str | Space | None = None
    architecture: _Name | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8-sig"

    @pydantic.field_validator("choices", "categorical", mode="before")
    @classmethod
    def _one_or_many(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given

    @pydantic.field_validator("measures", mode="before")
    @classmethod
    def _named_as_their_columns(cls, given: object) -> object:
        listed = [given] if isinstance(given, str) else given
        return {str(name): name for name in listed} if isinstance(listed, Sequence) else listed

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> _Arguments:
        if not bool(self.choices) == (self.space is None) == (self.architecture is None):
            raise ValueError(
                "give either choices=[...], the columns that make an architecture, "
                "or both space= and architecture=, the column with the space's text"
            )
        for column in set(self.categorical) - set(self.choices):
            raise ValueError(f"categorical names {column!r}, which is not among the choices")
        # A choice such as the depth may also be an objective, and a search may be on test data.
        roles = [*self.choices, self.architecture, self.seed, self.fidelity, self.seconds]
        for named, count in Counter([*roles, *{self.valid, self.test}]).items():
            if named is not None and count > 1:
                raise ValueError(f"column {named!r} is given {count} times; give it one role")
        if self.test != self.valid and self.test in self.measures.values():
            raise ValueError(
                f"methods see measures, so the test column {self.test!r} cannot be one"
            )
        return self

    @property
    def roles(self) -> dict[str, str]:
        """The column behind each of a recording's arrays."""
        named = {"valid": self.valid, "test": self.test, "seconds": self.seconds}
        return {role: column for role, column in named.items() if column}

    @property
    def results(self) -> list[str]:
        """The columns of numbers that a training gives."""
        return list(dict.fromkeys([*self.roles.values(), *self.measures.values()]))


def load_table(
    path: str | os.PathLike[str],
    *,
    choices: Sequence[str] = (),
    valid: str = "",
    test: str | None = None,
    seconds: str | None = None,
    seed: str | None = None,
    fidelity: str | None = None,
    maximize: bool = True,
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
    """Return the results in a CSV, TSV or Parquet file as a benchmark.

    A row is one training's result at one fidelity. An empty, NaN or infinite result is a failed
    training. The table may cover only part of its grid; methods then see only its rows. The order
    of rows changes nothing.

    Args:
        path: The file. Parquet ends in ``.parquet`` or ``.pq``; text may be compressed.
            An ``.arrow`` file that ``tabulate`` wrote needs no other argument, and takes only
            ``name`` and ``space``.
        choices: The columns that make an architecture. Those that hold numbers are ordered.
        valid: The column of validation results, which methods see.
        test: The column of test results, which they do not.
        seconds: The column of training times, counted from the start of the training.
        seed: The column that tells an architecture's trainings apart.
        fidelity: The column of epochs, or of other positive whole numbers that cost grows with.
        maximize: Whether higher results are better.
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
    """
    given = {key: value for key, value in locals().items() if key != "path"}
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path={quoted(path)} must name a file; save a DataFrame with to_parquet")
    if Path(path).suffix == SUFFIX and not valid:
        for key, default in (load_table.__kwdefaults__ or {}).items():
            if key not in ("name", "space") and given[key] != default:
                raise InputError(
                    f"{path} describes itself, so {key}={quoted(given[key])} has no effect; "
                    "give only name= or space="
                )
        return _tabulated(Path(path).expanduser(), name, space)
    if not valid:
        raise InputError("load_table needs valid=, the name of the column of validation results")
    try:
        arguments = _Arguments(**given)
    except pydantic.ValidationError as error:
        raise InputError(f"load_table: {explain(error, given)}") from None
    file = Path(path).expanduser()
    table = _Loader(file, arguments).table()
    if not isinstance(space, Space):
        table.origin = {
            "path": os.path.abspath(file),
            **arguments.model_dump(exclude_defaults=True),
        }
    if maximize and LOWER_IS_BETTER.search(valid):
        message = f"{file}: higher {valid!r} counts as better; if lower is, give maximize=False"
        warnings.warn(message, stacklevel=2)
    return table


def _tabulated(path: Path, name: str | None, space: str | Space | None) -> Table:
    table = read_table(path, space=get_space(space) if isinstance(space, str) else space)
    if name is not None:
        table.name = one_line("name", name)
        if table.origin is not None:
            table.origin = {**table.origin, "name": name}
    return table


class _Loader:
    def __init__(self, path: Path, given: _Arguments) -> None:
        self.given = given
        numeric = [*given.results, *filter(None, [given.fidelity])]
        labelled = [*given.choices, *filter(None, [given.architecture, given.seed])]
        wanted = list(dict.fromkeys(labelled + numeric))
        self.sheet: Sheet = read_sheet(path, wanted, given.encoding)
        self.mark = given.decimal or cells.decimal_mark(self.sheet, numeric)
        self.zeros = np.zeros(len(self.sheet.rows), dtype=np.uint8)

    def table(self) -> Table:
        given, sheet = self.given, self.sheet
        columns = [
            cells.choice(sheet, column, self.mark, categorical=column in given.categorical)
            for column in given.choices
        ]
        if given.space is not None:
            space = get_space(given.space) if isinstance(given.space, str) else given.space
            parsed, numbers = self.parsed(space)
        else:
            numbers = _numbered([column.codes for column in columns])
        fidelities, rungs = self.fidelities()
        rows = self.rows(numbers, rungs)
        rows = arranging.completed(sheet, rows, fidelities, given.resumable, given.incomplete)
        firsts = rows.index[arranging.starts(rows.architecture)]
        architectures: Integers | list[Architecture]
        if given.space is None:
            space, architectures = _spanned(given, columns, firsts)
        else:
            architectures = [parsed[number] for number in numbers[firsts].tolist()]
        rows, count = rows.renumbered(), len(firsts)
        recordings = self.recordings(rows, count, fidelities)
        return Table(
            given.name or re.sub(r"(?i)\.(csv|tsv|txt)$", "", sheet.path.stem),
            space,
            architectures,
            recordings,
            metric=Metric(given.valid, unit=given.unit, maximize=given.maximize),
            measures={n: arranging.measure(rows, c, count) for n, c in given.measures.items()},
            card=self.card(rows, fidelities),
        )

    def parsed(self, space: Space) -> tuple[list[Architecture], Integers]:
        """Return the canonical architectures of the column, sorted, and each row's among them."""
        column = str(self.given.architecture)
        texts, codes = cells.distinct(self.sheet, column)
        found = []
        for code, text in enumerate(texts):
            try:
                found.append(space.canonical(space.parse(text)))
            except InputError as error:
                place = self.sheet.place(int(np.argmax(codes == code)))
                raise InputError(f"{place}, column {column!r}: {error}") from None
        ranks = {architecture: rank for rank, architecture in enumerate(sorted(set(found)))}
        return list(ranks), np.array([ranks[architecture] for architecture in found])[codes]

    def fidelities(self) -> tuple[list[int], Integers]:
        """Return the distinct fidelities, and each row's among them."""
        column = self.given.fidelity
        if column is None:
            return [1], self.zeros
        values = cells.numbers(self.sheet, column, self.mark, keep_percent=True).values
        for at in np.flatnonzero(~((values >= 1) & (values < 2**31) & (values % 1 == 0)))[:1]:
            remedy = "add 1 if the first epoch is called 0, and scale fractions up"
            raise self.sheet.error(column, at, f"; a fidelity is a whole number from 1: {remedy}")
        distinct, codes = np.unique(values, return_inverse=True)
        if len(distinct) > MOST_FIDELITIES:
            raise InputError(
                f"{self.sheet.path}: column {column!r} has {len(distinct):,} fidelities, over the "
                f"limit of {MOST_FIDELITIES:,}; keep fewer"
            )
        return distinct.astype(int).tolist(), codes.astype(np.uint16)

    def results(self) -> dict[str, Floats]:
        given, sheet = self.given, self.sheet
        read = {
            column: cells.numbers(sheet, column, self.mark, keep_percent=given.unit == "%")
            for column in given.results
        }
        for column, (values, _) in read.items():
            if np.isnan(values).all():
                raise InputError(f"{sheet.path}: column {column!r} holds no number in any row")
        if (
            given.test
            and given.unit != "%"
            and read[given.test].percent != read[given.valid].percent
        ):
            raise InputError(
                f"{sheet.path}: only one of {given.valid!r} and {given.test!r} has % signs; "
                "write both alike, or give unit='%' if both are percentages"
            )
        if given.seconds:
            seconds, failed = read[given.seconds].values, np.isnan(read[given.valid].values)
            seconds[failed & (seconds == 0)] = np.nan
            for at in np.flatnonzero(seconds <= 0)[:1]:
                complaint = "; a training takes more than 0 seconds. Leave an unknown time empty"
                raise sheet.error(given.seconds, at, complaint)
        return {column: values for column, (values, _) in read.items()}

    def rows(self, architectures: Integers, fidelities: Integers) -> Rows:
        given, sheet = self.given, self.sheet
        rows = Rows(
            architecture=architectures,
            seed=cells.seeds(sheet, given.seed, self.mark).codes if given.seed else self.zeros,
            fidelity=fidelities,
            index=np.arange(len(architectures), dtype=np.int32),
            numbers=self.results(),
        )
        keys = {"seed": given.seed, "fidelity": given.fidelity}
        same = " and ".join(["architecture", *(key for key, column in keys.items() if column)])
        unnamed = [f"{key}=" for key, column in keys.items() if not column]
        unnamed += ["choices="] * bool(given.choices)
        remedy = f", or name the column that tells them apart in {' or '.join(unnamed)}"
        return arranging.without_repeats(sheet, rows, same, "remove one" + remedy * bool(unnamed))

    def recordings(self, rows: Rows, count: int, fidelities: list[int]) -> list[Recording]:
        given, sheet = self.given, self.sheet
        if given.resumable or len(fidelities) == 1:
            if given.seconds:
                arranging.refuse_falling_times(sheet, rows, given.seconds, given.valid)
            recordings = [arranging.recording(sheet, rows, count, fidelities, given.roles)]
        else:
            recordings = [
                arranging.recording(sheet, rows.take(rows.fidelity == i), count, [n], given.roles)
                for i, n in enumerate(fidelities)
            ]
        for recording in recordings:
            # Without any time at the end there is no average to charge for an unknown one.
            for column in filter(None, (given.valid, given.seconds)):
                array = recording.valid if column == given.valid else recording.seconds
                if np.isnan(recording.mean(array)).all():
                    raise InputError(
                        f"{sheet.path}: column {column!r} holds no number at fidelity "
                        f"{recording.length}; remove those rows"
                    )
        return recordings

    def card(self, rows: Rows, fidelities: list[int]) -> Card:
        given, notes = self.given, []
        valid = rows.numbers[given.valid]
        if len(fidelities) > 1 and given.resumable:
            notes.append("A seed's rows are taken as one learning curve, which methods may resume.")
        if given.incomplete != "refuse":
            fate = "are left out" if given.incomplete == "drop" else "count as failed there"
            notes.append(f"Trainings without a row for some fidelity {fate}.")
        return Card(
            summary=f"A table of {len(valid):,} results, read from {self.sheet.path.name}",
            notes=tuple(notes),
            searches_on_test=given.test is not None
            and np.array_equal(valid, rows.numbers[given.test], equal_nan=True),
        )


def _numbered(columns: list[Integers]) -> Integers:
    """Number the distinct rows of these columns in lexicographic order."""
    order = np.lexsort(columns[::-1])
    numbers = np.empty(len(order), dtype=np.int32)
    numbers[order] = np.cumsum(arranging.starts(*(column[order] for column in columns))) - 1
    return numbers


def _spanned(
    given: _Arguments, columns: list[cells.Labels], firsts: Integers
) -> tuple[Space, Integers]:
    """Return the space of the values in these rows, and the rows as its architectures."""
    choices, vectors = [], []
    for name, column in zip(given.choices, columns, strict=True):
        used, vector = np.unique(column.codes[firsts], return_inverse=True)
        values = [column.values[code] for code in used.tolist()]
        numbers = all(type(value) in (int, float) for value in values)
        choices.append(Choice(name, values, ordered=numbers and name not in given.categorical))
        vectors.append(vector.astype(np.uint16))
    return GraphSpace.from_choices(choices), np.stack(vectors, axis=1)
