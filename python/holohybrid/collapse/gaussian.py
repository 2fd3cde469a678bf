"""Bayesian scaling analysis (Harada 2011), the paper's baseline. Its cost is cubic in the points.

    Y ~ N(0, Σ),    Σ_ij = a² exp(-(X_i - X_j)²/2 length²) + E_i² δ_ij

The likelihood that is maximised is that of A = Y L^(-c2), which includes the Jacobian.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from holohybrid.arrays import Floats
from holohybrid.collapse.data import Data
from holohybrid.collapse.fits import Fit
from holohybrid.collapse.law import Law, Rescaled

JITTER = 1e-12  # times a², so that rounding leaves Σ positive
BATCH = 4096


def train(data: Data, law: Law, start: Floats) -> Fit:
    process = Process(data, law)
    units, free = process.units, len(law.free)
    theta = units.theta(start)
    lengths = np.log([0.1, 0.2, 0.4, 0.8])
    tries = [np.array([*theta, 0, length, -4][: len(theta) + process.count]) for length in lengths]
    first = min(tries, key=lambda x: process(x)[0])
    history = [[process(first)[0], *units.parameters(theta)[0]]]
    # Steps are measured in rough standard deviations, which differ by orders of magnitude.
    sizes = np.append(np.diag(process.information(first)) + 1, np.full(process.count, 10)) ** -0.5

    def loss(steps: Floats) -> tuple[float, Floats]:
        value, gradient = process(first + sizes * steps)
        return value, gradient * sizes

    def record(steps: Floats) -> None:
        history.append([process.last, *units.parameters((first + sizes * steps)[:free])[0]])

    box = [(-width, width) for width in 8 / sizes]
    found = minimize(loss, 0 * first, jac=True, bounds=box, callback=record, options={"gtol": 1e-3})
    x = first + sizes * found.x
    p, slopes = units.parameters(x[:free])
    X, factor, _, noise, cholesky = process.factorise(x)
    weights = cho_solve(cholesky, process.A / factor)

    def model(k: int, L: Floats, T: Floats) -> tuple[Floats, Floats]:
        where, factor = units.variables(p, k, T, units.ln_L(L))
        parts = np.array_split(where, 1 + len(where) // BATCH)
        Y = np.concatenate([process.kernel(x, part[:, None] - X) @ weights for part in parts])
        return (A := units.A_units[k] * factor * Y), A

    leverage = len(X) - noise @ np.diag(cho_solve(cholesky, np.eye(len(X)))) + free
    information = process.information(x) / np.outer(slopes, slopes) + np.diag(units.precision())
    covariance = units.covariance(np.linalg.inv(information))
    converged = bool(found.success or np.abs(found.jac).max() < 0.1)
    return Fit(data, law, p, covariance, model, [leverage], np.array(history), converged)


class Process:
    """-ln likelihood, by θ, ln a, ln length and, without error bars, ln of the noise."""

    def __init__(self, data: Data, law: Law) -> None:
        (self.data,), self.units = data, Rescaled(data, law)
        self.free, self.count = len(law.free), 2 if self.data.has_errors else 3
        self.ln_L = self.units.ln_L(self.data.L)
        unit = np.abs(self.data.A[self.data.full_curves()[-1]]).max()
        self.units.A_units[0] = unit
        self.A, self.dA = self.data.A / unit, self.data.dA / unit
        self.last = np.inf

    def kernel(self, x: Floats, distances: Floats) -> Floats:
        # The cap keeps subnormal numbers, which are slow, out of the factorisation.
        squares = np.minimum((distances / np.exp(x[self.free + 1])) ** 2, 100)
        return np.exp(2 * x[self.free] - squares / 2)

    def factorise(self, x: Floats) -> tuple[Floats, Floats, Floats, Floats, tuple[Floats, bool]]:
        """X, L^(-c2), the kernel, E² and the Cholesky factor of Σ."""
        p = self.units.parameters(x[: self.free])[0]
        X, factor = self.units.variables(p, 0, self.data.T, self.ln_L)
        K = self.kernel(x, X[:, None] - X)
        noise = (self.dA / factor * np.exp(x[self.free + 2 :].sum())) ** 2
        K[np.diag_indices_from(K)] *= 1 + JITTER * len(X)
        return X, factor, K, noise, cho_factor(K + np.diag(noise))

    def __call__(self, x: Floats) -> tuple[float, Floats]:
        """d(-ln likelihood) = ½ tr[(Σ⁻¹ - w wᵀ) dΣ] + w · dY, with w = Σ⁻¹ Y."""
        p, slopes = self.units.parameters(x[: self.free])
        X, factor, K, noise, cholesky = self.factorise(x)
        Y = self.A / factor
        w = cho_solve(cholesky, Y)
        W = cho_solve(cholesky, np.eye(len(X))) - np.outer(w, w)
        length = np.exp(x[self.free + 1])
        distances, WK, by_ln_E = (X[:, None] - X) / length, W * K, np.diag(W) * noise
        by_X = -(WK * distances).sum(axis=1) / length
        by_p = self.units.chain(p, 0, X, self.ln_L, by_X, 1 - w * Y - by_ln_E).sum(axis=1)
        by_kernel = [WK.sum(), (WK * distances**2).sum() / 2, by_ln_E.sum()][: self.count]
        self.last = float(Y @ w / 2 + np.log(np.diag(cholesky[0]) * factor).sum())
        return self.last, np.concatenate([by_p * slopes, by_kernel])

    def information(self, x: Floats) -> Floats:
        """Jᵀ Σ⁻¹ J, where J holds the derivatives by θ of the fitted curve at each point."""
        p, slopes = self.units.parameters(x[: self.free])
        X, factor, K, _, cholesky = self.factorise(x)
        w = cho_solve(cholesky, self.A / factor)
        by_X = -(K * (X[:, None] - X)) @ w * np.exp(-2 * x[self.free + 1])
        J = self.units.chain(p, 0, X, self.ln_L, by_X, K @ w) * slopes[:, None]
        return J @ cho_solve(cholesky, J.T)
