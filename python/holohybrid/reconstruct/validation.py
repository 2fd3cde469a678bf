"""The referee: solve the direct problem with a recovered V, and compare with the input."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import median_filter

from holohybrid.arrays import Flags, Floats, Integers, rms, step_lengths
from holohybrid.engines import builtin
from holohybrid.engines.branes import Engine
from holohybrid.potentials.piecewise import Potential
from holohybrid.reconstruct.projection import Feet, curve_over, project
from holohybrid.thermo.branches import later_branches
from holohybrid.thermo.data import EquationOfState

NETWORK_CONVERGED = 1e-2  # the largest rms curve error that counts, for the network alone
REFINED_CONVERGED = 1e-5
NOISIEST = 0.05  # a larger scatter is never put down to noise
MOST_OUTLIERS = 0.15  # of the rows
FAULTY = 5.0  # stated errors away from the curve
NEAR_MINIMUM = 0.03  # a minimum further than this share of phi past the last horizon is a guess
TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class Validation:
    """For each input row: the nearest horizon of the recovered V, and the two errors.

    `offsets` lead from the rows to the curve, in the plane (ln T, ln(S/T³)). `delta_T` is Eq. (21):
    None if T(S) is not single-valued, and NaN for an S that the curve does not reach. `row_errors`
    are the stated errors across the curve, if there are any.
    """

    potential: Potential  # as far as the data determine it
    phi_H: Floats
    branch: Integers
    offsets: Floats
    delta_T: Floats | None
    row_errors: Floats | None = None

    @property
    def curve_error(self) -> Floats:
        return np.asarray(np.hypot(*self.offsets.T))

    @property
    def rms(self) -> float:
        return rms(self.curve_error)

    @property
    def pulls(self) -> Floats | None:
        """Each row's curve error, in units of its stated error."""
        return None if self.row_errors is None else self.curve_error / self.row_errors

    @cached_property
    def outliers(self) -> Flags:
        """The rows that lie far off a curve which the others follow, if they are few."""
        typical = np.full(len(self.phi_H), np.median(self.curve_error))
        if typical[0] > REFINED_CONVERGED:  # noise may well vary along the curve
            order = np.argsort(self.phi_H)
            typical[order] = np.maximum(typical, median_filter(self.curve_error[order], 21))
        far = self.curve_error > np.maximum(2 * REFINED_CONVERGED, 20 * typical)
        if self.pulls is not None:
            far &= self.pulls > FAULTY
        return np.asarray(far & (far.mean() <= MOST_OUTLIERS))

    @cached_property
    def noise(self) -> float:
        """The rms scatter of the other rows about their neighbours. A smooth misfit adds none."""
        kept = ~self.outliers
        along = np.unique(self.phi_H[kept], return_index=True)[1]
        jumps = step_lengths(self.offsets[kept][along])
        return rms(median_filter(jumps, 15)) if jumps.size else 0.0

    def accepts(self, refined: bool) -> bool:
        if not refined and self.rms <= NETWORK_CONVERGED:
            return True
        kept = ~self.outliers
        if self.pulls is not None and rms(self.pulls[kept]) ** 2 < 1 + 4 * (2 / kept.sum()) ** 0.5:
            return True
        explained = min(1.7 * self.noise, NOISIEST)
        return rms(self.curve_error[kept]) <= max(REFINED_CONVERGED, explained)


def validate(
    potential: Potential, data: EquationOfState, engine: Engine = builtin, branches: bool = False
) -> Validation:
    """With `branches`, rows may also lie on those beyond a false vacuum."""
    first = curve_over(potential, np.log(data.T), engine, TOLERANCE)
    curves = [first, *later_branches(first, engine, TOLERANCE)] if branches else [first]
    feet = project(curves, data.plane)
    end, phi_min = float(feet.phi_H.max()), curves[feet.branch.max()].potential.phi_min
    if phi_min is not None and end > (1 - NEAR_MINIMUM) * phi_min:
        end = phi_min + 1e-3 * branches  # a later minimum is found by the change of sign in V'
    delta_T = None if feet.branch.any() else _delta_T(feet, data)
    errors = None if data.errors is None else data.errors.across(feet.normals)
    known = potential.up_to(end)
    return Validation(known, feet.phi_H, feet.branch + 1, feet.offsets, delta_T, errors)


def _delta_T(feet: Feet, data: EquationOfState) -> Floats | None:
    curve = feet.curves[0]
    grid = curve.grid(128)
    rises = grid[curve.log_S(grid, 1) >= 0]
    if rises.size and rises[0] <= feet.x.max():
        return None
    grid = grid[grid < rises.min(initial=np.inf)][::-1]
    log_S = np.log(data.S)
    x = np.interp(log_S, curve.log_S(grid), grid, left=np.nan, right=np.nan)
    for _ in range(3):
        x -= (curve.log_S(x) - log_S) / curve.log_S(x, 1)
    return np.asarray(np.abs(np.expm1(curve.log_T(x) - np.log(data.T))))
