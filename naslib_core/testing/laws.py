"""How a check reports a broken law, and how it finds the smallest example of the violation."""

from __future__ import annotations

import contextlib
import itertools
import random
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_core.space import Architecture, Space

T = TypeVar("T")

MOST_EFFORT = 10_000


class ConformanceError(AssertionError):
    """A space, a method or a benchmark broke a law. ``law`` is its name, as ``waive`` takes it."""

    law: str
    example: str


class Finding(Exception):
    """What a law's code raises to say what it saw."""


def require(holds: object, finding: str) -> None:
    """Raise the finding unless the condition holds."""
    if not holds:
        raise Finding(finding)


class Verdict:
    """Judges one subject by laws, each a name and a sentence."""

    def __init__(
        self, subject: str, laws: Mapping[str, str], waive: Collection[str], effort: int
    ) -> None:
        if type(effort) is not int or not 1 <= effort <= MOST_EFFORT:
            raise InputError(
                f"effort={quoted(effort)} must be a whole number from 1 to {MOST_EFFORT:,}"
            )
        self.subject = subject
        self.laws = laws
        self.waived = {waive} if isinstance(waive, str) else set(waive)
        for law in self.waived - laws.keys():
            raise InputError(
                f"cannot waive the unknown law {quoted(law)}{did_you_mean(str(law), laws)} "
                f"Known: {', '.join(laws)}"
            )

    def broken(self, law: str, finding: str, example: str = "") -> ConformanceError:
        """Return the error for a violation."""
        lines = [f"{self.subject} breaks the law {law!r}: {self.laws[law]}", f"Found: {finding}"]
        error = ConformanceError(
            "\n".join(lines + [f"Smallest example: {example}"] * bool(example))
        )
        error.law, error.example = law, example
        return error

    def hold(
        self,
        law: str,
        test: Callable[[T], object],
        examples: Iterable[T],
        *,
        simpler: Callable[[T], Iterable[T]] = lambda _: (),
        show: Callable[[T], str] = lambda _: "",
    ) -> None:
        """Try a law on each example. Any exception in the test breaks it."""
        __tracebackhide__ = True
        if law in self.waived:
            return

        def violation(example: T) -> Exception | None:
            try:
                test(example)
            except Exception as error:
                return error
            return None

        for example in examples:
            if error := violation(example):
                least, error = smallest(example, error, simpler, violation)
                if isinstance(error, Finding):
                    raise self.broken(law, str(error), show(least)) from None
                raise self.broken(law, f"{type(error).__name__}: {error}", show(least)) from error

    def once(self, law: str, test: Callable[[], object]) -> None:
        """Try a law that has no examples."""
        __tracebackhide__ = True
        self.hold(law, lambda _: test(), [None])


F = TypeVar("F")


def smallest(
    example: T,
    finding: F,
    simpler: Callable[[T], Iterable[T]],
    violation: Callable[[T], F | None],
    most_tries: int = 500,
) -> tuple[T, F]:
    """Move to a simpler example that fails too, until there is none or the tries are used up."""
    while most_tries:
        for candidate in itertools.islice(simpler(example), most_tries):
            most_tries -= 1
            if (found := violation(candidate)) is not None:
                example, finding = candidate, found
                break
        else:
            break
    return example, finding


def lowered(numbers: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """Yield the tuple with all numbers zero, with one left out, and with one made smaller."""
    if any(numbers):
        yield (0,) * len(numbers)
    for position in reversed(range(len(numbers))):
        yield numbers[:position] + numbers[position + 1 :]
    for position, number in enumerate(numbers):
        for lower in sorted({0, number // 2, number - 1}):
            if 0 <= lower < number:
                yield (*numbers[:position], lower, *numbers[position + 1 :])


def simpler_architectures(space: Space, architecture: Architecture) -> Iterator[Architecture]:
    """Yield shorter or lower architectures of the space, canonical if this one is."""
    # The space is under suspicion, so whatever it raises here only rules a candidate out.
    for candidate in lowered(architecture):
        simpler = False
        with contextlib.suppress(Exception):
            simpler = space.is_valid(candidate) and (
                space.canonical(candidate) == candidate
                or space.canonical(architecture) != architecture
            )
        if simpler:
            yield candidate


def show_architecture(space: Space, architecture: Architecture) -> str:
    """Return the tuple and, if the space can give it, the text."""
    with contextlib.suppress(Exception):
        return f"{architecture}, which is {space.format(architecture)}"
    return str(architecture)


def touched_generators(action: Callable[[], object]) -> list[str]:
    """Do something, and name the global generators that it drew from or seeded."""
    legacy: Any = np.random
    torch = sys.modules.get("torch")
    # A fresh state, or code that seeds a generator alike each time would seem to leave it alone.
    fresh = np.random.default_rng().integers(2**32).item()
    with contextlib.ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(legacy.set_state, legacy.get_state())
        random.seed(fresh)
        legacy.seed(fresh)
        readers: dict[str, Callable[[], object]] = {
            "random": random.getstate,
            "numpy.random": lambda: [np.asarray(part).tobytes() for part in legacy.get_state()],
        }
        if torch is not None:
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(fresh)
            readers["torch"] = lambda: torch.get_rng_state().numpy().tobytes()
        before = {name: read() for name, read in readers.items()}
        action()
        return [name for name, read in readers.items() if read() != before[name]]


def leaves_generators(action: Callable[[], object]) -> None:
    """Raise a finding if the action touches a global generator."""
    # Twice, since a library that the action imports may draw a number as it loads.
    touched = touched_generators(action) and touched_generators(action)
    require(not touched, f"it drew from, or seeded, {' and '.join(touched)}")
