"""How often the 95% bands cover the truth, over seeded noisy tables of several theories.

A curve's coverage is the share of its points that lie inside the band.
"""

import argparse

import numpy as np
from noisy import KINDS, MODELS, stable_x, trial

import holohybrid

QUANTITIES = ("V", "cs2", "zeta_over_eta", "T_c", "latent_heat")


def coverage(seed: int) -> dict:
    given = trial(seed)
    result = holohybrid.inverse(given.data, method="shoot", engine="builtin")
    found = {
        "seed": seed,
        "kind": given.kind,
        "model": f"theory {MODELS.index(given.model) + 1}",
        "seconds": result.seconds,
    }
    if result.bands is None:
        return found
    curve, columns = given.truth.curves[0], result.bands.observables

    def inside(truth, low, high):
        return float(np.mean((low <= truth) & (truth <= high)))

    known = (result.phi > 0) & (result.phi <= given.end)
    found["V"] = inside(curve.potential(result.phi[known]), *np.array(result.V_band)[:, known])
    x = stable_x(given.truth, np.log(columns["T"] / given.Lambda))
    viscosity = 4 * (curve.coordinate.speed(x) / curve.log_S(x, 1)) ** 2
    for name, truth in ("cs2", curve.cs2(x)), ("zeta_over_eta", viscosity):
        found[name] = inside(truth, columns[f"{name}_low"], columns[f"{name}_high"])
    if given.truth.transitions and result.transitions:
        true = given.truth.transitions[0]
        T_c = true.T_c * given.Lambda
        band = result.bands.transitions[np.argmin([abs(t.T_c - T_c) for t in result.transitions])]
        found["T_c"] = inside(T_c, *band["T_c"])
        if true.latent_heat and "latent_heat" in band:
            heat = true.latent_heat * given.N * given.Lambda**4
            found["latent_heat"] = inside(heat, *band["latent_heat"])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--seeds", type=int, nargs=2, default=(7000, 7200), metavar=("FIRST", "END")
    )
    trials = []
    for seed in range(*parser.parse_args().seeds):
        trials.append(coverage(seed))
        shown = (
            f"{k} {v:.2f}" if isinstance(v, float) else f"{k} {v}" for k, v in trials[-1].items()
        )
        print(*shown, sep="  ", flush=True)
    print(f"\n{'':18}converged", *(f"{name:>14}" for name in QUANTITIES), "  median seconds")
    for kind in (*KINDS, *sorted({each["model"] for each in trials}), "all"):
        some = [each for each in trials if kind in (each["kind"], each["model"], "all")]
        shares = ([each[name] for each in some if name in each] for name in QUANTITIES)
        cells = (f"{np.mean(s):7.1%} of {len(s):3}" if s else " " * 14 for s in shares)
        count = f"{sum('V' in each for each in some):4} /{len(some):3}"
        print(f"{kind:18}{count}", *cells, f"{np.median([e['seconds'] for e in some]):8.1f}")


if __name__ == "__main__":
    main()
