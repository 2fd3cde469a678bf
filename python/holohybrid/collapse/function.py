"""One observable's scaling function, as a network between two fixed changes of variable.

    Y = A L^c2 = knee sinh(z) (1 + ε g),    z = mean + amplitude [F(x) + ε G(x)]
    x = asinh{[X (1 + ε h) - centre] / width}

The two asinh turn power-law tails into straight lines. F and G are networks with the weights
w0 + REACH u, and weight decay makes u, g and h standard normal. So a correction to scaling may
stretch either axis or change the shape, by about ε = ratio L^(-omega). Without one, ε = 0.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.collapse import evidence
from holohybrid.collapse.data import Observable
from holohybrid.collapse.law import OMEGA, Rescaled
from holohybrid.collapse.network import Network, Tape

REACH = 0.001  # small, so that the loss is nearly quadratic in the weights
RANK = 48  # functions of one variable leave only so many directions in which weights matter
SCALES = 2  # g and h, the last two of the unknowns
RATIOS = np.ldexp(1.0, np.arange(10))  # corrections are never taken to be smaller than L^(-omega)
LARGEST_EPSILON = 0.3  # beyond this, a correction is no longer small
WORTHWHILE = 4.0  # a fall in -2 ln evidence
LEAST_NOISE = 1e-6  # of data without error bars, relative to their spread


class Slopes(NamedTuple):
    """Residuals and their derivatives, a row for each p and for each row of `basis`."""

    residuals: Floats
    by_p: Floats
    by_weights: Floats
    basis: Floats  # orthonormal directions of u


@dataclass(frozen=True, eq=False)
class _State:
    X: Floats
    stretched: Floats  # X (1 + ε h)
    factor: Floats
    epsilon: Floats
    outputs: list[Floats]
    tapes: list[Tape]
    z: Floats
    g: Floats  # times ε


class ScalingFunction:
    def __init__(
        self, k: int, data: Observable, units: Rescaled, p: Floats, network: Network, seed: int
    ) -> None:
        self.k, self.data, self.units, self.network = k, data, units, network
        self.corrected = units.law.corrections
        self.size = network.size + self.corrected * (network.size + SCALES)
        self.ln_L = units.ln_L(data.L)
        self.seed, self.w0 = seed, np.zeros(network.size)
        self.natural = min(max(data.L[0], 1.0) ** -p[OMEGA], LARGEST_EPSILON)  # at the smallest L
        self.width = self.knee = self.amplitude = self.ratio = self.noise = 1.0
        self.centre = self.mean = 0.0

    def begin(self, p: Floats) -> Floats:
        """Choose the changes of variable by their evidence. Returns a first u."""
        X = self.units.variables(p, self.k, self.data.T, self.ln_L)[0]
        low, centre, high = np.quantile(np.unique(X), [0.25, 0.5, 0.75])
        best = self._try_axis(p, X, centre, (high - low) / 2)
        # On a wide range of X, all that happens may happen near X = 0.
        for width in (high - low) / 2 / 3.0 ** np.arange(1, 7):
            trial = self._try_axis(p, X, np.clip(0, X.min(), X.max()), width)
            if not trial[0].cost < best[0].cost - WORTHWHILE:
                break
            best = trial
        choice, (self.centre, self.width, self.w0, self.knee, self.mean) = best
        self.amplitude, self.noise = choice.amplitude, choice.noise
        return choice.u

    def _try_axis(
        self, p: Floats, X: Floats, centre: float, width: float
    ) -> tuple[evidence.Choice, tuple[float, float, Floats, float, float]]:
        """The best knee for this x, with the model linearised about the data themselves."""
        self.centre, self.width = centre, width
        x, zero = self._x(X), np.zeros(self.size)
        self.w0 = self.network.silent(np.random.default_rng(self.seed), x.min(), x.max())
        state = self._state(p, zero, self.data.T, self.ln_L)
        by_z, basis = self._by_weights(state, zero, np.ones_like(X))[1:]
        Y, E = self.data.A / state.factor, self.data.dA / state.factor
        largest = np.abs(Y).max()
        smallest = max((np.abs(Y) + E * self.data.has_errors).min(), 1e-9 * largest)
        trials = []
        for knee in np.geomspace(smallest, 10 * largest, 3):
            z, weights = np.arcsinh(Y / knee), np.hypot(knee, Y) / E
            J, y = by_z[:RANK] * weights, (z - z.mean()) * weights
            choice = evidence.choose(y, J[:0], J, self._least_noise)
            setting = centre, width, self.w0, knee, z.mean()
            trials.append((choice._replace(u=choice.u @ basis[:RANK]), setting))
        return min(trials, key=lambda trial: trial[0].cost)

    def adapt(self, slopes: Slopes, by_theta: Floats, u: Floats) -> tuple[Floats, bool]:
        """Choose the amplitudes and the noise anew. Returns u for them, and whether they held."""
        J = slopes.by_weights
        y = (slopes.basis @ u) @ J - slopes.residuals
        networks, trials = len(J) - SCALES * self.corrected, []
        ratios = RATIOS[RATIOS * self.natural <= LARGEST_EPSILON]
        for ratio in ratios / self.ratio if self.corrected else [1.0]:
            rows = np.vstack([J[:RANK], ratio * J[RANK:]])
            # g and h do not grow with the amplitude, so they are integrated out like θ.
            others = np.vstack([by_theta, rows[networks:]])
            least = self._least_noise / self.noise
            trials.append((evidence.choose(y, others, rows[:networks], least), ratio))
        best, ratio = min(trials, key=lambda trial: trial[0].cost)
        changes = np.abs(np.log([best.amplitude, ratio, best.noise]))
        if held := bool((changes < [0.35, 0.5, 0.05]).all()):
            return u, held
        self.amplitude *= best.amplitude
        self.ratio *= ratio
        self.noise *= best.noise
        # The best weights for the present θ, g and h, which only the optimiser may move.
        scales = slopes.basis[networks:] @ u
        y = (y - scales @ J[networks:]) / best.noise
        rows = np.vstack([J[:RANK], ratio * J[RANK:networks]]) * best.amplitude / best.noise
        weights = np.linalg.solve(rows @ rows.T + np.eye(networks), rows @ y)
        return np.append(weights, scales / ratio) @ slopes.basis, held

    def values(self, p: Floats, u: Floats, L: Floats, T: Floats) -> tuple[Floats, Floats]:
        """A, with and without the correction."""
        state = self._state(p, u, T, self.units.ln_L(L))
        leading = self.knee * np.sinh(self.mean + self.amplitude * state.outputs[0])
        return self._A(state), state.factor * leading

    def residuals(self, p: Floats, u: Floats) -> Floats:
        A = self._A(self._state(p, u, self.data.T, self.ln_L))
        return (A - self.data.A) / (self.noise * self.data.dA)

    def slopes(self, p: Floats, u: Floats) -> Slopes:
        state, errors = self._state(p, u, self.data.T, self.ln_L), self.noise * self.data.dA
        A = self._A(state) / errors
        by_z = state.factor * self.knee * np.cosh(state.z) * (1 + state.g) / errors
        by_x, by_weights, basis = self._by_weights(state, u, by_z * self.amplitude)
        by_stretched = by_x / np.hypot(self.width, state.stretched - self.centre)
        by_ln_decay = np.zeros_like(A)
        if self.corrected:
            by_weights[-2] = by_stretched * state.X * state.epsilon
            by_weights[-1] = A / (1 + state.g) * state.epsilon
            by_G = by_z * self.amplitude * state.epsilon
            by_ln_decay = by_G * state.outputs[1] + u[-SCALES:] @ by_weights[-SCALES:]
        by_X = by_stretched * (1 + state.epsilon * u[-2])
        by_omega = by_ln_decay * (self.ln_L[0] - self.ln_L)
        by_p = self.units.chain(p, self.k, state.X, self.ln_L, by_X, A, by_omega)
        return Slopes(A - self.data.A / errors, by_p, by_weights, basis)

    @property
    def _least_noise(self) -> float:
        return 1.0 if self.data.has_errors else LEAST_NOISE

    def _x(self, X: Floats) -> Floats:
        return np.arcsinh((X - self.centre) / self.width)

    def _weights(self, u: Floats) -> Floats:
        return self.w0 + REACH * u[: self.size - SCALES * self.corrected].reshape(-1, len(self.w0))

    def _state(self, p: Floats, u: Floats, T: Floats, ln_L: Floats) -> _State:
        X, factor = self.units.variables(p, self.k, T, ln_L)
        decay = np.exp(p[OMEGA] * (self.ln_L[0] - ln_L))
        epsilon = self.corrected * self.ratio * self.natural * decay
        x = self._x(stretched := X * (1 + epsilon * u[-2]))
        outputs, tapes = zip(*(self.network.run(w, x) for w in self._weights(u)), strict=True)
        z = self.mean + self.amplitude * (outputs[0] + epsilon * outputs[-1])
        return _State(X, stretched, factor, epsilon, list(outputs), list(tapes), z, epsilon * u[-1])

    def _A(self, state: _State) -> Floats:
        return state.factor * self.knee * np.sinh(state.z) * (1 + state.g)

    def _by_weights(self, state: _State, u: Floats, by_F: Floats) -> tuple[Floats, Floats, Floats]:
        """Derivatives by x and along a basis of u, which spans the gradients on a grid of x."""
        grid = np.linspace((x := self._x(state.stretched)).min(), x.max(), RANK)
        count, size = len(state.tapes) * RANK + SCALES * self.corrected, self.network.size
        by_x, rows = np.zeros_like(by_F), np.zeros((count, len(by_F)))
        basis = np.zeros((count, self.size))
        basis[-SCALES:, -SCALES:] = self.corrected * np.eye(SCALES)
        for i, (weights, tape) in enumerate(zip(self._weights(u), state.tapes, strict=True)):
            gradients = self.network.run(weights, grid)[1].pull(np.ones(RANK), pointwise=True)[1]
            directions = np.linalg.qr(gradients)[0].T
            own_by_x, by_w = tape.pull(by_F * state.epsilon**i, pointwise=True)
            by_x += own_by_x
            rows[i * RANK : (i + 1) * RANK] = REACH * directions @ by_w
            basis[i * RANK : (i + 1) * RANK, i * size : (i + 1) * size] = directions
        return by_x, rows, basis
