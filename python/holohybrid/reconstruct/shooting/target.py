"""What a step of the shooting fit aims at: weighted rows, and guides that steady V."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.reconstruct.shooting.misfit import Misfit
from holohybrid.reconstruct.shooting.smoothing import LinearFit
from holohybrid.reconstruct.shooting.spline import Spline

FINEST = 1e-10  # the least noise that any row is given

# Gives (A, b), for extra residuals A c - b in the spline's coefficients c.
Guide = Callable[[Spline], tuple[Floats, Floats]]


def anchor(known: Spline, error: Callable[[Floats], Floats], noise: float, end: float) -> Guide:
    """A guide that keeps what is `known` up to `end`, while later rows fit only to `noise`."""
    phi = np.linspace(0, end, 14)[1:]
    weights = noise / np.maximum(10 * error(known.basis(phi)), 0.1 * noise)
    g = known.g(phi)
    return lambda spline: (weights[:, None] * spline.basis(phi), weights * g)


@dataclass(frozen=True, eq=False)
class Target:
    """`points` are as `projection.project` takes them.

    `floor` is the least noise to believe of a row of weight 1; with `known_noise`, also the most.
    """

    points: Floats
    weights: Floats
    floor: float = FINEST
    known_noise: bool = False
    guides: tuple[Guide, ...] = ()
    admits: Callable[[Misfit], bool] = lambda misfit: True

    def size(self, misfit: Misfit) -> float:
        return misfit.size(self.weights)

    def guide(self, spline: Spline) -> tuple[Floats, Floats]:
        none = np.empty((0, len(spline.coefficients))), np.empty(0)
        A, b = zip(none, *(guide(spline) for guide in self.guides), strict=True)
        return np.vstack(A), np.concatenate(b)

    def residuals(self, misfit: Misfit) -> Floats:
        A, b = self.guide(misfit.theory.spline)
        return np.append(self.weights * misfit.residuals, A @ misfit.theory.spline.coefficients - b)

    def linearize(self, misfit: Misfit, J: Floats) -> LinearFit:
        theory, (A, b) = misfit.theory, self.guide(misfit.theory.spline)
        return LinearFit(
            theory,
            np.vstack([self.weights[:, None] * J, A @ theory.by_coefficients]),
            self.residuals(misfit),
            rows=np.sum(self.weights**2) + len(b),
            floor=max(self.floor, 0.01 * self.size(misfit)),  # the linear model is no better
            first_horizon=misfit.feet.phi_H.min(),
            known_noise=self.known_noise,
        )
