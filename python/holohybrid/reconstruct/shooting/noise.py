"""The errors of the rows across the curve: as given, or as their residuals show them.

The correlations of a band can only be guessed, and a fit that trusted the guess would leave the
rows. So the fit follows the band's middle, and its errors say how it moves when the band does.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.ndimage import uniform_filter1d

from holohybrid.arrays import Flags, Floats, rms
from holohybrid.reconstruct.shooting.misfit import Misfit
from holohybrid.reconstruct.validation import FAULTY
from holohybrid.thermo import correlations
from holohybrid.thermo.data import EquationOfState, Errors

FINEST = 1e-6  # the least error that any row is given
SHARES_IN_T = (0.0, 0.003, 0.03, 0.1, 0.3, 0.6, 0.9, 1.0)  # of the variance, the rest being in S
GRIP = 0.004  # each such stretch in ln T of a band weighs as one independent row
INCREDIBLE = 5.0  # stated errors this many times below the scatter are not used
WINDOW = 21  # the fewest rows over which an unknown noise is taken to be even


@dataclass(frozen=True, eq=False)
class Noise:
    """`errors` are the user's if `given`, and `factor` then says how far they understate."""

    errors: Errors
    given: bool
    faulty: Flags
    factor: float = 1.0
    band: Errors | None = None  # the true errors, if `errors` are only weights

    @classmethod
    def of(cls, rows: EquationOfState, typical: float) -> "Noise":
        """`typical` is the larger of the rows' scatter and their median stated error."""
        sound, given = np.zeros(len(rows), dtype=bool), rows.errors
        excess = np.inf if given is None else typical / rms(given.log_S)
        if given is None or excess > INCREDIBLE:
            sizes = np.full(len(rows), max(typical, 1e-3))
            return cls(Errors(sizes, sizes / 3), False, sound)
        if (scatter := rows.band_scatter) is None:
            return cls(given, True, sound, max(float(excess), 1.0))
        log_T = np.log(rows.T)
        matrix = correlations.covariance(log_T, rows.freedom, given.log_S, given.slope)
        neighbours = np.sum(np.abs(log_T - log_T[:, None]) < 0.1, axis=1)
        sizes = np.minimum(given.log_S, np.median(given.log_S))  # its middle is smooth throughout
        weights = replace(
            given, log_S=np.maximum(sizes * np.sqrt(GRIP * neighbours / 0.2), scatter)
        )
        return cls(weights, True, sound, band=replace(given, covariance=matrix))

    def modes(self, misfit: Misfit) -> Floats | None:
        """Independent changes of the residuals, a column each, if the errors are a band."""
        if self.band is None:
            return None
        return np.asarray(cholesky(self.band.covariance_across(misfit.normals), lower=True))

    def whitener(self, misfit: Misfit, floor: float) -> Callable[[Floats], Floats]:
        """The map from residuals, or their Jacobian, to independent ones of unit error."""
        errors = self.errors
        extra = max(floor, FINEST) ** 2 + self.faulty * (10 * misfit.residuals) ** 2
        if errors.covariance is None:
            sizes = np.sqrt((self.factor * errors.across(misfit.normals)) ** 2 + extra)
            return lambda r: (r.T / sizes).T
        matrix = self.factor**2 * errors.covariance_across(misfit.normals) + np.diag(extra)
        lower = cholesky(matrix, lower=True)
        return lambda r: solve_triangular(lower, r, lower=True)

    def refitted(self, misfit: Misfit, residuals: Floats, white: Floats, spent: float) -> "Noise":
        """The noise that explains `residuals`, of which the fit has absorbed `spent`."""
        left = max(1 - spent / len(residuals), 0.1)
        if self.errors.covariance is not None:
            chi2 = np.mean(white**2) * self.factor**2 / left
            return replace(self, factor=_excess(chi2, left * len(white)))
        errors = self.errors if self.given else _estimated(misfit, residuals / left**0.5)
        pulls = np.abs(residuals) / np.hypot(errors.across(misfit.normals), FINEST)
        faulty = pulls > FAULTY * max(1, 1.5 * np.median(pulls))
        chi2 = np.mean(pulls[~faulty] ** 2) / left if self.given else 1.0
        return replace(self, errors=errors, faulty=faulty, factor=_excess(chi2, left * len(pulls)))


def _excess(chi2: float, freedom: float) -> float:
    """The factor by which errors must grow, if chi² a degree of freedom is too large for chance."""
    return float(chi2**0.5) if chi2 > 1 + 2 * (2 / freedom) ** 0.5 else 1.0


def _estimated(misfit: Misfit, residuals: Floats) -> Errors:
    """Errors in S and T of the likeliest proportion, even along the curve unless clearly not."""
    order, count = np.argsort(misfit.feet.x), len(residuals)
    window, ones = max(WINDOW, count // 12), np.ones(count)
    found = []
    for share in SHARES_IN_T:
        unit = Errors(ones * (1 - share) ** 0.5, ones * share**0.5 / 3)
        sizes = unit.across(misfit.normals)
        squares = (residuals / sizes)[order] ** 2 + 1e-30
        # Faulty rows count as if they lay at the edge of their neighbours' scatter.
        typical = np.exp(uniform_filter1d(np.log(squares), window) + 1.27)
        squares = np.minimum(squares, 16 * typical)
        local = uniform_filter1d(squares, window).clip(1e-30)
        for variances, cost in (ones * squares.mean(), 0), (local, 5 * count / window):
            surprise = np.sum(np.log(variances * sizes**2) + squares / variances) + cost
            scale = np.sqrt(variances)[np.argsort(order)]
            errors = Errors(scale * (1 - share) ** 0.5, scale * share**0.5 / 3)
            found.append((surprise + 3 * (share > 0), errors))
    return min(found, key=lambda pair: pair[0])[1]
