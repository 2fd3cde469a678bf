"""What one would write with SciPy: a brane of the paper's family by DOP853, and V from a table."""

import math

import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline


def scipy_spline(table: str) -> CubicSpline:
    return CubicSpline(*np.loadtxt(table, delimiter=",", skiprows=1, usecols=(0, 1), unpack=True))


def scipy_brane(phi_M: float, phi_H: float, tolerance: float) -> tuple[float, float]:
    """T and S for phi_Q = 10, with V in closed form and the same three-variable equations."""

    def potential(phi: float) -> tuple[float, float]:
        x2, c = phi * phi, 1 / (phi_M * phi_M)
        W = -1.5 + x2 * (-0.5 + x2 * (x2 / 10 - c / 4))
        dW = phi * (-1 + x2 * (0.6 * x2 - c))
        d2W = -1 + x2 * (3 * x2 - 3 * c)
        return dW * dW / 2 - 4 * W * W / 3, dW * (d2W - 8 * W / 3)

    def rates(a: float, state: list[float]) -> list[float]:
        phi, X, q, _ = map(float, state)
        V, dV = potential(phi)
        return [X, (dV + 4 / 3 * V * X) / q, -4 / 3 * V - q * (4 + 2 / 3 * X * X), X * X]

    def boundary(a: float, state: list[float]) -> float:
        return state[0] - min(phi_H / 1000, math.sqrt(tolerance))

    boundary.terminal = True
    (V, dV), a = potential(phi_H), math.sqrt(tolerance) / 30
    X = -3 * dV / (4 * V)
    start = [phi_H + a * X, X, -4 / 3 * V * a, a * X * X]
    floors = [1e-30, 1e-30, tolerance, tolerance]  # phi and X need relative accuracy to the end
    flow = solve_ivp(rates, (a, 200), start, "DOP853", rtol=tolerance, atol=floors, events=boundary)
    phi, X, _, I = flow.y[:, -1]
    Lambda = math.exp(flow.t[-1]) * (3 * phi + X) / 2
    return -V * math.exp(-2 * I / 3) / (3 * math.pi * Lambda), math.pi / Lambda**3
