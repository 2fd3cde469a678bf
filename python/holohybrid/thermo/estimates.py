"""What an equation of state says about its theory before any fit: rough scales, and Delta."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import median_filter
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from holohybrid.arrays import Flags, Floats
from holohybrid.thermo.data import FEWEST_ROWS, EquationOfState

DELTA_RANGE = (2.02, 3.98)


def _uv_slope(delta: float) -> float:
    """-ln(S/T³)/phi_H² for a small horizon value, from the linearised scalar equation."""
    return float(-2 * (delta - 2) / np.pi * np.tan(np.pi * delta / 4))


def horizon_radii(data: EquationOfState) -> tuple[Floats, float]:
    """Each brane's radius r_H = pi T (S/pi⁴T³)^(2/3), and that of the one at the transition.

    With the origin of r chosen like this, the blackening factor has the slope of 1 - (r_H/r)⁴ at
    the horizon, whatever the theory.
    """
    freedom = data.freedom
    radii = np.pi * data.T * np.exp(2 * freedom / 3)
    return radii, float(radii[np.argmin(np.abs(freedom - max(freedom.min() / 2, -1)))])


def horizon_values(data: EquationOfState, delta: float) -> Floats:
    """Each row's phi_H, to about 10%, from dphi_H² = d ln S d ln(S/T³)/6.

    That is exact for an exponential potential, and so is V(phi_H) = -3 (S/pi⁴T³)^(-2/3).
    """
    order = np.lexsort([-data.T, -data.freedom])
    freedom, log_S = data.freedom[order], np.log(data.S[order])
    first = np.sqrt(max(-freedom[0], 0) / _uv_slope(delta))
    steps = np.sqrt(np.abs(np.diff(log_S) * np.diff(freedom)) / 6)
    return np.asarray(np.cumsum(np.append(first, steps))[np.argsort(order)])


def uv_delta(data: EquationOfState) -> tuple[float, float]:
    """Delta and its rough error, from the approach of S/T³ to pi⁴.

    With w² = -ln(S/pi⁴T³), the source gives (pi T)^(Delta - 4) = C(Delta) w exp(series in w).
    The error is the spread of fits with several ranges and orders of that series, and is infinite
    if the rows do not reach the UV.
    """
    below = np.flatnonzero(data.freedom < -1e-6)
    hottest_first = below[np.argsort(-data.freedom[below])]
    w, log_pi_T = np.sqrt(-data.freedom[hottest_first]), np.log(np.pi * data.T[hottest_first])

    def fit(reach: float, order: int) -> float:
        n = max(order + 3, int(np.searchsorted(w, w[0] + reach)))
        weight = w[:n] ** 2  # noise in S is divided by w² on its way to ln w
        series = np.linalg.qr(weight[:, None] * w[:n, None] ** np.arange(1, order + 1))[0]

        def misfit(delta: float) -> float:
            log_C = gammaln(delta / 2 - 1) - 2 * gammaln(delta / 4) - np.log(_uv_slope(delta)) / 2
            r = weight * ((delta - 4) * log_pi_T[:n] - log_C - np.log(w[:n]))
            return float(np.sum((r - series @ (series.T @ r)) ** 2))

        grid = np.linspace(*DELTA_RANGE, 50)
        best = int(np.argmin([misfit(delta) for delta in grid]))
        bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
        return float(minimize_scalar(misfit, bounds=bounds, options={"xatol": 1e-9}).x)

    families = [
        [fit(reach, order + more) for more in range(3)]
        for reach, order in ((0.1, 4), (0.2, 4), (0.2, 2), (0.4, 1), (0.1, 1))
    ]
    low, high = DELTA_RANGE
    inside = [fits for fits in families if low + 0.005 < min(fits) and max(fits) < high - 0.005]
    if w[0] > 0.2 or not inside:
        return (low + high) / 2, np.inf
    steadiest = min(inside, key=np.ptp)
    return float(np.median(steadiest)), float(np.ptp(steadiest))


def uv_log_N(data: EquationOfState) -> float:
    """ln N, where S/T³ -> N pi⁴, from a power series in T^(Delta - 4) through the hottest rows."""
    hottest = np.argsort(-data.freedom)[: max(8, len(data) // 10)]
    freedom, log_T = data.freedom[hottest], np.log(data.T[hottest])

    def fit(nu: float) -> tuple[float, float]:
        powers = np.exp(nu * (log_T.min() - log_T))[:, None] ** np.array([0, 2, 3, 4])
        series = np.linalg.lstsq(powers, freedom)[0]
        return float(np.linalg.norm(powers @ series - freedom)), float(series[0])

    limit = min(fit(4 - delta) for delta in np.linspace(*DELTA_RANGE, 400))[1]
    return float(np.clip(limit, freedom[0], freedom[0] + 0.5))


def first_branch(data: EquationOfState) -> Flags:
    """The rows before a false vacuum: a plateau of S/T³ in the cold, followed by a jump."""
    order = np.argsort(-data.freedom)
    freedom, log_T = data.freedom[order], np.log(data.T[order])
    for i in np.flatnonzero(-np.diff(freedom) > 0.2):
        plateau = log_T[: i + 1][freedom[: i + 1] < freedom[i] + 0.01]
        if np.ptp(plateau) > 1 and len(plateau) <= i and FEWEST_ROWS <= i + 1 <= len(data) - 4:
            return np.asarray(data.freedom >= freedom[i])
    return np.ones(len(data), dtype=bool)


def scatter(points: Floats) -> Floats:
    """How far rows typically lie from a smooth curve through their neighbours, row by row.

    `points` are in order along the curve. Where they are sparse, this overstates their noise.
    """
    reach = 3
    if len(points) <= 2 * reach:
        return np.zeros(len(points))
    length = np.append(0, np.cumsum(np.hypot(*np.diff(points, axis=0).T) + 1e-12))
    nodes = sliding_window_view(length, 2 * reach + 1)
    gaps = (nodes[:, :, None] - nodes[:, None]) / np.ptp(nodes, axis=1)[:, None, None]
    weights = 1 / np.prod(gaps + np.eye(2 * reach + 1), axis=2)  # of the highest divided difference
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    misses = np.einsum("rk,rck->rc", weights, sliding_window_view(points, 2 * reach + 1, axis=0))
    return np.asarray(3 * median_filter(np.pad(np.hypot(*misses.T), reach, "reflect"), 11))
