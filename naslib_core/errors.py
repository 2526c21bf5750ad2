"""The errors that callers are meant to catch, and the wording that they share."""

from __future__ import annotations

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pydantic

__all__ = [
    "InputError",
    "MissingDataError",
    "did_you_mean",
    "explain",
    "import_extra",
    "missing_extra",
    "quoted",
]


class InputError(ValueError):
    """A wrong call or input. The message names the value, the rule and the remedy."""


class MissingDataError(InputError):
    """Data or an optional package is not on this machine. The message says how to get it."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return ``"; did you mean 'x'?"`` for the closest known word, or a full stop.

    Args:
        word: What the user typed.
        known: The words that would have been right.
    """
    names = list(known)
    word = word[:200].lower()
    close = difflib.get_close_matches(word, names, n=1, cutoff=0.7)
    close = close or [name for name in names if word and word in name.lower()]
    close = close or difflib.get_close_matches(word, names, n=1, cutoff=0.5)
    return f"; did you mean {close[0]!r}?" if close else "."


def quoted(value: object, limit: int = 120) -> str:
    """Return the value's ``repr``, cut to a length that fits in a message.

    Args:
        value: What to show.
        limit: The most characters to keep. Three dots mark a cut.
    """
    text = repr(value)
    return text if len(text) <= limit else f"{text[:limit]}..."


def explain(error: pydantic.ValidationError, known: Iterable[str], what: str = "setting") -> str:
    """Return the first five of pydantic's findings as one line.

    Args:
        error: What pydantic raised.
        known: The names that may be given.
        what: What the message calls such a name.
    """
    names = list(known)
    findings = []
    for finding in error.errors()[:5]:
        path = ".".join(str(part) for part in finding["loc"])
        rule = finding["msg"].removeprefix("Value error, ")
        if finding["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            findings.append(
                f"unknown {what} {quoted(path)}{did_you_mean(path.rpartition('.')[2], names)} "
                f"Known: {', '.join(names) or 'none'}"
            )
        elif finding["type"].startswith("missing"):
            findings.append(f"the {what} {path!r} is required")
        elif path:
            findings.append(f"{path}={quoted(finding['input'])}: {rule}")
        else:
            findings.append(rule)
    return "; ".join(findings)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra holds it.

    Args:
        module: The module's name.
        extra: The extra of naslib-core that installs it.

    Returns:
        The module.

    Raises:
        MissingDataError: If it cannot be imported.
    """
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise missing_extra(module, extra) from error


def missing_extra(module: str, extra: str) -> MissingDataError:
    """Return the error for an optional dependency that is not installed.

    Args:
        module: The module's name.
        extra: The extra of naslib-core that installs it.
    """
    return MissingDataError(
        f"{module!r} is not installed; it comes with the {extra!r} extra. "
        f'In a clone of naslib-core, run: pip install ".[{extra}]"'
    )


def one_line(key: str, text: object) -> str:
    """Return an argument that reports will show as a name."""
    if not (isinstance(text, str) and text.strip() and text.isprintable()):
        raise InputError(f"{key}={quoted(text)} must be one line of text, and not empty")
    return text
