"""The Julia engine: branes and their profiles, from HoloDirect."""

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Floats
from holohybrid.engines.branes import Branes, Profile, horizons, radial_points
from holohybrid.engines.julia import installation, process
from holohybrid.potentials.piecewise import Potential

NAME = "julia"
TOLERANCE = 1e-13


def describe() -> str:
    return str(installation.require())


def branes(
    potential: Potential,
    phi_H: ArrayLike | None = None,
    *,
    gap: ArrayLike | None = None,
    tolerance: float = TOLERANCE,
) -> Branes:
    """T and S at each horizon, given as for the built-in engine, on all of Julia's threads."""
    origins, y_H = horizons(potential, phi_H, gap)
    outcome, log_T, log_S = _solve("branes", potential, origins, y_H, tolerance)
    return Branes(origins + y_H, log_T, log_S, outcome.astype(np.int64))


def profile(potential: Potential, phi_H: float, u: ArrayLike | None = None) -> Profile:
    """The fields of one brane at the points `u`; by default, 101 even ones."""
    u = radial_points(u)
    fields = _solve("profile", potential, *horizons(potential, phi_H, None), u)
    return Profile(float(phi_H), u, *fields)


def _solve(name: str, V: Potential, *arguments: ArrayLike) -> Floats:
    """The three columns that Julia returns for V and the arguments, each sent after its length."""
    arrays = (V.breaks, V.centres, V.coefficients, V.phi_min or np.inf, *arguments)
    request = np.concatenate([np.append(np.size(array), array) for array in arrays], dtype=float)
    return np.frombuffer(process.call(name, request.tobytes())).reshape(3, -1).copy()
