"""The built-in engine: branes and their profiles, from the compiled kernel.

The kernel is imported on first use, so that a job on the Julia engine does not wait for Numba.
"""

from functools import partial
from importlib.metadata import version

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import make_interp_spline

from holohybrid.engines import flows
from holohybrid.engines.branes import LARGEST_LOG, Branes, Outcome, Profile, horizons, radial_points
from holohybrid.potentials.piecewise import Potential

NAME = "builtin"
TOLERANCE = 1e-12


def describe() -> str:
    return f"built-in (Numba {version('numba')})"


def branes(
    potential: Potential,
    phi_H: ArrayLike | None = None,
    *,
    gap: ArrayLike | None = None,
    tolerance: float = TOLERANCE,
) -> Branes:
    """T and S at each horizon, given as `phi_H` or as `gap` = phi_min - phi_H.

    Given both, each horizon is taken from whichever is smaller, and so holds more digits.
    """
    from holohybrid.engines import kernel, threads

    origins, y_H = horizons(potential, phi_H, gap)
    shoot = partial(kernel.shoot_many, potential.pieces, tolerance)
    outcome, log_T, log_S = threads.shared(shoot, origins, y_H)
    outcome[np.abs(log_T) + np.abs(log_S) > LARGEST_LOG] = Outcome.OUT_OF_RANGE
    return Branes(origins + y_H, log_T, log_S, outcome)


def profile(potential: Potential, phi_H: float, u: ArrayLike | None = None) -> Profile:
    """The fields of one brane at the points `u`; by default, 101 even ones."""
    u = radial_points(u)
    flow, log_Sigma_H = flows.flow(potential, phi_H, TOLERANCE)
    # The first steps grow fivefold, and a spline through them would magnify their rounding.
    steps = np.diff(flow["a"])
    settled = 1 + int(np.argmax(steps[1:] < 1.5 * steps[:-1]))
    trace = np.column_stack([flow[name] for name in ("a", "phi", "q", "I")])
    trace = np.vstack([[0, phi_H, 0, 0], trace[settled:]])
    a, I = trace[:, 0], trace[:, 3]

    # 1/u = 1 + integral of Sigma/g da, with g = exp(2 (I_inf - I)/3)
    log_rate = a + log_Sigma_H + 2 * (I - I[-1]) / 3
    end = max(16, int(np.searchsorted(log_rate, 30)))
    rate = make_interp_spline(a[:end], np.exp(log_rate[:end]), k=7)
    distance = rate.antiderivative()
    inside = u > 0
    target = 1 / u[inside] - 1
    at = np.interp(target, distance(a[:end]), a[:end])
    for _ in range(4):
        at -= (distance(at) - target) / rate(at)

    phi, q, I_at = make_interp_spline(a[:end], trace[:end, 1:], k=7)(at).T
    fields = np.tile([[1.0], [1.0], [0.0]], len(u))
    Sigma = u[inside] * np.exp(at + log_Sigma_H)
    fields[:, inside] = Sigma**2 * q * np.exp(4 * (I_at - I[-1]) / 3), Sigma, phi
    return Profile(float(phi_H), u, *fields)
