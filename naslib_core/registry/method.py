"""An optimizer together with its settings and its label."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

import numpy as np
import pydantic
from pydantic_core import core_schema

from naslib_core.benchmark import Problem
from naslib_core.benchmark.zero_cost import scores_in
from naslib_core.errors import InputError, did_you_mean, explain, one_line, quoted
from naslib_core.optimizer import NEEDS, Config, InnerSearch, Optimizer
from naslib_core.registry.discovery import catalog
from naslib_core.registry.spec import format_spec, parse_spec
from naslib_core.registry.variants import draw_settings, open_ranges

_DRAWS_FOR_EACH = 20


class Method:
    """An optimizer with its settings and a label, which is what a study compares.

    As the type of a setting in a ``Config``, it lets one method wrap another.

    Args:
        optimizer: A registered name, perhaps with settings as in ``"tpe:gamma=0.2"``, a subclass of
            ``Optimizer``, or a function of ``(problem, evaluate)``.
        label: Its name in results. The default is the text as typed, or the class's name, followed
            by any keyword settings.
        **settings: Values for the optimizer's ``Config``.

    Raises:
        InputError: If the name is unknown, or a setting is unknown or invalid.

    Examples:
        >>> nas.Method("tpe", gamma=0.2).label
        'tpe:gamma=0.2'
        >>> nas.Method("tpe:gamma=0.2", label="Greedy TPE").settings["gamma"]
        0.2
    """

    kind: ClassVar[str] = "method"

    def __init__(
        self,
        optimizer: str | type[Optimizer] | Callable[..., Any],
        /,
        *,
        label: str | None = None,
        **settings: Any,
    ) -> None:
        self.name: str | None = None
        """The registered name, if the optimizer was found by one."""
        typed: dict[str, Any] = {}
        if isinstance(optimizer, str):
            self.name, typed = parse_spec(optimizer)
            entry = catalog().find(self.kind, self.name)
            found, called = entry.load(), f"{self.kind} {self.name!r} of plugin {entry.owner}"
        else:
            found, called = optimizer, quoted(optimizer)
        self.optimizer: type[Optimizer] = _checked(self._class_of(found, called), called)
        stem = self.name or self.optimizer.__name__
        self.given: dict[str, Any] = {**typed, **settings}
        """The settings that were given, before validation and without the defaults."""
        try:
            self.config = self.optimizer.Config(**self.given)
        except pydantic.ValidationError as error:
            known = self.optimizer.Config.model_fields
            raise InputError(f"{self.kind} {stem!r}: {explain(error, known)}") from None
        if label is None:
            as_typed = isinstance(optimizer, str) and not settings
            predictors = {
                k: v.label for k, v in self.config if getattr(v, "kind", 0) == "predictor"
            }
            shown = {key: predictors.get(key, value) for key, value in self.given.items()}
            label = str(optimizer) if as_typed else format_spec(stem, shown)
        self.label: str = one_line("label", label)
        for need in self.needs - NEEDS.keys():
            if not scores_in([need]):
                raise InputError(f"{called} needs the unknown {need!r}{did_you_mean(need, NEEDS)}")

    @staticmethod
    def _class_of(found: object, called: str) -> Any:
        if inspect.isfunction(found):
            from naslib_core.optimizer.function import optimizer_of

            found = optimizer_of(found)
        if not (isinstance(found, type) and issubclass(found, Optimizer)):
            raise InputError(
                f"{called} is not a method; give a registered name, a subclass of Optimizer "
                "(the class, not an instance), a function of (problem, evaluate) or a Method"
            )
        if inspect.isabstract(found):
            raise InputError(f"{called} has no ask(); write one")
        return found

    @classmethod
    def of(cls, method: Any) -> Self:
        """Return a name, a class or a ``Method`` as a ``Method``."""
        return method if isinstance(method, cls) and method.kind == cls.kind else cls(method)

    def replace(self, *, label: str | None = None, **settings: Any) -> Self:
        """Return the same optimizer with some settings changed.

        Args:
            label: The new method's label. The default is made from its name and settings.
            **settings: The settings to change.
        """
        return type(self)(self.name or self.optimizer, label=label, **{**self.given, **settings})

    def variants(self, count: int, rng: np.random.Generator) -> list[Method]:
        """Return this method and random variants of it, drawn from its ``tunable`` ranges.

        All are different and valid. Settings that were given stay as they are.

        Args:
            count: How many methods to return. There are fewer where the ranges hold no more.
            rng: The source of random numbers.
        """
        ranges = open_ranges(self.config, self.given)
        found = {repr(self.settings): self}
        for _ in range(count * _DRAWS_FOR_EACH if ranges else 0):
            if len(found) >= count:
                break
            # A method may refuse a combination of settings that are each in range.
            with contextlib.suppress(InputError):
                variant = self.replace(**draw_settings(self.config, ranges, rng))
                found.setdefault(repr(variant.settings), variant)
        return list(found.values())

    @property
    def inner(self) -> list[Method]:
        """The methods that this one wraps."""
        return [value for _, value in self.config if isinstance(value, Method)]

    @functools.cached_property
    def needs(self) -> frozenset[str]:
        """What a benchmark must offer, to this method and to those that it wraps."""
        own = self.optimizer.needs_with(self.config)
        return _names(self.optimizer, "needs", own).union(*(method.needs for method in self.inner))

    @property
    def replays(self) -> bool:
        """Whether the same seed gives the same trials."""
        return self.optimizer.replays_with(self.config) and all(m.replays for m in self.inner)

    @property
    def revision(self) -> int | None:
        """The revision that the optimizer's own class declares, if it does."""
        declared = vars(self.optimizer).get("revision")
        return declared if isinstance(declared, int) else None

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting, defaults included, as JSON holds it."""
        return self.config.model_dump(mode="json")

    def start(self, problem: Problem) -> InnerSearch:
        """Set the method to work inside another.

        Args:
            problem: What the outer method's ``problem.child`` returned.

        Returns:
            The running inner method, with ``ask``, ``tell`` and ``incumbent``.
        """
        return InnerSearch(self.optimizer(problem, self.config), problem)

    def __str__(self) -> str:
        settings = {**self.settings, **{k: v for k, v in self.config if isinstance(v, Method)}}
        return format_spec(self.name or self.optimizer.__name__, settings)

    def __repr__(self) -> str:
        return f"<{self.kind} {self.label}>"

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        as_text = core_schema.plain_serializer_function_ser_schema(str)
        return core_schema.no_info_plain_validator_function(cls.of, serialization=as_text)


MethodLike = str | type[Optimizer] | Callable[..., Any] | Method


def _checked(found: type[Optimizer], called: str) -> type[Optimizer]:
    if not (isinstance(found.Config, type) and issubclass(found.Config, Config)):
        raise InputError(f"the Config of {called} must be a subclass of naslib_core.Config")
    if not isinstance(found.bibtex, str):
        raise InputError(
            f"{found.__name__}.bibtex is {quoted(found.bibtex)}; make it text, or leave it out"
        )
    _names(found, "tuned_on", found.tuned_on)
    return found


def _names(optimizer: type[Optimizer], attribute: str, given: Any) -> frozenset[str]:
    """Return what an optimizer declares as one name or several."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise InputError(
            f"{optimizer.__name__}.{attribute} is {quoted(given)}; "
            "make it a tuple of names, or leave it out"
        )
    return frozenset(names)
