"""A column of a table, with what is known of its errors."""

from dataclasses import dataclass

import numpy as np

from holohybrid.arrays import Floats, Integers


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
