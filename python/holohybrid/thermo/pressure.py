"""P = integral of S dT, from the cold end of a branch, and one scale for all branches."""

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Floats
from holohybrid.thermo.curve import Curve
from holohybrid.thermo.energy import energy_difference

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


class Pressure:
    """The pressure along a curve, with P = 0 where S = 0.

    Past the end of the curve, S is continued as a power of T, which adds TS c_s²/(1 + c_s²) with
    the uncertainty `error`. `anchored` is false if TS is not falling there; P is then known only up
    to a constant.
    """

    def __init__(self, curve: Curve) -> None:
        self.curve = curve
        grid = curve.grid(8)
        # The quadrature needs TS to change by no more than about e² between neighbours.
        counted = np.append(0, np.cumsum(np.ceil(np.abs(np.diff(self._log_TS(grid))) / 2 + 0.01)))
        self._x = x = np.interp(np.arange(counted[-1] + 1), counted, grid)
        log_TS = self._log_TS(x)
        slope = curve.log_T(x, 1) + curve.log_S(x, 1)
        self.anchored = bool(slope[-1] < 0 and curve.log_S(curve.end, 1) < 0)
        tails = curve.log_T(x, 1) / slope * np.exp(log_TS[-1]) * self.anchored
        one_e_fold_earlier = np.argmax(log_TS[::-1] > log_TS[-1] + 1)
        self.error = float(3 * abs(tails[-1] - tails[::-1][one_e_fold_earlier]))
        self._tail = tails[-1]
        self._P = np.cumsum(np.append(self._integral(x[:-1], x[1:]), self._tail)[::-1])[::-1]

    def shift(self, constant: float) -> None:
        """Move the zero of pressure, to put this branch on another's scale."""
        self._P += constant

    @property
    def at_zero_entropy(self) -> float:
        return float(self._P[-1] - self._tail)

    def __call__(self, x: ArrayLike) -> Floats:
        x = np.asarray(x, dtype=float)
        after = np.searchsorted(self._x, x).clip(max=len(self._x) - 1)
        return np.asarray(self._integral(x, self._x[after]) + self._P[after])

    def _log_TS(self, x: Floats) -> Floats:
        """Clipped just past the range in which an engine reports states."""
        return np.asarray(self.curve.log_T(x) + self.curve.log_S(x)).clip(-750, 695)

    def _integral(self, hot: Floats, cold: Floats) -> Floats:
        """P(hot) - P(cold)."""
        half = (cold - hot)[..., None] / 2
        x = hot[..., None] + half * (1 + _NODES)
        return np.asarray(-(half * self.curve.log_T(x, 1) * np.exp(self._log_TS(x))) @ _WEIGHTS)


def on_one_scale(curves: list[Curve]) -> list[Pressure]:
    """The pressure on each branch, with P = 0 in the true vacuum."""
    pressures = [Pressure(curve) for curve in curves]
    if len(curves) == 1:
        return pressures

    def middle(pressure: Pressure) -> tuple[float, float]:
        """A horizon far from both ends of the branch, and E there."""
        curve = pressure.curve
        x = min(0.0, curve.end - 1)
        E = np.exp(curve.log_T(x) + curve.log_S(x)) - pressure(x)
        return float(curve.coordinate.phi_H(x)), float(E)

    horizons, energies = zip(*map(middle, pressures), strict=True)
    offsets = [energies[0]] + [
        E - energy_difference(curves[0].potential, horizons[0], phi_H)
        for phi_H, E in zip(horizons[1:], energies[1:], strict=True)
    ]
    vacua = [offset for offset, each in zip(offsets, pressures, strict=True) if each.anchored]
    for pressure, offset in zip(pressures, offsets, strict=True):
        pressure.shift(offset - max(vacua, default=0.0))
    return pressures
