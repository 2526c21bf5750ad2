"""LaTeX and CSV in which whatever a user named stays text."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence

import pandas as pd

from naslib_core.report.tables import Cell, ReportTable

NOTICE = "% Written by naslib report, which overwrites it. Needs booktabs and graphicx.\n"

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

_PREVIEW = r"""\documentclass{article}
\usepackage{booktabs,graphicx}
\addtolength{\textwidth}{4.5cm}\addtolength{\hoffset}{-2.25cm}
\addtolength{\textheight}{4cm}\addtolength{\voffset}{-2cm}
\makeatletter %% Here tables stay in place: LaTeX holds only so many floats.
\renewenvironment{table}[1][]{\par\noindent\begin{minipage}{\linewidth}\def\@captype{table}}
  {\end{minipage}\par\bigskip}
\makeatother
\raggedbottom\sloppy
\begin{document}
%s
\par\begingroup\raggedright
%s
\par\endgroup
\bibliographystyle{plain}
\bibliography{references}
\end{document}
"""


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


def _cell(cell: Cell, figure: bool) -> str:
    text = latex(cell.text)
    if figure:
        text = "--" if cell.text == "-" else re.sub(r"(?<![\w.])-(?=\d)", "$-$", text)
    return rf"\textbf{{{text}}}" if cell.tone == "best" else text


def latex_tables(tables: Iterable[ReportTable]) -> str:
    """Return a ``table`` for each table that has rows, shrunk only if it is wider than the line."""
    lines = []
    for table in (table for table in tables if table.rows):
        columns = "".join("l" if i < table.labels else "r" for i in range(len(table.header)))
        rows = [
            " & ".join(_cell(cell, i >= table.labels) for i, cell in enumerate(row)) + r" \\"
            for row in table.rows
        ]
        lines += [
            r"\begin{table}[t]\centering\small",
            rf"\caption{{{latex(table.caption)}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}\toprule",
            " & ".join(map(latex, table.header)) + r" \\ \midrule",
            *rows,
            r"\bottomrule\end{tabular}}",
            "\\end{table}\n",
        ]
    return NOTICE + "\n".join(lines)


def latex_list(items: Iterable[tuple[str, str]]) -> str:
    """Return a numbered list of bold headings, each with its text."""
    lines = (rf"\item \textbf{{{latex(heading)}}} {latex(text)}" for heading, text in items)
    return NOTICE + "\n".join([r"\begin{enumerate}", *lines, "\\end{enumerate}\n"])


def preview(names: Sequence[str]) -> str:
    """Return a document that shows these ``.tex`` and ``.pdf`` files."""
    texts = (rf"\input{{{name}}}\par\bigskip" for name in names if name.endswith(".tex"))
    figures = (rf"\includegraphics{{{name}}}" for name in names if name.endswith(".pdf"))
    return NOTICE + _PREVIEW % ("\n".join(texts), "\n".join(figures))


def previewed(document: str) -> set[str]:
    """Return the names of the files that a document made by ``preview`` shows."""
    shown = re.findall(r"^\\(?:input|includegraphics)\{([\w-]+\.\w+)\}", document, re.MULTILINE)
    return set(shown) if document.startswith(NOTICE) else set()


def csv(frame: pd.DataFrame) -> str:
    """Return CSV at full precision. Text that a spreadsheet would run gets a leading apostrophe."""
    texts = [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]
    safe = frame.assign(
        **{str(name): frame[name].map(_inert, na_action="ignore") for name in texts}
    )
    return safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def _inert(value: object) -> object:
    risky = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
    return f"'{value}" if risky else value
