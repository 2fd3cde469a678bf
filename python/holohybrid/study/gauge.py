"""The fast recipe's branes in the paper's radial coordinate, so that the two can be compared.

The recipe has r = r_H/u, and the paper r = 1/u + r_H - 1. They differ by a shift of r, which the
metric (2) leaves free. Below, u is the paper's, and w = u r.
"""

import numpy as np
import torch
from torch import Tensor

from holohybrid.arrays import Floats
from holohybrid.reconstruct.pinn import equations, fast, jets, paper
from holohybrid.reconstruct.pinn.bundle import Bundle
from holohybrid.reconstruct.pinn.jets import product
from holohybrid.reconstruct.pinn.potential import FastPotential
from holohybrid.reconstruct.pinn.trained import Trained

CPU = torch.device("cpu")
BOUNDARY = 1e-7  # stands for u = 0, where the change of variables is 0/0


def tilded_fields(network: Trained, u: Floats) -> Tensor:
    """The jets along u of the paper's six fields, of shape (6, 2, branes, points)."""
    branes, u = network.branes, np.maximum(u, BOUNDARY)
    assert branes is not None
    r_H = (branes.r_c / branes.x_H)[:, None]
    bundle = Bundle(branes, len(r_H), r_H * u / (1 + (r_H - 1) * u), CPU)
    solver = fast.solver_stack(fast.width_of(network.solver_weights))
    along_D = bundle.fields(solver.run(network.solver_weights, bundle.inputs)[0])

    shift = torch.tensor(r_H - 1)
    x = jets.variable(torch.tensor(u).expand(len(r_H), -1))
    w = jets.constant(torch.ones_like(x[0])) + shift * x
    uw = product(x, w)
    k = torch.stack([1 / uw[0], -uw[1] / uw[0] ** 2])  # d/du = k D
    fields = along_D.unflatten(2, (len(r_H), -1)) * torch.stack([torch.ones_like(k[0]), k[0]])
    D_sigma, D_f, D_phi, sigma, f, phi = fields.unbind()
    Sigma = product(w, jets.exp(sigma))
    nu_Sigma = shift * jets.exp(sigma) + product(Sigma, product(k, D_sigma))
    nu_A = product(Sigma, product(Sigma, product(k, D_f)) + 2 * product(f, nu_Sigma))
    A = product(f, product(Sigma, Sigma))
    return torch.stack([nu_Sigma, nu_A, product(k, D_phi), Sigma, A, phi])


def published_loss(network: Trained, count: int) -> float:
    """Eq. (17) for the first `count` branes: a mean, on the paper's 48 nodes and its range of S."""
    u, form = equations.chebyshev_nodes(paper.NODES), network.form
    assert isinstance(form, FastPotential)
    rows = np.flatnonzero(network.rows.S[:count] <= paper.LARGEST_S).tolist()
    fields = tilded_fields(network, u)[:, :, rows].flatten(2)
    phi = fields[equations.PHI, 0]
    N, _ = form.stack.run(network.potential_weights, form.input_jet(phi[None]))
    points = torch.tensor(np.resize(np.maximum(u, BOUNDARY), len(phi)))
    return float(equations.residuals(points, fields, form.from_outputs(phi, N[0])).square().mean())
