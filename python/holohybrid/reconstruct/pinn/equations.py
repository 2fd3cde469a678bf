"""The Einstein-Klein-Gordon equations in first-order form: Eq. (15) of the paper."""

import numpy as np
import torch
from torch import Tensor

from holohybrid.arrays import Floats

# The order of the six solver networks. A and Sigma are the paper's tilded functions.
FIELDS = ("nu_Sigma", "nu_A", "nu_phi", "Sigma", "A", "phi")
SIGMA, PHI = FIELDS.index("Sigma"), FIELDS.index("phi")


def residuals(u: Tensor | float, fields: Tensor, potential: Tensor) -> Tensor:
    """E1 to E7, from the jets of the fields, (6, 2, ...), and (V, dV/dphi) at phi, (2, ...)."""
    values, slopes = fields.unbind(1)
    nu_Sigma, nu_A, nu_phi, Sigma, A, _ = values.unbind()
    d_nu_Sigma, d_nu_A, d_nu_phi, d_Sigma, d_A, d_phi = slopes.unbind()
    V, dV = potential.unbind()
    u2 = u * u
    u_nu_Sigma, u_nu_A, nu_phi2, uA = u * nu_Sigma, u * nu_A, nu_phi * nu_phi, u * A
    expansion = u_nu_Sigma - Sigma  # u² times the derivative of the untilded Sigma
    E4 = d_nu_Sigma + 2 / 3 * Sigma * nu_phi2
    E5 = (
        Sigma * (u2 * d_nu_A + 8 / 3 * V - 5 * u_nu_A + 8 * A)
        + 3 * u_nu_Sigma * (u_nu_A - 2 * A)
    )  # fmt: skip
    E6 = Sigma * (u * (uA * d_nu_phi + nu_phi * u_nu_A) - dV) + 3 * nu_phi * uA * expansion
    E7 = u * (
        expansion * (Sigma * (u_nu_A - 4 * A) + 2 * A * u_nu_Sigma)
        - 2 / 3 * Sigma * Sigma * (u * uA * nu_phi2 - 2 * V)
    )
    return torch.stack([nu_Sigma - d_Sigma, nu_A - d_A, nu_phi - d_phi, E4, E5, E6, E7])


def chebyshev_nodes(count: int) -> Floats:
    """Chebyshev nodes of the second kind on [0, 1], ends included."""
    return (1 - np.cos(np.linspace(0, np.pi, count))) / 2
