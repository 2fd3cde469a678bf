"""Do the errors of `holohybrid.scaling` cover the truth? Prints a row for each kind of data.

python benchmarks/scaling_errors.py statistical|corrections|montecarlo [--sets N]
"""

import argparse

import numpy as np

import holohybrid
from holohybrid.collapse import montecarlo

NAMES = ("Tc", "c1", "c2")
SHAPES = {  # F, the truth, and the error bar
    "step": (lambda X: np.tanh(X) + 0.3, (2.0, 1.0, 0.0), lambda Y: 0.004 + 0 * Y),
    "ramp": (lambda X: np.logaddexp(0, 3 * X) ** 0.3, (0.6, 0.75, 0.2), lambda Y: 0.003 * Y),
    "peak": (lambda X: (1 + (X + 0.4) ** 2) ** -0.9, (4.5, 1.6, -2.0), lambda Y: 0.01 * Y),
}


def synthetic(shape, seed, omega=None, points=25):
    """Sizes 16, 32 and 64. A correction rescales A and X and shifts X, each by N(0, 1) L^-omega."""
    rng = np.random.default_rng(seed)
    F, (Tc, c1, c2), error = SHAPES[shape]
    L = np.repeat([16.0, 32.0, 64.0], points)
    X = np.tile(np.linspace(-3, 3, points), 3) + rng.uniform(-0.1, 0.1, len(L))
    a, b, c = rng.standard_normal((3, 1)) * (L**-omega if omega else 0)
    Y = F(X * (1 + b) + c) * (1 + a)
    Y, E = Y + error(Y) * rng.standard_normal(len(L)), error(Y)
    return L, Tc + X / L**c1, Y / L**c2, E / L**c2


def score(label, sets, truth, **options):
    pulls, errors, plain = [], [], []
    for data in sets:
        result = holohybrid.scaling(data, **options)
        free = [name for name in NAMES if result.estimates[name].error]
        for found, rows in ((result.estimates, pulls), (result.plain, plain)):
            rows.append([abs(found[n].value - truth[n]) / found[n].error for n in free])
        errors.append(result.c1.error)
    pulls, plain = np.array(pulls), np.array(plain)
    within = ", ".join(f"{n} {x:.0%}" for n, x in zip(free, (pulls < 1).mean(axis=0), strict=True))
    print(
        f"{label:<26}within 1 error: {within}; within 3: {(pulls < 3).mean():.1%} "
        f"(plain fit {(plain < 3).mean():.1%}); worst {pulls.max():.1f}; "
        f"median error of c1 {np.median(errors):.2g}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["statistical", "corrections", "montecarlo"])
    parser.add_argument("--sets", type=int)
    args = parser.parse_args()
    seeds = range(args.sets or {"statistical": 400, "corrections": 30, "montecarlo": 10}[args.kind])
    if args.kind == "montecarlo":
        for sizes in ((8, 16, 32), (16, 32, 64)):
            sets = (montecarlo.ising(sizes, seed=seed) for seed in seeds)
            score(f"Ising {sizes}", sets, montecarlo.ISING, fix={"c2": 0})
        for sizes in ((16, 32, 64), (32, 64, 128)):
            sets = (montecarlo.percolation(sizes, seed=seed) for seed in seeds)
            score(f"percolation {sizes}", sets, montecarlo.PERCOLATION)
        return
    for shape, (_, values, _) in SHAPES.items():
        truth = dict(zip(NAMES, values, strict=True))
        if args.kind == "statistical":
            score(shape, (synthetic(shape, seed) for seed in seeds), truth, plain=True)
            bare = (synthetic(shape, seed)[:3] for seed in seeds)
            score(f"{shape}, no error bars", bare, truth, plain=True)
        else:
            for omega in (0.5, 0.8, 2):
                score(f"{shape}, omega {omega}", (synthetic(shape, s, omega) for s in seeds), truth)


if __name__ == "__main__":
    main()
