"""The state of a shooting fit, and its one move: relinearise, choose the prior, take a step."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from holohybrid.arrays import Floats
from holohybrid.levenberg import descend
from holohybrid.reconstruct.shooting.misfit import SKETCH, Misfit, Theory
from holohybrid.reconstruct.shooting.smoothing import Posterior
from holohybrid.reconstruct.shooting.target import Target
from holohybrid.thermo.curve import NoBranchError

MARGIN = 0.1  # how far V extends past the last horizon
UV_DAMPING = 0.3
WORTHWHILE = 0.98  # no step is tried unless it promises to leave less than this share of the loss


class Descent:
    """`report` hears of each step's rms residual."""

    def __init__(self, theory: Theory, log_T: Floats, report: Callable[[float], None]) -> None:
        self._log_T, self._report = log_T, report
        self._damping, self._tolerance = 0.0, SKETCH
        self.steps = 0
        self.theory, self.curves = theory, theory.curves(log_T)

    def move_to(self, theory: Theory) -> None:
        self.theory, self.curves = theory, theory.curves(self._log_T)

    def adopt(self, misfit: Misfit) -> None:
        self.theory, self.curves = misfit.theory, misfit.feet.curves

    def resize(self, end: float) -> None:
        self.move_to(replace(self.theory, spline=self.theory.spline.resized(end)))

    def cover(self, misfit: Misfit) -> None:
        """Let V end a little past the last horizon."""
        end = misfit.feet.phi_H.max()
        if not 0.5 * MARGIN < (spare := self.theory.spline.end - end) < 3 * MARGIN:
            self.resize(end + (1.5 if spare > 0.01 else 2.5) * MARGIN)

    def misfit(self, points: Floats) -> Misfit:
        return Misfit.of(self.theory, points, self.curves, self._tolerance)

    def trial(self, theory: Theory, points: Floats) -> Misfit | None:
        if not theory.is_plausible:
            return None
        try:
            return Misfit.of(theory, points, theory.curves(self._log_T), self._tolerance)
        except NoBranchError:
            return None

    def jacobian(self, misfit: Misfit) -> Floats:
        return misfit.jacobian(min(max(self._tolerance, 1e-11), 1e-7))

    def sharpened(self, points: Floats, weights: Floats | None = None) -> Misfit:
        """The misfit, from branes that are far more accurate than it is large."""
        while True:
            misfit = self.misfit(points)
            needed = max(1e-4 * misfit.size(weights), 1e-12)
            if needed > self._tolerance / 30:
                return misfit
            self._tolerance = needed

    def count(self, size: float) -> None:
        self.steps += 1
        self._report(size)

    def step(self, target: Target, misfit: Misfit, posterior: Posterior) -> float:
        """Move toward the posterior's mean, and return the share of the loss that is left."""
        self.count(target.size(misfit))
        prior = posterior.prior
        start = np.append(posterior.fit.r, prior.residuals(self.theory))
        J, before = np.vstack([posterior.fit.J, prior.jacobian(self.theory)]), float(start @ start)
        if np.sum((start + J @ posterior.step) ** 2) > WORTHWHILE * before:
            return 1.0

        def residuals(trial: Misfit) -> Floats:
            if not target.admits(trial):
                return np.full_like(start, np.inf)
            return np.append(target.residuals(trial), prior.residuals(trial.theory))

        return self.lower(target.points, residuals, start, J, 10 * posterior.noise**2) / before

    def lower(
        self,
        points: Floats,
        residuals: Callable[[Misfit], Floats],
        start: Floats,
        J: Floats,
        least_damping: float,
    ) -> float:
        """Take one damped step from the residuals `start`, and return the new sum of squares."""
        problem = _Step(self, points, residuals, start, J, tried={})
        damping = min(max(self._damping / 10, least_damping), 1e4 * least_damping)
        steps = descend(problem, np.zeros(J.shape[1]), damping, most_rejections=9)
        for step, loss, self._damping in steps:
            self.adopt(problem.tried[step.tobytes()])
            return loss
        return float(start @ start)


@dataclass(frozen=True, eq=False)
class _Step:
    """The least-squares problem of one step, in the change of the free parameters."""

    descent: Descent
    points: Floats
    of_misfit: Callable[[Misfit], Floats]
    start: Floats
    J: Floats
    tried: dict[bytes, Misfit]

    def residuals(self, step: Floats) -> Floats:
        misfit = self.descent.trial(self.descent.theory.moved(step), self.points)
        if misfit is None:
            return np.full_like(self.start, np.inf)
        self.tried[step.tobytes()] = misfit
        return self.of_misfit(misfit)

    def linearize(self, step: Floats) -> "_Linear":
        # Near phi = 0 the flow feels changes in V relative to the small mass term.
        theory = self.descent.theory
        phi = theory.spline.spacing * np.maximum(np.arange(len(theory.directions)) - 3, 1)
        sensitivity = 1 + UV_DAMPING / ((4 - theory.spline.potential.delta) * phi**2)
        return _Linear(self.start, self.J, sensitivity[:, None] * theory.directions)


@dataclass(frozen=True)
class _Linear:
    residuals: Floats
    J: Floats
    metric: Floats  # of the damping

    def apply(self, step: Floats) -> Floats:
        return self.J @ step

    def solver(self, damping: float) -> Callable[[Floats], Floats]:
        """By QR: the normal equations would lose the directions that only the prior decides."""
        Q, R = np.linalg.qr(np.vstack([self.J, damping**0.5 * self.metric]))
        return lambda r: -solve_triangular(R, r @ Q[: len(r)], check_finite=False)
