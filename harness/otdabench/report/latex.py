"""A document as LaTeX to `\\input`. It needs booktabs, and uses graphicx where that is loaded."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from otdabench.report.document import Column, Document, Notes, Table, TableCell
from otdabench.report.text import one_line, slug

_CHARACTERS = r"""% A character that the font lacks is shown by its code. If your preamble sets up
% the script in another way, add \newcommand{\otdachar}[2]{#2} to it.
\providecommand{\otdacode}[1]{[U+#1]\hskip0pt plus1em\relax}
\providecommand{\otdachar}[2]{\ifdefined\Umathcode
  \iffontchar\font"#1 #2\else\otdacode{#1}\fi\else\otdacode{#1}\fi}"""
_PREAMBLE = r"""% Needs \usepackage{booktabs}. With graphicx, a wide table is scaled to fit.
\providecommand{\otdafit}[1]{\begingroup\setbox0\hbox{#1}%
  \ifdim\wd0>\linewidth\ifdefined\resizebox\setbox0\hbox{\resizebox{\linewidth}{!}{#1}}\fi\fi
  \xdef\otdawidth{\the\ifdim\wd0<.6\linewidth\dimexpr.6\linewidth\relax\else\wd0\fi}%
  \centerline{\box0}\endgroup}
\providecommand{\otdanotes}[1]{\smallskip
  \centerline{\parbox{\otdawidth}{\scriptsize\raggedright#1}}}"""

# Signs come from the fonts of any installation, so that none is missing or drawn as a bitmap.
_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
}
_MATH = {
    **{sign: name if sign.islower() else name.capitalize() for sign, name in _GREEK.items()},
    **{"ε": "varepsilon", "µ": "mu", "\\": "backslash", "{": "{", "}": "}", "·": "cdot"},
    **{"→": "rightarrow", "←": "leftarrow", "↔": "leftrightarrow", "±": "pm", "×": "times"},
    **{"≥": "geq", "≤": "leq", "≈": "approx", "∞": "infty", "†": "dagger", "‡": "ddagger"},
    "§": "S",
}
_LETTERS = {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O"}
_LETTERS |= {"ł": "l", "Ł": "L", "ı": "i", "…": "ldots", "`": "`"}
_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%#_"},
    **{sign: f"${sign}$" for sign in "<>|"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    **{sign: rf"\texttt{{\char{ord(sign)}}}" for sign in '$^~"'},
    **{sign: f"$\\{name}$" for sign, name in _MATH.items()},
    **{sign: f"\\{name}{{}}" for sign, name in _LETTERS.items()},
    **{"−": "$-$", "–": "{--}", "—": "{---}", "‘": "{`}", "’": "{'}", "“": "{``}", "”": "{''}"},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
_LIGATURES = re.compile(r"(?<=[-,'])(?=[-,'])")

# What a page of a paper holds, in characters across and lines down.
_PAGE_WIDTH = 100
_SCALED_WIDTH = 150
_COLUMN_WIDTH = 60
_PAGE_LINES = 48
_HEADER_LINES = 4
_RULED_LINE = 1.5
_WIDEST_TEXT = 56
_WIDEST_HEADING = 28


def to_latex(document: Document) -> str:
    parts: list[str] = []
    for number, block in enumerate(document.blocks, 1):
        if isinstance(block, Table):
            parts += _floats(block, block.label or f"tab:{slug(document.title)}-{number}")
        else:
            parts.append(_notes(block))
    needed = [_CHARACTERS] if any(r"\otdachar" in part for part in parts) else []
    return "\n\n".join([_PREAMBLE, *needed, *parts]) + "\n"


def escape(text: str) -> str:
    pieces = _LIGATURES.split(unicodedata.normalize("NFC", one_line(text)))
    return "{}".join("".join(map(_character, piece)) for piece in pieces)


def _character(character: str) -> str:
    if character in _SIGNS or character.isascii():
        return _SIGNS.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    letter, accent = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        dotless = letter == "i" and unicodedata.combining(accent) == 230
        return f"\\{_ACCENTS[accent]}{{{chr(92) * dotless}{letter}}}"
    return rf"\protect\otdachar{{{ord(character):04X}}}{{{character}}}"


def _floats(table: Table, label: str) -> Iterator[str]:
    """A wide table is set as bands, one below the other, and a long one over several floats."""
    heights = (1 + max(_width(c.text) for c in row.cells) // _WIDEST_TEXT for row in table.rows)
    lines = sum(heights) + _RULED_LINE * len(list(table.groups())) + _HEADER_LINES
    step = max(math.ceil(len(table.rows) / math.ceil(lines / _PAGE_LINES)), 1)
    widths = [_column_width(table, n) for n in range(len(table.columns))]
    is_wide = sum(widths) > _COLUMN_WIDTH if table.wide is None else table.wide
    environment, place = ("table*", "!tp") if is_wide else ("table", "!htbp")
    tabulars = [
        _tabular(replace(table, rows=table.rows[start : start + step]), band)
        for band in ([list(range(len(widths)))] if table.wide else _bands(table, widths))
        for start in range(0, len(table.rows), step)
    ]
    together = max(int(_PAGE_LINES / lines), 1)
    for start in range(0, len(tabulars), together):
        caption = (table.latex or escape(table.title)) + (" (continued)" if start else "")
        notes = " ".join(map(escape, table.notes)) if start + together >= len(tabulars) else ""
        yield "\n".join(
            [
                rf"\begin{{{environment}}}[{place}]",
                rf"\caption{{{caption}}}" + ("" if start else rf"\label{{{label}}}"),
                r"\smallskip\footnotesize\setlength{\tabcolsep}{4pt}",
                "\n\\medskip\n".join(tabulars[start : start + together]),
                rf"\otdanotes{{{notes}}}",
                rf"\end{{{environment}}}",
            ]
        )


def _bands(table: Table, widths: list[int]) -> list[list[int]]:
    """The columns of each band. Those up to the last one of text stand in all of them.

    Column groups stay side by side while scaling leaves them legible, and are never split.
    """
    kept = 1 + max((n for n, column in enumerate(table.columns) if not column.numeric), default=0)
    numbers = range(kept, len(widths))
    if any(column.group for column in table.columns):
        if sum(widths) <= _SCALED_WIDTH:
            return [list(range(len(widths)))]
        return [
            [*range(kept), *run] for _, run in groupby(numbers, lambda n: table.columns[n].group)
        ]
    room = max(_PAGE_WIDTH - sum(widths[:kept]), _PAGE_WIDTH // 2)
    count = max(math.ceil(sum(widths[kept:]) / room), 1)
    step = max(math.ceil(len(numbers) / count), 1)
    return [[*range(kept), *numbers[n : n + step]] for n in range(0, len(numbers) or 1, step)]


def _column_width(table: Table, position: int) -> int:
    lines = table.columns[position].title.split(" → ")
    cells = (row.cells[position] for row in table.rows)
    heading = min(max(map(_width, lines)), _WIDEST_HEADING)
    body = max((_width(f"{cell.text} {cell.spread}".strip()) for cell in cells), default=0)
    return 2 + max(heading, min(body, _WIDEST_TEXT))


def _width(text: str) -> int:
    """About how many characters wide it is set."""
    return len(text) + 7 * escape(text).count(r"\otdachar")


def _wrapped(text: str, widest: int) -> str:
    if _width(text) <= widest:
        return escape(text)
    return rf"\parbox[t]{{{widest // 2}em}}{{\raggedright {escape(text)}\strut}}"


def _tabular(table: Table, band: list[int]) -> str:
    columns = [table.columns[n] for n in band]
    layout = "".join("r" if column.numeric else "l" for column in columns)
    longest = {n: max((_tail(row.cells[n]) for row in table.rows), key=len) for n in band}
    titles = {n: table.columns[n].latex or _heading(table.columns[n].title) for n in band}
    headings = " & ".join(
        rf"\multicolumn{{1}}{{c}}{{{title}}}" if longest[n] and table.columns[n].numeric else title
        for n, title in titles.items()
    )
    lines = [rf"\otdafit{{\begin{{tabular}}{{{layout}}}", r"\toprule"]
    lines += [*_spanning_headings(columns), headings + r" \\"]
    for group, rows in table.groups():
        lines.append(r"\midrule")
        if one_line(group):
            lines.append(rf"\multicolumn{{{len(band)}}}{{l}}{{\emph{{{escape(group)}}}}} \\")
        lines += [" & ".join(_cell(r.cells[n], longest[n]) for n in band) + r" \\" for r in rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}"])


def _spanning_headings(columns: list[Column]) -> list[str]:
    cells, rules, start = [], [], 1
    for group, run in groupby(columns, lambda column: column.group):
        count = len(list(run))
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{escape(group)}}}")
        rules += [rf"\cmidrule(lr){{{start}-{start + count - 1}}}"] if group else []
        start += count
    return [" & ".join(cells) + r" \\", "".join(rules)] if rules else []


def _heading(title: str) -> str:
    lines = [_wrapped(line, _WIDEST_HEADING) for line in re.split(" (?=→ )", title, maxsplit=1)]
    if len(lines) == 1:
        return lines[0]
    return r"\begin{tabular}[b]{@{}r@{}}" + r" \\ ".join(lines) + r"\end{tabular}"


def _cell(cell: TableCell, longest_tail: str) -> str:
    """A number leaves room for the longest tail of its column, so that the digits line up."""
    text, tail = cell.latex or _wrapped(cell.text, _WIDEST_TEXT), _tail(cell)
    if cell.bold:
        text = rf"\textbf{{{text}}}"
    if cell.underline:
        text = rf"\underline{{{text}}}"
    if cell.value is None or len(tail) == len(longest_tail):
        return text + tail
    return rf"{text}\rlap{{{tail}}}\phantom{{{longest_tail}}}"


def _tail(cell: TableCell) -> str:
    spread = rf"{{\scriptsize\,$\pm$\,{cell.spread}}}" if cell.spread else ""
    return spread + (f"$^{{{escape(cell.mark).replace('$', '')}}}$" if cell.mark else "")


def _notes(notes: Notes) -> str:
    lines = [rf"{escape(line)}\par" for line in notes.lines]
    lines += [rf"\texttt{{{escape(command)}}}\par" for command in notes.commands]
    title = rf"\textbf{{{escape(notes.title)}}}\par\nobreak"
    return "\n".join([r"\par\medbreak{\footnotesize\raggedright", title, *lines, "}"])
