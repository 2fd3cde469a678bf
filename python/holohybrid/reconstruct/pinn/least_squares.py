"""The fast recipe's loss as a least-squares problem, with an exact Jacobian.

The residuals at a point feel each of the seven networks only through its value and slope there.
So J = L G, where L holds 7 x 14 local derivatives a point and G the networks' own Jacobians, and
JᵀJ is assembled network by network at a fraction of the cost of forming J.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from holohybrid.arrays import Flags, Floats
from holohybrid.reconstruct.pinn.bundle import Bundle, scaled_residuals
from holohybrid.reconstruct.pinn.equations import PHI, SIGMA
from holohybrid.reconstruct.pinn.networks import Pullback, Stack, pull
from holohybrid.reconstruct.pinn.potential import FastPotential


@dataclass(frozen=True, eq=False)
class Loss:
    """A row of `thetas` is one run: the weights of its six solver networks, and then of NN-V."""

    bundle: Bundle
    solver: Stack
    form: FastPotential

    def split(self, thetas: Tensor) -> tuple[Tensor, Tensor]:
        solver, potential = thetas.tensor_split([6 * self.solver.size], dim=1)
        return solver.reshape(-1, self.solver.size), potential

    def forward(self, thetas: Tensor) -> tuple[Tensor, list[list[Pullback]]]:
        """The jets of the six fields and of NN-V's output, (runs, 7, 2, points), and two tapes."""
        solver, potential = self.split(thetas)
        outputs, solver_tape = self.solver.run(solver, self.bundle.inputs)
        fields = self.bundle.fields(outputs.unflatten(0, (-1, 6)))
        N, potential_tape = self.form.stack.run(potential, self.form.input_jet(fields[:, PHI, 0]))
        return torch.cat([fields, N[:, None]], dim=1), [solver_tape, potential_tape]

    def _local(self, jets: Tensor) -> Tensor:
        """The residuals, with their index after that of the run."""
        jets = jets.movedim(0, 2)
        potential = self.form.from_outputs(jets[PHI, 0], jets[6], 2 * jets[SIGMA, 0])
        return scaled_residuals(jets[:6], potential).movedim(0, 1)

    def residuals(self, thetas: Tensor) -> Tensor:
        return (self._local(self.forward(thetas)[0]) * self.bundle.weights).flatten(1)

    def linearize(self, thetas: Tensor) -> "Linearizations":
        jets, (solver_tape, potential_tape) = self.forward(thetas)
        with torch.enable_grad():  # one copy of the jets an equation, so one reverse pass does all
            copies = jets[:, :, :, None].repeat(1, 1, 1, 7, 1).requires_grad_()
            residuals = self._local(copies).diagonal(dim1=1, dim2=2).mT * self.bundle.weights
            (L,) = torch.autograd.grad(residuals.sum(), copies)

        solver, potential = [], []
        for k in (0, 1):  # the value, then the slope
            seed = torch.zeros_like(jets)
            seed[:, :, k] = 1
            solver.append(pull(solver_tape, seed[:, :6].flatten(0, 1), pointwise=True)[1])
            d_input, d_weights = pull(potential_tape, seed[:, 6], pointwise=True)
            potential.append(d_weights)
            L[:, PHI, 0] += L[:, 6, k] * d_input[:, :, 0] * self.form.input_scale
        envelope = self.bundle.envelope[:, :, None]
        L[:, :6, 0] = (L[:, :6] * envelope).sum(2)
        L[:, :6, 1] *= envelope[:, 0]
        G = torch.stack(solver, dim=2).unflatten(0, (-1, 6)).unbind(1)
        return Linearizations(residuals.detach().flatten(1), L, [*G, torch.stack(potential, dim=2)])


class Linearizations:
    """L has the shape (run, network, 2, equation, point), and each G (run, parameter, 2, point)."""

    def __init__(self, residuals: Tensor, L: Tensor, G: list[Tensor]) -> None:
        self.residuals, self._L, self._G = residuals, L, [g.flatten(2) for g in G]
        self._sizes = sizes = [g.shape[1] for g in G]
        self._normal = L.new_zeros(len(L), sum(sizes), sum(sizes))  # the lower triangle of JᵀJ
        for a, row in enumerate(self._normal.split(sizes, dim=1)):
            couplings = (L[:, a, None, :, None] * L[:, : a + 1, None]).sum(4).split(1, dim=1)
            for M, g, block in zip(couplings, G, row.split(sizes, dim=2), strict=False):
                coupled = torch.addcmul(g[:, :, :1] * M[:, :, :, 0], g[:, :, 1:], M[:, :, :, 1])
                block.copy_(self._G[a] @ coupled.flatten(2).mT)

    def apply(self, steps: Tensor) -> Tensor:
        parts = steps[:, None].split(self._sizes, dim=2)
        changes = torch.cat([part @ g for part, g in zip(parts, self._G, strict=True)], dim=1)
        return (self._L * changes.unflatten(2, (2, 1, -1))).sum((1, 2)).flatten(1)

    def solver(self, dampings: Floats) -> tuple[Callable[[Tensor], Tensor], Flags]:
        damped = self._normal.clone()
        damped.diagonal(dim1=1, dim2=2).add_(damped.new_tensor(dampings)[:, None])
        factor, failed = torch.linalg.cholesky_ex(damped)

        def solve(r: Tensor) -> Tensor:
            pulled = (self._L * r.view(len(r), 1, 1, 7, -1)).sum(3).flatten(2).split(1, dim=1)
            gradient = torch.cat([p @ g.mT for g, p in zip(self._G, pulled, strict=True)], dim=2)
            half = torch.linalg.solve_triangular(factor, gradient.mT, upper=False)
            steps: Tensor = -torch.linalg.solve_triangular(factor.mT, half, upper=True)
            return steps[..., 0]

        return solve, failed.cpu().numpy() == 0
