"""The lines of ``search.jsonl``, a search's log.

JSON has no NaN, so it is written as null. A field that has its default is left out, so the
defaults are part of the format.
"""

from __future__ import annotations

import functools
import json
from typing import Annotated, Any, Literal

import pydantic

from naslib_core.benchmark import Budget, Metric
from naslib_core.store.manifest import Number, Record

FORMAT_VERSION = 1

Measures = dict[str, Number]


class Event(Record):
    """A line of the log. ``time`` is in seconds since 1970."""

    event: str
    time: float = 0.0


class SearchPlan(Record):
    """What may change while a search goes on."""

    budget: Budget
    workers: int = 1
    keep: Literal["all", "best"] = "all"


class StoredMethod(Record):
    """A method. ``given`` names the settings that were not left to their defaults."""

    label: str
    name: str
    registered: bool
    settings: dict[str, Any]
    given: tuple[str, ...] = ()
    revision: int | None = None
    uses_trainer: bool = False
    inherits: bool = False


class StoredSpace(Record):
    """A space. ``described`` rebuilds it, unless it holds code, such as a constraint."""

    name: str
    signature: list[list[Any]]
    described: Any = None


class Begin(Event):
    """The first line. A later one replaces a search in which nothing was trained.

    ``fingerprint`` is that of a benchmark, if one trains. ``functions`` names the measures that
    the user's functions take. ``driven`` says that ``nas.search`` began it.
    """

    event: Literal["begin"] = "begin"
    format_version: int
    library: str
    name: str
    fingerprint: str | None = None
    space: StoredSpace
    metric: Metric
    epochs: int
    seed: int
    method: StoredMethod
    plan: SearchPlan
    functions: tuple[str, ...] = ()
    limits: dict[str, float] = pydantic.Field({})
    limits_given: dict[str, float | str] = pydantic.Field({})
    objectives: tuple[str, ...] = ()
    driven: bool = False


class Replan(Event):
    """The budget, the workers or the folders to keep have changed."""

    event: Literal["plan"] = "plan"
    plan: SearchPlan


class Given(Event):
    """The user wants this architecture trained before the method's next proposal."""

    event: Literal["given"] = "given"
    architecture: str


class Measured(Event):
    """What the user's functions said about architectures, by their text, and which are timings."""

    event: Literal["measured"] = "measured"
    measures: dict[str, Measures]
    timed: tuple[str, ...] = ()


class Ask(Event):
    """A trial was handed out, to train from ``start`` to ``stop`` of a schedule of ``epochs``.

    ``previous`` is the trial that it continues, and ``parent`` the one whose weights it inherits.
    The ``answer`` of a method that never trained it is trained after the search, outside the
    budget. ``thought`` is the method's own seconds since the trial before, and ``ended`` says why
    this trial is the last.
    """

    event: Literal["ask"] = "ask"
    id: int
    architecture: str
    config: dict[str, Any]
    seed: int
    start: int = 0
    stop: int
    epochs: int
    phase: str = "search"
    previous: int | None = None
    parent: int | None = None
    origin: Literal["method", "given", "answer"] = "method"
    thought: float = 0.0
    ended: str = ""


class Wait(Event):
    """The method was asked, and no trial came of it. ``ended`` says why none ever will."""

    event: Literal["wait"] = "wait"
    ended: str = ""


class Lost(Event):
    """A trial was to be continued, but had left no checkpoint. Its heir starts at epoch 0."""

    event: Literal["lost"] = "lost"
    id: int


class Spent(Event):
    """A method that uses the trainer has spent this much of the budget in all."""

    event: Literal["spent"] = "spent"
    spent: float


class Tell(Event):
    """A trial's result. ``elapsed`` is the search's clock, which stands while nothing runs."""

    event: Literal["tell"] = "tell"
    id: int
    value: Number
    measures: Measures = pydantic.Field({})
    seconds: float
    elapsed: float
    error: str = ""


class Checked(Event):
    """A finished trial's timed measures were taken again, and these values stand."""

    event: Literal["checked"] = "checked"
    id: int
    measures: Measures


class Restart(Event):
    """The log was not replayed. A new instance of the method was given the results so far."""

    event: Literal["restart"] = "restart"
    revision: int | None = None
    reason: str


@functools.cache
def _reader() -> pydantic.TypeAdapter[Any]:
    kinds = Begin | Replan | Given | Measured | Ask | Wait | Lost | Spent | Tell | Checked | Restart
    return pydantic.TypeAdapter(Annotated[kinds, pydantic.Field(discriminator="event")])


def from_json(entry: object) -> Event:
    """Return the event on a line, or raise a ``ValueError``."""
    event: Event = _reader().validate_python(entry)
    return event


def to_json(event: Event) -> dict[str, Any]:
    """Invert ``from_json``."""
    return {"event": event.event, **json.loads(event.model_dump_json(exclude_defaults=True))}
