"""Maxwell's rule, for rows that are the stable states only.

Between two such rows, the theory's mean temperature dE/dS lies between theirs. If both are at T_c,
that is the rule of equal areas. It is all that the rows say about the branes in between.
"""

from dataclasses import dataclass

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.reconstruct.projection import nearest
from holohybrid.reconstruct.shooting.misfit import SKETCH, Misfit, Theory
from holohybrid.thermo.curve import Curve

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(40)


@dataclass(frozen=True, eq=False)
class Jump:
    points: Floats  # the hot row and the cold one, in the plane (ln T, ln(S/T³))

    @property
    def error(self) -> float:
        """That of a mean temperature which may lie anywhere between the two."""
        return float(np.hypot(np.ptp(self.points[:, 0]) / 12**0.5, 3 * SKETCH))

    def _span(self, misfit: Misfit) -> tuple[Curve, float, float]:
        curve = misfit.feet.curves[0]
        hot, cold = nearest(curve, self.points - misfit.theory.scale)
        return curve, hot, max(cold, hot + 1e-6)

    def residual(self, misfit: Misfit) -> float:
        curve, hot, cold = self._span(misfit)
        x = hot + (cold - hot) * (1 + _NODES) / 2
        dS = _WEIGHTS * np.exp(curve.log_S(x)) * curve.log_S(x, 1)
        log_T = (
            np.log(np.abs(np.exp(curve.log_T(x)) @ dS / dS.sum())) + misfit.theory.scale.log_Lambda
        )
        return float((log_T - self.points[:, 0].mean()) / self.error)

    def gradient(self, misfit: Misfit) -> Floats:
        theory = misfit.theory
        return (
            mean_temperature_moves(theory, *self._span(misfit)) + theory.by_scale[0]
        ) / self.error


def mean_temperature_moves(theory: Theory, curve: Curve, hot: float, cold: float) -> Floats:
    """The derivatives of ln(dE/dS) between two branes of one temperature, by the free parameters.

    The change in E is the integral of TS (δ ln T d ln S - δ ln S d ln T), in units of Lambda.
    """
    x = hot + (cold - hot) * (1 + _NODES) / 2
    TS = _WEIGHTS * np.exp(curve.log_T(x) + curve.log_S(x))
    along = TS[:, None] * curve.plane(x, 1)[:, ::-1] * [1, -1]
    moves = theory.moves(curve.coordinate.phi_H(x))[1]
    return np.asarray(np.einsum("ro,rop->p", along, moves) / (TS @ curve.log_S(x, 1)))
