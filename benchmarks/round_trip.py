"""Round trips on seeded random theories: V -> rows of (T, S) -> V, blind.

python benchmarks/round_trip.py [--seeds 0 200] [--method shoot|pinn] [--no-refine]
"""

import argparse
import time

import numpy as np
from theories import random_theory

import holohybrid


def round_trip(seed: int, **options) -> dict:
    theory = random_theory(seed)
    began = time.perf_counter()
    result = holohybrid.inverse((theory.T, theory.S), engine="builtin", **options)
    error = np.abs(result.best.V(theory.phi) / theory.potential(theory.phi) - 1)
    marked = np.zeros(len(error), dtype=bool)
    for low, high in result.undetermined:
        marked |= (theory.phi >= low) & (theory.phi <= high)
    return {
        "seed": seed,
        "rows": len(theory.T),
        "first_order": theory.first_order,
        "converged": result.converged,
        "largest": error.max(),
        "rms": np.sqrt(np.mean(error**2)),
        "unmarked": error[~marked].max(initial=0),
        "delta": abs(result.delta - theory.potential.delta),
        "seconds": time.perf_counter() - began,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 200), metavar=("FIRST", "END"))
    parser.add_argument("--method", default="shoot")
    parser.add_argument("--no-refine", action="store_true")
    args = parser.parse_args()
    trips = []
    for seed in range(*args.seeds):
        trips.append(round_trip(seed, method=args.method, refine=not args.no_refine))
        shown = (
            f"{k} {v:.2g}" if isinstance(v, float) else f"{k} {v}" for k, v in trips[-1].items()
        )
        print(*shown, sep="  ", flush=True)
    column = {name: np.array([trip[name] for trip in trips]) for name in trips[0]}
    print(f"{len(trips)} theories, {column['first_order'].sum()} of first order")
    print("converged and within 1e-4:", np.sum(column["converged"] & (column["largest"] <= 1e-4)))
    print(
        "converged, and off by 1e-3 where unmarked:",
        np.sum(column["converged"] & (column["unmarked"] > 1e-3)),
    )
    print("Delta within 1e-4:", np.sum(column["delta"] <= 1e-4))
    for name in ("largest", "delta", "seconds"):
        print(f"{name}: median {np.median(column[name]):.2g}, worst {column[name].max():.2g}")


if __name__ == "__main__":
    main()
