"""The published recipe: sections 4.3 and 4.4 of the paper, as the authors' program runs them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.polynomial import chebyshev
from torch import Tensor

from holohybrid.arrays import Floats
from holohybrid.errors import InputError
from holohybrid.progress import Progress
from holohybrid.reconstruct.guesses.sampling import sample
from holohybrid.reconstruct.memory import Memory, State
from holohybrid.reconstruct.pinn import devices, jets
from holohybrid.reconstruct.pinn.equations import PHI, chebyshev_nodes, residuals
from holohybrid.reconstruct.pinn.networks import Linear, Stack, Tanh
from holohybrid.reconstruct.pinn.potential import PaperPotential
from holohybrid.reconstruct.pinn.trained import Trained
from holohybrid.reconstruct.settings import Settings
from holohybrid.thermo.data import FEWEST_ROWS, EquationOfState

SOLVER = Stack.dense((3, 32, 32, 32), Tanh())
PARTS = ("solver", "potential")
NODES = 48
SAMPLED = 24  # the networks are so smooth in u that this many nodes give them on all 48
LARGEST_S = 30.0
EPOCHS = 2_000_000
LAMBDA = 50.0
MOST_LOGGED = 5000
KEEP_EVERY = 100  # epochs
BETAS, EPSILON = (0.9, 0.999), 1e-8  # Adam's usual ones


@dataclass
class Schedule:
    """The learning rate: 1.5% less every 5,000 epochs, and raised again when the loss flattens."""

    rate: float = 1e-3
    restarts: int = 0
    lows: list[float] = field(default_factory=list)

    PERIOD = 5000
    PATIENCE = 20  # periods in which the lowest loss must fall by 2%
    RESTART_RATE = 1e-4

    def end_period(self, lowest_loss: float) -> None:
        self.rate *= 0.985
        self.lows.append(lowest_loss)
        earlier = self.lows[-1 - self.PATIENCE] if len(self.lows) > self.PATIENCE else np.inf
        if 0.98 * earlier < lowest_loss <= earlier and self.rate < self.RESTART_RATE / 2:
            self.rate, self.restarts, self.lows = self.RESTART_RATE, self.restarts + 1, []


class Model:
    """The solver bundle and NN-V on a set of rows, for each seed, with one Adam step as `step`."""

    def __init__(
        self, rows: EquationOfState, localize: bool, seeds: Sequence[int], device: torch.device
    ) -> None:
        self.potential, runs = PaperPotential(localize), len(seeds)
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        self.weights = [
            torch.cat([stack.random(count, g) for g in generators]).to(device).requires_grad_()
            for stack, count in ((SOLVER, 6), (self.potential.stack, 1))
        ]
        horizons = np.column_stack([rows.Sigma_H, -4 * np.pi * rows.T])
        Sigma_H, nu_A_H = torch.tensor(horizons.repeat(NODES, axis=0).T, device=device)
        self.u = u = torch.tensor(chebyshev_nodes(NODES), device=device).repeat(len(rows))
        x, one = jets.variable(u), jets.constant(torch.ones_like(u))
        coarse = np.column_stack(
            [np.tile(chebyshev_nodes(SAMPLED), len(rows)), horizons.repeat(SAMPLED, axis=0)]
        )
        self._inputs = torch.tensor(coarse.T, device=device).expand(6 * runs, -1, -1)
        self._to_jets = torch.tensor(_interpolation(), device=device)

        # Each field is base + envelope * network, so that Eq. (16) holds for any weights.
        def vanishing(exponent: Tensor) -> Tensor:
            return one - jets.exp(exponent)

        at_0, at_1, at_both = (vanishing(e) for e in (-x, one - x, jets.product(x, one - x)))
        self._envelope = torch.stack([one, at_1, at_0, at_both, at_both, at_0])
        self._base = torch.stack(
            [0 * one, nu_A_H * one, one, one + (Sigma_H - 1) * x, one - x, 0 * one]
        )
        self._stencil = self.potential.stencil(u).expand(runs, -1)

        # All that changes between steps lives in tensors, so that a CUDA graph can replay a step.
        self.penalty = u.new_zeros(())
        self.rate, self.loss, self.lowest, self.epoch = (
            u.new_full((runs, 1), value) for value in (Schedule.rate, np.nan, np.inf, 0)
        )
        self.state = {"rate": self.rate, "lowest": self.lowest, "epoch": self.epoch}  # a row a run
        for name, weights in zip(PARTS, self.weights, strict=True):
            self.state[name] = now = weights.detach().view(runs, -1)
            self.state[f"{name}_best"] = now.clone()
            self.state |= {f"{name}_{moment}": torch.zeros_like(now) for moment in "mv"}
        self.step = devices.replayable(self._step, device)

    def fields(self) -> Tensor:
        """The jets, of shape (6, 2, runs, points)."""
        values = _evaluate(self.weights[0], self._inputs).view(len(self.rate), 6, 1, -1, SAMPLED)
        outputs = (values @ self._to_jets).flatten(3)
        return (self._base + jets.product(self._envelope, outputs, axis=-2)).movedim(0, 2)

    def compute_loss(self) -> Tensor:
        """Eq. (17) for each run, with the mean over equations and points in place of the sum."""
        fields = self.fields()
        phi = torch.cat([fields[PHI, 0], self._stencil], dim=1)
        V, near_zero = self.potential.jet(self.weights[1], phi).split(len(self.u), dim=2)
        misses = self.potential.conditions(near_zero).square().sum(0)
        return residuals(self.u, fields, V).square().mean((0, 2)) + self.penalty * misses

    def _step(self) -> None:
        """Adam, written out because each run has a learning rate of its own."""
        loss = self.compute_loss()
        gradients = torch.autograd.grad(loss.sum(), self.weights)
        self.loss.copy_(loss.detach()[:, None])
        better = self.loss < self.lowest
        torch.where(better, self.loss, self.lowest, out=self.lowest)
        self.epoch.add_(1)
        m_share, v_share = (-(self.epoch * math.log(beta)).expm1() for beta in BETAS)
        for name, gradient in zip(PARTS, gradients, strict=True):
            now, best, m, v = (self.state[name + end] for end in ("", "_best", "_m", "_v"))
            torch.where(better, now, best, out=best)
            m.lerp_(gradient.reshape_as(now), 1 - BETAS[0])
            v.lerp_(gradient.reshape_as(now).square(), 1 - BETAS[1])
            now.addcdiv_(m * (self.rate / m_share), (v / v_share).sqrt_().add_(EPSILON), value=-1)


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
    seeds: Sequence[int],
    device: torch.device,
    progress: Progress,
    memory: Memory,
    start: Trained | None = None,
) -> dict[int, Trained]:
    """Train the seeds as one batch, or as one for each epoch that `memory` has them at."""
    rows, trained = choose_rows(data), {}
    epochs = {s: int(memory.states[s]["epoch"][0]) if s in memory.states else 0 for s in seeds}
    for first in set(epochs.values()):
        batch = [seed for seed in seeds if epochs[seed] == first]
        model = Model(rows, settings.localize, batch, device)
        if start is not None:
            model.state["solver"][:] = start.solver_weights.ravel()
            model.state["potential"][:] = start.potential_weights
        _descend(model, batch, first, settings, progress, memory)
        model.state["solver"].copy_(model.state["solver_best"])
        reaches = model.fields()[PHI, 0].amax(1).tolist()
        for seed, reach in zip(batch, reaches, strict=True):
            state = memory.states[seed]
            trained[seed] = Trained(
                model.potential,
                torch.from_numpy(state["potential_best"][None]),
                torch.from_numpy(state["solver_best"].reshape(6, -1)),
                rows,
                reach,
                state["history"],
                int(state["epoch"][0]),
                int(state["restarts"]),
            )
    return trained


def _descend(
    model: Model,
    seeds: Sequence[int],
    first: int,
    settings: Settings,
    progress: Progress,
    memory: Memory,
) -> None:
    """Go on from the epoch `first`, with lambda = 0 for half of all epochs and 50 for the rest."""
    epochs, schedules = settings.epochs or EPOCHS, [Schedule() for _ in seeds]
    logged = range(0, epochs, -(-epochs // MOST_LOGGED))
    losses, numbers = model.u.new_zeros(len(seeds), len(logged)), np.add(logged, 1)
    for i, state in enumerate(memory.states[seed] for seed in seeds if first):
        for name, tensor in model.state.items():
            tensor[i] = tensor.new_tensor(state[name])
        losses[i, : len(state["history"])] = losses.new_tensor(state["history"][:, 1])
        schedules[i] = Schedule(
            state["rate"].item(), int(state["restarts"]), state["lows"].tolist()
        )

    def states(done: int) -> dict[int, State]:
        arrays = {name: tensor.cpu().numpy().copy() for name, tensor in model.state.items()}
        return {
            seed: {name: array[i] for name, array in arrays.items()}
            | {"history": np.column_stack([numbers, curve])[numbers <= done]}
            | {"restarts": np.array(schedules[i].restarts), "lows": np.array(schedules[i].lows)}
            for i, (seed, curve) in enumerate(zip(seeds, losses.cpu().numpy(), strict=True))
        }

    penalised = epochs if settings.free_uv else epochs // 2
    model.penalty.fill_(LAMBDA * (first > penalised))
    for epoch in range(first, epochs):
        if epoch == penalised:
            model.penalty.fill_(LAMBDA)
            model.lowest.fill_(np.inf)
        model.step()
        if epoch in logged:
            losses[:, logged.index(epoch)] = model.loss[:, 0]
        if (epoch + 1) % Schedule.PERIOD == 0:
            for schedule, lowest, rate in zip(schedules, model.lowest, model.rate, strict=True):
                schedule.end_period(float(lowest))
                rate.fill_(schedule.rate)
        if epoch % KEEP_EVERY == 0 or epoch == epochs - 1:
            memory.keep(states(epoch + 1))
            progress("Adam", epoch + 1, epochs, f"loss {float(model.loss.min()):.1e}")
