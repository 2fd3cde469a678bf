"""The published recipe: sections 4.3 and 4.4 of the paper, as the authors' program runs them."""

from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.polynomial import chebyshev
from torch import Tensor

from holohybrid.arrays import Floats
from holohybrid.errors import InputError
from holohybrid.reconstruct.pinn import devices, jets
from holohybrid.reconstruct.pinn.equations import PHI, chebyshev_nodes, residuals
from holohybrid.reconstruct.pinn.networks import Linear, Stack, Tanh
from holohybrid.reconstruct.pinn.potential import PaperPotential
from holohybrid.reconstruct.pinn.trained import Trained
from holohybrid.reconstruct.progress import Progress
from holohybrid.reconstruct.settings import Settings
from holohybrid.thermo.data import FEWEST_ROWS, EquationOfState
from holohybrid.thermo.sampling import sample

SOLVER = Stack.dense((3, 32, 32, 32), Tanh())
NODES = 48
SAMPLED = 24  # the networks are so smooth in u that this many nodes give them on all 48
LARGEST_S = 30.0
EPOCHS = 2_000_000
LAMBDA = 50.0
MOST_LOGGED = 5000


@dataclass
class Schedule:
    """The learning rate: 1.5% less every 5,000 epochs, and raised again when the loss flattens."""

    rate: float = 1e-3
    restarts: int = 0
    _lowest: list[float] = field(default_factory=list)

    PERIOD = 5000
    PATIENCE = 20  # periods in which the lowest loss must fall by 2%
    RESTART_RATE = 1e-4

    def end_period(self, lowest_loss: float) -> None:
        self.rate *= 0.985
        self._lowest.append(lowest_loss)
        earlier = self._lowest[-1 - self.PATIENCE] if len(self._lowest) > self.PATIENCE else np.inf
        if 0.98 * earlier < lowest_loss <= earlier and self.rate < self.RESTART_RATE / 2:
            self.rate, self.restarts, self._lowest = self.RESTART_RATE, self.restarts + 1, []


class Model:
    """The solver bundle and NN-V on a set of rows, with one Adam step as `step`."""

    def __init__(
        self, rows: EquationOfState, localize: bool, seed: int, device: torch.device
    ) -> None:
        self.potential = PaperPotential(localize)
        generator = torch.Generator().manual_seed(seed)
        self.weights = [
            stack.random(count, generator).to(device).requires_grad_()
            for stack, count in ((SOLVER, 6), (self.potential.stack, 1))
        ]
        horizons = np.column_stack([rows.Sigma_H, -4 * np.pi * rows.T])
        Sigma_H, nu_A_H = torch.tensor(horizons.repeat(NODES, axis=0).T, device=device)
        self.u = u = torch.tensor(chebyshev_nodes(NODES), device=device).repeat(len(rows))
        x, one = jets.variable(u), jets.constant(torch.ones_like(u))
        coarse = np.column_stack(
            [np.tile(chebyshev_nodes(SAMPLED), len(rows)), horizons.repeat(SAMPLED, axis=0)]
        )
        self._inputs = torch.tensor(coarse.T, device=device).expand(6, -1, -1)
        self._to_jets = torch.tensor(_interpolation(), device=device)

        # Each field is base + envelope * network, so that Eq. (16) holds for any weights.
        def vanishing(exponent: Tensor) -> Tensor:
            return one - jets.exp(exponent)

        at_0, at_1, at_both = (vanishing(e) for e in (-x, one - x, jets.product(x, one - x)))
        self._envelope = torch.stack([one, at_1, at_0, at_both, at_both, at_0])
        self._base = torch.stack(
            [0 * one, nu_A_H * one, one, one + (Sigma_H - 1) * x, one - x, 0 * one]
        )
        self._stencil = self.potential.stencil(u)

        # All that changes between steps lives in tensors, so that a CUDA graph can replay a step.
        self.rate, self.penalty, self.loss, self.lowest = (
            u.new_full((), value) for value in (Schedule.rate, 0.0, np.nan, np.inf)
        )
        self.best = [weights.detach().clone() for weights in self.weights]
        self._adam = torch.optim.Adam(self.weights, self.rate, capturable=device.type == "cuda")
        self.step = devices.replayable(self._step, device)

    def fields(self) -> Tensor:
        values = _evaluate(self.weights[0], self._inputs).view(6, 1, -1, SAMPLED)
        outputs = (values @ self._to_jets).flatten(2)
        return self._base + jets.product(self._envelope, outputs, axis=1)

    def compute_loss(self) -> Tensor:
        """Eq. (17), with the mean over equations and points in place of the sum."""
        fields = self.fields()
        phi = torch.cat([fields[PHI, 0], self._stencil])
        V, near_zero = self.potential.jet(self.weights[1], phi).split(len(self.u), dim=1)
        conditions = self.potential.conditions(near_zero)
        return (
            residuals(self.u, fields, V).square().mean() + self.penalty * conditions.square().sum()
        )

    def _step(self) -> None:
        self._adam.zero_grad()
        loss = self.compute_loss()
        loss.backward()
        with torch.no_grad():
            self.loss.copy_(loss)
            better = loss < self.lowest
            for best, now in zip([self.lowest, *self.best], [loss, *self.weights], strict=True):
                torch.where(better, now, best, out=best)
        self._adam.step()


def _interpolation() -> Floats:
    """The maps from values on the sampled nodes to values, and to slopes, on all nodes."""
    fit = np.linalg.inv(chebyshev.chebvander(2 * chebyshev_nodes(SAMPLED) - 1, SAMPLED - 1))
    x = 2 * chebyshev_nodes(NODES) - 1
    return np.stack(
        [chebyshev.chebval(x, fit), chebyshev.chebval(x, chebyshev.chebder(fit, scl=2))]
    )


def _evaluate(weights: Tensor, h: Tensor) -> Tensor:
    """The values of the solver networks.

    tanh z = 2 sigmoid(2z) - 1, which is much faster; the constants are folded into the weights.
    """
    parts = zip(SOLVER.layers, SOLVER.split(weights), strict=True)
    (W, b), *later = (layer.split(part) for layer, part in parts if isinstance(layer, Linear))
    for next_W, next_b in later:
        h = torch.baddbmm(2 * b[..., None], 2 * W, h).sigmoid_()
        W, b = 2 * next_W, next_b - next_W.sum(2)
    return torch.baddbmm(b[..., None], W, h)


def choose_rows(data: EquationOfState) -> EquationOfState:
    """About 70 rows from the paper's range of S; the networks take S unscaled."""
    cool = np.flatnonzero(data.S <= LARGEST_S)
    if len(cool) < FEWEST_ROWS:
        raise InputError(f"the paper preset needs {FEWEST_ROWS} rows with S <= {LARGEST_S:g}")
    return data[cool[sample(data[cool], delta=3)]]


def train(
    data: EquationOfState,
    settings: Settings,
    device: torch.device,
    progress: Progress,
    start: Trained | None = None,
) -> Trained:
    """Train with lambda = 0 for half of the epochs and 50 for the rest; keep the best weights."""
    rows, epochs = choose_rows(data), settings.epochs or EPOCHS
    model, schedule = Model(rows, settings.localize, settings.seed, device), Schedule()
    if start is not None:
        model.weights[0].data.copy_(start.solver_weights)
        model.weights[1].data.copy_(start.potential_weights)
    logged = range(0, epochs, -(-epochs // MOST_LOGGED))
    losses = model.u.new_empty(len(logged))
    for epoch in range(epochs):
        if epoch == epochs // 2 and not settings.free_uv:
            model.penalty.fill_(LAMBDA)
            model.lowest.fill_(np.inf)
        model.step()
        if epoch in logged:
            losses[logged.index(epoch)] = model.loss
        if (epoch + 1) % Schedule.PERIOD == 0:
            schedule.end_period(float(model.lowest))
            model.rate.fill_(schedule.rate)
        if epoch % 100 == 0 or epoch == epochs - 1:
            progress("Adam", epoch + 1, epochs, f"loss {float(model.loss):.1e}")
    with torch.no_grad():
        model.weights[0].copy_(model.best[0])
        reach = float(model.fields()[PHI, 0].max())
    solver, potential = (weights.cpu() for weights in model.best)
    history = np.column_stack([np.add(logged, 1), losses.cpu().numpy()])
    return Trained(
        model.potential, potential, solver, rows, reach, history, epochs, schedule.restarts
    )
