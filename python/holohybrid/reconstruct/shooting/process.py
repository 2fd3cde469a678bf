"""The prior on V for noisy or incomplete rows: V'/V is a Gaussian process in phi.

Its smoothness, amplitude and length are unknown, and so is the drift of that length along phi.
Errors are averaged over all of them, each with the weight of its evidence, since the likeliest
alone would claim too much where rows are missing.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import pdist, squareform
from scipy.special import gamma, kv

from holohybrid.arrays import Floats
from holohybrid.reconstruct.shooting.misfit import Theory
from holohybrid.reconstruct.shooting.smoothing import triangle

SMOOTHNESS = (2.5, 4.0, 7.0)  # Matérn's nu
LENGTHS = tuple(np.geomspace(0.14, 3.2, 10))
WARPS = (-1.2, 0.0, 1.2)  # the fall in ln(length) from phi = 0 to the last horizon
AMPLITUDES = (0.6, 2.0, 6.0, 20.0)
SCALE_SPREAD = 2.0  # of ln N and ln Lambda about their present values: all but flat
LOYALTY = 3.0  # the gain in 2 ln(evidence) for which the present process is given up


@lru_cache(maxsize=4 * len(SMOOTHNESS) * len(LENGTHS) * len(WARPS))
def _whitener(smoothness: float, length: float, warp: float, count: int, spacing: float) -> Floats:
    """From a spline's coefficients to independent unit normals, for amplitude 1."""
    place = np.cumsum(np.exp(warp * np.linspace(-0.5, 0.5, count - 1))) * spacing / length
    z = np.sqrt(2 * smoothness) * pdist(place[:, None])
    matern = squareform(2 * (z / 2) ** smoothness * kv(smoothness, z) / gamma(smoothness))
    variances, modes = np.linalg.eigh(matern + np.eye(count - 1))
    slopes = np.diff(np.eye(count), axis=0) / spacing
    return np.asarray((modes / np.sqrt(np.maximum(variances, 0) + 1e-13)).T @ slopes)


@dataclass(frozen=True)
class Process:
    smoothness: float
    length: float
    warp: float
    amplitude: float

    def matrix(self, theory: Theory) -> Floats:
        count, spacing = len(theory.spline.coefficients), theory.spline.spacing
        return _whitener(self.smoothness, self.length, self.warp, count, spacing) / self.amplitude

    def residuals(self, theory: Theory) -> Floats:
        return self.matrix(theory) @ theory.spline.coefficients

    def jacobian(self, theory: Theory) -> Floats:
        return self.matrix(theory) @ theory.by_coefficients


@dataclass(frozen=True, eq=False)
class Belief:
    """The Gaussian posterior of the linearised fit under one process: R (x - step) is normal."""

    process: Process
    R: Floats
    projected: Floats
    surprise: float  # -2 ln(evidence)

    @cached_property
    def step(self) -> Floats:
        return np.asarray(-solve_triangular(self.R, self.projected, check_finite=False))

    @cached_property
    def factor(self) -> Floats:
        """F, where F Fᵀ is the covariance."""
        return np.asarray(solve_triangular(self.R, np.eye(len(self.R)), check_finite=False))


class Mixture:
    """The posteriors under every process, for residuals r + J x of unit noise.

    If the noise is really another, `modes` holds its independent parts, a column each.
    """

    def __init__(
        self, theory: Theory, J: Floats, r: Floats, present: Process | None, modes: Floats | None
    ) -> None:
        self._theory, self._pulls = theory, None if modes is None else J.T @ modes
        loose = np.pad(theory.by_scale / SCALE_SPREAD, ((0, 0), (0, 1)))
        rows = triangle(np.vstack([np.column_stack([J, r]), loose]))
        free = J.shape[1] - theory.fit_N - theory.fit_Lambda
        self.beliefs = []
        for smoothness, length, warp in product(SMOOTHNESS, LENGTHS, WARPS):
            unit = Process(smoothness, length, warp, 1.0)
            penalty = np.column_stack([unit.jacobian(theory), unit.residuals(theory)])
            # The process is conditioned on the UV fixed point, which changes its normalisation.
            alone = np.abs(np.diag(triangle(penalty[:, [*range(free), -1]])))
            for amplitude in AMPLITUDES:
                both = triangle(np.vstack([penalty / amplitude, rows]))
                sizes = np.abs(np.diag(both))
                surprise = sizes[-1] ** 2 - (alone[-1] / amplitude) ** 2
                surprise += 2 * (np.log(sizes[:-1]).sum() - np.log(alone[:-1] / amplitude).sum())
                process = replace(unit, amplitude=amplitude)
                self.beliefs.append(Belief(process, both[:-1, :-1], both[:-1, -1], surprise))
        self.best = min(self.beliefs, key=lambda b: b.surprise - LOYALTY * (b.process == present))

    def _likely(self, trust: float) -> list[tuple[float, Belief]]:
        surprises = np.array([belief.surprise for belief in self.beliefs])
        weights = np.exp(trust * (surprises.min() - surprises) / 2)
        pairs = zip(weights / weights.sum(), self.beliefs, strict=True)
        return [(weight, belief) for weight, belief in pairs if weight > 1e-6]

    @property
    def step(self) -> Floats:
        """To the mean of the whole mixture."""
        return np.sum([weight * belief.step for weight, belief in self._likely(1)], axis=0)

    def factor(self, trust: float = 1) -> Floats:
        """F, where F Fᵀ is the second moment of the whole mixture about the present theory.

        Each process has the weight of its evidence, to the power `trust`.
        """
        parts = [w**0.5 * np.vstack([self._spread(b), b.step]) for w, b in self._likely(trust)]
        return triangle(np.vstack(parts)).T

    def _spread(self, belief: Belief) -> Floats:
        """Independent errors, a row each: those that the prior leaves, and those of the rows."""
        F, theory = belief.factor, self._theory
        if self._pulls is None:
            return F.T
        prior = belief.process.jacobian(theory), theory.by_scale / SCALE_SPREAD
        return np.asarray(np.vstack([*prior, self._pulls.T]) @ F @ F.T)
