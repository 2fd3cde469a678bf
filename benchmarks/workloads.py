"""The inputs of everything.py, and the score of a run. Nothing was tuned on these theories.

python benchmarks/workloads.py writes the inputs into the current folder.
python benchmarks/workloads.py RUN MODEL prints the rms and the largest error of the run's V.
"""

import json
import sys
from pathlib import Path

import numpy as np
from features import FEATURES, THEORY

from holohybrid.engines import builtin
from holohybrid.files.sources import read_model
from holohybrid.files.tables import write_table


def clean(rows: int) -> dict[str, np.ndarray]:
    V = read_model(THEORY)
    branes = builtin.branes(V, np.linspace(0.08, 0.998 * V.phi_min, rows))
    return {"T": branes.T, "S": branes.S}


def noisy(rows: int) -> dict[str, np.ndarray]:
    """Like a lattice's table: with Lambda = 450 MeV, N = 0.2, and errors of 0.5%."""
    branes = builtin.branes(read_model(THEORY), np.linspace(0.3, 1.35, rows))
    ratio = 0.2 * branes.S / branes.T**3
    measured = ratio * (1 + 0.005 * np.random.default_rng(rows).normal(size=rows))
    return {"T[MeV]": 450 * branes.T, "s/T^3": measured, "error": 0.005 * ratio}


def scaling(points: int) -> np.ndarray:
    """A susceptibility with Tc = 1.7, c1 = 1.2 and c2 = -1.4, at five sizes, with errors of 1%."""
    L, X = np.meshgrid([12, 18, 27, 40, 60], np.linspace(-3, 2, points // 5))
    A = L**1.4 / np.cosh(0.7 * X + 0.5)
    measured = A * (1 + 0.01 * np.random.default_rng(points).normal(size=A.shape))
    return np.reshape([L, 1.7 + X / L**1.2, measured, 0.01 * A], (4, -1)).T


def write_inputs() -> None:
    for feature, table in (("shoot", clean), ("noisy", noisy)):
        for rows in FEATURES[feature].sizes:
            write_table(Path(f"{table.__name__}{rows}.csv"), table(rows))
    for points in FEATURES["scaling"].sizes:
        np.savetxt(f"scaling{points}.dat", scaling(points), "%.12g")


def score(run: str, model: str) -> tuple[float, float]:
    """Of delta V, from 0 to the true minimum or the last horizon."""
    summary = json.loads(Path(run, "summary.json").read_bytes())
    if scored := (summary.get("refined") or summary["network"])["delta_V"]:
        return scored["rms"], scored["max"]
    phi, V = np.loadtxt(Path(run, "potential.csv"), delimiter=",", skiprows=1, usecols=(0, 1)).T
    true = read_model(model)
    error = np.abs(V / true(phi) - 1)[phi <= (true.phi_min or np.inf)]
    return np.sqrt(np.mean(error**2)), error.max()


if __name__ == "__main__":
    print(*score(*sys.argv[1:])) if sys.argv[1:] else write_inputs()
