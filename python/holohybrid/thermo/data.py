"""An equation of state as input: rows of (T, S), in any order, with any errors."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Floats, Integers
from holohybrid.errors import InputError

FEWEST_ROWS = 12
LOG_UV = 4 * np.log(np.pi)  # S/T³ -> pi⁴


@dataclass(frozen=True, eq=False)
class Errors:
    """Standard errors, row by row. Those of logarithms are relative errors."""

    log_S: Floats
    log_T: Floats | None = None
    slope: Floats | None = None  # of d ln S/d ln T = 1/c_s², if the table says how well it is known
    covariance: Floats | None = None  # of ln S, if it is known; log_S is the root of its diagonal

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
        if (distinct := len(np.unique(T + 1j * S))) < FEWEST_ROWS:
            raise InputError(
                f"too few rows: an equation of state needs {FEWEST_ROWS}, and this has {distinct}"
            )
        data = cls(T, S, numbers)
        if np.ptp(data.freedom) < 0.01:
            raise InputError("S/T^3 changes by less than 1%, so these rows say nothing about V")
        return data

    def check_uv_limit(self) -> None:
        """Refuse rows that the paper's normalisation cannot give."""
        if self.freedom.max() > 0.2:
            i = np.argmax(self.freedom)
            raise InputError(
                f"line {self.lines[i]}: S/T^3 = {self.S[i] / self.T[i] ** 3:.4g} is above its UV "
                "limit pi^4 = 97.41; the columns must be T, then S, in units of Lambda = 1 "
                "(--free-uv fits another normalisation of S)"
            )

    @property
    def freedom(self) -> Floats:
        """ln(S/T³), less its UV value: the logarithm of the share of degrees of freedom left."""
        return np.asarray(np.log(self.S) - 3 * np.log(self.T) - LOG_UV)

    @property
    def Sigma_H(self) -> Floats:
        return np.asarray(np.cbrt(self.S / np.pi))

    @property
    def plane(self) -> Floats:
        """The points (ln T, ln(S/T³))."""
        return np.column_stack([np.log(self.T), self.freedom + LOG_UV])

    def divided_by(self, N: float) -> "EquationOfState":
        """The rows of the same theory with N times fewer degrees of freedom."""
        return replace(self, S=self.S / N)

    def __len__(self) -> int:
        return len(self.T)

    def __getitem__(self, rows: Integers) -> "EquationOfState":
        errors = None if self.errors is None else self.errors[rows]
        return replace(self, T=self.T[rows], S=self.S[rows], lines=self.lines[rows], errors=errors)
