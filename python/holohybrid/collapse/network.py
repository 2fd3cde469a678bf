"""The 1-20-20-1 network, with derivatives by hand."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import ndtr

from holohybrid.arrays import Floats

WIDTH = 20
# The (3, 2) rational function closest to ReLU on [-1, 1] (Boullé, Nakatsukasa and Townsend 2020):
# the coefficients of P and then of Q, lowest power first.
RELU_LIKE = (0.0218, 0.5, 1.5957, 1.1915, 1.0, 0.0, 2.383)

# An activation returns its values, and a function that takes the derivatives by those values to
# the derivatives by its input and, point by point, by its own coefficients.
Pullback = Callable[[Floats], tuple[Floats, Floats]]


def gelu(z: Floats, coefficients: Floats) -> tuple[Floats, Pullback]:
    """z Φ(z)."""
    Phi = ndtr(z)

    def pull(by_value: Floats) -> tuple[Floats, Floats]:
        return by_value * (Phi + z * np.exp(-0.5 * z * z) / math.sqrt(2 * math.pi)), z[:0]

    return z * Phi, pull


def rational(z: Floats, coefficients: Floats) -> tuple[Floats, Pullback]:
    """P(z)/Q(z), of degrees 3 and 2."""
    a0, a1, a2, a3, b0, b1, b2 = coefficients
    Q = b0 + z * (b1 + z * b2)
    value = (a0 + z * (a1 + z * (a2 + z * a3))) / Q

    def pull(by_value: Floats) -> tuple[Floats, Floats]:
        by_P = by_value / Q
        by_z = by_P * (a1 + z * (2 * a2 + 3 * a3 * z) - value * (b1 + 2 * b2 * z))
        powers = np.array([by_P, by_P * z, (second := by_P * z * z), second * z])
        return by_z, np.concatenate([powers.sum(axis=1), -(powers[:3] * value).sum(axis=1)])

    return value, pull


ACTIVATIONS = {"gelu": (gelu, ()), "rational": (rational, RELU_LIKE)}


@dataclass(frozen=True)
class Network:
    """The weights are one vector: W, b and the activation's coefficients of each layer in turn."""

    activation: str = "gelu"

    @cached_property
    def _layers(self) -> list[tuple[slice, slice, slice]]:
        own = len(ACTIVATIONS[self.activation][1])
        sizes = [WIDTH, WIDTH, own, WIDTH**2, WIDTH, own, WIDTH, 1, 0]
        parts = [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]).tolist())]
        return list(zip(parts[::3], parts[1::3], parts[2::3], strict=True))

    @property
    def size(self) -> int:
        return int(self._layers[-1][-1].stop)

    def initial(self, rng: np.random.Generator) -> Floats:
        """W ~ N(0, 1/inputs), and b = 0.

        The paper's text has b ~ N(0, 1), but its percolation exponents come out only with b = 0,
        as in its authors' program.
        """
        weights = rng.standard_normal(self.size)
        for W, _, _ in self._layers[1:]:
            weights[W] /= math.sqrt(WIDTH)
        for _, b, _ in self._layers:
            weights[b] = 0
        for _, _, own in self._layers[:-1]:
            weights[own] = ACTIVATIONS[self.activation][1]
        return weights

    def silent(self, rng: np.random.Generator, low: float, high: float) -> Floats:
        """Weights whose output is 0, and whose first neurons bend evenly from `low` to `high`."""
        weights, half = self.initial(rng), WIDTH // 2
        (W0, b0), (W1, b1), (W2, _) = (self.layer(weights, index) for index in range(3))
        W0[:, 0] = 2 * (-1) ** np.arange(WIDTH)
        b0[:] = -W0[:, 0] * np.linspace(low, high, WIDTH)
        W1[half:], b1[:] = W1[:half], np.tile(rng.standard_normal(half), 2)  # twins
        W2[0, :half], W2[0, half:] = half**-0.5, -(half**-0.5)  # which cancel
        return weights

    def layer(self, weights: Floats, index: int) -> tuple[Floats, Floats]:
        """Views of W and b."""
        W, b, _ = self._layers[index]
        return weights[W].reshape(b.stop - b.start, -1), weights[b]

    def run(self, weights: Floats, x: Floats) -> tuple[Floats, "Tape"]:
        activate = ACTIVATIONS[self.activation][0]
        values, steps = x[None], []
        for index, (_, _, own) in enumerate(self._layers):
            W, b = self.layer(weights, index)
            inputs, pull = values, None
            values = W @ inputs + b[:, None]
            if index < len(self._layers) - 1:
                values, pull = activate(values, weights[own])
            steps.append((W, inputs, pull))
        return values[0], Tape(steps)


@dataclass(frozen=True, eq=False)
class Tape:
    steps: list[tuple[Floats, Floats, Pullback | None]]

    def pull(self, by_outputs: Floats, pointwise: bool) -> tuple[Floats, Floats]:
        """The derivatives by x, and by the weights: a column for each point, or else their sum."""
        by_values, parts = by_outputs[None], []
        for W, inputs, pull in reversed(self.steps):
            by_z, by_own = pull(by_values) if pull else (by_values, by_values[:0])
            if pointwise:
                parts += [by_own, by_z, (by_z[:, None] * inputs).reshape(W.size, -1)]
            else:
                parts += [by_own.sum(axis=1), by_z.sum(axis=1), (by_z @ inputs.T).ravel()]
            by_values = W.T @ by_z
        return by_values[0], np.concatenate(parts[::-1])
