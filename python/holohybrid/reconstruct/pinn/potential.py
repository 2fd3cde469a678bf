"""NN-V: how each recipe turns a network of phi into the potential."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from holohybrid.reconstruct.pinn import jets
from holohybrid.reconstruct.pinn.networks import SiLU, Stack, Tanh


@dataclass(frozen=True)
class PaperPotential:
    """V is the network's output, and Eq. (10) is left to a penalty."""

    localize: bool
    delta: float = 3.0

    STEP = 1e-4  # of the fourth-order difference that gives V''(0) from V', to about 1e-10

    @cached_property
    def stack(self) -> Stack:
        return Stack.dense((1, 16, 16, 16, 16), SiLU(), 0.1 if self.localize else None)

    def jet(self, weights: Tensor, phi: Tensor) -> Tensor:
        """V and dV/dphi, of shape (2, runs, points). `weights` and `phi` have a row a run."""
        return self.stack(weights, _input_jet(phi)).movedim(1, 0)

    def stencil(self, like: Tensor) -> Tensor:
        return self.STEP * like.new_tensor([0, -2, -1, 1, 2])

    def conditions(self, on_stencil: Tensor) -> Tensor:
        """C0, C1 and C2 of Eq. (10)."""
        V, dV = on_stencil.mT
        d2V = (dV[1] - dV[4] + 8 * (dV[3] - dV[2])) / (12 * self.STEP)
        return torch.stack([V[0] + 3, dV[0], d2V + 3])

    def misses(self, weights: Tensor) -> Tensor:
        return self.conditions(self.jet(weights, self.stencil(weights)[None]))[:, 0]

    def __call__(self, weights: Tensor, phi: Tensor) -> Tensor:
        """V, less the quadratic by which it misses Eq. (10), so that it defines a theory."""
        C0, C1, C2 = self.misses(weights)
        return self.jet(weights, phi[None])[0, 0] - C0 - phi * (C1 + phi * C2 / 2)


@dataclass(frozen=True)
class FastPotential:
    """ln(-V/3) = (m phi² + phi³ N(phi))/(1 + phi²/4), with m = Delta (4 - Delta)/6.

    Eq. (10) holds for any weights, V stays negative, and a bounded N covers potentials that level
    off as well as exponential ones. `phi_range` is roughly the largest phi that the data reach.
    """

    localize: bool
    delta: float
    phi_range: float

    @cached_property
    def stack(self) -> Stack:
        return Stack.dense((1, 12, 8), Tanh(), 0.5 if self.localize else None)

    def random(self, generator: torch.Generator) -> Tensor:
        """Random weights for a small N, whose Gaussians tile [0, phi_range]."""
        weights = self.stack.random(1, generator)
        first, centres, *_, last = self.stack.split(weights)
        if self.localize:  # the units start alike, which only their centres make up for
            first.mul_(0.1).add_(1)  # z is near 1 + 2 phi/phi_range, away from the zero of z G(z)
            centres.add_(1)
        last.mul_(0.1)
        return weights

    @property
    def input_scale(self) -> float:
        return 2 / self.phi_range

    def input_jet(self, phi: Tensor) -> Tensor:
        return _input_jet(phi) * self.input_scale

    def from_outputs(self, phi: Tensor, N: Tensor, log_unit: Tensor | float = 0.0) -> Tensor:
        """V and dV/dphi, divided by exp(log_unit), from the network's jet."""
        m = self.delta * (4 - self.delta) / 6
        damped = phi / (1 + phi * phi / 4)
        exponent = damped * phi * (m + phi * N[0])
        V = -3 * torch.exp(exponent - log_unit)
        return torch.stack([V, V * damped * (2 * m + phi * (3 * N[0] + phi * N[1]) - exponent / 2)])

    def __call__(self, weights: Tensor, phi: Tensor) -> Tensor:
        N, _ = self.stack.run(weights, self.input_jet(phi[None]))
        return self.from_outputs(phi, N[0])[0]


def _input_jet(phi: Tensor) -> Tensor:
    return jets.variable(phi).movedim(0, 1)[:, None]
