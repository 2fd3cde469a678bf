"""The paper's recipe here and on neurodiffeq, from identical weights.

python benchmarks/paper_preset.py [STEPS] [DEVICE] prints the two speeds and the largest relative
difference of the two loss curves. Lambda is 0 for the first half of the steps, and 50 after.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import cache

import torch
from neurodiffeq import diff
from neurodiffeq.conditions import BundleDirichletBVP, BundleIVP, NoCondition
from neurodiffeq.generators import PredefinedGenerator
from neurodiffeq.networks import FCNN
from neurodiffeq.solvers import BundleSolver1D
from neurodiffeq.utils import set_tensor_type
from torch import nn

import holohybrid
from holohybrid.reconstruct.pinn import paper
from holohybrid.reconstruct.pinn.equations import chebyshev_nodes
from holohybrid.thermo.data import EquationOfState


class Gaussian(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mu = nn.Parameter(torch.empty(16))

    def forward(self, z):
        return z * torch.exp(-((z - self.mu) ** 2) / 0.1**2)


class Peer(BundleSolver1D):
    """The recipe as one writes it for neurodiffeq: Eq. (15) as printed, and autograd throughout."""

    def __init__(self, rows: EquationOfState, weights: list[torch.Tensor]) -> None:
        hidden = [part for _ in range(3) for part in (nn.Linear(16, 16), nn.SiLU())]
        self.V = nn.Sequential(nn.Linear(1, 16), Gaussian(), nn.SiLU(), *hidden, nn.Linear(16, 1))
        nets = [FCNN(n_input_units=3, hidden_units=(32, 32, 32)) for _ in range(6)]
        for net, values in zip([*nets, self.V], [*weights[0], *weights[1]], strict=True):
            nn.utils.vector_to_parameters(values.detach().clone(), net.parameters())
        Sigma_H, nu_A_H = (
            torch.tensor(column).repeat_interleave(paper.NODES)
            for column in (rows.Sigma_H, -4 * torch.pi * rows.T)
        )
        u = torch.tensor(chebyshev_nodes(paper.NODES)).repeat(len(rows))
        points, self.penalty = PredefinedGenerator(u, Sigma_H, nu_A_H), 0.0
        conditions = [
            NoCondition(),
            BundleIVP(1, None, bundle_param_lookup={"u_0": 1}),
            BundleIVP(0, 1),
            BundleDirichletBVP(0, 1, 1, None, bundle_param_lookup={"u_1": 0}),
            BundleDirichletBVP(0, 1, 1, 0),
            BundleIVP(0, 0),
        ]
        everything = [p for net in [*nets, self.V] for p in net.parameters()]
        super().__init__(
            self.equations,
            conditions,
            t_min=0,
            t_max=1,
            nets=nets,
            train_generator=points,
            valid_generator=points,
            optimizer=torch.optim.Adam(everything, 1e-3),
            n_batches_valid=0,
        )

    def equations(self, vS, vA, vp, S, A, phi, u):
        V = self.V(phi)
        dV = diff(V, phi)
        return [
            vS - diff(S, u),
            vA - diff(A, u),
            vp - diff(phi, u),
            diff(vS, u) + 2 / 3 * S * vp**2,
            u**2 * S * diff(vA, u)
            + 8 / 3 * V * S
            + vA * (3 * u**2 * vS - 5 * u * S)
            + A * (8 * S - 6 * u * vS),
            u**2 * S * A * diff(vp, u)
            - S * dV
            + vp * (-3 * u * A * S + u**2 * S * vA + 3 * u**2 * vS * A),
            (u * vS - S) * (u**2 * S * vA + 2 * A * u**2 * vS - 4 * u * A * S)
            - 2 / 3 * u * S**2 * (u**2 * A * vp**2 - 2 * V),
        ]

    def additional_loss(self, residual, funcs, coords):
        zero = torch.zeros(1, 1, requires_grad=True)
        V = self.V(zero)
        misses = (V + 3) ** 2 + diff(V, zero) ** 2 + (diff(V, zero, order=2) + 3) ** 2
        return self.penalty * misses.sum()


@cache
def steppers(device: str) -> list[Callable[[float], torch.Tensor]]:
    """Ours and the peer's. Each takes lambda, makes one step, and returns the loss."""
    states = holohybrid.direct("phiM=1", engine="builtin").states
    rows = paper.choose_rows(EquationOfState.of(states.T, states.S))
    set_tensor_type("cpu", 64)
    ours = paper.Model(rows, localize=True, seeds=[0], device=torch.device(device))
    set_tensor_type(device, 64)
    peer = Peer(rows, ours.weights)

    def our_step(penalty: float) -> torch.Tensor:
        ours.penalty.fill_(penalty)
        ours.step()
        return ours.loss[0, 0].clone()

    def peer_step(penalty: float) -> torch.Tensor:
        peer.penalty = penalty
        peer.fit(1, tqdm_file=None)
        return torch.tensor(peer.metrics_history["train_loss"][-1])

    return [our_step, peer_step]


def compare(steps: int, device: str) -> dict[str, float]:
    curves, speeds = [], []
    for step in steppers(device):
        losses = [step(0.0) for _ in range(5)]  # warm-up, not timed
        began = time.perf_counter()
        losses += [step(paper.LAMBDA * (n >= steps // 2)) for n in range(steps)]
        curves.append(torch.stack(losses).cpu())
        speeds.append(steps / (time.perf_counter() - began))
    return {
        "steps a second": speeds[0],
        "on neurodiffeq": speeds[1],
        "ratio": speeds[0] / speeds[1],
        "loss difference": float((curves[0] / curves[1] - 1).abs().max()),
    }


if __name__ == "__main__":
    count, where = [*sys.argv[1:], *["200", "cpu"][len(sys.argv) - 1 :]]
    print(json.dumps(compare(int(count), where)))
