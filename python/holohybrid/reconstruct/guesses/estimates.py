"""What an equation of state says about its theory before any fit: rough scales, and Delta."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import median_filter
from scipy.special import gammaln

from holohybrid.arrays import Flags, Floats, step_lengths
from holohybrid.thermo.correlations import highest_difference
from holohybrid.thermo.data import FEWEST_ROWS, EquationOfState, Scale

DELTA_RANGE = (2.02, 3.98)


def _uv_slope(delta: Floats | float) -> Floats:
    """-ln(S/T³)/phi_H² for a small horizon value, from the linearised scalar equation."""
    return np.asarray(-2 * (delta - 2) / np.pi * np.tan(np.pi * delta / 4))


def _log_C(delta: Floats | float) -> Floats:
    """ln C, where C² (pi T/Lambda)^(8 - 2 Delta) ln(S/pi⁴T³) -> -1 in the UV."""
    return gammaln(delta / 2 - 1) - 2 * gammaln(delta / 4) - np.log(_uv_slope(delta)) / 2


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

    Series of many orders are fitted over several ranges of rows, and the three neighbouring orders
    that agree best are kept. Noisy rows allow only the lowest order. The error is infinite if the
    rows do not reach the UV.
    """
    order_of_rows = np.argsort(-data.freedom)
    noise = float(np.median(scatter(data.plane[np.argsort(-data.T)[:40]])))
    rows = order_of_rows[data.freedom[order_of_rows] < -max(1e-6, min(5 * noise, 0.02))]
    w, log_pi_T = np.sqrt(-data.freedom[rows]), np.log(np.pi * data.T[rows])
    found = [(np.inf, float(np.mean(DELTA_RANGE)))]
    if len(w) < 7 or w[0] > 0.2:
        return found[0][::-1]

    def fit(reach: float, order: int) -> tuple[float, float]:
        count = max(order + 3, int(np.searchsorted(w, w[0] + reach)))
        some = np.unique(np.linspace(0, count - 1, 40 if order > 1 else 300).astype(int))
        return _series_delta(w[some], log_pi_T[some], order)

    for reach in (0.05, 0.1, 0.2):
        deltas = [fit(reach, order)[0] for order in range(2, min(11, len(w) - 2))]
        found += [(np.ptp(three), np.median(three)) for three in sliding_window_view(deltas, 3)]
    (near, error), (far, _) = fit(0.2, 1), fit(0.3, 1)
    found.append((2 * error + abs(near - far), near))
    low, high = DELTA_RANGE
    error, delta = min(pair for pair in found if low + 0.01 < pair[1] < high - 0.01)
    return float(delta), float(error)


def _series_delta(w: Floats, log_pi_T: Floats, order: int) -> tuple[float, float]:
    """The Delta for which (C(Delta) w (pi T)^(4 - Delta))² is most nearly 1 + a series in w,
    and its standard error.

    Here w² = -ln(S/pi⁴T³), and C is set by the unit source. This power of the ratio is a
    polynomial for a slow flow with a quartic term, so its series converges furthest.
    """
    weight = w**2  # noise in S is divided by w² on its way to ln w
    series = np.linalg.qr(weight[:, None] * w[:, None] ** np.arange(1, order + 1))[0]

    def misfit(delta: Floats) -> Floats:
        log_ratio = _log_C(delta)[:, None] + np.log(w) + (4 - delta[:, None]) * log_pi_T
        ratio = np.exp(np.clip(2 * log_ratio, -50, 50)) * weight
        rest = (ratio - weight) - (ratio - weight) @ series @ series.T
        return rest / np.linalg.norm(ratio, axis=1, keepdims=True)

    delta = np.linspace(*DELTA_RANGE, 200)
    for _ in range(6):
        best = int(np.argmin(np.linalg.norm(misfit(delta), axis=1)))
        delta = np.linspace(delta[max(best - 1, 0)], delta[min(best + 1, len(delta) - 1)], 21)
    here, beside = misfit(delta[10] + np.array([0, 1e-4]))
    slope = np.linalg.norm(beside - here) / 1e-4 + 1e-300
    return float(delta[10]), float(np.linalg.norm(here) / (len(w) - order - 1) ** 0.5 / slope)


def uv_tail(
    data: EquationOfState, delta: float | None, noisy: bool, log_N: float | None = None
) -> tuple[float, Scale]:
    """Delta and the scale, from a power series in T^(Delta - 4) through the hottest rows.

    Delta and ln N are kept where they are given. Noisy rows allow only the leading term.
    """
    order = np.argsort(-data.freedom)
    reach = np.count_nonzero(data.freedom > data.freedom.max() - 0.2 * noisy)
    hottest = order[: max(8, len(data) // 10, reach)]
    freedom, log_T = data.freedom[hottest], np.log(data.T[hottest])

    def fit(delta: float) -> tuple[float, float, Scale]:
        x = np.exp((4 - delta) * (log_T.min() - log_T))
        powers = x[:, None] ** np.array([0, 2] if noisy else [0, 2, 3, 4])
        series = np.linalg.lstsq(powers, freedom)[0]
        limit = np.clip(series[0], freedom[0] - 0.05 * noisy, freedom[0] + 0.5)
        limit = limit if log_N is None else log_N
        simple = max((limit - freedom) @ x**2 / np.sum(x**4), 1e-6)
        leading = -series[1] if log_N is None and simple / 2 < -series[1] < 2 * simple else simple
        log_Lambda = (
            np.log(np.pi) + log_T.min() + (_log_C(delta) + np.log(leading) / 2) / (4 - delta)
        )
        miss = float(np.linalg.norm(powers @ series - freedom))
        return miss, delta, Scale(float(log_Lambda), float(limit))

    return min(map(fit, [delta] if delta else np.linspace(*DELTA_RANGE, 400).tolist()))[1:]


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
    length = np.append(0, np.cumsum(step_lengths(points) + 1e-12))
    nodes = sliding_window_view(length, 2 * reach + 1)
    weights = highest_difference(nodes)
    misses = np.einsum("rk,rck->rc", weights, sliding_window_view(points, 2 * reach + 1, axis=0))
    return np.asarray(3 * median_filter(np.pad(np.hypot(*misses.T), reach, "reflect"), 11))


def without_spikes(data: EquationOfState) -> EquationOfState:
    """The rows, less those that stick out sideways from their neighbours. For first guesses only.

    At a spike the path turns one way, back, and the first way again; at a hairpin it turns once.
    """
    data = data.distinct()
    rows = np.argsort(-data.freedom)
    for _ in range(3):
        z = data.plane[rows] @ [1, 1j]
        across = z[2:] - z[:-2]
        aside = ((z[1:-1] - z[:-2]) * across.conj()).imag / (np.abs(across) + 1e-300)
        size, opposed = np.abs(aside), aside[1:] * aside[:-1] < 0
        large = size > np.maximum(6 * median_filter(size, 21), 5e-4)
        peak = (size[1:-1] > size[2:]) & (size[1:-1] >= size[:-2])
        spikes = 2 + np.flatnonzero(large[1:-1] & peak & opposed[1:] & opposed[:-1])
        if not spikes.size or len(rows) - spikes.size < FEWEST_ROWS:
            break
        rows = np.delete(rows, spikes)
    return data[rows]
