"""LaTeX and CSV in which whatever a user named stays text."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
import pyarrow.csv

from naslib_core.report.latex_text import latex
from naslib_core.report.tables import Cell, ReportTable

NOTICE = "% Written by naslib report, which overwrites it. Needs booktabs and graphicx.\n"

_COLUMN = 56  # about how many characters of a table fit in one column of two
_ROOM = r"@{\hspace{1.2em}}"  # for the marks of the last column

_PREVIEW = r"""\documentclass{article}
\usepackage{booktabs,graphicx}
\addtolength{\textwidth}{4.5cm}\addtolength{\hoffset}{-2.25cm}
\addtolength{\textheight}{4cm}\addtolength{\voffset}{-2cm}
\makeatletter %% Here tables stay in place: LaTeX holds only so many floats.
\renewenvironment{table}[1][]{\par\noindent\begin{minipage}{\linewidth}\def\@captype{table}}
  {\end{minipage}\par\bigskip}
\renewenvironment{table*}[1][]{\begin{table}}{\end{table}}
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


def _cell(cell: Cell, figure: bool) -> str:
    text = latex(cell.text)
    if figure:
        text = "--" if cell.text == "-" else re.sub(r"(?<![\w.])-(?=\d)", "$-$", text)
    text = rf"\textbf{{{text}}}" if cell.tone == "best" else text
    # A mark hangs out to the right, so that the figures above each other stay in line.
    return rf"{text}\rlap{{\,\tiny\raisebox{{1.5pt}}{{{latex(cell.mark)}}}}}" if cell.mark else text


def latex_tables(tables: Iterable[ReportTable], name: str) -> str:
    """Return the tables that have rows, labelled ``tab:NAME``, ``tab:NAME-2`` and so on.

    A wide one spans both columns of a page, and is shrunk if it is wider still.
    """
    lines = []
    for number, table in enumerate((table for table in tables if table.rows), 1):
        headings = [table.header, *([table.units] if any(table.units) else [])]
        body = [*table.rows, *table.footer]
        texts = [*headings, *([cell.text for cell in row] for row in body)]
        width = sum(max(map(len, column)) + 2 for column in zip(*texts, strict=True))
        kind = "table*" if width > _COLUMN else "table"
        columns = "".join("l" if i < table.labels else "r" for i in range(len(table.header)))
        rows = [
            " & ".join(_cell(cell, i >= table.labels) for i, cell in enumerate(row)) + r" \\"
            for row in body
        ]
        rows[len(table.rows) : len(table.rows)] = [r"\midrule"] * bool(table.footer)
        marked = any(cell.mark for row in body for cell in row)
        lines += [
            rf"\begin{{{kind}}}[t]\centering\small",
            rf"\caption{{{latex(table.caption)}}}",
            rf"\label{{tab:{name}{f'-{number}' * (number > 1)}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}{_ROOM * marked}}}\toprule",
            *(" & ".join(map(latex, heading)) + r" \\" for heading in headings),
            r"\midrule",
            *rows,
            r"\bottomrule\end{tabular}}",
            f"\\end{{{kind}}}\n",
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
    safe = frame.assign(**{str(name): _inert_column(frame[name]) for name in texts})
    out = io.BytesIO()  # Arrow writes many rows ten times as fast as pandas
    pyarrow.csv.write_csv(
        pyarrow.Table.from_pandas(safe.rename(columns=_inert), preserve_index=False, nthreads=1),
        out,
    )
    return out.getvalue().decode()


def _inert_column(column: pd.Series[Any]) -> pd.Series[Any]:
    risky = {value: _inert(value) for value in column.unique() if _inert(value) is not value}
    return column.replace(risky) if risky else column


def _inert(value: object) -> object:
    risky = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
    return f"'{value}" if risky else value
