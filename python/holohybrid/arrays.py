"""Array types, small helpers, and the Chebyshev fit behind both potentials and curves."""

from functools import cache

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Extended = NDArray[np.longdouble]


@cache
def chebyshev_fit(degree: int, samples: int) -> tuple[Extended, Extended, Extended]:
    """Nodes in (-1, 1), and the matrices from values there to Chebyshev coefficients and back."""
    angles = np.arccos(np.longdouble(-1)) * (np.arange(samples, 0, -1) - 0.5) / samples
    nodes = np.cos(angles)
    evaluate = chebyshev.chebvander(nodes, degree)
    fit = evaluate.T * 2 / samples
    fit[0] /= 2
    return nodes, fit, evaluate


@cache
def chebyshev_to_powers(degree: int, origin: int) -> Floats:
    """The matrix from Chebyshev coefficients in t to those of the powers of t - origin."""
    t = np.polynomial.Polynomial([origin, 1])
    columns = [np.polynomial.Chebyshev.basis(k)(t).coef for k in range(degree + 1)]
    return np.stack([np.pad(column, (0, degree + 1 - len(column))) for column in columns], axis=1)


def rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def step_lengths(points: Floats) -> Floats:
    """The distance from each point in a plane to the next."""
    return np.hypot(*np.diff(points, axis=0).T)


def runs_of(flags: Flags) -> list[tuple[int, int]]:
    """The first and last index of each run of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return list(zip(edges[::2], edges[1::2] - 1, strict=True))
