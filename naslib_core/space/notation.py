"""The default text of an architecture: ``name=value`` for each choice, joined by ``|``."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence

from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_core.space.base import Architecture
from naslib_core.space.choice import Choice

_ESCAPES = str.maketrans({"%": "%25", "|": "%7C", "=": "%3D"})


class Notation:
    """Writes and reads the architectures of some choices."""

    def __init__(self, choices: Sequence[Choice]) -> None:
        self._choices = choices
        self._ranges = {i: c.range for i, c in enumerate(choices) if c.range is not None}
        # The text for each listed value, and none for a range.
        self._words = [
            [] if i in self._ranges else [self._word(i, index) for index in range(len(c.values))]
            for i, c in enumerate(choices)
        ]

    def _word(self, position: int, index: int) -> str:
        choice = self._choices[position]
        return f"{choice.name.translate(_ESCAPES)}={choice._label(index).translate(_ESCAPES)}"

    def written(self, architecture: Architecture, shown: Sequence[int]) -> str:
        """Return the text that names the choices at the positions ``shown``."""
        if not self._ranges and len(shown) == len(self._words):
            return "|".join([own[i] for own, i in zip(self._words, architecture, strict=True)])
        return "|".join([self._word(position, architecture[position]) for position in shown])

    def read(self, text: str, shown_in: Callable[[Architecture], Sequence[int]]) -> Architecture:
        """Invert ``written``. An ``InputError`` holds only the reason why the text is wrong."""
        places = {w: (p, i) for p, words in enumerate(self._words) for i, w in enumerate(words)}
        chosen: dict[int, int] = {}
        for word in text.split("|"):
            place = places.get(word) or places.get("=".join(map(str.strip, word.split("="))))
            place = place or self._place_in_range(word)
            if place is None:
                hint = did_you_mean(word, [*places, *(self._word(p, 0) for p in self._ranges)])
                raise InputError(f"{quoted(word)} is no choice of it{hint}")
            if chosen.setdefault(*place) != place[1]:
                raise InputError(f"{quoted(word)} contradicts an earlier part.")
        architecture = tuple(chosen.get(i, 0) for i in range(len(self._choices)))
        shown = shown_in(architecture)
        if missing := [self._choices[i].name for i in shown if i not in chosen]:
            raise InputError(f"it lacks {', '.join(missing)}.")
        if idle := [self._choices[i].name for i in sorted(chosen.keys() - shown)]:
            raise InputError(f"with the rest, it has no {', '.join(idle)}.")
        return architecture

    def _place_in_range(self, word: str) -> tuple[int, int] | None:
        name, _, number = map(str.strip, word.partition("="))
        for position, values in self._ranges.items():
            if self._choices[position].name.translate(_ESCAPES).strip() == name:
                for kind in (int, float):
                    with contextlib.suppress(ValueError):
                        return position, values.index(kind(number))
                raise InputError(f"{name} is a number in {values!r}, not {quoted(number)}.")
        return None
