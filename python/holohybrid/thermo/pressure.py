"""P = integral of S dT, from the cold end of the curve."""

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Floats
from holohybrid.thermo.curve import Curve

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
        self._P = np.cumsum(np.append(self._integral(x[:-1], x[1:]), tails[-1])[::-1])[::-1]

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
