"""A dict of settings, with its conditions and repeats, laid out as a flat list of choices."""

from __future__ import annotations

import bisect
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_core.space.choice import WAYS, Choice, WhenOrRepeat
from naslib_core.space.ranges import Int, Range, is_number
from naslib_core.space.template import Condition

MOST_CHOICES = 5_000
"""How many choices repeats may unfold to."""

_DEEPEST = 16
_SCALE = re.compile(r"q?(log)?[-_ ]?(uniform|normal)|log(10|2)?|(rand)?int(eger)?|float|real|range")
_KIND = re.compile(rf"{_SCALE.pattern}|lin(ear)?|choice|categorical|grid")


@dataclass(frozen=True)
class When(WhenOrRepeat):
    """A setting that exists only while other settings have certain values.

    Otherwise it is absent from ``space.values``, and does not make architectures differ.

    Args:
        condition: For each setting that it depends on, a value, a list of values (any of them),
            or a ``Float`` or ``Int`` (anything between its bounds). All must hold. A name means
            an earlier setting of the same dict or, inside a ``Repeat``, one outside it.
        values: What could stand there without the condition: a list, a range or a ``Repeat``.

    Examples:
        >>> space = nas.GraphSpace.from_choices({
        ...     "optimizer": ["sgd", "adam"],
        ...     "momentum": nas.When({"optimizer": "sgd"}, [0.0, 0.9]),
        ... })
        >>> [space.format(architecture) for architecture in space.architectures()]
        ['optimizer=sgd|momentum=0.0', 'optimizer=sgd|momentum=0.9', 'optimizer=adam']
    """

    condition: Mapping[str, Any]
    values: Any

    def __post_init__(self) -> None:
        if not isinstance(self.condition, Mapping) or not self.condition:
            raise InputError(
                f"When takes a dict of settings and their values first, not "
                f"{quoted(self.condition)}; write, say, When({{'optimizer': 'sgd'}}, [0, 0.9])"
            )


@dataclass(frozen=True)
class Repeat(WhenOrRepeat):
    """A list of blocks of varying length, each with settings of its own.

    Every length is equally likely in a sample. In ``space.graph`` the blocks are a chain, and a
    block's setting ``op`` is its node's operation.

    Args:
        block: A dict of settings, which gives a list of dicts. A list or a range gives a list of
            plain values, such as the widths of layers.
        low: The fewest blocks, which may be 0.
        high: The most blocks.

    Examples:
        >>> space = nas.GraphSpace.from_choices({"blocks": nas.Repeat({"kernel": [3, 5]}, 1, 2)})
        >>> space.size
        6
        >>> space.values(space.from_values({"blocks": [{"kernel": 5}, {"kernel": 3}]}))
        {'blocks': [{'kernel': 5}, {'kernel': 3}]}
    """

    block: Any
    low: int
    high: int

    def __post_init__(self) -> None:
        whole = all(is_number(n) and isinstance(n, int | np.integer) for n in (self.low, self.high))
        if not (whole and 0 <= self.low <= self.high and 1 <= self.high <= MOST_CHOICES):
            raise InputError(
                f"Repeat(..., {quoted(self.low)}, {quoted(self.high)}) takes the fewest and the "
                f"most blocks: whole numbers up to {MOST_CHOICES:,}, as in Repeat(block, 1, 12)"
            )


class Requirement(NamedTuple):
    """One key of a ``When``. ``depth`` counts the repeats round the setting that it names.

    ``counts`` says that this setting is a repeat, whose length is tested.
    """

    depth: int
    key: str
    counts: bool
    position: int
    indices: Collection[int]


@dataclass
class Setting:
    """One key of a dict. A repeat's choice is its length, and it has ``blocks``.

    A block of one plain value is a single setting with an empty key.
    """

    key: str
    position: int
    requirements: tuple[Requirement, ...]
    blocks: tuple[Block, ...] = ()


class Block(NamedTuple):
    """The settings of one dict, and the condition under which the dict exists."""

    name: str
    settings: tuple[Setting, ...]
    condition: Condition


class Layout:
    """Gives each setting a position, after those on which it depends.

    The third block of the repeat ``blocks`` has choices named ``blocks.2.op`` and so on. A
    choice's condition includes the conditions of the choices that it names.
    """

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.choices: list[Choice] = []
        self.conditions: list[Condition] = []
        self.lengths: set[int] = set()
        """The positions of the repeats."""
        self._read: dict[int, tuple[Any, Choice]] = {}
        self.root = self._block("", _named(settings, "the space"), (), [])
        del self._read
        if len({choice.name for choice in self.choices}) < len(self.choices):
            raise InputError("a setting has the name of a repeat's block; rename it")

    def _block(
        self, name: str, given: Mapping[str, Any], exists: Condition, outer: list[dict[str, int]]
    ) -> Block:
        if len(outer) > _DEEPEST:
            raise InputError(f"repeats are nested more than {_DEEPEST} deep")
        scopes = [*outer, {}]
        settings, repeats = [], []
        for key, written in given.items():
            called, values = ".".join(filter(None, (name, key))), written
            requirements: list[Requirement] = []
            while isinstance(values, When):
                requirements += [
                    self._requirement(called, *w, scopes) for w in values.condition.items()
                ]
                values = values.values
            if requirements and not key:
                raise InputError(f"{called!r}: put the When round the Repeat, or name the setting")
            setting = Setting(key, len(self.choices), tuple(requirements))
            if isinstance(values, Repeat):
                repeats.append((setting, values))
                self.lengths.add(setting.position)
                values = Int(values.low, values.high)
            self.conditions.append(self._joined(called, exists, requirements))
            self.choices.append(self._choice(called, key, values))
            scopes[-1][key] = setting.position
            settings.append(setting)
        for setting, repeat in repeats:
            setting.blocks = tuple(self._blocks(setting.position, repeat, scopes))
        return Block(name, tuple(settings), exists)

    def _blocks(self, length: int, repeat: Repeat, scopes: list[dict[str, int]]) -> Iterable[Block]:
        name, lengths = self.choices[length].name, len(self.choices[length].values)
        named = isinstance(repeat.block, Mapping)
        given = _named(repeat.block, f"the block of {name!r}") if named else {"": repeat.block}
        for number in range(repeat.high):
            if len(self.choices) > MOST_CHOICES:
                raise InputError(f"the space unfolds to over {MOST_CHOICES:,} choices; repeat less")
            exists = self.conditions[length]
            if number >= repeat.low:
                exists += ((length, range(number + 1 - repeat.low, lengths)),)
            yield self._block(f"{name}.{number}", given, exists, scopes)

    def _choice(self, name: str, key: str, values: Any) -> Choice:
        """Read values once, however many blocks have them: they may come from a generator."""
        if id(values) not in self._read:
            if isinstance(values, Choice) and key and values.name != key:
                raise InputError(f"the setting {key!r} holds a choice named {values.name!r}")
            read = values if isinstance(values, Choice) else _inferred(name, values)
            self._read[id(values)] = values, read
        read = self._read[id(values)][1]
        return read if read.name == name else Choice(name, read.values, ordered=read.ordered)

    def _requirement(
        self, name: str, key: str, wanted: Any, scopes: list[dict[str, int]]
    ) -> Requirement:
        for depth in reversed(range(len(scopes))):
            if key and key in scopes[depth]:
                position = scopes[depth][key]
                try:
                    indices = _indices(self.choices[position], wanted)
                except InputError as error:
                    raise InputError(f"the condition of {name!r} cannot hold: {error}") from None
                return Requirement(depth, key, position in self.lengths, position, indices)
        known = [other for scope in scopes for other in scope if other]
        raise InputError(
            f"the condition of {name!r} names {quoted(key)}, which is no earlier or outer setting"
            f"{did_you_mean(str(key), known)} Put a setting before those that depend on it"
        )

    def _joined(self, name: str, exists: Condition, requirements: list[Requirement]) -> Condition:
        pairs = list(exists)
        for requirement in requirements:
            pairs += [*self.conditions[requirement.position], requirement[3:]]
        joined: dict[int, Collection[int]] = {}
        for position, indices in pairs:
            joined[position] = _common(joined.get(position, indices), indices)
            if not joined[position]:
                raise InputError(
                    f"the conditions of {name!r} contradict each other on "
                    f"{self.choices[position].name!r}, so it would never be searched"
                )
        return tuple(sorted(joined.items()))


def _named(settings: Mapping[str, Any], what: str) -> Mapping[str, Any]:
    if not settings or not all(isinstance(key, str) and key for key in settings):
        raise InputError(f"{what} needs settings by their names, not {quoted(settings)}")
    if "_type" in settings and "_value" in settings:
        raise InputError(f"{what} is in NNI's notation; give each setting {WAYS}")
    return settings


def _inferred(name: str, values: Any) -> Choice:
    if isinstance(values, list | tuple) and _reads_as_range(values):
        numbers = [value for value in values if is_number(value)]
        kind = "Int" if all(isinstance(number, int) for number in numbers) else "Float"
        explicit = list(values) if len(numbers) == len(values) else f"nas.Choice({name!r}, [...])"
        raise InputError(
            f"{name!r} is given {quoted(values)}, which may mean a range or just these values; "
            f"write nas.{kind}(low, high), with log= or step= if need be, or {explicit}"
        )
    choice = Choice(name, values)
    if choice.range is not None or not all(map(is_number, choice.values)):
        return choice
    return Choice(name, sorted(choice.values), ordered=True)


def _reads_as_range(values: Sequence[Any]) -> bool:
    """Say whether other tools read this as bounds, perhaps with a step or the name of a scale."""
    if not 2 <= len(values) <= 4:
        return False
    tupled = isinstance(values, tuple)
    numbers = [value for value in values if is_number(value)]
    words = [value.lower() for value in values if isinstance(value, str)]
    if len(values) == 2 and words and any(isinstance(value, list | tuple) for value in values):
        return bool(_KIND.fullmatch(words[0]))
    if len(numbers) >= 2 and any(map((_KIND if tupled else _SCALE).fullmatch, words)):
        return True
    if not tupled:
        return False
    if len(numbers) == 3 == len(values):
        return bool(0 < numbers[2] <= numbers[1] - numbers[0])
    return len(numbers) == 2 and (len(values) == 2 or isinstance(values[2], bool))


def _indices(choice: Choice, wanted: Any) -> Collection[int]:
    """Return the indices of the values that meet one key of a condition."""
    values = choice.values
    if isinstance(wanted, Range) and wanted.step in (None, 1):
        found: Collection[int]
        if choice.range is None:
            found = frozenset(i for i, value in enumerate(values) if value in wanted)
        else:
            first = bisect.bisect_left(values, wanted.low)
            found = range(first, bisect.bisect_right(values, wanted.high))
        if not found:
            raise InputError(f"no value of {choice.name!r} lies in {wanted!r}")
        return found
    several = isinstance(wanted, list | tuple | set | frozenset | range | Range | np.ndarray)
    try:
        return frozenset([choice.index(wanted)])
    except InputError:
        if not several or not len(wanted):
            raise
    if isinstance(wanted, tuple) and choice.range is not None and _reads_as_range(wanted):
        raise InputError(f"{quoted(wanted)} may mean bounds or two values; give a range or a list")
    return frozenset(map(choice.index, wanted))


def _common(first: Collection[int], second: Collection[int]) -> Collection[int]:
    if isinstance(first, range) and isinstance(second, range):
        return range(max(first.start, second.start), min(first.stop, second.stop))
    listed, other = (second, first) if isinstance(first, range) else (first, second)
    return frozenset(index for index in listed if index in other)
