"""The built-in engine: branes and their profiles, from the compiled kernel."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import make_interp_spline

from holohybrid.arrays import Floats
from holohybrid.engines import kernel
from holohybrid.engines.branes import LARGEST_LOG, Branes, Outcome, Profile
from holohybrid.errors import InputError
from holohybrid.potentials.piecewise import Potential

NAME = "builtin"
TOLERANCE = 1e-12
SMALLEST_U = 1e-9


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
    origins, y_H = _horizons(potential, phi_H, gap)
    outcome, log_T, log_S = kernel.shoot_many(_pieces(potential), origins, y_H, tolerance)
    outcome[np.abs(log_T) + np.abs(log_S) > LARGEST_LOG] = Outcome.OUT_OF_RANGE
    return Branes(origins + y_H, log_T, log_S, outcome)


def profile(potential: Potential, phi_H: float, u: ArrayLike | None = None) -> Profile:
    """The fields of one brane at the points `u`; by default, 101 even ones."""
    u = np.linspace(0, 1, 101) if u is None else np.atleast_1d(np.asarray(u, dtype=float))
    if not np.all((u == 0) | ((u >= SMALLEST_U) & (u <= 1))):
        raise InputError(f"u must be 0, or lie between {SMALLEST_U:g} and 1")
    (origin,), (y_H,) = _horizons(potential, phi_H, None)
    trace = np.empty((kernel.MOST_STEPS, 4))
    outcome, _, log_S, rows = kernel.shoot(_pieces(potential), origin, y_H, TOLERANCE, trace)
    if outcome != Outcome.OK:
        raise InputError(f"no profile at phi_H = {phi_H:g}: {Outcome(outcome).message}")
    trace = np.vstack([[0, phi_H, 0, 0], trace[:rows]])
    a, I = trace[:, 0], trace[:, 3]
    log_Sigma_H = (log_S - np.log(np.pi)) / 3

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


def _pieces(potential: Potential) -> kernel.Pieces:
    return potential.breaks, potential.centres, potential.coefficients


def _horizons(
    potential: Potential, phi_H: ArrayLike | None, gap: ArrayLike | None
) -> tuple[Floats, Floats]:
    """Each horizon as the nearer fixed point, and the distance from it."""
    if phi_H is None and gap is None:
        raise InputError("give the horizons as phi_H or as gap")
    if potential.phi_min is None:
        if gap is not None:
            raise InputError("a gap is the distance from the minimum of V, and V has none")
        y_H = np.array(phi_H, dtype=float).ravel()
        return np.zeros_like(y_H), y_H
    below = np.ravel(potential.phi_min - np.asarray(phi_H, float) if gap is None else gap)
    above = np.ravel(potential.phi_min - below if phi_H is None else phi_H).astype(float)
    near = np.abs(below) < potential.phi_min / 2
    return np.where(near, potential.phi_min, 0.0), np.where(near, -below, above)
