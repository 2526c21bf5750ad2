"""The text that names a method or a benchmark with settings: ``name:key=value,key=(inner)``."""

from __future__ import annotations

from collections.abc import Mapping

from naslib_core.errors import InputError, quoted

MOST_CHARACTERS = 10_000
MOST_NESTING = 16


def parse_spec(text: str) -> tuple[str, dict[str, str | None]]:
    """Split the text into a name and its settings, which stay text until they are validated.

    Round brackets protect a value that holds commas. ``None`` and ``null`` stand for no value.
    """
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"{quoted(text)} is longer than {MOST_CHARACTERS:,} characters")
    name, _, rest = text.partition(":")
    settings: dict[str, str | None] = {}
    for part in _split(rest, text):
        key, equals, value = (piece.strip() for piece in part.partition("="))
        if not (key and equals and value):
            raise InputError(
                f"cannot read {quoted(part)} in {quoted(text)}; write name:key=value,key=value"
            )
        if key in settings:
            raise InputError(f"{quoted(text)} sets {key!r} twice; keep one")
        if value.startswith("(") and value.endswith(")"):
            settings[key] = value[1:-1]
        else:
            settings[key] = None if value in ("None", "null") else value
    return name.strip(), settings


def _split(rest: str, text: str) -> list[str]:
    parts, depth, start = [], 0, 0
    for position, character in enumerate(rest):
        depth += (character == "(") - (character == ")")
        if depth < 0:
            break
        if depth > MOST_NESTING:
            raise InputError(f"{quoted(text)} nests brackets more than {MOST_NESTING} deep")
        if character == "," and not depth:
            parts.append(rest[start:position])
            start = position + 1
    if depth:
        raise InputError(f"the brackets in {quoted(text)} do not match")
    return [part for part in (*parts, rest[start:]) if part.strip()]


def format_spec(name: str, settings: Mapping[str, object]) -> str:
    """Return a name with settings as one text, such as ``"tpe:gamma=0.2"``.

    Args:
        name: The name of a method or a benchmark.
        settings: Its settings. A value that holds commas or the like is put in round brackets.
    """

    def word(value: object) -> str:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        plain = text and not set(text) & set(",:=()") and text not in ("None", "null")
        return text if plain or value is None else f"({text})"

    listed = ",".join(f"{key}={word(value)}" for key, value in settings.items())
    return f"{name}:{listed}" if listed else name
