"""The fast recipe's loss as a least-squares problem, with an exact Jacobian.

The residuals at a point feel each of the seven networks only through its value and slope there.
So J = L G, where L holds 7 x 14 local derivatives a point and G the networks' own Jacobians, and
JᵀJ is assembled network by network at a fraction of the cost of forming J.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from holohybrid.reconstruct.pinn.bundle import Bundle, scaled_residuals
from holohybrid.reconstruct.pinn.equations import PHI, SIGMA
from holohybrid.reconstruct.pinn.networks import Pullback, Stack, pull
from holohybrid.reconstruct.pinn.potential import FastPotential


@dataclass(frozen=True, eq=False)
class Loss:
    """The parameters are one vector: the six solver networks, and then NN-V."""

    bundle: Bundle
    solver: Stack
    form: FastPotential

    def split(self, theta: Tensor) -> tuple[Tensor, Tensor]:
        solver, potential = theta.tensor_split([6 * self.solver.size])
        return solver.view(6, -1), potential[None]

    def forward(self, theta: Tensor) -> tuple[Tensor, list[list[Pullback]]]:
        """The jets of the six fields and of NN-V's output, (7, 2, points), and the two tapes."""
        solver, potential = self.split(theta)
        outputs, solver_tape = self.solver.run(solver, self.bundle.inputs)
        fields = self.bundle.fields(outputs)
        N, potential_tape = self.form.stack.run(potential, self.form.input_jet(fields[PHI, 0]))
        return torch.cat([fields, N]), [solver_tape, potential_tape]

    def _local(self, jets: Tensor) -> Tensor:
        potential = self.form.from_outputs(jets[PHI, 0], jets[6], 2 * jets[SIGMA, 0])
        return scaled_residuals(jets[:6], potential)

    def residuals(self, theta: Tensor) -> Tensor:
        return (self._local(self.forward(theta)[0]) * self.bundle.weights).ravel()

    def linearize(self, theta: Tensor) -> "Linearization":
        jets, (solver_tape, potential_tape) = self.forward(theta)
        with torch.enable_grad():  # one copy of the jets an equation, so one reverse pass does all
            copies = jets[:, :, None].repeat(1, 1, 7, 1).requires_grad_()
            residuals = self._local(copies).diagonal().T * self.bundle.weights
            (L,) = torch.autograd.grad(residuals.sum(), copies)

        solver, potential = [], []
        for k in (0, 1):  # the value, then the slope
            seed = torch.zeros_like(jets)
            seed[:, k] = 1
            solver.append(pull(solver_tape, seed[:6], pointwise=True)[1])
            d_input, d_weights = pull(potential_tape, seed[6:], pointwise=True)
            potential.append(d_weights[0])
            L[PHI, 0] += L[6, k] * d_input[0, 0, 0] * self.form.input_scale
        envelope = self.bundle.envelope[:, :, None]
        L[:6, 0] = (L[:6] * envelope).sum(1)
        L[:6, 1] *= envelope[:, 0]
        G = [*torch.stack(solver, dim=2), torch.stack(potential, dim=1)]
        return Linearization(residuals.detach().ravel(), L, G)


class Linearization:
    """L has the shape (network, 2, equation, point), and each G (parameter, 2, point)."""

    def __init__(self, residuals: Tensor, L: Tensor, G: list[Tensor]) -> None:
        self.residuals, self._L, self._G = residuals, L, [g.flatten(1) for g in G]
        self._sizes = [len(g) for g in G]
        self._normal = L.new_zeros(sum(self._sizes), sum(self._sizes))  # the lower triangle of JᵀJ
        for a, row in enumerate(self._normal.split(self._sizes)):
            couplings = (L[a, None, :, None] * L[: a + 1, None]).sum(3)
            for M, g, block in zip(couplings, G, row.split(self._sizes, dim=1), strict=False):
                coupled = torch.addcmul(g[:, :1] * M[:, 0], g[:, 1:], M[:, 1])
                block.copy_(self._G[a] @ coupled.flatten(1).T)

    def apply(self, step: Tensor) -> Tensor:
        changes = [part @ g for part, g in zip(step.split(self._sizes), self._G, strict=True)]
        return (self._L * torch.stack(changes).unflatten(1, (2, 1, -1))).sum((0, 1)).ravel()

    def solver(self, damping: float) -> Callable[[Tensor], Tensor] | None:
        damped = self._normal.clone()
        damped.diagonal().add_(damping)
        factor, failed = torch.linalg.cholesky_ex(damped)

        def solve(r: Tensor) -> Tensor:
            pulled = (self._L * r.view(7, -1)).sum(2).flatten(1)
            gradient = torch.cat([g @ part for g, part in zip(self._G, pulled, strict=True)])
            half = torch.linalg.solve_triangular(factor, gradient[:, None], upper=False)
            step: Tensor = -torch.linalg.solve_triangular(factor.T, half, upper=True)
            return step[:, 0]

        return None if failed else solve
