"""The form in which every method returns its fit."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from holohybrid.arrays import Floats
from holohybrid.collapse.data import Data
from holohybrid.collapse.law import C1, LARGEST_EXPONENT, Law, scaling_variable
from holohybrid.errors import SolverError

SIGNIFICANCE = 0.01

# For observable k at the given L and T: A, and A without its correction to scaling.
Model = Callable[[int, Floats, Floats], tuple[Floats, Floats]]


@dataclass(frozen=True, eq=False)
class Fit:
    data: Data
    law: Law
    p: Floats
    covariance: Floats  # of p; zero for fixed parameters
    model: Model
    leverages: list[float]  # the effective number of parameters that each observable pays for
    history: Floats  # the loss and p, a row for each step
    converged: bool

    @property
    def points(self) -> int:
        return sum(map(len, self.data))

    @property
    def window(self) -> tuple[float, float]:
        """The range of X that the points cover."""
        X = np.concatenate([scaling_variable(each, self.p) for each in self.data])
        return float(X.min()), float(X.max())

    @property
    def errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))

    @cached_property
    def residuals(self) -> list[Floats]:
        """(A - fit)/dA, for each observable."""
        return [(e.A - self.model(k, e.L, e.T)[0]) / e.dA for k, e in enumerate(self.data)]

    @property
    def chi2(self) -> Floats:
        """Of each observable. Without error bars, its unit is arbitrary."""
        return np.array([r @ r for r in self.residuals])

    @property
    def dof(self) -> Floats:
        return np.maximum([len(each) for each in self.data] - np.array(self.leverages), 1)

    @property
    def chi2_per_dof(self) -> float | None:
        """Of the observables with error bars, if there are any."""
        rows = [each.has_errors for each in self.data]
        return float(self.chi2[rows].sum() / self.dof[rows].sum()) if any(rows) else None

    def passes(self, noise: Floats | float = 1.0) -> bool:
        """Whether χ² is plausible for each observable, with error bars `noise` times as wide."""
        chances = chdtrc(self.dof, self.chi2 / noise**2)
        return self.converged and bool(chances.min() > SIGNIFICANCE / len(chances))


Fitter = Callable[[Data, Law, Floats], Fit]  # from starting values


def checked(fitter: Fitter) -> Fitter:
    """The same, but it raises SolverError rather than return a fit that has run away."""

    def run(data: Data, law: Law, start: Floats) -> Fit:
        # Trial steps may overflow; they are then rejected.
        with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            fit = fitter(data, law, start)
            sizes = np.abs([*fit.p, *fit.errors, *fit.chi2, *fit.dof])
            if sizes.max() < 1e150 and np.abs(fit.p[C1:]).max() <= LARGEST_EXPONENT:
                return fit
        raise SolverError("the fit ran away; do these data have a critical point? Try a window")

    return run
