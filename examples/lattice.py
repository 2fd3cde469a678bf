"""Gravitational duals of 2+1 flavour QCD, from two collaborations' published fit formulas.

The formulas come with no errors, so this example gives each a band of 3%.
"""

import numpy as np
from matplotlib.figure import Figure
from scipy.integrate import quad

import holohybrid


def hotqcd(T):
    """s/T³ from the pressure of arXiv:1407.6387."""

    def pressure(T):
        t = T / 154
        above = 95 * np.pi**2 / 180 - 8.7704 / t + 3.92 / t**2 + 0.3419 / t**4
        below = 1 - 1.26 / t + 0.8425 / t**2 - 0.0475 / t**4
        return T**4 * (1 + np.tanh(3.8706 * (t - 0.9761))) / 2 * above / below

    return (pressure(T + 1e-3) - pressure(T - 1e-3)) / 2e-3 / T**3


def wuppertal_budapest(T):
    """s/T³ from the trace anomaly of arXiv:1309.5258."""

    def anomaly(T):
        t = T / 200
        peak = 1.05 * (np.tanh(6.39 * t - 4.72) + 1) / (1 - 0.92 * t + 0.57 * t**2)
        return np.exp(0.18 / t - 0.035 / t**2) * (0.1396 + peak)

    return anomaly(T) + 4 * np.array([quad(lambda T: anomaly(T) / T, 1, end)[0] for end in T])


T = np.arange(130.0, 401, 5)
entropies = {"HotQCD": hotqcd(T) * T**3, "Wuppertal-Budapest": wuppertal_budapest(T) * T**3}
results = [
    holohybrid.inverse((T, S, 0.03 * S), units="MeV", method="shoot") for S in entropies.values()
]

figure = Figure(figsize=(13, 3.2), layout="constrained")
panels, looks = figure.subplots(1, 4), [("#0072B2", "-"), ("#D55E00", "--")]
for name, result, (colour, line) in zip(entropies, results, looks, strict=True):
    print(name, result, sep="\n", end="\n\n")
    at = result.bands.observables
    curves = [
        (at["T"], at[q], at[q + "_low"], at[q + "_high"])
        for q in ("S_over_T3", "cs2", "zeta_over_eta")
    ]
    curves.insert(1, (result.phi, result.V, *result.V_band))
    for panel, (x, value, low, high) in zip(panels, curves, strict=True):
        panel.plot(x, value, line, color=colour, label=name)
        panel.fill_between(x, low, high, color=colour, alpha=0.2, lw=0)

for panel, label in zip(panels, ("s/T³", "V", "speed of sound squared", "ζ/η"), strict=True):
    panel.set(xlabel="φ" if label == "V" else "T [MeV]", ylabel=label)
panels[0].legend()
figure.savefig("lattice.png", dpi=90)
