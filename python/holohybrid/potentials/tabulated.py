"""Potentials given as rows of (phi, V), which may be rounded."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import BSpline, make_lsq_spline

from holohybrid.arrays import Extended, Floats
from holohybrid.errors import InputError
from holohybrid.potentials.approximation import approximate, check_maximum
from holohybrid.potentials.piecewise import Potential

FEWEST_ROWS = 12
DEGREE = 9
MOST_INTERVALS = 400


def from_table(phi: ArrayLike, V: ArrayLike) -> Potential:
    """The smoothest spline that follows the rows to their own precision.

    Delta comes from V''(0), and an interpolant would take that from the rounding of a few rows.
    """
    phi, V = np.unique(np.column_stack([np.asarray(phi, float), np.asarray(V, float)]), axis=0).T
    if not np.isfinite([phi, V]).all():
        raise InputError("the table of V has a value that is not finite")
    if (repeated := np.diff(phi) == 0).any():
        raise InputError(f"the table gives two values of V at phi = {phi[1:][repeated][0]:g}")
    phi, V = phi[phi >= 0], V[phi >= 0]
    if len(phi) < FEWEST_ROWS:
        raise InputError(
            f"a table of V needs at least {FEWEST_ROWS} rows with phi >= 0, and has {len(phi)}"
        )
    if phi[0] > 1.5 * (phi[1] - phi[0]):
        raise InputError(f"the table of V starts at phi = {phi[0]:g}; it must start at phi = 0")
    weights = 1 / np.maximum(np.abs(V), 3)
    most = min(MOST_INTERVALS, max(1, (2 * len(phi)) // 3 - DEGREE))
    counts = np.unique(np.geomspace(1, most, 24).round().astype(int))
    splines = [make_lsq_spline(phi, V, _knots(phi, n), DEGREE, weights) for n in counts]
    free = min(splines, key=lambda spline: _information(spline, phi, V, weights))
    noise = np.linalg.norm((free(phi) - V) * weights) / np.sqrt(len(phi) - len(free.c))
    check_maximum(float(free(0)), float(free(0, 1)), max(1e-3, 100 * noise / (phi[1] - phi[0])))

    # V(0) = -3 and V'(0) = 0 hold exactly when the first two B-spline coefficients are -3.
    basis = BSpline.design_matrix(phi, free.t, DEGREE)[:, 2:].multiply(weights[:, None]).tocsr()
    normal = (basis.T @ basis).toarray()
    depth = np.zeros(len(normal))
    for _ in range(3):  # refinement recovers the digits that the normal equations lose
        depth += np.linalg.solve(normal, basis.T @ ((V + 3) * weights - basis @ depth))
    spline = BSpline(free.t, np.concatenate([[0, 0], depth]), DEGREE)

    def smooth(x: Extended) -> Floats:
        return np.asarray(spline(x.astype(float)) - 3)

    # A table that stops at the minimum may put it a rounding error past the last row.
    potential = approximate(smooth, phi[-1] + (phi[-1] - phi[-2]) / 2)
    if potential.phi_min is None:
        potential = approximate(smooth, phi[-1])
    # Only the first free coefficient enters V''(0) = Delta (Delta - 4).
    relative_error = np.sqrt(np.linalg.inv(normal)[0, 0]) * noise / abs(depth[0])
    delta = potential.delta
    return replace(potential, delta_error=relative_error * delta * (4 - delta) / (2 * delta - 4))


def _knots(phi: Floats, intervals: int) -> Floats:
    inner = np.quantile(phi, np.linspace(0, 1, intervals + 1)[1:-1])
    return np.concatenate([np.zeros(DEGREE + 1), inner, np.full(DEGREE + 1, phi[-1])])


def _information(spline: BSpline, phi: Floats, V: Floats, weights: Floats) -> float:
    """The Bayesian information criterion of a fit, with Hurvich and Tsai's small-sample factor."""
    rows, size = len(phi), len(spline.c)
    variance = np.mean(((spline(phi) - V) * weights) ** 2) + 1e-31
    return float(rows * np.log(variance) + size * np.log(rows) * rows / max(rows - size - 1, 1))
