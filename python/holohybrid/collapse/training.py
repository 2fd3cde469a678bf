"""The default fit: χ² plus weight decay, minimised by Levenberg-Marquardt steps."""

from collections.abc import Callable
from itertools import islice, pairwise

import numpy as np
from scipy.linalg import block_diag, lapack

from holohybrid.arrays import Floats
from holohybrid.collapse.data import Data
from holohybrid.collapse.fits import Fit
from holohybrid.collapse.function import ScalingFunction
from holohybrid.collapse.law import OMEGA, OMEGA_RANGE, USUAL_OMEGA, VAGUE, Interval, Law, Rescaled
from holohybrid.collapse.network import Network
from holohybrid.levenberg import descend

MOST_ROUNDS = 8  # of choosing the weight decay
MOST_STEPS = 40  # in a round
SETTLED = 0.01  # a fall of χ² that is no longer worth a step
OMEGA_WIDTH = 1.25  # of the prior on its θ: a factor of 2 about the usual value
BATCH = 4096  # points that pass through the network at once


def train(data: Data, law: Law, start: Floats, activation: str = "gelu", seed: int = 0) -> Fit:
    problem = Collapse(data, law, start, Network(activation), seed)
    v, history, settled = problem.begin(), [], False
    for rounds in range(MOST_ROUNDS):
        v, held = problem.adapt(v)
        if rounds and held and settled:
            break
        r = problem.residuals(v)
        history.append([last := float(r @ r), *problem.split(v)[0]])
        settled = True
        for steps, taken in enumerate(islice(descend(problem, v, 1.0), MOST_STEPS), start=1):
            v, loss, _ = taken
            history.append([loss, *problem.split(v)[0]])
            if last - loss < SETTLED:
                break
            last, settled = loss, steps < MOST_STEPS
    p, _, us = problem.split(v)

    def model(k: int, L: Floats, T: Floats) -> tuple[Floats, Floats]:
        batches = (slice(first, first + BATCH) for first in range(0, len(L), BATCH))
        parts = [problem.functions[k].values(p, us[k], L[rows], T[rows]) for rows in batches]
        A, leading = np.concatenate(parts, axis=1)
        return A, leading

    covariance, leverages = problem.linearize(v).uncertainty()
    return Fit(data, law, p, covariance, model, leverages, np.array(history), settled)


class Collapse:
    """The unknowns v are (θ - θ_start)/width and each function's u. They are residuals as well."""

    def __init__(self, data: Data, law: Law, start: Floats, network: Network, seed: int) -> None:
        self.units = Rescaled(data, law)
        widths, start = np.full(len(start), VAGUE), start.copy()
        if law.intervals[OMEGA] == Interval(*OMEGA_RANGE):
            # Data often leave omega open, and weight decay alone would then push it to a bound.
            start[OMEGA], widths[OMEGA] = USUAL_OMEGA, OMEGA_WIDTH
        self.theta, self.widths = self.units.theta(start), widths[law.free]
        self.start = self.units.parameters(self.theta)[0]
        self.functions = [
            ScalingFunction(k, each, self.units, self.start, network, seed)
            for k, each in enumerate(data)
        ]
        self.edges = np.cumsum([len(self.theta), *(f.size for f in self.functions)])

    def split(self, v: Floats) -> tuple[Floats, Floats, list[Floats]]:
        """p, the derivatives of the free ones by v, and each u."""
        p, slopes = self.units.parameters(self.theta + self.widths * v[: self.edges[0]])
        return p, self.widths * slopes, [v[low:high] for low, high in pairwise(self.edges)]

    def begin(self) -> Floats:
        return np.concatenate([0 * self.theta, *(f.begin(self.start) for f in self.functions)])

    def adapt(self, v: Floats) -> tuple[Floats, bool]:
        p, by_v, us = self.split(v)
        found = []
        for function, u in zip(self.functions, us, strict=True):
            slopes = function.slopes(p, u)
            found.append(function.adapt(slopes, slopes.by_p * by_v[:, None], u))
        us, held = map(list, zip(*found, strict=True))
        return np.concatenate([v[: self.edges[0]], *us]), all(held)

    def residuals(self, v: Floats) -> Floats:
        p, _, us = self.split(v)
        misfits = [f.residuals(p, u) for f, u in zip(self.functions, us, strict=True)]
        return np.concatenate([*misfits, v])

    def linearize(self, v: Floats) -> "Linear":
        return Linear(self, v)


class Linear:
    """The Jacobian of the misfits is (basis J)ᵀ, with a few rows of J for many weights."""

    def __init__(self, problem: Collapse, v: Floats) -> None:
        p, self.by_v, us = problem.split(v)
        self.problem, self.free = problem, len(self.by_v)
        slopes = [f.slopes(p, u) for f, u in zip(problem.functions, us, strict=True)]
        self.residuals = np.concatenate([*(each.residuals for each in slopes), v])
        self.by_p = np.hstack([each.by_p for each in slopes])
        by_weights = block_diag(*(each.by_weights for each in slopes))
        self.J = np.vstack([self.by_p * self.by_v[:, None], by_weights])
        self.basis = block_diag(np.eye(self.free), *(each.basis for each in slopes))
        self.gram = self.J @ self.J.T

    def apply(self, step: Floats) -> Floats:
        return np.concatenate([self.basis @ step @ self.J, step])

    def solver(self, damping: float) -> Callable[[Floats], Floats] | None:
        factor, failed = lapack.dpotrf(self.gram + (1 + damping) * np.eye(len(self.gram)))

        def solve(r: Floats) -> Floats:
            misfits, decay = np.split(r, [self.J.shape[1]])
            decay = decay / (1 + damping)
            pull = self.J @ (misfits - self.basis @ decay @ self.J)
            return -decay - lapack.dpotrs(factor, pull)[0] @ self.basis

        return None if failed else solve

    def uncertainty(self) -> tuple[Floats, list[float]]:
        """The covariance of p with the weights integrated out, and the leverages."""
        units, functions = self.problem.units, self.problem.functions
        widths = units.precision() ** -0.5
        J = np.vstack([self.by_p * widths[:, None], self.J[self.free :]])
        # With [Jᵀ; 1] = QR, the lower block of Q is R⁻¹, and no product squares the condition.
        Q = np.linalg.qr(np.vstack([J.T, np.eye(len(J))]))[0]
        points, prior = np.split(Q, [J.shape[1]])
        leverages = (points**2).sum(axis=1)
        counts = [len(f.data) for f in functions]
        # Without error bars, each point's own residual stands for its noise (a sandwich estimate).
        seen = np.abs(self.residuals[: len(points)]) / np.maximum(1 - leverages, 0.05)
        noise = np.where(np.repeat([f.data.has_errors for f in functions], counts), 1, seen)
        root = (widths[:, None] * prior[: self.free]) @ np.vstack(
            [points * noise[:, None], prior]
        ).T
        covariance = units.covariance(root @ root.T)
        return covariance, np.add.reduceat(leverages, np.cumsum([0, *counts[:-1]])).tolist()
