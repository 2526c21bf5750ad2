"""Text for LaTeX, in which whatever a user named stays text."""

from __future__ import annotations

import re
import unicodedata

_SPECIAL = {
    **{character: "\\" + character for character in "#$%&_{}"},
    # Braced, since after the end of a table's row they would be read as its options.
    **{character: "{" + character + "}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\`{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "△": r"$\bigtriangleup$",
    "▽": r"$\bigtriangledown$",
    "≈": r"$\approx$",
    "…": r"\ldots{}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "→": r"$\to$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_GREEK = dict(
    zip(
        "\u03b1\u03b2\u03b3\u03b4\u03b5\u03b7\u03b8\u03ba\u03bb\u03bc\u03c1\u03c3\u03c4",
        "alpha beta gamma delta epsilon eta theta kappa lambda mu rho sigma tau".split(),  # noqa: SIM905
        strict=True,
    )
)


def latex(text: str) -> str:
    """Escape text for pdfLaTeX with no further packages. What it cannot set becomes a code."""
    return re.sub(r"(?<=[-',])(?=[-',])", "{}", "".join(map(_character, text)))


def _character(character: str) -> str:
    if character in _SPECIAL:
        return _SPECIAL[character]
    if character.isspace():
        return " "
    if character.isascii() and character.isprintable():
        return character
    if character in _GREEK:
        return f"$\\{_GREEK[character]}$"
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"
