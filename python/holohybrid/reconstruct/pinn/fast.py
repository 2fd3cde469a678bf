"""The fast recipe: Levenberg-Marquardt on ever finer grids, refereed by the direct solver."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from holohybrid.errors import SolverError
from holohybrid.levenberg import descend
from holohybrid.reconstruct.pinn.bundle import INPUTS, Bundle, TrainingSet
from holohybrid.reconstruct.pinn.equations import PHI
from holohybrid.reconstruct.pinn.least_squares import Loss
from holohybrid.reconstruct.pinn.networks import Stack, Tanh
from holohybrid.reconstruct.pinn.potential import FastPotential
from holohybrid.reconstruct.pinn.trained import Trained
from holohybrid.reconstruct.progress import Progress
from holohybrid.reconstruct.settings import Settings
from holohybrid.reconstruct.validation import NETWORK_CONVERGED, validate
from holohybrid.thermo.data import EquationOfState

GOAL = 2e-5  # the rms curve error at which training stops
CHECK_EVERY = 10  # steps
ATTEMPTS = 3


@dataclass(frozen=True)
class Stage:
    """A stage ends after `steps`, or when the loss keeps `stall` of itself over one check."""

    width: int
    branes: int
    nodes: int
    steps: int
    stall: float


STAGES = (
    Stage(width=8, branes=32, nodes=14, steps=60, stall=0.8),
    Stage(width=9, branes=70, nodes=16, steps=340, stall=0.97),
)


def train(
    data: EquationOfState,
    delta: float,
    settings: Settings,
    device: torch.device,
    progress: Progress,
    start: Trained | None = None,
) -> Trained:
    """Train, and again from new random weights if the referee rejects the result."""
    branes, generator = (
        TrainingSet.choose(data, delta),
        torch.Generator().manual_seed(settings.seed),
    )
    form = FastPotential(settings.localize, delta, float(branes.phi_H.max()))
    losses: list[float] = []
    best: tuple[float, Trained] | None = None
    for restarts in range(ATTEMPTS):
        label, before = f"Restart {restarts}" if restarts else "Training", len(losses)
        earlier = None if restarts or not start else (start.solver_weights, start.potential_weights)
        for value, loss, theta in _steps(branes, form, generator, device, earlier):
            losses.append(value)
            spent = len(losses) == settings.epochs
            if spent or best is None or len(losses) % CHECK_EVERY == 0:
                refereed = _referee(loss, theta, branes)
                best = refereed if best is None or refereed[0] <= best[0] else best
            status = f"loss {value:.1e}, curve error {best[0]:.1e}"
            progress(label, len(losses) - before, sum(stage.steps for stage in STAGES), status)
            if spent or best[0] <= GOAL:
                break
        if best is not None and (best[0] <= NETWORK_CONVERGED or len(losses) == settings.epochs):
            break
    if best is None:
        raise SolverError("the loss is not finite for these rows, so the network cannot train")
    history = np.column_stack([np.arange(1, len(losses) + 1), losses])
    return replace(best[1], history=history, steps=len(losses), restarts=restarts)


def _steps(
    branes: TrainingSet,
    form: FastPotential,
    generator: torch.Generator,
    device: torch.device,
    earlier: tuple[Tensor, Tensor] | None,
) -> Iterator[tuple[float, Loss, Tensor]]:
    """One attempt, through all stages: the value of the loss, its form and the weights."""
    damping = 1.0 if earlier is None else 1e-3
    for stage in STAGES:
        solver, theta = _start(stage.width, form, generator, earlier)
        loss = Loss(Bundle(branes, stage.branes, stage.nodes, device), solver, form)
        values: list[float] = []
        for state in itertools.islice(descend(loss, theta.to(device), damping), stage.steps):
            theta, value, damping = state
            values.append(value)
            yield value, loss, theta
            if len(values) > CHECK_EVERY and value > stage.stall * values[-1 - CHECK_EVERY]:
                break
        earlier = loss.split(theta.cpu())


def _solver(width: int) -> Stack:
    return Stack.dense((INPUTS, width, width, width), Tanh())


def _start(
    width: int,
    form: FastPotential,
    generator: torch.Generator,
    earlier: tuple[Tensor, Tensor] | None,
) -> tuple[Stack, Tensor]:
    """Random weights, or ones that give the same fields and V as the `earlier` networks."""
    old = (
        next(n for n in itertools.count(1) if _solver(n).size >= earlier[0].shape[1])
        if earlier
        else 0
    )
    solver = _solver(max(width, old))
    weights = 2.25 * solver.random(6, generator)
    solver.split(weights)[-1].mul_(0.1)
    if earlier is None:
        return solver, torch.cat([weights.ravel(), form.random(generator).ravel()])
    solver.embed(weights, _solver(old), earlier[0])
    return solver, torch.cat([weights.ravel(), earlier[1].ravel()])


def _referee(loss: Loss, theta: Tensor, branes: TrainingSet) -> tuple[float, Trained]:
    solver, potential = loss.split(theta.cpu())
    reach = float(loss.forward(theta)[0][PHI, 0].max())
    trained = Trained(loss.form, potential, solver, branes.rows, reach, np.empty((0, 2)), 0, 0)
    try:
        return validate(trained.potential(), branes.rows).rms, trained
    except SolverError:  # an early V need not define a theory
        return np.inf, trained
