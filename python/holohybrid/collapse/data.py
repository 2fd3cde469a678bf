"""Measurements of one observable at several sizes, and what makes them fit for a collapse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Flags, Floats, Integers
from holohybrid.errors import InputError

FEWEST_POINTS = 4  # distinct values of T, for a size to count as a curve
MOST_SIZES = 64
MOST_OBSERVABLES = 8
MOST_POINTS = 1_000_000


@dataclass(frozen=True, eq=False)
class Observable:
    """A ± dA at each (L, T), sorted by L and then T.

    Without error bars, dA holds relative weights only: the spread of A at each size.
    """

    name: str
    L: Floats
    T: Floats
    A: Floats
    dA: Floats
    has_errors: bool

    @classmethod
    def of(
        cls,
        name: str,
        L: ArrayLike,
        T: ArrayLike,
        A: ArrayLike,
        dA: ArrayLike | None = None,
    ) -> "Observable":
        columns = checked_columns([L, T, A] if dA is None else [L, T, A, dA])
        columns = columns[:, np.lexsort(columns[::-1])]
        errors = np.ones_like(columns[0]) if dA is None else columns[3]
        data = cls(name, columns[0], columns[1], columns[2], errors, dA is not None)
        if len(data.sizes) > MOST_SIZES:
            raise InputError(
                f"{name} has {len(data.sizes)} sizes, and the limit is {MOST_SIZES}; "
                "the columns must be L, T, A and its error"
            )
        if dA is None:
            for rows in data.curves():
                errors[rows] = np.ptp(data.A[rows]) or np.ptp(data.A) or 1.0
        return data

    def __len__(self) -> int:
        return len(self.L)

    @property
    def sizes(self) -> Floats:
        return np.unique(self.L)

    def curves(self) -> Iterator[slice]:
        """The rows of each size, smallest first."""
        edges = [0, *(np.flatnonzero(np.diff(self.L)) + 1), len(self)]
        return map(slice, edges[:-1], edges[1:])

    def full_curves(self) -> list[slice]:
        """Those with enough points to have a shape."""
        return [rows for rows in self.curves() if len(np.unique(self.T[rows])) >= FEWEST_POINTS]

    def take(self, rows: Flags | Integers) -> "Observable":
        return replace(self, L=self.L[rows], T=self.T[rows], A=self.A[rows], dA=self.dA[rows])

    def overlaps(self, x: Floats) -> bool:
        """Whether the ranges of x that the sizes cover join up into one."""
        low, high = np.array(sorted((x[r].min(), x[r].max()) for r in self.curves())).T
        return bool((low[1:] <= np.maximum.accumulate(high)[:-1]).all())


Data = Sequence[Observable]


def checked_columns(columns: Sequence[ArrayLike], lines: Integers | None = None) -> Floats:
    """L, T, A and perhaps dA as the rows of one array. A fault is named by its line or index."""
    try:
        table = np.array(np.broadcast_arrays(*(np.asarray(c, dtype=float) for c in columns)))
    except (ValueError, TypeError):
        raise InputError("L, T, A and its errors must be arrays of numbers, of one shape") from None
    table = table.reshape(len(columns), -1)
    if not 0 < table.shape[1] <= MOST_POINTS:
        raise InputError(f"give between 1 and {MOST_POINTS:,} points")
    faults = [
        (~np.isfinite(table).all(axis=0), "a value is missing or not finite"),
        ((np.abs(table) > 1e100).any(axis=0), "a value exceeds 1e100"),
        (table[0] <= 0, "the size L must be positive"),
        (
            (table[3:] <= 0).any(axis=0),
            "the error is zero or negative; correct or remove the row, or give no errors at all",
        ),
    ]
    for wrong, message in faults:
        if wrong.any():
            first = int(np.argmax(wrong))
            place = f"index {first}" if lines is None else f"line {lines[first]}"
            raise InputError(f"{place}: {message}")
    return table


def shortfall(data: Data) -> str | None:
    """Why these points cannot be collapsed, if they are too few."""
    for each in data:
        if len(each.sizes) == 1:
            return f"{each.name} has the single size L = {each.L[0]:g}; scaling needs at least two"
        if len(curves := each.full_curves()) < 2:
            return (
                f"{each.name} needs 2 sizes with at least {FEWEST_POINTS} values of T "
                f"each, and has {len(curves)}"
            )
        if not np.ptp(each.A[curves[-1]]):
            return f"{each.name} does not vary with T at L = {each.L[curves[-1]][0]:g}"
    return None
