"""The one reader and the one writer of tables."""

import csv
import io
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Flags, Floats, Integers
from holohybrid.errors import InputError
from holohybrid.files.numbers import ABSENT, BLANKS, Number, is_complex, read_number

LARGEST_FILE = 20_000_000  # bytes

_COMMENT = re.compile(r"^\s*(%|//)|(^|\s)#(?!DIV/0|N/A|VALUE!|REF!|NUM!|NAME\?)")
_SPACED_DECIMAL_COMMAS = re.compile(r"[^\s,]+(,\d[^\s,]*)?( +[^\s,]+(,\d[^\s,]*)?)+")
_BARE_NUMBERS = re.compile(r"-?[\d.]+(e[-+]?\d+)?(,-?[\d.]+(e[-+]?\d+)?)*")
_BRACKET = re.compile(r"\([-+\d.,]+\)|±[\d.,]+")
_SPACED_ERROR = re.compile(r"(?<=[\d)]) *(?:(±|\+/?-) *(?=[\d.])| (?=\([-+]?[\d.,]+\)))")
_AS_TYPED = str.maketrans({"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " ", "{": "", "}": ""})


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of numbers, the line that each came from, and the cells of each line above them.

    Text and blank cells are NaN. `errors` has those written beside a value, as in 2.77(20), and
    NaN elsewhere. Where `asymmetric` is true, it is the mean of a lower and an upper error.
    """

    values: Floats
    lines: Integers
    preamble: list[list[str]]
    errors: Floats
    asymmetric: Flags


def read_table(path: Path, optional: Callable[[str], bool] = lambda name: False) -> Table:
    """Read a text table. Titles and a header may precede the rows; after that, only comments.

    Rows may stop short of the last columns if `optional` accepts their names in the header.
    """
    preamble: list[list[str]] = []
    header: list[str] = []
    rows: list[list[Number]] = []
    lines: list[int] = []
    marks: dict[str, int] = {}  # the first line with each decimal mark
    words: dict[int, str] = {}  # the columns of text, and their first cells
    for number, line in enumerate(re.split(r"\r*\n|\r", _text(path)), start=1):
        cells = _cells(_COMMENT.split(line, maxsplit=1)[0], len(header))
        values = [read_number(cell) for cell in cells]
        if not rows and not _is_row(cells, values):
            if cells := cells or _cells(line.lstrip("#%/ \t")):
                preamble.append(header := cells)
        elif cells:
            wrong = [i for i, value in enumerate(values) if value is None]
            if not rows:
                words = {i: cells[i] for i in wrong if not is_complex(cells[i])}
            if strays := [i for i in wrong if i not in words and cells[i] not in BLANKS]:
                raise _no_number(number, cells[strays[0]])
            words = {i: c for i, c in words.items() if c not in BLANKS}
            if strays := [i for i in words if i < len(cells) and i not in wrong]:
                raise _no_number(lines[0], words[strays[0]])
            if rows and len(cells) != len(rows[0]):
                short, long = sorted([len(cells), len(rows[0])])
                if long > len(header) or not all(map(optional, header[short:])):
                    raise InputError(
                        f"line {number} has {len(cells)} values, "
                        f"but line {lines[0]} has {len(rows[0])}"
                    )
            digits = "".join(c for i, c in enumerate(cells) if i not in words)
            marks = {mark: number for mark in ".," if mark in digits} | marks
            rows.append([value or ABSENT for value in values])
            lines.append(number)
    if not rows:
        raise InputError("the file has no rows of numbers")
    if len(marks) == 2:
        raise InputError(
            f"line {marks[',']} has a comma in a number, and line {marks['.']} a point; "
            "use one decimal mark, and no thousands separator"
        )
    width = max(map(len, rows))
    parts = np.array([row + [ABSENT] * (width - len(row)) for row in rows], dtype=float)
    return Table(parts[..., 0], np.array(lines), preamble, parts[..., 1], parts[..., 2] > 0)


def write_table(path: Path, columns: Mapping[str, ArrayLike]) -> None:
    path.write_text(table_text(columns), encoding="utf-8", newline="")


def table_text(columns: Mapping[str, ArrayLike]) -> str:
    """One header row, commas, and the shortest digits that read back exactly."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*(np.asarray(c).tolist() for c in columns.values()), strict=True))
    return text.getvalue()


def check_size(path: Path) -> None:
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"the file is larger than the limit of {LARGEST_FILE // 10**6} MB")


def _text(path: Path) -> str:
    try:
        check_size(path)
        text = path.read_bytes().decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}") from None
    if "\0" in text:
        raise InputError("this is not UTF-8 text; save the table as CSV (UTF-8)")
    return text.translate(_AS_TYPED)


def _cells(line: str, named: int = 0) -> list[str]:
    """The cells of a line, under a header with `named` of them."""
    line = line.strip()[: csv.field_size_limit()]
    if _BARE_NUMBERS.fullmatch(line):  # most lines; the rest would give the same, more slowly
        return line.split(",")
    line = _SPACED_ERROR.sub(lambda found: "±" if found[1] else "", line)
    delimiter = next((mark for mark in ";\t|," if mark in line), " ")
    if delimiter == "," and '"' not in line and _has_spaced_decimal_commas(line):
        delimiter = " "
    cells = [
        c.strip() for c in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    ]
    if delimiter == "\t":  # tabs and spaces may be mixed to align columns
        parts = [part for c in cells for part in (c.split() if c[:1].isdigit() else [c]) if part]
        return cells if len(parts) < len(cells) == named else parts
    filled = [i for i, cell in enumerate(cells) if cell]
    return cells[filled[0] : filled[-1] + 1] if filled else []


def _has_spaced_decimal_commas(line: str) -> bool:
    return not re.search(r"[a-cf-zA-CF-Z]", line) and bool(
        _SPACED_DECIMAL_COMMAS.fullmatch(_BRACKET.sub("", line))
    )


def _no_number(line: int, cell: str) -> InputError:
    shown = cell if len(cell) <= 40 else f"{cell[:20]}...{cell[-17:]}"
    return InputError(f"line {line}: {shown!r} is {'complex' if is_complex(cell) else 'no number'}")


def _is_row(cells: list[str], values: list[Number | None]) -> bool:
    """A damaged first row is still a row, so that it is refused and not taken for a title."""
    numbers = [c for c, value in zip(cells, values, strict=True) if value or is_complex(c)]
    filled = [cell for cell in cells if cell not in BLANKS]
    if len(numbers) == len(filled):
        return len(filled) > 1 or any(not cell.isdigit() for cell in filled)
    return 2 * len(numbers) >= len(filled) and not all(cell.isdigit() for cell in numbers)
