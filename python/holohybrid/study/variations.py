"""The fast recipe's first stage with one thing changed: the potential's form, or the nodes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor

from holohybrid.arrays import Floats
from holohybrid.errors import InputError, SolverError
from holohybrid.levenberg import step_together
from holohybrid.potentials.approximation import approximate
from holohybrid.potentials.piecewise import Potential
from holohybrid.progress import Progress
from holohybrid.reconstruct.pinn import equations, fast
from holohybrid.reconstruct.pinn.bundle import Bundle, TrainingSet
from holohybrid.reconstruct.pinn.least_squares import Loss
from holohybrid.reconstruct.pinn.networks import Known, Stack
from holohybrid.reconstruct.pinn.potential import FastPotential
from holohybrid.reconstruct.pinn.trained import Trained
from holohybrid.study.gauge import CPU

STAGE = fast.STAGES[0]

Nodes = Callable[[np.random.Generator], int | Floats]  # those of one step, as `Bundle` takes them


@dataclass(frozen=True)
class GivenPotential(FastPotential):
    """V is known, so only the solver networks learn: section 4.5."""

    V: Potential

    @cached_property
    def stack(self) -> Stack:
        return Stack([Known(lambda phi, n: self.V(phi.clip(0, self.V.phi_max), n))])

    def random(self, generator: torch.Generator) -> Tensor:
        return torch.empty(1, 0, dtype=torch.float64)

    @property
    def input_scale(self) -> float:
        return 1.0

    def from_outputs(self, phi: Tensor, N: Tensor, log_unit: Tensor | float = 0.0) -> Tensor:
        return N * torch.as_tensor(-log_unit).exp()


class FreePotential(FastPotential):
    """V = -exp(N(phi)), with nothing of Eq. (10). As in the paper, Eq. (16) is still imposed."""

    def from_outputs(self, phi: Tensor, N: Tensor, log_unit: Tensor | float = 0.0) -> Tensor:
        V = -torch.exp(N[0] - log_unit)
        return torch.stack([V, V * N[1]])


def chebyshev(count: int) -> Nodes:
    """Without u = 0, where the recipe's fields solve the equations for any weights."""
    return lambda random: equations.chebyshev_nodes(count + 1)[1:]


def noisy(count: int) -> Nodes:
    """Equal spacing, shaken anew at each step by a quarter of it, and reflected at both ends."""
    even = np.arange(1, count + 1) / count
    return lambda random: 1 - np.abs(1 - np.abs(random.normal(even, 0.25 / count)))


def train(
    branes: TrainingSet,
    form: FastPotential,
    seed: int,
    steps: int,
    progress: Progress,
    nodes: Nodes = lambda random: STAGE.nodes,
    count: int | None = None,
) -> Trained:
    """Levenberg-Marquardt on the first `count` branes, or the stage's, with no referee."""
    generator, random = torch.Generator().manual_seed(seed), np.random.default_rng(seed)
    width, theta = fast.starting_weights(STAGE.width, form, generator, None)
    damping, history = 1.0, []
    for step in range(1, steps + 1):
        bundle = Bundle(branes, count or STAGE.branes, nodes(random), CPU)
        loss = Loss(bundle, fast.solver_stack(width), form)
        if (taken := step_together(loss, theta[None], [damping])[0]) is None:
            break
        theta, value, damping = taken
        history.append((step, value))
        progress(f"Seed {seed}", step, steps, f"loss {value:.1e}")
    solver, potential = loss.split(theta[None])
    reach = float(loss.forward(theta[None])[0][0, equations.PHI, 0].max())
    losses = np.reshape(history, (-1, 2))
    return Trained(
        form, potential, solver, branes.rows, reach, losses, len(losses), 0, branes=branes
    )


def theory_of(V: Callable[[Floats], Floats], reach: float) -> tuple[Potential, float]:
    """A V that need not obey Eq. (10), measured from its own maximum in its own AdS radius L.

    Also N_UV = L³, with L² = -3/V at the maximum: the factor by which S differs.
    """
    rough = minimize_scalar(lambda phi: -V(phi), bounds=(-0.2, 0.2), options={"xatol": 1e-7}).x
    near = np.linspace(-0.02, 0.02, 41)
    slope = np.polynomial.Polynomial.fit(near, V(rough + near), 8).deriv()
    top = rough - slope(0) / slope.deriv()(0)
    L2 = -3 / float(V(top))
    try:
        return approximate(lambda phi: L2 * V(top + phi.astype(float)), 1.15 * reach), L2**1.5
    except InputError as error:
        raise SolverError(f"the network's potential is no theory: {error}") from None
