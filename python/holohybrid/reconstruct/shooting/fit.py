"""The shooting fit from start to end, and what it can say of its own result."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from holohybrid.arrays import Floats, Integers
from holohybrid.reconstruct.progress import Progress
from holohybrid.reconstruct.shooting import march
from holohybrid.reconstruct.shooting.descent import Descent
from holohybrid.reconstruct.shooting.misfit import Theory
from holohybrid.reconstruct.shooting.polish import Polished, contradicts_delta, polish
from holohybrid.reconstruct.shooting.smoothing import Posterior
from holohybrid.reconstruct.shooting.spline import Spline
from holohybrid.reconstruct.ultraviolet import Ultraviolet
from holohybrid.thermo.data import EquationOfState
from holohybrid.thermo.estimates import first_branch, horizon_values
from holohybrid.thermo.sampling import sample

ROWS, MOST_ROWS = 200, 3000  # fitted at first, and at last if they are noisy
SPACING = 0.04
FEWEST_PIECES, MOST_PIECES = 40, 250
CLEAN = 1e-8  # below this rms residual, neither faulty rows nor noise matter


@dataclass(frozen=True, eq=False)
class Shot:
    """The fitted theory. `history` has rows of (step, rms residual)."""

    posterior: Posterior
    history: Floats

    @property
    def theory(self) -> Theory:
        return self.posterior.fit.theory

    def _error(self, by_coefficients: Floats) -> Floats:
        gradients = by_coefficients @ self.theory.directions[:-1]
        return self.posterior.noise * self.posterior.spread(gradients)

    def relative_error(self, phi: Floats) -> Floats:
        """The standard error of ln(-V)."""
        return self._error(self.theory.spline.basis(phi))

    @property
    def delta_error(self) -> float:
        spline = self.theory.spline
        return float(self._error(spline.uv_conditions[2:])[0] * 3 / (spline.potential.delta - 2))


def shoot(
    data: EquationOfState,
    uv: Ultraviolet,
    progress: Progress,
    start: Callable[[Floats], Floats] | None = None,
) -> Shot:
    """Fit V to the rows, from the potential `start` or else from nothing."""
    unit = data.divided_by(np.exp(uv.log_N))
    estimates = horizon_values(unit, uv.delta)
    rows = sample(unit, uv.delta, ROWS, plateau=1e-6)
    rows = rows[np.argsort(estimates[rows])]
    points, phi_H = data.plane[rows], estimates[rows]
    spacing = float(np.clip(SPACING, phi_H[-1] / MOST_PIECES, phi_H[-1] / FEWEST_PIECES))
    sizes: list[float] = []

    def report(size: float) -> None:
        sizes.append(size)
        progress("Shooting", len(sizes), 0, f"curve error {size:.1e}")

    def g(phi: Floats) -> Floats:
        return np.log(start(phi) / -3) if start else uv.delta * (4 - uv.delta) / 6 * phi**2

    first = int(np.count_nonzero(first_branch(unit)[rows]))
    end = 1.1 * phi_H[first - 1] + 0.1 if start else march.AHEAD
    theory = Theory(Spline.through(g, uv.delta, end, spacing), uv.log_N)
    descent = Descent(theory, points[:, 0], report)
    if start is None:
        march.march(descent, points[:first], phi_H[:first])
    if first < len(points):
        polish(descent, points[:first])
        march.cross_false_vacuum(descent, points, phi_H, first)
    descent.move_to(replace(descent.theory, fit_N=uv.fit_N))
    delta = (
        (uv.delta, 3 * uv.delta_error + 1e-7) if uv.delta_error < 0.01 and not uv.fit_N else None
    )
    if uv.fit_delta:
        descent.move_to(replace(descent.theory, fit_delta=True))
    polished = polish(descent, points, None, delta)
    if (
        uv.assumed
        and polished.posterior.noise > CLEAN / 10
        and contradicts_delta(descent, points, polished)
    ):
        descent.move_to(replace(descent.theory, fit_delta=True))
        polished = polish(descent, points)
    if _has_outliers(polished):
        polished = polish(descent, points, polished.weights, delta)
    if len(rows) < len(data):
        more = _more_rows(len(data), rows)
        residuals = descent.misfit(data.plane[more]).residuals
        if np.sqrt(np.mean(residuals**2)) > CLEAN:
            robust = _has_heavy_tails(residuals)
            scale = 5 * max(np.median(np.abs(residuals)), CLEAN)
            polished = polish(
                descent,
                data.plane[more],
                1 / np.hypot(1, residuals / scale) if robust else None,
                delta,
            )
    return Shot(polished.posterior, np.column_stack([np.arange(1, len(sizes) + 1), sizes]))


def _has_heavy_tails(residuals: Floats) -> bool:
    return bool(np.abs(residuals).max() > max(10 * np.median(np.abs(residuals)), 3 * CLEAN))


def _has_outliers(polished: Polished) -> bool:
    return _has_heavy_tails(polished.misfit.residuals)


def _more_rows(total: int, chosen: Integers) -> Integers:
    return np.union1d(chosen, np.linspace(0, total - 1, min(total, MOST_ROWS)).astype(int))
