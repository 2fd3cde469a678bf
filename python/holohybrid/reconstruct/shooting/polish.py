"""From a rough theory to the best one: relax the prior until the rows' own noise is met."""

from dataclasses import dataclass, replace

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.reconstruct.shooting.descent import FINEST, Descent, Target
from holohybrid.reconstruct.shooting.misfit import Misfit
from holohybrid.reconstruct.shooting.smoothing import LinearFit, Posterior

ORDERS = (4, 6, 8, 10, 12)
MOST_STEPS = 30
MARGIN = 0.1  # how far V extends past the last horizon
CAUCHY = 3.0  # a row this many times the typical residual away has half its weight squared
DECISIVE = 40.0  # the gain in 2 ln(evidence) that overrules an assumed Delta


@dataclass(frozen=True, eq=False)
class Polished:
    misfit: Misfit
    posterior: Posterior
    weights: Floats


def polish(
    descent: Descent,
    points: Floats,
    weights: Floats | None = None,
    delta: tuple[float, float] | None = None,
) -> Polished:
    """With `weights` to start from, rows that lie far off lose theirs.

    `delta` is an estimate of Delta and its error, to steady a fit in which Delta is free.
    """
    robust, orders = weights is not None, ORDERS
    target = Target(points, np.ones(len(points)) if weights is None else weights)
    slow = 0
    for steps in range(MOST_STEPS):
        end = descent.misfit(points).feet.phi_H.max() if steps == 0 else misfit.feet.phi_H.max()
        if not 0.5 * MARGIN < descent.theory.spline.end - end < 3 * MARGIN:
            descent.resize(end + (1.5 if descent.theory.spline.end > end + 0.01 else 2.5) * MARGIN)
        misfit = descent.sharpened(target)
        J = descent.jacobian(misfit)
        if delta is not None:
            value, error = delta
            weight = max(descent.noise, FINEST) / (error * (value - 2) / 3)
            rows = weight * descent.theory.spline.uv_conditions[2:]
            target = replace(target, guide=(rows, np.array([weight * value * (4 - value) / 6])))
        posterior = target.linearize(misfit, J).best(orders)
        for _ in range(3 * robust):
            target = replace(target, weights=_reweigh(posterior, J, misfit, target.weights))
            posterior = target.linearize(misfit, J).best((posterior.prior.order,))
        orders = tuple(n for n in ORDERS if abs(n - posterior.prior.order) <= 2)
        if steps == MOST_STEPS - 1 or slow == 2 or (steps and _is_exact(target, misfit, posterior)):
            break
        left = descent.step(target, misfit, posterior)
        if left == 1:
            break
        slow = slow + 1 if left > 0.9 else 0
    return Polished(misfit, posterior, target.weights)


def _is_exact(target: Target, misfit: Misfit, posterior: Posterior) -> bool:
    return target.size(misfit) < 3 * FINEST and np.abs(posterior.step).max() < 1e-5


def _reweigh(posterior: Posterior, J: Floats, misfit: Misfit, weights: Floats) -> Floats:
    """Cauchy weights, for residuals corrected for how far each row bends the fit toward itself."""
    leverage = np.minimum((weights * posterior.spread(J)) ** 2, 0.99)
    residuals = (misfit.residuals + J @ posterior.step) / np.sqrt(1 - leverage)
    scale = max(1.5 * np.median(np.abs(residuals)), posterior.fit.floor)
    return np.asarray(1 / np.hypot(1, residuals / (CAUCHY * scale)))


def contradicts_delta(descent: Descent, points: Floats, polished: Polished) -> bool:
    """Whether the rows are decisively likelier with Delta free."""
    misfit = replace(polished.misfit, theory=replace(polished.misfit.theory, fit_delta=True))
    fit: LinearFit = Target(points, polished.weights).linearize(misfit, descent.jacobian(misfit))
    range_of_delta = 2 * np.log(misfit.theory.spline.spacing**2)
    return fit.best(ORDERS).surprise + range_of_delta < polished.posterior.surprise - DECISIVE
