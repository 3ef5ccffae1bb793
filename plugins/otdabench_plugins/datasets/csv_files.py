"""Tables in text files and spreadsheets. What could be read two ways is refused, with its line."""

import csv
import gzip
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import otdabench as ob
from otdabench_plugins.datasets.extras import library
from otdabench_plugins.datasets.labels import class_name, refuse_measurements
from otdabench_plugins.datasets.tables import Selection, Table

_DELIMITERS = "\t;,"
_SWAP_MARKS = str.maketrans(",.", ".,")
_BOOLEANS = {"true": "1", "false": "0", "yes": "1", "no": "0"}

Record = tuple[int, list[str]]
"""A line's number and its cells."""


@dataclass(frozen=True)
class TextFormat:
    delimiter: str | None = None
    decimal: str = "."
    encoding: str = "utf-8-sig"
    header: bool = True
    skip_lines: int = 0


def read_csv(file: Path, selection: Selection, text_format: TextFormat) -> Table:
    opened = gzip.open if file.suffix.lower() == ".gz" else open
    plain = not {".csv", ".tsv"} & {suffix.lower() for suffix in file.suffixes}
    try:
        with opened(file, "rt", encoding=text_format.encoding, newline="") as lines:
            return _table(_records(lines, text_format, plain), selection, text_format)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ob.InputError(f"it is not a whole gzip file ({error})") from error
    except UnicodeError as error:
        raise ob.InputError(
            f"it is not {text_format.encoding} text: save it as UTF-8, or set `encoding`, "
            "such as `cp1252` or `utf-16`"
        ) from error


def read_xlsx(
    file: Path, selection: Selection, text_format: TextFormat, sheet: str | None
) -> Table:
    """Formulas give the values that were last saved."""
    try:
        book = library("openpyxl", "files").load_workbook(file, data_only=True)
    except (KeyError, OSError, SyntaxError, ValueError, zipfile.BadZipFile) as error:
        raise ob.InputError(f"it is not a readable .xlsx file ({error})") from error
    filled = [each.title for each in book.worksheets if each.max_row > 1] or book.sheetnames[:1]
    if sheet is None and len(filled) > 1:
        raise ob.InputError(f"it has the sheets {', '.join(filled)}: set `sheet` to one")
    if sheet is not None and sheet not in book.sheetnames:
        raise ob.InputError(ob.unknown("sheet", sheet, book.sheetnames))

    def text(value: object) -> str:
        if isinstance(value, float):
            return str(value).replace(".", text_format.decimal)
        return "" if value is None else str(value)

    lines = islice(enumerate(book[sheet or filled[0]].values, 1), text_format.skip_lines, None)
    records = ((line, list(map(text, values))) for line, values in lines)
    return _table(
        (each for each in records if any(map(str.strip, each[1]))), selection, text_format
    )


def _records(lines: Iterable[str], text_format: TextFormat, plain: bool) -> Iterator[Record]:
    """The rows that are not blank. A `plain` file may have spaces between its cells."""
    numbered = islice(enumerate(lines), text_format.skip_lines, None)
    above, first = next(((at, line) for at, line in numbered if line.strip()), (0, ""))
    delimiter = text_format.delimiter or max(_DELIMITERS, key=first.count)
    rest = (line for _, line in numbered)
    marks = ";" if text_format.decimal == "," else ",;"
    by_spaces = " " in first.strip() and not set(first) & set(marks + "\t")
    if plain and by_spaces and not text_format.delimiter:
        # `numpy.savetxt` puts `#` before the columns' names.
        delimiter, first = " ", first.lstrip().removeprefix("#").strip()
        rest = (" ".join(line.split()) for line in rest)
    reader = csv.reader(chain([first], rest), delimiter=delimiter, skipinitialspace=True)
    line = above + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise ob.InputError(f"line {line}: {error}; is a quote left open?") from error


def _table(records: Iterator[Record], selection: Selection, text_format: TextFormat) -> Table:
    if (first := next(records, None)) is None:
        raise ob.InputError("it is empty")
    top_line, top = first
    while not top[-1].strip():
        top = top[:-1]
    names = [" ".join(cell.split()) or f"Unnamed: {at}" for at, cell in enumerate(top)]
    # Labels that are chosen by position need no names, so a first line of numbers is a row.
    by_position = selection.counts_from_the_end
    header = text_format.header and not (by_position and _looks_like_data(names))
    if not header:
        names = [str(number) for number in range(1, len(top) + 1)]
        records = chain([first], records)
    try:
        if header and _looks_like_data(names):
            raise ob.InputError("it holds numbers")
        label, positions, text, notes = selection.columns(names)
    except ob.InputError as error:
        raise ob.InputError(
            f"line {top_line}: {error}. If that line is not the columns' names, set `skip_lines` "
            "to pass over it, `delimiter` to split it, or `header: false` to number the columns"
        ) from error

    columns = [names[position] for position in positions]
    rows, labels, texts, lines = [], [], [], []
    for line, cells in records:
        if len(cells) < len(names) or any(map(str.strip, cells[len(names) :])):
            raise ob.InputError(
                f"line {line} has {len(cells)} cells, but line {top_line} has {len(names)}: mend "
                "it, quote any cell that holds the delimiter, or set `delimiter`"
            )
        labels.append("" if label is None else cells[label].strip())
        texts.append("" if text is None else cells[text])
        if "\n" in labels[-1]:
            raise ob.InputError(f"line {line}: the label runs over lines; is a quote left open?")
        rows.append(_numbers([cells[each] for each in positions], columns, line, text_format))
        lines.append(line)
    if not rows:
        raise ob.InputError("it has no rows below the columns' names")
    if (
        header
        and by_position
        and label is not None
        and _looks_like_data(columns)
        and class_name(names[label]) in map(class_name, labels)
    ):
        raise ob.InputError(f"line {top_line} seems to be a row, not names: set `header: false`")
    if text is not None and not selection.text and all(map(_is_number, texts)):
        raise ob.InputError(f'column {names[text]!r} holds numbers, not text: set `features: "*"`')

    def place(row: int) -> str:
        return f"line {lines[row]}"

    if text_format.decimal == ",":
        labels = [
            each.replace(",", ".") if _is_number(each.replace(",", ".")) else each
            for each in labels
        ]
    refuse_measurements(labels, place)
    return Table(
        np.stack(rows),
        None if label is None else np.array(labels),
        columns if header else (),
        place,
        None if text is None else texts,
        notes,
        numbers=() if header else columns,
    )


def _looks_like_data(names: Sequence[str]) -> bool:
    """Whether all the names are numbers, other than those that pandas gives unnamed columns."""
    counted = [str(each) for each in range(len(names))]
    return names != counted and all(map(_is_number, names))


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _numbers(
    cells: Sequence[str], columns: Sequence[str], line: int, text_format: TextFormat
) -> NDArray[np.float64]:
    comma = text_format.decimal == ","
    texts = [cell.translate(_SWAP_MARKS) for cell in cells] if comma else cells
    # Python would take the underscore in a name such as 1_2 for a thousands mark.
    if "_" not in "".join(texts):
        with suppress(ValueError):
            return np.array(texts, np.float64)
    texts = [_BOOLEANS.get(text.strip().lower(), text).replace("−", "-") for text in texts]
    if all("_" not in text and _is_number(text) for text in texts):
        return np.array(texts, np.float64)
    at = next(at for at, text in enumerate(texts) if "_" in text or not _is_number(text))
    if not texts[at].strip():
        cure = "the value is missing, so fill it in, remove its row, or `ignore` its column"
    elif _is_number(texts[at].translate(_SWAP_MARKS)) and "_" not in texts[at]:
        other = "." if comma else ","
        cure = f'set `decimal: "{other}"` if that is its decimal mark, or remove thousands marks'
    else:
        example = "-1200,5" if comma else "-1200.5"
        cure = f"write it as in {example}, or set `ignore: [{columns[at]!r}]`"
        if " " in texts[at].strip():
            cure += f", or `text: {columns[at]!r}` to make features of its words"
    raise ob.InputError(
        f"line {line}, column {columns[at]!r}: {cells[at].strip()!r} is not a number: {cure}"
    )
