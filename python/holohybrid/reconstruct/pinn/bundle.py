"""The fast recipe's solver bundle: how six networks become the fields of every brane.

Each brane is put in the gauge r = r_H/u, with r_H from `horizon_radii`. The unknowns are
sigma = ln Sigma~, f = A~/Sigma~² and phi, and their derivatives along D = u d/du. They are built
from x = r_c/r, where r_c is the radius at the transition, through h = x/(1 + x), which carries the
UV power laws, and ln(1 + x), which carries the IR ones. Each field is base + envelope * network, so
that for any weights

    sigma = 0, f = 1, phi -> r^(Delta - 4)               at the boundary, and
    sigma = -ln(S/pi⁴T³)/3, f = 0, Df = -4               at the horizon.

These are the conditions of Eq. (16), for any Delta.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from holohybrid.arrays import Floats
from holohybrid.reconstruct.guesses.estimates import horizon_radii, horizon_values
from holohybrid.reconstruct.guesses.sampling import sample
from holohybrid.reconstruct.pinn import equations, jets
from holohybrid.reconstruct.pinn.jets import product
from holohybrid.thermo.data import EquationOfState

INPUTS = 6


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The rows to train on, best spread first, and the scales that their data suggest."""

    rows: EquationOfState
    delta: float
    r_c: float
    x_H: Floats
    phi_H: Floats  # a rough estimate

    @classmethod
    def choose(cls, data: EquationOfState, delta: float) -> "TrainingSet":
        chosen, (radii, r_c) = sample(data, delta), horizon_radii(data)
        phi_H = horizon_values(data, delta)
        return cls(data[chosen], delta, r_c, r_c / radii[chosen], phi_H[chosen])


class Bundle:
    """The first `count` branes, on that many Chebyshev `nodes` or at those u. Jets are along D."""

    def __init__(
        self, branes: TrainingSet, count: int, nodes: int | Floats, device: torch.device
    ) -> None:
        def column(values: Floats) -> Tensor:
            return torch.tensor(values[:count], device=device).repeat_interleave(grid.shape[1])

        def feature(values: Floats) -> Tensor:
            return jets.constant(column(2 * (values - values.min()) / np.ptp(values) - 1))

        # The leading powers of h: in phi, in its first correction, and in the metric.
        nu = 4 - branes.delta
        kappa, mu = min(1, nu, 4 - 2 * nu), min(1, 2 * nu)
        all_h_H, deepest = branes.x_H / (1 + branes.x_H), np.log1p(branes.x_H.max())
        if isinstance(nodes, int):
            grid = np.array([_log_nodes(x, kappa, nodes) for x in branes.x_H[:count]])
        else:
            grid = np.log(nodes) + np.zeros((len(branes.x_H[:count]), 1))
        x_H, h_H, freedom = column(branes.x_H), column(all_h_H), column(branes.rows.freedom)
        log_u = jets.variable(torch.tensor(grid.ravel(), device=device))
        u, u4, one = jets.exp(log_u), jets.exp(4 * log_u), jets.constant(torch.ones_like(x_H))
        x = u[0] * x_H
        depth = torch.stack([x.log1p(), x / (1 + x)])  # ln(1 + x)
        log_ratio = log_u - depth + one * x_H.log1p()  # ln(h/h_H)
        t_nu, t_kappa, t_mu, t = (jets.exp(p * log_ratio) for p in (nu, kappa, mu, 1))
        h, h_nu = h_H * t, h_H**nu * t_nu

        self.inputs = torch.stack(
            [2 * u - one, 2 * t_kappa - one, 2 * depth / deepest - one]
            + [feature(v) for v in (all_h_H**kappa, branes.rows.freedom, branes.phi_H)]
        )[None]

        # Ramps from 0 at the boundary to 1 at the horizon, and D of them.
        rate = min(1, branes.phi_H.max() / deepest)
        top = 1 + rate * x_H.log1p()
        metric, scalar = ((power + rate * depth) / top for power in (t_mu, t_kappa))
        D_metric, D_scalar = (
            (p * product(power, one - h) + rate * h) / top
            for p, power in ((mu, t_mu), (kappa, t_kappa))
        )
        source = branes.r_c**-nu
        excess = column(branes.phi_H) / h_H**nu - source
        phi = product(h_nu, source * one + excess * scalar)
        D_phi = nu * product(phi, one - h) + excess * product(h_nu, D_scalar)
        sigma_H = -freedom / 3
        self.base = torch.stack(
            [sigma_H * D_metric, -4 * u4, D_phi, sigma_H * metric, one - u4, phi]
        )

        size = (h_H / all_h_H.max()) ** nu  # of phi; the metric feels its square
        both_ends = size**2 * product(u, one - u)
        self.envelope = torch.stack(
            [
                size**2 * t_mu,
                4 * both_ends,
                product(h_nu, t_kappa),
                size**2 * top * product(metric, one - metric),
                2 * product(both_ends, one - u),
                top * product(h_nu, scalar),
            ]
        )

        # Each residual is divided by the power with which it vanishes at the boundary, or the loss
        # would hardly feel the source. `fade` spares the last stretch, where little is left to fit.
        fade = t_kappa[0] / (t_kappa[0] + 0.1 / (1 + x_H) ** kappa)
        gravity, field = 0.5 / t_mu[0], 1 / t_nu[0]
        E4 = 0.5 * fade / t[0] ** min(2, 2 * nu)
        E6 = 0.5 * fade**2 * field / t_kappa[0]
        weights = [2 * gravity, gravity, field, E4, fade * gravity, E6, fade**2 * gravity]
        self.weights = torch.stack(weights) / (size * len(x) ** 0.5)

    def fields(self, outputs: Tensor) -> Tensor:
        """The jets of (D sigma, Df, D phi, sigma, f, phi), from those of the networks."""
        return self.base + product(self.envelope, outputs, axis=-2)


def scaled_residuals(fields: Tensor, potential: Tensor) -> Tensor:
    """E1 to E7, divided by their powers of u and Sigma~. `potential` is (V, V')/Sigma~².

    The equations are homogeneous in both, so this is their value at u = 1 and Sigma~ = 1.
    """
    n_sigma, n_f, n_phi, _, f, phi = fields[:, 0].unbind()
    Dn_sigma, Dn_f, Dn_phi, D_sigma, D_f, D_phi = fields[:, 1].unbind()
    n_A = n_f + 2 * f * n_sigma
    Dn_A = Dn_f + 2 * (D_f * n_sigma + f * Dn_sigma)
    tilded = [
        *(n_sigma, Dn_sigma + n_sigma * (n_sigma - 1)),
        *(n_A, Dn_A + n_A * (2 * n_sigma - 1)),
        *(n_phi, Dn_phi - n_phi),
        *(torch.ones_like(f), D_sigma),
        *(f, D_f + 2 * f * n_sigma),
        *(phi, D_phi),
    ]
    return equations.residuals(1.0, torch.stack(tilded).unflatten(0, (6, 2)), potential)


def _log_nodes(x_H: float, kappa: float, nodes: int) -> Floats:
    """ln u at Chebyshev nodes of a coordinate that resolves the UV, the flow and the horizon."""
    log_u = -np.append(np.geomspace(60 / kappa, 1e-3, 600), 0)
    depth = np.log1p(x_H * np.exp(log_u))
    coordinate = np.exp(kappa * (log_u - depth + depth[-1])) + np.exp(log_u) + depth / 2
    targets = equations.chebyshev_nodes(nodes + 1)[1:] * coordinate[-1]
    return np.asarray(np.interp(targets, coordinate, log_u))
