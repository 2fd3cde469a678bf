"""The referee: solve the direct problem with a recovered V, and compare with the input."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from holohybrid.arrays import Floats
from holohybrid.engines import builtin
from holohybrid.engines.branes import Engine
from holohybrid.potentials.piecewise import Potential
from holohybrid.thermo.curve import Curve, trace
from holohybrid.thermo.data import EquationOfState

NETWORK_CONVERGED = 1e-2  # the largest rms curve error that counts, for the network alone
NEAR_MINIMUM = 0.03  # a minimum further than this share of phi past the last horizon is a guess


@dataclass(frozen=True, eq=False)
class Validation:
    """For each input row: the nearest horizon of the recovered V, and the two errors.

    `curve_error` is the distance to the curve in the plane (ln T, ln(S/T³)). `delta_T` is Eq. (21):
    None if T(S) is not single-valued, and NaN for an S that the curve does not reach.
    """

    potential: Potential  # as far as the data determine it
    phi_H: Floats
    curve_error: Floats
    delta_T: Floats | None

    @property
    def rms(self) -> float:
        return rms(self.curve_error)


def rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def validate(potential: Potential, data: EquationOfState, engine: Engine = builtin) -> Validation:
    curve = _curve_over(potential, data, engine)
    x = _nearest(curve, data.plane)
    phi_H = curve.coordinate.phi_H(x)
    end = float(phi_H.max())
    if potential.phi_min is not None and end > (1 - NEAR_MINIMUM) * potential.phi_min:
        end = potential.phi_min
    distance = np.linalg.norm(curve.plane(x) - data.plane, axis=1)
    return Validation(potential.up_to(end), phi_H, distance, _delta_T(curve, data, x))


def _curve_over(potential: Potential, data: EquationOfState, engine: Engine) -> Curve:
    """The curve, carried far enough along its conformal ends to pass every row."""
    curve, log_T = trace(potential, (), engine), np.log(data.T)
    further = []
    if (hotter := log_T.max() - curve.log_T(curve.start)) > 0:
        further.append(curve.start - (4 - potential.delta) * hotter)
    fixed_point = potential.ir_fixed_point
    if fixed_point and (colder := curve.log_T(curve.end) - log_T.min()) > 0:
        further.append(curve.end + (fixed_point["delta"] - 4) * colder)
    return trace(potential, further, engine) if further else curve


def _nearest(curve: Curve, points: Floats) -> Floats:
    """The x of the foot of the perpendicular from each point."""
    grid = curve.grid(128)
    index = KDTree(curve.plane(grid)).query(points)[1]
    x, low, high = (grid[np.clip(index + step, 0, len(grid) - 1)] for step in (0, -1, 1))
    for _ in range(5):
        tangent = curve.plane(x, 1)
        step = np.sum((points - curve.plane(x)) * tangent, axis=1) / np.sum(tangent**2, axis=1)
        x = np.clip(x + step, low, high)
    return np.asarray(x)


def _delta_T(curve: Curve, data: EquationOfState, feet: Floats) -> Floats | None:
    grid = curve.grid(128)
    rises = grid[curve.log_S(grid, 1) >= 0]
    if rises.size and rises[0] <= feet.max():
        return None
    grid = grid[grid < rises.min(initial=np.inf)][::-1]
    log_S = np.log(data.S)
    x = np.interp(log_S, curve.log_S(grid), grid, left=np.nan, right=np.nan)
    for _ in range(3):
        x -= (curve.log_S(x) - log_S) / curve.log_S(x, 1)
    return np.asarray(np.abs(np.expm1(curve.log_T(x) - np.log(data.T))))
