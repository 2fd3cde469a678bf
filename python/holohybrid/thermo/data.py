"""An equation of state as input: rows of (T, S), in any order, with any errors."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Floats, Integers
from holohybrid.errors import InputError
from holohybrid.thermo import correlations

FEWEST_ROWS = 12
LOG_UV = 4 * np.log(np.pi)  # S/T³ -> pi⁴

STEEPEST = 0.05  # on a curve steeper than this, an error in S still moves a row off it


class Scale(NamedTuple):
    """The user's T is Lambda times the theory's, and S is N Lambda³ times the theory's.

    So this is the shift between the two in the plane (ln T, ln(S/T³)).
    """

    log_Lambda: float = 0.0
    log_N: float = 0.0

    @property
    def Lambda(self) -> float:
        return float(np.exp(self.log_Lambda))

    @property
    def N(self) -> float:
        return float(np.exp(self.log_N))


UNSCALED = Scale()


@dataclass(frozen=True, eq=False)
class Errors:
    """Standard errors, row by row. Those of logarithms are relative errors."""

    log_S: Floats
    log_T: Floats | None = None
    slope: Floats | None = None  # of d ln S/d ln T = 1/c_s², if the table says how well it is known
    covariance: Floats | None = None  # of ln S, if it is known; log_S is the root of its diagonal

    def across(self, normals: Floats) -> Floats:
        """Each row's error across a curve with these unit normals in the plane."""
        by_S, by_T = self._levers(normals)
        return np.asarray(np.hypot(by_S * self.log_S, by_T))

    def covariance_across(self, normals: Floats) -> Floats:
        assert self.covariance is not None
        by_S, by_T = self._levers(normals)
        own = by_T**2 + (1e-3 * self.log_S) ** 2  # a matrix of few digits may be singular
        return np.asarray(np.outer(by_S, by_S) * self.covariance + np.diag(own))

    def _levers(self, normals: Floats) -> tuple[Floats, Floats]:
        by_S = np.copysign(np.maximum(np.abs(normals[:, 1]), STEEPEST), normals[:, 1])
        by_T = np.maximum(np.abs(normals @ [1, -3]), STEEPEST)
        return by_S, 0 * by_T if self.log_T is None else by_T * self.log_T

    def __getitem__(self, rows: Integers) -> "Errors":
        log_T, slope = (None if e is None else e[rows] for e in (self.log_T, self.slope))
        covariance = None if self.covariance is None else self.covariance[np.ix_(rows, rows)]
        return Errors(self.log_S[rows], log_T, slope, covariance)


@dataclass(frozen=True, eq=False)
class EquationOfState:
    """All that a reconstruction sees. `lines` numbers the rows, for messages.

    T is in `unit`, and S in its cube. With no unit they are in the paper's, where Lambda = 1.
    """

    T: Floats
    S: Floats
    lines: Integers
    errors: Errors | None = None
    unit: str | None = None
    unit_known: bool = True  # false if a table named none, and the paper's was presumed
    reading: str = ""  # how the rows were read from a file, in words

    @classmethod
    def of(cls, T: ArrayLike, S: ArrayLike, lines: ArrayLike | None = None) -> "EquationOfState":
        """Check the rows, and refuse those that no such theory can give."""
        T, S = np.asarray(T, dtype=float), np.asarray(S, dtype=float)
        if T.ndim != 1 or T.shape != S.shape:
            raise InputError("T and S must be one-dimensional, and of one length")
        word = "row" if lines is None else "line"
        numbers = np.arange(1, len(T) + 1) if lines is None else np.asarray(lines, dtype=np.int64)
        bad = ~(np.isfinite(T) & np.isfinite(S) & (T > 0) & (S > 0))
        if bad.any():
            i = np.argmax(bad)
            raise InputError(
                f"{word} {numbers[i]}: T and S must be positive, but are {T[i]:g} and {S[i]:g}"
            )
        data = cls(T, S, numbers)
        if (distinct := len(data.distinct_rows())) < FEWEST_ROWS:
            raise InputError(
                f"too few rows: an equation of state needs {FEWEST_ROWS}, and this has {distinct}"
            )
        if np.ptp(data.freedom) < 0.01:
            raise InputError("S/T^3 changes by less than 1%, so these rows say nothing about V")
        return data

    @property
    def freedom(self) -> Floats:
        """ln(S/T³), less its UV value: the logarithm of the share of degrees of freedom left."""
        return np.asarray(np.log(self.S) - 3 * np.log(self.T) - LOG_UV)

    @property
    def single_valued(self) -> bool:
        """Whether S(T) has one branch. With several, rows in order of T zigzag between them."""
        steps = np.diff(self.freedom[np.argsort(self.T)])
        least = 0.02 + (0 if self.errors is None else 6 * self.errors.log_S.max())
        large = np.where(np.abs(steps) > least, np.sign(steps), 0)
        return not (large[1:] * large[:-1] < 0).any()

    @property
    def Sigma_H(self) -> Floats:
        return np.asarray(np.cbrt(self.S / np.pi))

    @property
    def plane(self) -> Floats:
        """The points (ln T, ln(S/T³))."""
        return np.column_stack([np.log(self.T), self.freedom + LOG_UV])

    def reduced(self, scale: Scale) -> "EquationOfState":
        """The same rows in the paper's units."""
        S = self.S / (scale.N * scale.Lambda**3)
        return replace(self, T=self.T / scale.Lambda, S=S, unit=None)

    def distinct(self) -> "EquationOfState":
        """Without repeats, in order of T."""
        return self[self.distinct_rows()]

    def distinct_rows(self) -> Integers:
        return np.unique(self.T + 1j * self.S, return_index=True)[1]

    def thinned(self, most: int) -> "EquationOfState":
        return self[np.linspace(0, len(self) - 1, min(len(self), most)).astype(int)]

    @property
    def band_scatter(self) -> Floats | None:
        """The scatter of ln S, if its errors have no covariance, and are a band far wider."""
        if (errors := self.errors) is None or errors.covariance is not None:
            return None
        return correlations.band_scatter(np.log(self.T), self.freedom, errors.log_S)

    def __len__(self) -> int:
        return len(self.T)

    def __getitem__(self, rows: Integers) -> "EquationOfState":
        errors = None if self.errors is None else self.errors[rows]
        return replace(self, T=self.T[rows], S=self.S[rows], lines=self.lines[rows], errors=errors)
