"""From error bars to a covariance.

Published error bars are often a band: the rows are smooth, and move together. Taking such rows as
independent would shrink the errors of a fit by the square root of their number. Their scatter tells
the two cases apart.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.integrate import cumulative_trapezoid

from holohybrid.arrays import Floats

BAND = 0.5  # errors are a band if the rows scatter by less than this share of them
LENGTH = 0.25  # in ln T, over which a band is correlated unless the errors of its slope say more
LEAST_SCATTER = 0.01  # as a share of the errors
REACH = 2


def scatter_share(log_T: Floats, values: Floats, errors: Floats) -> float:
    """The scatter of the values about a smooth curve in ln T, as a share of their errors."""
    rows = np.unique(log_T, return_index=True)[1]
    if len(rows) <= 2 * REACH:
        return 1.0
    x, y, e = (sliding_window_view(a[rows], 2 * REACH + 1) for a in (log_T, values, errors))
    weights = highest_difference(x)
    pulls = np.abs(np.sum(weights * y, axis=1)) / np.linalg.norm(weights * e, axis=1)
    return float(np.quantile(pulls, 0.68))


def highest_difference(nodes: Floats) -> Floats:
    """For each row of nodes, the unit vector of weights that cancels every lower polynomial."""
    gaps = (nodes[:, :, None] - nodes[:, None]) / np.ptp(nodes, axis=1)[:, None, None]
    weights = 1 / np.prod(gaps + np.eye(nodes.shape[1]), axis=2)
    return np.asarray(weights / np.linalg.norm(weights, axis=1, keepdims=True))


def covariance(
    log_T: Floats, values: Floats, errors: Floats, slope_errors: Floats | None = None
) -> Floats:
    """The covariance of values whose error bars are independent, or else a band.

    A band is e(T) u(t(T)), for a smooth Gaussian process u of unit variance and length. Its slope
    in ln T has the variance e'² + e² t'², so the errors of the slope, if given, fix t. Where they
    are smaller than e', the band is widened until they are not.
    """
    if (share := scatter_share(log_T, values, errors)) >= BAND:
        return np.diag(errors**2)
    x, rows, back = np.unique(log_T, return_index=True, return_inverse=True)
    e, t = errors[rows], x / LENGTH
    if slope_errors is not None:
        drift = cumulative_trapezoid(slope_errors[rows], x, initial=0)
        e = np.max(e - np.abs(drift - drift[:, None]), axis=1)
        steps = np.sqrt(np.maximum(np.diff(drift) ** 2 - np.diff(e) ** 2, 0) / (e[1:] * e[:-1]))
        t = np.append(0, np.cumsum(steps))
    e, t = e[back], t[back]
    band = np.outer(e, e) * np.exp(-((t - t[:, None]) ** 2) / 2)
    return np.asarray(band + np.diag((max(share, LEAST_SCATTER) * errors) ** 2))
