"""The difference in energy between two branes of one theory, read at the boundary.

It puts disconnected branches on one scale. Compare the two flows at equal phi: as phi -> 0,

    E_2 - E_1 = -(3/2) Sigma⁴ (sqrt(q_2) - sqrt(q_1)),

in which every counterterm cancels, so no superpotential is needed. The differences in X and q are
integrated as variables of their own. Scaled to stay finite, the state is X/phi, (q - 1)/phi²,
ln Sigma, Sigma⁴ phi (X_2 - X_1) and Sigma⁴ (q_2 - q_1).
"""

from dataclasses import replace

import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import make_interp_spline

from holohybrid.arrays import Floats
from holohybrid.engines import flows
from holohybrid.potentials.piecewise import Potential


def energy_difference(potential: Potential, phi_1: float, phi_2: float) -> float:
    """E at the horizon phi_2, less E at the horizon phi_1."""
    start = min(phi_1, phi_2) / 2
    (X, q, log_Sigma), (X_2, q_2, _) = (_at(potential, phi_H, start) for phi_H in (phi_1, phi_2))

    depth = replace(potential, coefficients=potential.coefficients.copy())
    depth.coefficients[:, 0] += 3  # V + 3, without the rounding of that sum

    def rates(log_phi: float, state: Floats) -> list[float]:
        slope, bend, log_Sigma, scaled_dX, scaled_dq = state
        phi = np.exp(log_phi)
        X, q, dq = slope * phi, 1 + bend * phi * phi, scaled_dq * np.exp(-4 * log_Sigma)
        below, dV = float(depth(phi)), float(depth(phi, 1))
        X_2 = X + scaled_dX * np.exp(-4 * log_Sigma - log_phi)
        dX_dphi = (dV / X + 4 / 3 * below - 4) / q
        dq_dphi = -(4 / 3 * below + 4 * bend * phi * phi + 2 / 3 * q * X * X) / X
        # The same two rates on the second flow, less these, with no cancellation.
        of_X = -(dV / X * scaled_dX / (phi * X_2) + dX_dphi * scaled_dq) / (q + dq)
        of_q = -(dq_dphi + 2 / 3 * q * (X + X_2)) * scaled_dX / (phi * X_2)
        of_q -= scaled_dq * (4 + 2 / 3 * X_2 * X_2) / X_2
        return [
            dX_dphi - slope,
            dq_dphi / phi - 2 * bend,
            1 / slope,
            phi * phi * of_X + (1 + 4 / slope) * scaled_dX,
            phi * of_q + 4 / slope * scaled_dq,
        ]

    # What is left out falls like phi² and like phi^(4/nu - 2).
    end = np.log(start) - min(22 / min(2, 4 / (4 - potential.delta) - 2), 250)
    scale = np.exp(4 * log_Sigma)
    initial = [
        X / start,
        (q - 1) / start**2,
        log_Sigma,
        scale * (X_2 - X) * start,
        scale * (q_2 - q),
    ]
    flow = solve_ivp(rates, (np.log(start), end), initial, "DOP853", rtol=1e-10, atol=1e-12)
    return float(-0.75 * flow.y[4, -1])


def _at(potential: Potential, phi_H: float, phi: float) -> Floats:
    """X, q and ln Sigma where the flow last passes `phi`."""
    flow, log_Sigma_H = flows.flow(potential, phi_H, tolerance=1e-13)
    last = np.flatnonzero(flow["phi"] > phi)[-1]
    near = slice(max(last - 5, 0), last + 7)
    values = np.column_stack([flow["X"], flow["q"], flow["a"] + log_Sigma_H])[near]
    return np.asarray(make_interp_spline(-flow["phi"][near], values, k=9)(-phi))
