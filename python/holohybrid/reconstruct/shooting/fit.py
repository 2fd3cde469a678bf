"""The shooting fit from start to end, and what it can say of its own result."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.reconstruct.progress import Progress
from holohybrid.reconstruct.projection import with_headings
from holohybrid.reconstruct.shooting import false_vacuum, march
from holohybrid.reconstruct.shooting.descent import Descent
from holohybrid.reconstruct.shooting.misfit import Theory
from holohybrid.reconstruct.shooting.polish import ORDERS, Polished, contradicts_delta, polish
from holohybrid.reconstruct.shooting.spline import Spline
from holohybrid.reconstruct.shooting.target import FINEST, Target
from holohybrid.reconstruct.ultraviolet import Ultraviolet
from holohybrid.thermo.data import EquationOfState
from holohybrid.thermo.estimates import first_branch, horizon_values, without_spikes
from holohybrid.thermo.sampling import sample

ROWS, MOST_ROWS = 160, 3000  # fitted at first, and at last if the others disagree
SPACING = 0.04
FEWEST_PIECES, MOST_PIECES = 40, 250
CLEAN = 3e-7  # residuals below this are neither faulty rows nor noise worth averaging


@dataclass(frozen=True, eq=False)
class Shot:
    """The fitted theory. `history` has rows of (step, rms residual).

    Errors come from the fit of the first branch, and mean nothing past a false vacuum.
    """

    theory: Theory
    first_branch: Polished
    before_delta: Spline | None  # the fit just before Delta was freed
    history: Floats

    def relative_error(self, phi: Floats) -> Floats:
        """The standard error of ln(-V), widened where the fit has cause to doubt it."""
        spline = self.first_branch.misfit.theory.spline
        phi = np.minimum(phi, spline.end)
        error = self.first_branch.error(spline.basis(phi)) * (
            1 if self.first_branch.settled else 10
        )
        if self.before_delta is None:
            return error
        # Delta and V trade along a bent valley. A long way come hints at a long way still to go.
        return np.hypot(error, (spline.g(phi) - self.before_delta.g(phi)) / 10)

    @property
    def delta_error(self) -> float:
        spline = self.first_branch.misfit.theory.spline
        of_mass = self.first_branch.error(spline.uv_conditions[2:])[0]
        return float(of_mass * 3 / (spline.potential.delta - 2))


def shoot(
    data: EquationOfState,
    uv: Ultraviolet,
    progress: Progress,
    start: Callable[[Floats], Floats] | None = None,
) -> Shot:
    """Fit V to the rows, from the potential `start` or else from nothing."""
    on_first = first_branch(data)
    first, second = (data[np.flatnonzero(mask)] for mask in (on_first, ~on_first))
    points, phi_H = _in_order(first, uv)
    sizes: list[float] = []

    def report(size: float) -> None:
        sizes.append(size)
        progress("Shooting", len(sizes), 0, f"curve error {size:.1e}")

    def g(phi: Floats) -> Floats:
        return np.log(start(phi) / -3) if start else uv.delta * (4 - uv.delta) / 6 * phi**2

    spacing = float(np.clip(SPACING, phi_H[-1] / MOST_PIECES, phi_H[-1] / FEWEST_PIECES))
    spline = Spline.through(g, uv.delta, 1.1 * phi_H[-1] + 0.1 if start else march.AHEAD, spacing)
    descent = Descent(Theory(spline, uv.log_N), data.plane[:, 0], report)
    if start is None:
        march.march(descent, points, phi_H)
    polished, before_delta = _finish(descent, points, first, uv)
    if len(second):
        false_vacuum.cross(descent, polished, points, _in_order(second, uv)[0])
    return Shot(
        descent.theory, polished, before_delta, np.column_stack([np.arange(len(sizes)) + 1, sizes])
    )


def _in_order(data: EquationOfState, uv: Ultraviolet) -> tuple[Floats, Floats]:
    """Well-spread rows from the UV to the IR, and estimates of their horizons."""
    data = without_spikes(data)
    unit = data.divided_by(np.exp(uv.log_N))
    phi_H, rows = horizon_values(unit, uv.delta), sample(unit, uv.delta, ROWS, plateau=1e-6)
    rows = rows[np.argsort(phi_H[rows])]
    return with_headings(data.plane[rows]), phi_H[rows]


def _finish(
    descent: Descent, points: Floats, data: EquationOfState, uv: Ultraviolet
) -> tuple[Polished, Spline | None]:
    """Polish, and again if the rows speak against Delta = 3, if some are faulty, or if noisy."""
    descent.move_to(replace(descent.theory, fit_N=uv.fit_N, fit_delta=uv.fit_N and uv.fit_delta))
    polished = polish(descent, Target(points, np.ones(len(points))))
    if 20 * FINEST < polished.posterior.noise < 10 * CLEAN:
        polished = _on_finer_knots(descent, polished)
    # Delta trades against the shape of V below the first horizon, so it is freed only now.
    doubted = uv.assumed and polished.posterior.noise > 3 * FINEST
    before_delta = None
    if uv.fit_delta or (doubted and contradicts_delta(descent, polished)):
        before_delta = descent.theory.spline
        descent.move_to(replace(descent.theory, fit_delta=True))
        polished = polish(descent, polished.target)
    if _has_outliers(polished.misfit.residuals):
        polished = polish(descent, polished.target, robust=True)
    if len(points) < len(data):
        by_row = np.lexsort([data.S, data.T])
        rows = by_row[np.linspace(0, len(data) - 1, min(len(data), MOST_ROWS)).astype(int)]
        residuals = descent.misfit(data.plane[rows]).residuals
        if np.sqrt(np.mean(residuals**2)) > CLEAN:
            robust, scale = _has_outliers(residuals), 5 * max(np.median(np.abs(residuals)), CLEAN)
            weights = 1 / np.hypot(1, robust * residuals / scale)
            polished = polish(descent, Target(data.plane[rows], weights), robust)
    return polished, before_delta


def _on_finer_knots(descent: Descent, polished: Polished) -> Polished:
    """Polish again on closer knots, if what looked like noise was a feature that they resolve."""
    coarse = descent.theory
    spline = coarse.spline
    finer = Spline.through(spline.g, spline.potential.delta, spline.end, 0.6 * spline.spacing)
    if (misfit := descent.trial(replace(coarse, spline=finer), polished.target.points)) is not None:
        fit = polished.target.linearize(misfit, descent.jacobian(misfit))
        if replace(fit, floor=FINEST).best(ORDERS).noise < polished.posterior.noise / 3:
            descent.adopt(misfit)
            return polish(descent, polished.target)
    return polished


def _has_outliers(residuals: Floats) -> bool:
    return bool(np.abs(residuals).max() > 10 * max(np.median(np.abs(residuals)), CLEAN))
