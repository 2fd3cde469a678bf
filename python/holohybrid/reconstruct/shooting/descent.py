"""The state of a shooting fit, and its one move: relinearise, choose the prior, take a step."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from holohybrid.arrays import Floats
from holohybrid.levenberg import descend
from holohybrid.reconstruct.shooting.misfit import SKETCH, Misfit, Theory
from holohybrid.reconstruct.shooting.smoothing import LinearFit, Posterior
from holohybrid.thermo.curve import NoBranchError

FINEST = 1e-10  # the least noise that any row is given
WORTHWHILE = 0.98  # no step is tried unless it promises to leave less than this share of the loss


@dataclass(frozen=True, eq=False)
class Target:
    """Weighted points in the plane (ln T, ln(S/T³)), and the least noise to believe of them.

    `guide` is a pair (A, b) that adds the residuals A c - b, for spline coefficients c.
    """

    points: Floats
    weights: Floats
    floor: float = FINEST
    guide: tuple[Floats, Floats] | None = None

    def size(self, misfit: Misfit) -> float:
        return float(np.linalg.norm(self.weights * misfit.residuals) / np.linalg.norm(self.weights))

    def residuals(self, misfit: Misfit) -> Floats:
        r = self.weights * misfit.residuals
        if self.guide is None:
            return r
        return np.append(r, self.guide[0] @ misfit.theory.spline.coefficients - self.guide[1])

    def linearize(self, misfit: Misfit, J: Floats) -> LinearFit:
        theory, J = misfit.theory, self.weights[:, None] * J
        if self.guide is not None:
            J = np.vstack([J, self.guide[0] @ theory.directions[:-1]])
        rows = np.sum(self.weights**2) + len(J) - len(self.weights)
        floor = max(self.floor, 0.01 * self.size(misfit))  # the linear model is no better than this
        return LinearFit(theory, J, self.residuals(misfit), rows, floor, misfit.feet.phi_H.min())


class Descent:
    """`report` hears of each step's rms residual."""

    def __init__(self, theory: Theory, log_T: Floats, report: Callable[[float], None]) -> None:
        self._log_T, self._report = log_T, report
        self._damping, self._tolerance = 0.0, SKETCH
        self.noise = 0.0
        self.theory, self.curves = theory, theory.curves(log_T)

    def move_to(self, theory: Theory) -> None:
        self.theory, self.curves = theory, theory.curves(self._log_T)

    def resize(self, end: float) -> None:
        self.move_to(replace(self.theory, spline=self.theory.spline.resized(end)))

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
        return misfit.jacobian(min(max(self._tolerance, 1e-9), 1e-7))

    def sharpened(self, target: Target) -> Misfit:
        """The misfit, from branes that are far more accurate than it is large."""
        while True:
            misfit = self.misfit(target.points)
            needed = max(1e-4 * target.size(misfit), 1e-12)
            if needed > self._tolerance / 30:
                return misfit
            self._tolerance = needed

    def step(self, target: Target, misfit: Misfit, posterior: Posterior) -> float:
        """Move toward the posterior's mean, and return the share of the loss that is left."""
        self.noise = posterior.noise
        self._report(target.size(misfit))
        problem = _Step(self, target, posterior)
        before = float(problem.start @ problem.start)
        if np.sum((problem.start + problem.J @ posterior.step) ** 2) > WORTHWHILE * before:
            return 1.0
        least = 10 * posterior.noise**2
        damping = min(max(self._damping / 10, least), 1e4 * least)
        steps = descend(problem, np.zeros_like(posterior.step), damping, most_rejections=9)
        for step, loss, self._damping in steps:
            moved = problem.tried[step.tobytes()]
            self.theory, self.curves = moved.theory, moved.feet.curves
            return loss / before
        return 1.0


class _Step:
    """The least-squares problem of one step, in the change of the free parameters."""

    def __init__(self, descent: Descent, target: Target, posterior: Posterior) -> None:
        self.descent, self.target, self.posterior = descent, target, posterior
        self.start = np.append(posterior.fit.r, posterior.prior.residuals(descent.theory))
        self.J = np.vstack([posterior.fit.J, posterior.prior.jacobian(descent.theory)])
        self.tried: dict[bytes, Misfit] = {}

    def residuals(self, step: Floats) -> Floats:
        misfit = self.descent.trial(self.descent.theory.moved(step), self.target.points)
        if misfit is None:
            return np.full_like(self.start, np.inf)
        self.tried[step.tobytes()] = misfit
        return np.append(
            self.target.residuals(misfit), self.posterior.prior.residuals(misfit.theory)
        )

    def linearize(self, step: Floats) -> "_Linear":
        return _Linear(self.start, self.J)


@dataclass(frozen=True)
class _Linear:
    residuals: Floats
    J: Floats

    def apply(self, step: Floats) -> Floats:
        return self.J @ step

    def solver(self, damping: float) -> Callable[[Floats], Floats]:
        """By QR: the normal equations would lose the directions that only the prior decides."""
        Q, R = np.linalg.qr(np.vstack([self.J, damping**0.5 * np.eye(self.J.shape[1])]))
        return lambda r: -solve_triangular(R, r @ Q[: len(r)], check_finite=False)
