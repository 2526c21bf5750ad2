"""What an ablation changes: a method's components, the way to another method, or a pipeline."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from naslib_core.errors import InputError, quoted
from naslib_core.registry.method import Method
from naslib_core.registry.spec import format_spec, parse_spec
from naslib_core.study import arguments


class Change(NamedTuple):
    """One step of an ablation, between two methods' labels or two benchmarks' names."""

    text: str
    before: str
    after: str


def without_components(method: Method) -> tuple[list[Method], list[Change]]:
    """Return the method, and one variant for each of its components that is on."""
    declared = method.config.components()
    methods, changes = [method], []
    for name, mark in declared.items():
        if getattr(method.config, name) != mark.off:
            methods.append(method.replace(**{name: mark.off}))
            changes.append(
                Change(_setting(method, methods[-1], name), method.label, methods[-1].label)
            )
    if not changes:
        why = f"{', '.join(declared)} are off already" if declared else "it declares no component()"
        raise InputError(
            f"method {method.label!r} has nothing to switch off: {why}. Walk to other settings "
            "with --to (in Python, to=), or vary a pipeline with --vary (vary=)"
        )
    return methods, changes


def walk(start: Method, end: Method) -> tuple[list[Method], list[Change]]:
    """Return the methods on the way, each one setting from the last, in the declared order.

    A setting that cannot change yet waits for those after it. Between two optimizers, the settings
    that they share come first, and the last step is all the rest.
    """
    ours, theirs = start.settings, end.settings
    left = [name for name in ours if name in theirs and ours[name] != theirs[name]]
    one, other = (getattr(side.optimizer, "function", side.optimizer) for side in (start, end))
    alike = one is other
    if not left:
        why = "are the same" if alike else "are two optimizers that differ in no shared setting"
        raise InputError(
            f"{start.label!r} and {end.label!r} {why}, so there are no steps between them; "
            "use naslib compare"
        )
    methods, texts = [start], []
    while (step := _next_step(methods[-1], end, left)) is not None:
        name, following = step
        left.remove(name)
        texts.append(_setting(methods[-1], following, name))
        methods.append(following)
    if not alike:
        texts.append(f"the rest of {end.label}")
    elif left:
        texts.append(f"{', '.join(left)} together")
    else:
        methods.pop()
    methods.append(end)
    steps = zip(texts, itertools.pairwise(methods), strict=True)
    return methods, [Change(text, before.label, after.label) for text, (before, after) in steps]


def _next_step(here: Method, end: Method, left: list[str]) -> tuple[str, Method] | None:
    for name in left:
        try:
            return name, here.replace(**{name: getattr(end.config, name)})
        except InputError:
            continue
    return None


def _setting(before: Method, after: Method, name: str) -> str:
    def word(value: object) -> str:
        return f"{value:.6g}" if isinstance(value, float) else format_spec("", {"": value})[2:]

    return f"{name}: {word(before.settings[name])} to {word(after.settings[name])}"


def pipelines(benchmark: object, vary: Mapping[str, Any]) -> list[Change]:
    """Return a change of a registered benchmark for each value of each setting, one at a time."""
    if not isinstance(benchmark, str):
        raise InputError(
            f"vary= changes the settings of a registered name, which {quoted(benchmark)} is not; "
            "give a name, or make the variants yourself and compare them"
        )
    if not (isinstance(vary, Mapping) and vary):
        raise InputError(f"vary={quoted(vary)} must map settings to values, as {{'epochs': [2]}}")
    stem, settings = parse_spec(benchmark)
    base, changes = format_spec(stem, settings), []
    for name, given in vary.items():
        values: Iterable[object] = arguments.listed(name, given, arguments.MOST_BENCHMARKS)
        for value in values:
            varied = format_spec(*parse_spec(format_spec(stem, {**settings, name: value})))
            changes.append(Change(format_spec("", {name: value})[1:], base, varied))
    if not changes:
        raise InputError(f"vary={quoted(vary)} holds no value to try")
    return changes
