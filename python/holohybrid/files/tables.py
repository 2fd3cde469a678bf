"""The one reader and the one writer of tables."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Floats, Integers
from holohybrid.errors import InputError

LARGEST_FILE = 20_000_000  # bytes

_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf)", re.IGNORECASE | re.ASCII)
_EXPONENT = re.compile(r"\*\^|(?<=[\d.])[dD](?=[+-]?\d)")  # Mathematica's and Fortran's
_PRECISION_MARK = re.compile(r"`[\d.]*")
_COMMENT = re.compile(r"^\s*(%|//)|(^|\s)#(?!DIV/0|N/A|VALUE!|REF!|NUM!|NAME\?)")
_SPACED_DECIMAL_COMMAS = re.compile(r"[^\s,]+(,\d[^\s,]*)?( +[^\s,]+(,\d[^\s,]*)?)+")
_AS_TYPED = str.maketrans({"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " ", "{": "", "}": ""})


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of numbers, the line that each came from, and the cells of each line above them."""

    values: Floats
    lines: Integers
    preamble: list[list[str]]


def read_table(path: Path) -> Table:
    """Read a text table. Titles and a header may precede the rows; after that, only comments."""
    preamble: list[list[str]] = []
    rows: list[list[float | None]] = []
    lines: list[int] = []
    marks: dict[str, int] = {}  # the first line with each decimal mark
    words: dict[int, str] = {}  # the columns of text, which are read as NaN, and their first cells
    for number, line in enumerate(re.split(r"\r*\n|\r", _text(path)), start=1):
        cells = _cells(_COMMENT.split(line, maxsplit=1)[0])
        values = [_number(cell) for cell in cells]
        if not rows and not _is_row(cells, values):
            preamble.append(cells or _cells(line.lstrip("#%/ \t")))
        elif cells:
            wrong = [i for i, value in enumerate(values) if value is None]
            words = words if rows else {i: cells[i] for i in wrong}
            if strays := [i for i in wrong if i not in words]:
                raise InputError(f"line {number}: {cells[strays[0]][:40]!r} is no number")
            if strays := [i for i in words if i < len(cells) and i not in wrong]:
                raise InputError(f"line {lines[0]}: {words[strays[0]][:40]!r} is no number")
            if rows and len(cells) != len(rows[0]):
                raise InputError(
                    f"line {number} has {len(cells)} values, but line {lines[0]} has {len(rows[0])}"
                )
            marks = {
                mark: number
                for mark in ".,"
                if mark in "".join(c for i, c in enumerate(cells) if i not in words)
            } | marks
            rows.append(values)
            lines.append(number)
    if not rows:
        raise InputError("the file has no rows of numbers")
    if len(marks) == 2:
        raise InputError(
            f"line {marks[',']} has a comma in a number, and line {marks['.']} a point; "
            "use one decimal mark, and no thousands separator"
        )
    return Table(
        np.array(rows, dtype=float), np.array(lines), [cells for cells in preamble if cells]
    )


def write_table(path: Path, columns: Mapping[str, ArrayLike]) -> None:
    """One header row, commas, and the shortest digits that read back exactly."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*(np.asarray(c).tolist() for c in columns.values()), strict=True))


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"the file is larger than the limit of {LARGEST_FILE // 10**6} MB")
        text = path.read_bytes().decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}") from None
    if "\0" in text:
        raise InputError("this is not UTF-8 text; save the table as CSV (UTF-8)")
    return text.translate(_AS_TYPED)


def _cells(line: str) -> list[str]:
    line = line.strip()[: csv.field_size_limit()]
    delimiter = next((mark for mark in ";\t|," if mark in line), " ")
    if delimiter == "," and '"' not in line and _SPACED_DECIMAL_COMMAS.fullmatch(line):
        delimiter = "," if re.search(r"[a-cf-zA-CF-Z]", line) else " "
    cells = [
        c.strip() for c in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    ]
    if delimiter == "\t":  # tabs and spaces may be mixed to align columns
        cells = [part for c in cells for part in (c.split() if _number(c[:1]) is not None else [c])]
        return [cell for cell in cells if cell]
    filled = [i for i, cell in enumerate(cells) if cell]
    return cells[filled[0] : filled[-1] + 1] if filled else []


def _number(cell: str) -> float | None:
    cell = _EXPONENT.sub("e", _PRECISION_MARK.sub("", cell)).replace(",", ".")
    return float(cell) if _NUMBER.fullmatch(cell) else None


def _is_row(cells: list[str], values: list[float | None]) -> bool:
    """A damaged first row is still a row, so that it is refused and not taken for a title."""
    numbers = [cell for cell, value in zip(cells, values, strict=True) if value is not None]
    if len(numbers) == len(cells):
        return len(cells) > 1 or any(not cell.isdigit() for cell in cells)
    return 2 * len(numbers) >= len(cells) and not all(cell.isdigit() for cell in numbers)
