"""Tables of an observable at several sizes: in one file, or in a file for each size."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.collapse.data import Observable, checked_columns
from holohybrid.errors import InputError, about
from holohybrid.files.tables import Table, read_table

MOST_FILES = 512

_SIZE_IN_NAME = re.compile(r"(?<![A-Za-z])L[-_=]?(\d+)", re.IGNORECASE)
_SIZE = re.compile(r"l|lx|(system|linear)?_? ?size( l)?|length", re.IGNORECASE)
_CONTROL = re.compile(r"(1/)?t|temp(erature)?|beta|β|p|k", re.IGNORECASE)
_ERROR = re.compile(r"err|std|sigma|\N{GREEK SMALL LETTER SIGMA}|unc|±|\+/?-|^(sd|sem?)$", re.I)
_HINT = "name them with --columns, as in --columns L,T,A,dA"


class _Piece(NamedTuple):
    """One observable's rows in one file."""

    path: Path
    column: str  # its name, if the file has several observables
    rows: Floats  # L, T, A and perhaps dA


def read_observables(
    paths: Sequence[str | os.PathLike[str]],
    columns: str | Sequence[str] | None = None,
    sizes: Sequence[float] | None = None,
) -> list[Observable]:
    """Files of one size each, whose names differ only in that size, hold the same observable."""
    if len(paths) > MOST_FILES:
        raise InputError(f"give at most {MOST_FILES} files")
    if sizes is not None and len(sizes) != len(paths):
        raise InputError(f"--sizes has {len(sizes)} values for {len(paths)} files")
    if len({os.path.realpath(path) for path in paths}) < len(paths):
        raise InputError("a file is given twice")
    given = columns.split(",") if isinstance(columns, str) else columns
    groups: dict[tuple[str, str], list[_Piece]] = {}
    for i, path in enumerate(map(Path, paths)):
        with about(path):
            pieces = _pieces(path, given, None if sizes is None else sizes[i])
        for piece in pieces:
            groups.setdefault((_family(piece), piece.column), []).append(piece)
    if all(len(group) == 1 and not np.ptp(group[0].rows[0]) for group in groups.values()):
        pieces, groups = [group[0] for group in groups.values()], {}
        for piece in pieces:  # unrelated names, such as small.dat and large.dat
            groups.setdefault((str(pieces[0].path), piece.column), []).append(piece)
    return [_joined(column or Path(name).name, group) for (name, column), group in groups.items()]


def _family(piece: _Piece) -> str:
    L = piece.rows[0]
    return (
        str(piece.path) if np.ptp(L) else re.sub(rf"(?<!\d)0*{L[0]:g}(?!\d)", "*", str(piece.path))
    )


def _joined(name: str, pieces: list[_Piece]) -> Observable:
    if len({len(piece.rows) for piece in pieces}) > 1:
        raise InputError(f"some files of {name} have errors, and some have none")
    return Observable.of(name, *np.hstack([piece.rows for piece in pieces]))


def _pieces(path: Path, given: Sequence[str] | None, size: float | None) -> list[_Piece]:
    table = read_table(path)
    header = _header(table)
    in_name = _SIZE_IN_NAME.findall(f"{path.parent.name}/{path.stem}")
    if given is not None:
        names = _as_given([name.strip() for name in given], header, table.values.shape[1])
    elif header:
        names = {i: name for i, name in enumerate(header) if not np.isnan(table.values[:, i]).all()}
    else:
        names = _by_position(table, size is not None or bool(in_name))
    L_at, T_at, observables = _roles(names, sure=given is not None)
    if L_at is not None:
        L = table.values[:, L_at]
        if size is not None and np.any(size != L):
            raise InputError(f"--sizes gives {size:g}, but the file has a column of other sizes")
    elif size is not None or len(set(in_name)) == 1:
        L = np.full(len(table.values), float(in_name[0]) if size is None else size)
    else:
        raise InputError(
            "there is no column L; give --sizes, or put it in the file's name, as in M_L64.dat"
        )
    pieces = []
    for A_at, dA_at in observables.items():
        rows = [L, table.values[:, T_at], table.values[:, A_at]]
        if dA_at is not None:
            rows.append(table.values[:, dA_at])
        elif not np.isnan(table.errors[:, A_at]).all():
            rows.append(table.errors[:, A_at])
        column = names[A_at] if len(observables) > 1 else ""
        pieces.append(_Piece(path, column, checked_columns(rows, table.lines)))
    return pieces


def _header(table: Table) -> list[str]:
    """The last line above the rows that has a cell for each column, and names L or T."""
    for cells in reversed(table.preamble):
        cells = [re.sub(r"\s*\[.*\]$", "", cell) for cell in cells]
        named = any(_SIZE.fullmatch(cell) or _CONTROL.fullmatch(cell) for cell in cells)
        if named and len(cells) == table.values.shape[1] and "=" not in "".join(cells):
            return cells
    return []


def _as_given(given: list[str], header: list[str], count: int) -> dict[int, str]:
    if set(given) <= set(header):
        return {header.index(name): name for name in given}
    if len(given) != count:
        raise InputError(
            f"--columns names {len(given)} columns, but the rows have {count}; "
            "write - for each one to ignore"
        )
    return {i: name for i, name in enumerate(given) if name not in ("-", "_", "")}


def _by_position(table: Table, size_known: bool) -> dict[int, str]:
    """L T A [dA], or T A [dA]. A column of sizes repeats its values, and a column of T does not."""
    first, count = table.values[:, 0], table.values.shape[1]
    has_L = count == 4 or (count == 3 and 2 * len(np.unique(first)) <= len(first))
    if not 2 <= count <= 4:
        raise InputError(f"the rows have {count} columns; {_HINT}")
    whole = [not np.any(column > np.floor(column)) for column in table.values.T]
    if count == 3 and has_L and size_known and not whole[0]:
        has_L = False  # each T was measured several times
    if has_L and whole[1] and not whole[0]:
        raise InputError(f"is the first column really L? If the order is not L, T, A, dA, {_HINT}")
    return dict(enumerate(["L", "T", "A", "dA"][not has_L :][:count]))


def _roles(names: dict[int, str], sure: bool) -> tuple[int | None, int, dict[int, int | None]]:
    """The positions of L and T, and of each observable with its errors."""
    named = [i for i, name in names.items() if name]
    L_at = next((i for i in named if _SIZE.fullmatch(names[i])), None)
    if L_at is None and len(named) > 2 and names[named[0]] == "N":
        L_at = named[0]
    rest = [i for i in named if i != L_at]
    if len(rest) < 2:
        raise InputError(f"the columns must include T and an observable; {_HINT}")
    # P is as often an observable, so a later column is T only by a name that leaves no doubt.
    clear = (i for i in rest if re.fullmatch(r"(1/)?t|temp(erature)?|beta|β", names[i].lower()))
    T_at = rest[0] if _CONTROL.fullmatch(names[rest[0]]) else next(clear, rest[0])
    rest.remove(T_at)
    errors = {j: i for i in rest for j in rest if _is_error_of(names[i], names[j])}
    for j, i in pairwise(rest):  # an error that names no column is that of the one before it
        if _ERROR.search(names[i]) and not {i, j} & set(errors.values()):
            errors.setdefault(j, i)
    observables = {i: errors.get(i) for i in rest if i not in errors.values()}
    if not sure and len(observables) > 1 and None in observables.values():
        shown = ", ".join(names.values())
        raise InputError(f"it is unclear which of the columns {shown!r:.80} to fit; {_HINT}")
    return L_at, T_at, observables


def _is_error_of(name: str, owner: str) -> bool:
    bare = re.sub(r"^(delta|d|δ|Δ|e)[_ ]?", "", name, flags=re.IGNORECASE)
    unmarked = re.sub(rf"errors?|{_ERROR.pattern}", "", name, flags=re.IGNORECASE).strip("_() ")
    return name.lower() != owner.lower() and owner.lower() in (bare.lower(), unmarked.lower())
