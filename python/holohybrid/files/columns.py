"""What each column of a table holds, from its header or from --columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from holohybrid.errors import InputError
from holohybrid.files.numbers import BLANKS, read_number
from holohybrid.files.tables import Table
from holohybrid.files.units import PERCENT, Unit, plain, read_unit

POWERS = {"T": 1, "s": 3, "p": 4, "e": 4, "I": 4, "cs2": 0, "phi": 0, "V": 0}  # of the temperature

_ENERGY = "energydensity|energy|varepsilon|epsilon|eps|e|ε"
_NAMES = {
    "T": "temperature|temp|t",
    "s": "entropydensity|entropy|s",
    "p": "pressure|press|p",
    "I": rf"\(?(?:{_ENERGY})-3\*?p\)?|traceanomaly|trace|anomaly|interactionmeasure"
    "|theta|θ|delta|δ|i",
    "e": _ENERGY,
    "cs2": "cs2|vs2|c2s",
    "phi": "phi|φ",
    "V": "potential|v",
}
_ERROR = r"errors?|err|stderr|std|sd|sigma|\N{GREEK SMALL LETTER SIGMA}|uncertainty|unc|\+/?-|±"
_MARKED = [  # the ways to name the error of a quantity
    re.compile(rf"(?:{_ERROR}|delta|δ|d)\(([^()]+)\)(.*)"),
    re.compile(rf"(?:{_ERROR}|delta|δ|d)(?:of)?(.+)()"),
    re.compile(rf"(.+?)\(?(?:{_ERROR})\)?(.*)"),
]
_BARE_ERROR = re.compile(rf"(±|\+/?-)?({_ERROR})(\.?\d)?([\[(]?%[])]?)?")
PARTS = {  # of an error
    "lower": "lower|low|lo|minus|down|-",
    "upper": r"upper|up|high|hi|plus|\+",
    "statistical": "statistical|stat",
    "systematic": "systematic|syst|sys",
}
_HINT = "name them with --columns, as in --columns T,s/T^3,ds"


@dataclass(frozen=True)
class Column:
    """A quantity or its error, times `factor`. An error with no unit has that of its quantity."""

    name: str
    quantity: str
    unit: Unit | None = None
    is_error: bool = False
    factor: int = 1
    part: str = ""  # one of PARTS, if it is not the whole error


Columns = dict[int, Column]  # by position; those that are not understood are left out


def name_columns(table: Table, given: str | Sequence[str] | None) -> Columns:
    if given is not None:
        return _as_given(table, given.split(",") if isinstance(given, str) else list(given))
    if names := header(table):
        columns = _read_names(names)
        _refuse_unknown_units(names, columns)
        for i, name in enumerate(names):
            unplaced = i not in columns and _BARE_ERROR.fullmatch(plain(name))
            if unplaced and not any(column.is_error for column in columns.values()):
                raise InputError(f"the column {name!r:.40} follows no known quantity; {_HINT}")
        # A column called I may only count the rows.
        return {i: c for i, c in columns.items() if c.quantity != "I" or not _counts(table, i)}
    count = table.values.shape[1]
    for cells in table.preamble:
        # A last column may be named and left empty. The rest must not then pass for T and S.
        usual = [*map(plain, cells[:2])] in (["t", "s"], ["phi", "v"])
        if len(cells) > 1 and all(map(_read_name, cells if usual else cells[:2])):
            raise InputError(
                f"the header names {len(cells)} columns, but the rows have {count}; {_HINT}"
            )
    if count != 2:
        raise InputError(f"the rows have {count} columns, and no header names them; {_HINT}")
    first, second = table.values.T
    is_potential = np.mean(second < 0) > 0.5 or second[np.argmin(np.abs(first))] == -3
    return _read_names(["phi", "V"] if is_potential else ["T", "S"])


def header(table: Table) -> list[str]:
    """The name of each column, with its unit if that is on the next line; or no names."""
    count = table.values.shape[1]
    for row, cells in reversed(list(enumerate(table.preamble))):
        names = cells if len(cells) == count else _rejoined(cells)
        if len(names) == count - 1 and _counts(table, 0):
            names = ["", *names]
        starts = (re.match(r"(t|s|phi|v)($|[^a-z])", name.lower()) for name in names)
        if len(names) != count or not (any(map(_read_name, names)) or any(starts)):
            continue
        for below in table.preamble[row + 1 :]:
            if len(below) > 1 and read_number(below[0]) and len(below) == count:
                raise InputError(f"the row {', '.join(below)!r:.60} is not all numbers")
            if all(read_unit(c) or c.strip("[]()") in (*BLANKS, "1") for c in below):
                units = [c if read_unit(c) else "" for c in below] + [""] * count
                names = [f"{name} {unit}".strip() for name, unit in zip(names, units, strict=False)]
        return names
    return []


def is_pressure(name: str) -> bool:
    column = _read_name(name)
    return column is not None and column.quantity == "p"


def _as_given(table: Table, names: list[str]) -> Columns:
    """Names in order, names with positions, or a choice among the header's names."""
    count, names = table.values.shape[1], [str(name).strip() for name in names]
    if all(places := [re.fullmatch(r"(.+?) *= *([0-9]{1,9})", name) for name in names]):
        by_place = {int(place[2]): place[1] for place in places if place}
        if len(by_place) < len(names) or not all(1 <= i <= count for i in by_place):
            raise InputError(f"--columns needs different positions between 1 and {count}")
        names = [by_place.get(i + 1, "-") for i in range(count)]
    columns = _read_names(names)
    for i, name in enumerate(names):
        if i not in columns and name not in (*BLANKS, "_"):
            raise InputError(
                f"--columns has {name!r:.40}, which is not understood; use names such as T[MeV], "
                "s, s/T^3, ds, p/T^4, e/T^4 or I/T^4, and - for a column to ignore"
            )
    if len(names) == count:
        return columns
    known = _read_names(header(table))
    wanted = {column.quantity: column.unit for column in columns.values() if not column.is_error}
    units = {column.quantity: column.unit for column in known.values() if not column.is_error}
    if not all(name in units and unit in (None, units[name]) for name, unit in wanted.items()):
        raise InputError(
            f"--columns names {len(names)} columns, but the rows have {count}; "
            "write - for each one to ignore, or give positions, as in T=1,s/T^3=5"
        )
    return {i: column for i, column in known.items() if column.quantity in wanted}


def _read_names(names: list[str]) -> Columns:
    columns: Columns = {}
    for i, name in enumerate(names):
        part, rest = _split_part(plain(name))
        if column := _read_name(name):
            columns[i] = column
        elif part and (column := _read_name(rest)) and column.is_error:
            columns[i] = replace(column, name=name, part=part)
        elif i - 1 in columns and _BARE_ERROR.fullmatch(rest):
            unit = PERCENT if "%" in name else None
            columns[i] = replace(columns[i - 1], name=name, unit=unit, is_error=True, part=part)
    return columns


def _split_part(text: str) -> tuple[str, str]:
    """The part of an error that a name such as ds_low or sys gives, and the name without it."""
    for part, words in PARTS.items():
        if part in ("statistical", "systematic") and re.fullmatch(words, text):
            return part, "error"
        mark = rf"^(?:{words})(?=.)|(?<=.)[(.]?(?:{words})\)?$"
        if (rest := re.sub(mark, "", text, count=1)) != text and not re.fullmatch(_ERROR, text):
            return part, rest
    return "", text


def _read_name(name: str) -> Column | None:
    text = re.sub(r"^(\(?\d+[:.)]|\[\d+\])|\((t|phi|φ)\)(?<=....)", "", plain(name))
    if column := _read_quantity(name, text):
        return column if column.unit != PERCENT else None
    marked = (found[1] + found[2] for mark in _MARKED if (found := mark.fullmatch(text)))
    column = next(filter(None, (_read_quantity(name, text) for text in marked)), None)
    return column and replace(column, is_error=True)


def _read_quantity(name: str, text: str) -> Column | None:
    for quantity, pattern in _NAMES.items():
        if found := re.fullmatch(rf"(3?)\*?(?:{pattern})(.*)", text):
            unit = read_unit(found[2])
            fits = unit and unit.power in (POWERS[quantity], 0) and unit[::2] != ("T", 1)
            if fits or not found[2] or (POWERS[quantity] == 0 and unit and unit.base == "Lambda"):
                return Column(name, quantity, unit, factor=int(found[1] or 1))
    return None


def _refuse_unknown_units(names: list[str], columns: Columns) -> None:
    found = {column.quantity for column in columns.values() if not column.is_error}
    if not ({"phi", "V"} <= found or ("T" in found and found & {"s", "p", "e", "I"})):
        if "\N{REPLACEMENT CHARACTER}" in "".join(names):
            raise InputError("the header is not UTF-8 text; save the table as CSV (UTF-8)")
        raise InputError(
            f"the columns are {', '.join(names)!r:.80}, but they must include phi and V, or T (in "
            f"MeV, GeV, T_c or Lambda) and one of s, p, e and the trace anomaly I; {_HINT}"
        )


def _rejoined(cells: list[str]) -> list[str]:
    """Mend names that were split at their spaces, such as T [MeV] and s / T^3."""
    names: list[str] = []
    for cell in cells:
        is_unit = read_unit(cell) and plain(cell) != "t"
        continues = is_unit or cell[:1] in "/-" or cell.lower() in ("in", "density", "anomaly")
        if names and (continues or names[-1][-1:] in "/-"):
            names[-1] += f" {cell}"
        else:
            names.append(cell)
    return names


def _counts(table: Table, position: int) -> bool:
    """Whether a column only labels or numbers the rows."""
    values = np.sort(table.values[:, position])
    if np.isnan(values).all():
        return True
    whole = np.isfinite(values).all() and (values == values.round()).all()
    return bool(whole and (values[0] in (0, 1) or np.median(np.diff(values, prepend=0)) == 1))
