"""The built-in engine beside SciPy's DOP853, on one core: python benchmarks/builtin_engine.py

Each solver gets the loosest tolerance at which its worst error in S is below the goal.
"""

import timeit

import numpy as np
from peers import scipy_brane

from holohybrid.engines import builtin
from holohybrid.potentials.family import family

HORIZONS = 40


def cost(solve, exact: np.ndarray, goal: float, repeats: int) -> tuple[float, float]:
    """Seconds a brane, and the worst error."""
    for tolerance in goal * np.logspace(2, -3, 11):
        if (error := np.abs(solve(tolerance) / exact - 1).max()) <= goal:
            break
    best = min(timeit.repeat(lambda: solve(tolerance), number=1, repeat=repeats))
    return best / HORIZONS, error


def compare(phi_M: float, goal: float) -> None:
    V = family(phi_M)
    phi_H = np.linspace(0.02, 0.99, HORIZONS) * V.phi_min
    exact = builtin.branes(V, phi_H, tolerance=1e-14).S
    ours = cost(lambda tol: builtin.branes(V, phi_H, tolerance=tol).S, exact, goal, 200)
    peer = cost(
        lambda tol: np.array([scipy_brane(phi_M, x, tol)[1] for x in phi_H]), exact, goal, 3
    )
    print(
        f"phiM={phi_M}, goal {goal:.0e}: built-in {ours[0] * 1e6:.1f} us (error {ours[1]:.0e}), "
        f"SciPy {peer[0] * 1e3:.1f} ms (error {peer[1]:.0e}), ratio {peer[0] / ours[0]:.0f}"
    )


if __name__ == "__main__":
    for model in (5, 1, 0.7):
        for accuracy in (1e-7, 1e-10):
            compare(model, accuracy)
