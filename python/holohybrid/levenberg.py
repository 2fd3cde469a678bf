"""The Levenberg-Marquardt driver, for NumPy arrays and torch tensors alike."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Protocol

Vector = Any  # a one-dimensional array or tensor

MOST_CORRECTIONS = 8


class Linearization(Protocol):
    """The residuals r at one point, and what can be done with their Jacobian J."""

    @property
    def residuals(self) -> Vector: ...

    def apply(self, step: Vector) -> Vector:
        """J step."""

    def solver(self, damping: float) -> Callable[[Vector], Vector] | None:
        """The map r -> -(JᵀJ + damping)⁻¹ Jᵀ r, or None if rounding makes that singular."""


class Problem(Protocol):
    def residuals(self, theta: Vector) -> Vector: ...

    def linearize(self, theta: Vector) -> Linearization: ...


def descend(
    problem: Problem, theta: Vector, damping: float, most_rejections: int = 20
) -> Iterator[tuple[Vector, float, float]]:
    """Yield the parameters, the sum of squares and the damping after each step that lowers it.

    The iteration ends when no such step exists; when to stop sooner is up to the caller.
    """
    while True:
        linear = problem.linearize(theta)
        before = float(linear.residuals @ linear.residuals)
        for rejections in range(most_rejections):
            if (solve := linear.solver(damping)) is not None:
                step, loss = _curved_step(problem, theta, linear, solve)
                if loss < before:
                    break
            damping *= 3 + rejections
        else:
            return
        theta = theta + step
        damping /= 3 if rejections == 0 else 1.2
        yield theta, loss, damping


def _curved_step(
    problem: Problem, theta: Vector, linear: Linearization, solve: Callable[[Vector], Vector]
) -> tuple[Vector, float]:
    """A damped step, bent to follow the valley of the loss.

    Each correction cancels the part of the new residuals that the linear model missed. The first is
    geodesic acceleration; the later ones reuse the factorisation too, so they cost little.
    """
    step = solve(linear.residuals)
    r = problem.residuals(theta + step)
    loss = float(r @ r)
    for _ in range(MOST_CORRECTIONS if math.isfinite(loss) else 0):
        trial = solve(r - linear.apply(step))
        r = problem.residuals(theta + trial)
        if not (lower := float(r @ r)) < loss:
            break
        step, loss, gain = trial, lower, 1 - lower / loss
        if gain < 0.005:
            break
    return step, loss
