"""The fit as arXiv:2209.01777 describes it: Adam on a Gaussian likelihood with a variance floor.

loss = ½ Σ [ln max(eps, E²) + (Y - F(X))² / max(eps, E²)],    Y = A L^c2,  E = dA L^c2
"""

import math

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.collapse.data import Data
from holohybrid.collapse.fits import Fit
from holohybrid.collapse.law import C1, C2, TC, Interval, Law, Rescaled
from holohybrid.collapse.network import Network

STEPS = 10_000
NETWORK_RATE, CRITICAL_RATE = 1e-3, 1e-2
EPS = 1e-6
MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.999


def train(
    data: Data, law: Law, start: Floats, activation: str = "gelu", seed: int = 0, steps: int = STEPS
) -> Fit:
    """Training begins at θ = 0. Of `start`, only the sign of c2 is used. There are no errors."""
    loss = Likelihood(data, _bounded(data, law, start), Network(activation))
    free = len(loss.units.free)
    x = np.concatenate([np.zeros(free), loss.network.initial(np.random.default_rng(seed))])
    rates = np.where(np.arange(len(x)) < free, CRITICAL_RATE, NETWORK_RATE)
    mean, squares, history = np.zeros_like(x), np.zeros_like(x), []
    for step in range(1, steps + 1):
        value, gradient, p = loss(x)
        history.append([value, *p])
        mean += (1 - MOMENTUM) * (gradient - mean)
        squares += (1 - SQUARES_MOMENTUM) * (gradient**2 - squares)
        size = np.sqrt(squares / (1 - SQUARES_MOMENTUM**step)) + 1e-8
        x -= rates / (1 - MOMENTUM**step) * mean / size
    units, p = loss.units, loss.units.parameters(x[:free])[0]

    def model(k: int, L: Floats, T: Floats) -> tuple[Floats, Floats]:
        X, factor = units.variables(p, k, T, units.ln_L(L))
        A = units.A_units[k] * factor * loss.network.run(x[free:], X)[0]
        return A, A

    covariance = np.zeros((len(p), len(p)))
    return Fit(
        data, law, p, covariance, model, [free], np.array(history), bool(np.isfinite(x).all())
    )


def _bounded(data: Data, law: Law, start: Floats) -> Law:
    """Unless told otherwise: Tc within the largest size's range, c1 > 0, and c2 of one sign."""
    units = Rescaled(data, law)
    usual = {
        TC: (units.origin[TC] - units.unit[TC], units.origin[TC] + units.unit[TC]),
        C1: (0.0, math.inf),
        C2: (-math.inf, 0.0) if start[C2] < 0 else (0.0, math.inf),
    }
    for index, ends in usual.items():
        if law.intervals[index] == Interval():
            law = law.within(index, *ends)
    return law


class Likelihood:
    """The loss, its gradient and p, as a function of θ and the weights in one vector."""

    def __init__(self, data: Data, law: Law, network: Network) -> None:
        (self.data,), self.units, self.network = data, Rescaled(data, law), network
        self.ln_L = self.units.ln_L(self.data.L)
        self.A, self.dA = self.data.A / self.units.A_units[0], self.data.dA / self.units.A_units[0]

    def __call__(self, x: Floats) -> tuple[float, Floats, Floats]:
        free = len(self.units.free)
        p, slopes = self.units.parameters(x[:free])
        X, factor = self.units.variables(p, 0, self.data.T, self.ln_L)
        F, tape = self.network.run(x[free:], X)
        Y, E2 = self.A / factor, (self.dA / factor) ** 2 * self.data.has_errors
        variance = np.maximum(E2, EPS)
        by_F = (F - Y) / variance
        chi2 = by_F * (F - Y)
        by_X, by_weights = tape.pull(by_F, pointwise=False)
        by_ln_factor = by_F * Y - (E2 > EPS) * (1 - chi2)
        by_theta = self.units.chain(p, 0, X, self.ln_L, by_X, by_ln_factor).sum(axis=1) * slopes
        loss = float((np.log(variance) + chi2).sum() / 2)
        return loss, np.concatenate([by_theta, by_weights]), p
