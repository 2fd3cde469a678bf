"""The prior on V, chosen by the evidence of the linearised fit.

The prior says that the differences of some order of the spline's coefficients are independent and
Gaussian. Its order and strength, and the noise of the rows, are those that make the rows likeliest.
The strength may vary along phi, so that one narrow feature does not loosen V everywhere.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import factorial

import numpy as np
from scipy.linalg import qr, solve_triangular

from holohybrid.arrays import Floats
from holohybrid.reconstruct.shooting.misfit import Theory

NEIGHBOURHOOD = 2.0  # knots over which the weight of a neighbour's roughness falls by e
WEAKEST, STRONGEST = 1e-12, 1e7


@dataclass(frozen=True, eq=False)
class Prior:
    order: int
    strength: float  # the noise of a row, over the spread of a difference
    shape: Floats | float = 1.0  # its variation along phi

    def residuals(self, theory: Theory) -> Floats:
        return self.strength * self.shape * np.diff(theory.spline.coefficients, self.order)

    def jacobian(self, theory: Theory) -> Floats:
        differences = np.diff(theory.by_coefficients, self.order, axis=0)
        return np.asarray((self.strength * self.shape * differences.T).T)


@dataclass(frozen=True, eq=False)
class LinearFit:
    """The weighted rows, linearised about a theory."""

    theory: Theory
    J: Floats
    r: Floats
    rows: float  # their effective number
    floor: float  # the least noise to believe
    first_horizon: float
    known_noise: bool = False  # whether it is also the most

    @cached_property
    def triangle(self) -> Floats:
        return triangle(np.column_stack([self.J, self.r]))

    @property
    def unseen(self) -> int:
        """How many differences reach below the first horizon."""
        return int(self.first_horizon / self.theory.spline.spacing) + 3

    def near(self, prior: Prior, weakest: float = WEAKEST) -> "Posterior":
        """The likeliest strength that can be reached from this prior's."""
        best = Posterior(self, prior)
        for step in (1 / 3, 3):
            while weakest < (strength := best.prior.strength * step) < STRONGEST:
                trial = Posterior(self, replace(prior, strength=strength))
                if trial.surprise > best.surprise - 0.05:
                    break
                best = trial
        return best

    def best(self, orders: tuple[int, ...]) -> "Posterior":
        """The likeliest prior of all."""
        found = []
        for order in orders:
            coarse = [Posterior(self, Prior(order, s)) for s in np.logspace(-9, 5, 8)]
            posterior = self.near(min(coarse, key=lambda p: p.surprise).prior)
            found.append(posterior.adapted(rounds=4))
        return min(found, key=lambda p: p.surprise)


class Posterior:
    """The linearised fit under one prior."""

    def __init__(self, fit: LinearFit, prior: Prior) -> None:
        self.fit, self.prior = fit, prior
        self._penalty = np.column_stack([prior.jacobian(fit.theory), prior.residuals(fit.theory)])
        differences, columns = self._penalty.shape
        if len(fit.triangle) + differences < columns - 1:
            raise np.linalg.LinAlgError("too few rows to determine V")
        factor = triangle(np.vstack([fit.triangle, self._penalty, np.zeros(columns)]))
        self.R, self._projected = factor[:-1, :-1], factor[:-1, -1]
        freedom = max(fit.rows + differences - len(self.R), 1)
        estimate = 0 if fit.known_noise else abs(factor[-1, -1]) / freedom**0.5
        self.noise = float(max(estimate, fit.floor))
        # The polynomials that the prior leaves free have Taylor coefficients of order 1.
        ranges = [factorial(k) * fit.theory.spline.spacing**k for k in range(3, prior.order)]
        self.surprise = float(  # -2 ln(evidence)
            (factor[-1, -1] / self.noise) ** 2
            + 2 * freedom * np.log(self.noise)
            + 2 * np.log(np.abs(np.diag(self.R))).sum()
            - 2 * np.log(prior.strength * prior.shape * np.ones(differences)).sum()
            + 2 * np.log(ranges).sum()
        )

    @cached_property
    def step(self) -> Floats:
        return np.asarray(-solve_triangular(self.R, self._projected, check_finite=False))

    def spread(self, gradients: Floats) -> Floats:
        """The standard error, in units of the noise, of each row's linear function of the fit."""
        whitened = solve_triangular(self.R, gradients.T, trans="T", check_finite=False)
        return np.asarray(np.linalg.norm(whitened, axis=0))

    def adapted(self, rounds: int) -> "Posterior":
        """MacKay's update of each difference's spread, pooled over its neighbours."""
        weights = self.prior.strength * self.prior.shape
        differences = self._penalty @ np.append(self.step, 1) / weights
        determined = np.maximum(1 - self.spread(self._penalty[:, :-1]) ** 2, 1e-6)
        index = np.arange(len(differences))
        pool = np.exp(-np.abs(index - index[:, None]) / NEIGHBOURHOOD)
        # Below the first horizon V inherits its smoothness. Left to choose, the fit would roughen V
        # there, and pay for it by sliding the rest of V along phi.
        pool[:, : min(self.fit.unseen, len(index) // 2)] = 0
        shape = self.noise / np.sqrt(pool @ differences**2 / (pool @ determined) + 1e-30)
        strength = float(np.median(shape))
        better = Posterior(self.fit, Prior(self.prior.order, strength, shape / strength))
        if better.surprise > self.surprise - 1:
            return self
        return better.adapted(rounds - 1) if rounds > 1 else better


def triangle(matrix: Floats) -> Floats:
    """R of the QR factorisation."""
    return np.asarray(qr(matrix, mode="r", check_finite=False)[0][: matrix.shape[1]])
