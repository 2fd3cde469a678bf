"""From a rough theory to the best one: relax the prior until the rows' own noise is met."""

from dataclasses import dataclass, replace

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.reconstruct.shooting.descent import Descent
from holohybrid.reconstruct.shooting.misfit import Misfit
from holohybrid.reconstruct.shooting.smoothing import Posterior
from holohybrid.reconstruct.shooting.target import Target

ORDERS = (4, 8, 12)
MOST_STEPS = 25
CAUCHY = 3.0  # a row this many times the typical residual away has half its weight squared
DECISIVE = 40.0  # the gain in 2 ln(evidence) that overrules an assumed Delta


@dataclass(frozen=True, eq=False)
class Polished:
    target: Target
    misfit: Misfit
    posterior: Posterior

    @property
    def settled(self) -> bool:
        """Whether the best fit of the linearised problem lies within a few errors of this one."""
        return bool(
            np.linalg.norm(self.posterior.R @ self.posterior.step) < 5 * self.posterior.noise
        )

    def error(self, by_coefficients: Floats) -> Floats:
        """The standard errors of linear functions of the spline's coefficients."""
        gradients = by_coefficients @ self.misfit.theory.by_coefficients
        return self.posterior.noise * self.posterior.spread(gradients)


def polish(descent: Descent, target: Target, robust: bool = False) -> Polished:
    """If `robust`, rows that lie far off lose their weight."""
    misfit, slow = descent.misfit(target.points), 0
    for steps in range(MOST_STEPS + 1):
        descent.cover(misfit)
        misfit = descent.sharpened(target.points, target.weights)
        J = descent.jacobian(misfit)
        posterior = target.linearize(misfit, J).best(ORDERS)
        for _ in range(3 * robust):
            target = replace(target, weights=_reweigh(posterior, J, misfit, target.weights))
            posterior = target.linearize(misfit, J).best((posterior.prior.order,))
        exact = target.size(misfit) < 3 * target.floor and np.abs(posterior.step).max() < 1e-5
        if steps == MOST_STEPS or slow == 2 or (steps and exact):
            break
        if (left := descent.step(target, misfit, posterior)) == 1:
            break
        slow = slow + 1 if left > 0.8 else 0
    return Polished(target, misfit, posterior)


def _reweigh(posterior: Posterior, J: Floats, misfit: Misfit, weights: Floats) -> Floats:
    """Cauchy weights, for residuals corrected for how far each row bends the fit toward itself."""
    leverage = np.minimum((weights * posterior.spread(J)) ** 2, 0.99)
    residuals = (misfit.residuals + J @ posterior.step) / np.sqrt(1 - leverage)
    scale = max(1.5 * np.median(np.abs(residuals)), posterior.fit.floor)
    return np.asarray(1 / np.hypot(1, residuals / (CAUCHY * scale)))


def contradicts_delta(descent: Descent, polished: Polished) -> bool:
    """Whether the rows are decisively likelier with Delta free."""
    misfit = replace(polished.misfit, theory=replace(polished.misfit.theory, fit_delta=True))
    free = polished.target.linearize(misfit, descent.jacobian(misfit)).best(ORDERS)
    range_of_delta = 2 * np.log(misfit.theory.spline.spacing**2)
    return bool(free.surprise + range_of_delta < polished.posterior.surprise - DECISIVE)
