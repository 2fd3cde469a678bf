"""The Levenberg-Marquardt driver, for NumPy arrays and torch tensors alike."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from holohybrid.arrays import Flags, Floats

Vector = Any  # a one-dimensional array or tensor
Vectors = Any  # several of them, as rows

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


class Linearizations(Protocol):
    """A `Linearization` at each of several points."""

    @property
    def residuals(self) -> Vectors: ...

    def apply(self, steps: Vectors) -> Vectors: ...

    def solver(self, dampings: Floats) -> tuple[Callable[[Vectors], Vectors], Flags]:
        """The map for all rows, and for which of them it exists."""


class Batch(Protocol):
    """A `Problem` that takes several independent points at once."""

    def residuals(self, thetas: Vectors) -> Vectors: ...

    def linearize(self, thetas: Vectors) -> Linearizations: ...


def descend(
    problem: Problem, theta: Vector, damping: float, most_rejections: int = 20
) -> Iterator[tuple[Vector, float, float]]:
    """Yield the parameters, the sum of squares and the damping after each step that lowers it.

    The iteration ends when no such step exists; when to stop sooner is up to the caller.
    """
    while True:
        (taken,) = step_together(_Alone(problem), theta[None], [damping], most_rejections)
        if taken is None:
            return
        theta, _, damping = taken
        yield taken


def step_together(
    batch: Batch, thetas: Vectors, dampings: Sequence[float], most_rejections: int = 20
) -> list[tuple[Vector, float, float] | None]:
    """One step of `descend` from each row, or None for a row that no step improves.

    Each row has its own damping, and takes the step that it would take alone.
    """
    linear = batch.linearize(thetas)
    before, damping = _squares(linear.residuals), np.array(dampings, dtype=float)
    taken: list[tuple[Vector, float, float] | None] = [None] * len(damping)
    waiting = np.ones(len(damping), dtype=bool)
    for rejections in range(most_rejections):
        solve, solvable = linear.solver(damping)
        if (trying := waiting & solvable).any():
            steps, losses = _curved_steps(batch, thetas, linear, solve, trying)
            for i in np.flatnonzero(trying & (losses < before)).tolist():
                eased = float(damping[i]) / (3 if rejections == 0 else 1.2)
                taken[i], waiting[i] = (thetas[i] + steps[i], float(losses[i]), eased), False
        if not waiting.any():
            break
        with np.errstate(over="ignore"):
            damping[waiting] *= 3 + rejections
    return taken


def _curved_steps(
    batch: Batch,
    thetas: Vectors,
    linear: Linearizations,
    solve: Callable[[Vectors], Vectors],
    wanted: Flags,
) -> tuple[list[Vector], Floats]:
    """Damped steps for the `wanted` rows, bent to follow the valley of the loss.

    Each correction cancels the part of the new residuals that the linear model missed. The first is
    geodesic acceleration; the later ones reuse the factorisation too, so they cost little.
    """
    trials = solve(linear.residuals)
    r = batch.residuals(thetas + trials)
    steps, losses = list(trials), _squares(r)
    improving = wanted & np.isfinite(losses)
    for _ in range(MOST_CORRECTIONS):
        if not improving.any():
            break
        trials = solve(r - linear.apply(trials))
        r = batch.residuals(thetas + trials)
        lower = _squares(r)
        improving &= lower < losses
        for i in np.flatnonzero(improving).tolist():
            improving[i] = 1 - lower[i] / losses[i] >= 0.005
            steps[i], losses[i] = trials[i], lower[i]
    return steps, losses


def _squares(rows: Vectors) -> Floats:
    return np.array((rows[:, None] @ rows[..., None]).ravel().tolist())


@dataclass(frozen=True)
class _Alone:
    """A `Problem`, as a batch of one."""

    problem: Problem

    def residuals(self, thetas: Vectors) -> Vectors:
        return self.problem.residuals(thetas[0])[None]

    def linearize(self, thetas: Vectors) -> "_LinearAlone":
        return _LinearAlone(self.problem.linearize(thetas[0]))


@dataclass(frozen=True)
class _LinearAlone:
    linear: Linearization

    @property
    def residuals(self) -> Vectors:
        return self.linear.residuals[None]

    def apply(self, steps: Vectors) -> Vectors:
        return self.linear.apply(steps[0])[None]

    def solver(self, dampings: Floats) -> tuple[Callable[[Vectors], Vectors], Flags]:
        solve = self.linear.solver(float(dampings[0]))
        return lambda r: solve and solve(r[0])[None], np.array([solve is not None])
