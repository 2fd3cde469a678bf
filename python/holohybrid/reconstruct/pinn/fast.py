"""The fast recipe: Levenberg-Marquardt on ever finer grids, refereed by the direct solver."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from holohybrid.errors import SolverError
from holohybrid.levenberg import step_together
from holohybrid.progress import Progress
from holohybrid.reconstruct.memory import Memory, State, prefixed, under
from holohybrid.reconstruct.pinn.bundle import INPUTS, Bundle, TrainingSet
from holohybrid.reconstruct.pinn.equations import PHI
from holohybrid.reconstruct.pinn.least_squares import Loss
from holohybrid.reconstruct.pinn.networks import Stack, Tanh
from holohybrid.reconstruct.pinn.potential import FastPotential
from holohybrid.reconstruct.pinn.trained import Trained
from holohybrid.reconstruct.settings import Settings
from holohybrid.reconstruct.validation import NETWORK_CONVERGED, validate
from holohybrid.thermo.data import EquationOfState

GOAL = 2e-5  # the rms curve error at which training stops, or a tenth of the rows' noise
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

    def goes_on(self, losses: Sequence[float]) -> bool:
        stalled = len(losses) > CHECK_EVERY and losses[-1] > self.stall * losses[-1 - CHECK_EVERY]
        return len(losses) < self.steps and not stalled


STAGES = (
    Stage(width=8, branes=32, nodes=14, steps=60, stall=0.8),
    Stage(width=9, branes=70, nodes=16, steps=340, stall=0.97),
)


@dataclass(eq=False)
class _Run:
    """One seed, between two steps. It starts again from new weights if the referee rejects it."""

    generator: torch.Generator
    theta: Tensor
    width: int
    damping: float
    restarts: int = 0
    stage: int = 0
    stage_began: int = 0  # the number of steps made by then
    done: bool = False
    error: float = np.inf  # the rms curve error of `best`
    best: Trained | None = None
    losses: list[float] = field(default_factory=list)

    NUMBERS = ("width", "damping", "restarts", "stage", "stage_began", "done", "error", "losses")

    @classmethod
    def first(cls, seed: int, form: FastPotential, start: Trained | None) -> "_Run":
        generator = torch.Generator().manual_seed(seed)
        earlier = (start.solver_weights, start.potential_weights) if start else None
        width, theta = starting_weights(STAGES[0].width, form, generator, earlier)
        return cls(generator, theta, width, 1.0 if start is None else 1e-3)

    @classmethod
    def of(cls, state: State) -> "_Run":
        generator, best = torch.Generator(), under("best", state)
        generator.set_state(torch.from_numpy(state["generator"]))
        return cls(
            generator,
            torch.from_numpy(state["theta"]),
            best=Trained.from_arrays(best) if best else None,
            **{name: state[name].tolist() for name in cls.NUMBERS},
        )

    def state(self) -> State:
        best = self.best.to_arrays() if self.best else {}
        return {
            "generator": self.generator.get_state().numpy(),
            "theta": self.theta.numpy(),
            **{name: np.array(getattr(self, name)) for name in self.NUMBERS},
            **prefixed("best", {name: np.asarray(value) for name, value in best.items()}),
        }

    def take(
        self,
        step: tuple[Tensor, float, float] | None,
        loss: Loss,
        branes: TrainingSet,
        epochs: int | None,
        goal: float,
    ) -> None:
        """Make the step, if there is one, and move on to whatever follows it."""
        if step is not None:
            theta, value, self.damping = step
            self.theta = theta.cpu()
            self.losses.append(value)
            spent = len(self.losses) == epochs
            if spent or self.best is None or len(self.losses) % CHECK_EVERY == 0:
                error, trained = _referee(loss, theta, branes)
                if error <= self.error:
                    self.error, self.best = error, trained
            self.done = spent or self.error <= goal
            if self.done or STAGES[self.stage].goes_on(self.losses[self.stage_began :]):
                return
        if self.stage + 1 < len(STAGES):
            self.stage, earlier = self.stage + 1, loss.split(self.theta[None])
        elif self.error > NETWORK_CONVERGED and self.restarts + 1 < ATTEMPTS:
            self.restarts, self.stage, self.damping, earlier = self.restarts + 1, 0, 1.0, None
        else:
            self.done = True
            return
        self.stage_began = len(self.losses)
        self.width, self.theta = starting_weights(
            STAGES[self.stage].width, loss.form, self.generator, earlier
        )

    def trained(self) -> Trained:
        if self.best is None:
            raise SolverError("the loss is not finite for these rows, so the network cannot train")
        history = np.column_stack([np.arange(1, len(self.losses) + 1), self.losses])
        return replace(self.best, history=history, steps=len(history), restarts=self.restarts)


def train(
    data: EquationOfState,
    delta: float,
    settings: Settings,
    seeds: Sequence[int],
    device: torch.device,
    progress: Progress,
    memory: Memory,
    start: Trained | None = None,
    noise: float = 0.0,
) -> dict[int, Trained]:
    """Train the seeds as one batch. Those that end a stage early wait for the others."""
    branes = TrainingSet.choose(data, delta)
    form = FastPotential(settings.localize, delta, float(branes.phi_H.max()))
    bundles = [Bundle(branes, stage.branes, stage.nodes, device) for stage in STAGES]
    runs = {
        seed: _Run.of(memory.states[seed])
        if seed in memory.states
        else _Run.first(seed, form, start)
        for seed in seeds
    }
    while places := {s: (r.restarts, r.stage, r.width) for s, r in runs.items() if not r.done}:
        restarts, stage, width = hindmost = min(places.values())
        moving = {seed: runs[seed] for seed, place in places.items() if place == hindmost}
        loss = Loss(bundles[stage], solver_stack(width), form)
        thetas = torch.stack([run.theta for run in moving.values()]).to(device)
        steps = step_together(loss, thetas, [run.damping for run in moving.values()])
        for run, step in zip(moving.values(), steps, strict=True):
            run.take(step, loss, branes, settings.epochs, max(GOAL, noise / 10))
        memory.keep({seed: run.state() for seed, run in moving.items()})
        if (leader := min(moving.values(), key=lambda run: run.error)).losses:
            progress(
                f"Restart {restarts}" if restarts else "Training",
                len(leader.losses),
                (restarts + 1) * sum(stage.steps for stage in STAGES),
                f"loss {leader.losses[-1]:.1e}, curve error {leader.error:.1e}",
            )
    return {seed: replace(run.trained(), branes=branes) for seed, run in runs.items()}


def solver_stack(width: int) -> Stack:
    return Stack.dense((INPUTS, width, width, width), Tanh())


def width_of(solver_weights: Tensor) -> int:
    return next(n for n in itertools.count(1) if solver_stack(n).size >= solver_weights.shape[1])


def starting_weights(
    width: int,
    form: FastPotential,
    generator: torch.Generator,
    earlier: tuple[Tensor, Tensor] | None,
) -> tuple[int, Tensor]:
    """A width and random weights, or ones that give the fields and V of the `earlier` networks."""
    old = width_of(earlier[0]) if earlier else 0
    width = max(width, old)
    solver = solver_stack(width)
    weights = 2.25 * solver.random(6, generator)
    solver.split(weights)[-1].mul_(0.1)
    if earlier is None:
        return width, torch.cat([weights.ravel(), form.random(generator).ravel()])
    solver.embed(weights, solver_stack(old), earlier[0])
    return width, torch.cat([weights.ravel(), earlier[1].ravel()])


def _referee(loss: Loss, theta: Tensor, branes: TrainingSet) -> tuple[float, Trained]:
    solver, potential = loss.split(theta[None].cpu())
    reach = float(loss.forward(theta[None])[0][0, PHI, 0].max())
    trained = Trained(loss.form, potential, solver, branes.rows, reach, np.empty((0, 2)), 0, 0)
    try:
        return validate(trained.potential(), branes.rows).rms, trained
    except SolverError:  # an early V need not define a theory
        return np.inf, trained
