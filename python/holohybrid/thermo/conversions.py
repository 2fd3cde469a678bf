"""The entropy from the pressure, the energy density e or the trace anomaly I = e - 3p."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from holohybrid.arrays import Floats, Integers
from holohybrid.errors import InputError

_ENTHALPY = {"ep": (1, 1), "Ip": (1, 4), "eI": (4 / 3, -1 / 3)}  # TS, from two quantities


@dataclass(frozen=True, eq=False)
class Measured:
    """Values, with their standard errors and covariance where those are known."""

    values: Floats
    errors: Floats | None = None
    covariance: Floats | None = None

    def times(self, factors: Floats) -> "Measured":
        errors = None if self.errors is None else self.errors * np.abs(factors)
        matrix = None if self.covariance is None else self.covariance * np.outer(factors, factors)
        return Measured(self.values * factors, errors, matrix)

    def __getitem__(self, rows: Integers) -> "Measured":
        errors = None if self.errors is None else self.errors[rows]
        matrix = None if self.covariance is None else self.covariance[np.ix_(rows, rows)]
        return Measured(self.values[rows], errors, matrix)


class Anchor(NamedTuple):
    """The pressure at one temperature."""

    T: float
    P: float
    error: float = 0.0


class Derived(NamedTuple):
    S: Measured
    rows: Integers
    remarks: list[str]


def combine(T: Floats, given: dict[str, Measured]) -> Measured:
    """S from two of e, p and I. Their errors add linearly, which covers any correlation."""
    weights = _ENTHALPY["".join(given)]
    terms = [m.times(weight / T) for m, weight in zip(given.values(), weights, strict=True)]
    errors = [term.errors for term in terms if term.errors is not None]
    return Measured(terms[0].values + terms[1].values, np.sum(errors, axis=0) if errors else None)


def derive(
    quantity: str, T: Floats, given: Measured, anchor: Anchor | None, labels: list[str]
) -> Derived:
    raise InputError(f"{quantity} alone does not give S: add a column of s, or of e or p")
