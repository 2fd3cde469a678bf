"""Seeded data for the paper's two experiments, on periodic square lattices.

Both join sites into clusters with union-find. Each point is a simulation of its own, so the errors
are independent. The grids cover the same range of (T - Tc) L^c1 at every size.
"""

import math
from collections.abc import Sequence

import numpy as np

from holohybrid.arrays import Floats, Integers
from holohybrid.compiling import compiled

ISING = {"Tc": math.log(1 + math.sqrt(2)) / 2, "c1": 1.0, "c2": 0.0}  # T stands for J/kT
PERCOLATION = {"Tc": 0.5, "c1": 0.75, "c2": -43 / 24}
BLOCKS = 50  # of a Markov chain, each long enough to be independent
WARM_UP = 100

Columns = tuple[Floats, Floats, Floats, Floats]  # L, T, A and dA


def ising(
    sizes: Sequence[int] = (16, 32, 64), points: int = 20, sweeps: int = 4000, seed: int = 0
) -> Columns:
    """The Binder ratio <M⁴>/<M²>² against J/kT, by Swendsen and Wang's cluster updates."""
    rng, rows = np.random.default_rng(seed), []
    for L in sizes:
        for K in ISING["Tc"] + np.linspace(-1.2, 0.5, points) / L:
            moments = _swendsen_wang(L, K, WARM_UP + max(sweeps // BLOCKS, 1) * BLOCKS, rng)
            blocks = moments[WARM_UP:].reshape(BLOCKS, -1, 2).mean(axis=1)
            M2, M4 = ((blocks.sum(axis=0) - blocks) / (BLOCKS - 1)).T  # the jackknife
            ratio = M4.mean() / M2.mean() ** 2
            rows.append((L, K, ratio, np.std(M4 / M2**2) * math.sqrt(BLOCKS - 1)))
    return _columns(rows)


def percolation(
    sizes: Sequence[int] = (32, 64, 128), points: int = 30, trials: int = 1000, seed: int = 0
) -> Columns:
    """The mean size of a site's cluster against the bond probability, the largest counting as 0."""
    rng, rows = np.random.default_rng(seed), []
    for L in sizes:
        for p in PERCOLATION["Tc"] + np.linspace(-2.5, 1.5, points) / L ** PERCOLATION["c1"]:
            samples = _truncated_sizes(L, p, trials, rng)
            rows.append((L, p, samples.mean(), samples.std(ddof=1) / math.sqrt(trials)))
    return _columns(rows)


def _columns(rows: Sequence[Sequence[float]]) -> Columns:
    L, T, A, dA = np.array(rows).T
    return L, T, A, dA


@compiled()
def _root(parent: Integers, site: int) -> int:
    """A root holds minus the size of its cluster."""
    while parent[site] >= 0:
        above = parent[site]
        if parent[above] >= 0:
            parent[site] = parent[above]
        site = above
    return site


@compiled()
def _clusters(L: int, spins: Integers, p: float, rng: np.random.Generator) -> Integers:
    """Join equal neighbours with probability p."""
    parent = np.full(L * L, -1)
    for row in range(L):
        below = (row + 1) % L * L
        for column in range(L):
            site = row * L + column
            for other in (site + 1 if column + 1 < L else row * L, below + column):
                if spins[site] == spins[other] and rng.random() < p:
                    a, b = _root(parent, site), _root(parent, other)
                    if a != b:
                        a, b = (a, b) if parent[a] <= parent[b] else (b, a)
                        parent[a] += parent[b]
                        parent[b] = a
    return parent


@compiled()
def _swendsen_wang(L: int, K: float, sweeps: int, rng: np.random.Generator) -> Floats:
    """M² = Σs² and M⁴ = 3 (Σs²)² - 2 Σs⁴ of each sweep: averages over its clusters' signs."""
    spins, moments = np.ones(L * L, np.int64), np.empty((sweeps, 2))
    for sweep in range(sweeps):
        parent, squares, fourths = _clusters(L, spins, 1 - math.exp(-2 * K), rng), 0.0, 0.0
        for site in range(L * L):
            if parent[site] < 0:
                spins[site] = 1 if rng.random() < 0.5 else -1
                squares += float(parent[site]) ** 2
                fourths += float(parent[site]) ** 4
        for site in range(L * L):
            spins[site] = spins[_root(parent, site)]
        moments[sweep, 0], moments[sweep, 1] = squares, 3 * squares**2 - 2 * fourths
    return moments


@compiled()
def _truncated_sizes(L: int, p: float, trials: int, rng: np.random.Generator) -> Floats:
    alike, samples = np.ones(L * L, np.int64), np.empty(trials)
    for trial in range(trials):
        parent = np.minimum(_clusters(L, alike, p, rng), 0)
        samples[trial] = ((parent * parent).sum() - parent.min() ** 2) / (L * L)
    return samples
