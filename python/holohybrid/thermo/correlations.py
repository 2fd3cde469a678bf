"""From error bars to a covariance.

Published error bars are often a band: the rows are smooth, and move together. Taking such rows as
independent would shrink the errors of a fit by the square root of their number. Their scatter tells
the two cases apart.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import uniform_filter1d

from holohybrid.arrays import Floats

BAND = 0.5  # errors are a band if the rows scatter by less than this share of them
LENGTH = 0.2  # in ln T, over which a band is correlated unless the errors of its slope say more
RIPPLE = 0.1  # in ln T
SMOOTH = 0.68  # of the variance of a slope; the rows' scatter and the fit's own doubt add the rest
LEAST_SCATTER = 0.01  # as a share of the errors
REACH = 2


def roughness(x: Floats, values: Floats, reach: int = REACH) -> Floats:
    """How far each value misses the polynomial through `reach` neighbours on either side.

    For independent values of unit error, these are the sizes of unit normals.
    """
    nodes, windows = (sliding_window_view(a, 2 * reach + 1) for a in (x, values))
    return np.asarray(np.abs(np.sum(highest_difference(nodes) * windows, axis=1)))


def band_scatter(log_T: Floats, values: Floats, errors: Floats) -> Floats | None:
    """Each value's scatter about its neighbours if the errors are a band, and else None."""
    _, rows, back = np.unique(log_T, return_index=True, return_inverse=True)
    if len(rows) <= 2 * REACH:
        return None
    rough, errors = np.pad(roughness(log_T[rows], values[rows]), REACH, "edge"), errors[rows]
    if np.quantile(rough / errors, 0.68) >= BAND:
        return None
    local = np.sqrt(uniform_filter1d(rough**2, 15).clip(0))
    return np.asarray(np.clip(local, LEAST_SCATTER * errors, errors)[back])


def highest_difference(nodes: Floats) -> Floats:
    """For each row of nodes, the unit vector of weights that cancels every lower polynomial."""
    gaps = (nodes[:, :, None] - nodes[:, None]) / (np.ptp(nodes, axis=1) + 1e-300)[:, None, None]
    weights = 1 / np.prod(np.where(gaps == 0, 1e-12, gaps), axis=2)
    return np.asarray(weights / np.linalg.norm(weights, axis=1, keepdims=True))


def covariance(
    log_T: Floats, values: Floats, errors: Floats, slope_errors: Floats | None = None
) -> Floats:
    """The covariance of values whose error bars are independent, or else a band.

    A band is e(T) u(t(T)), for a smooth Gaussian process u of unit variance and length. Its slope
    in ln T has the variance e'² + e² t'², so the errors of the slope, if given, fix t. A smooth
    curve cannot follow their ripples, so the least of them nearby counts. Where that is less than
    e', the two kinds of error disagree, and e is bounded by a neighbour's plus the drift between.
    """
    if (scatter := band_scatter(log_T, values, errors)) is None:
        return np.diag(errors**2)
    x, rows, back = np.unique(log_T, return_index=True, return_inverse=True)
    e, t = errors[rows], x / LENGTH
    if slope_errors is not None:
        slopes = np.where(np.abs(x - x[:, None]) < RIPPLE, slope_errors[rows], np.inf).min(axis=1)
        drift = cumulative_trapezoid(SMOOTH**0.5 * slopes, x, initial=0)
        e = np.min(e + np.abs(drift - drift[:, None]), axis=1)
        steps = np.sqrt(np.maximum(np.diff(drift) ** 2 - np.diff(e) ** 2, 0) / (e[1:] * e[:-1]))
        t = np.append(0, np.cumsum(steps))
    e, t = e[back], t[back]
    band = np.outer(e, e) * np.exp(-((t - t[:, None]) ** 2) / 2)
    return np.asarray(band + np.diag(scatter**2))
