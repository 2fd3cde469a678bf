"""Seeded noisy tables of several theories, in the shapes that measurements come in."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from holohybrid.files.sources import read_model
from holohybrid.thermo.data import EquationOfState, Errors
from holohybrid.thermo.states import Thermodynamics, thermodynamics

MODELS = (
    "phiM=1",
    "phiM=5",
    "phiM=0.8",
    "V=-3*cosh(1.1*phi)+0.315*phi**2",
    "V=-3-1.5*phi**2-0.3*phi**3-0.9*phi**4+0.25*phi**6",
    "phiM=1.3 phiQ=14",
    "V=-3*cosh(1.3*phi)+1.035*phi**2-0.6*phi**4/(1+0.2*phi**2)",
)
KINDS = ("noise in S", "stated errors", "noise in T and S", "stable states", "MeV", "MeV, a band")


@dataclass(frozen=True)
class Trial:
    """`Lambda` and `N` take `truth` to the units of `data`. `end` is the last horizon."""

    model: str
    kind: str
    noise: float
    data: EquationOfState
    truth: Thermodynamics
    Lambda: float
    N: float
    end: float


@cache
def _theory(model: str) -> Thermodynamics:
    return thermodynamics(read_model(model), 400)


def stable_x(truth: Thermodynamics, log_T: np.ndarray) -> np.ndarray:
    """Where on the theory's curve the stable state of each temperature lies."""
    x = np.zeros(len(log_T))
    for stretch in truth.phases.stable[::-1]:
        x = np.where(log_T > stretch.curve.log_T(stretch.cold), stretch.at_temperature(log_T), x)
    return x


def trial(seed: int) -> Trial:
    """The seeds go through every model with every kind, at noise from 0.03% to 2%.

    Tables in MeV hold 40 to 80 stable states from 0.7 to 3 times T_c, with Lambda and N unknown.
    The others hold 60 to 400 states from phi_H = 0.05 on.
    """
    rng = np.random.default_rng(seed)
    model, kind = MODELS[seed % len(MODELS)], KINDS[seed % len(KINDS)]
    noise, truth = 3e-4 * (0.02 / 3e-4) ** rng.random(), _theory(model)
    curve, states, Lambda, N = truth.curves[0], truth.states, 1.0, 1.0
    if kind.startswith("MeV") or kind == "stable states":
        T_c = truth.transitions[0].T_c if truth.transitions else 0.3
        span, count = ((0.4, 8), rng.integers(60, 200))
        if kind != "stable states":
            span, count = (0.7, 3), rng.integers(40, 80)
            Lambda, N = 150 / T_c, rng.uniform(0.1, 0.4)
        log_T = np.log(T_c * np.geomspace(*span, count))
        x = stable_x(truth, log_T)
    else:
        last = min(states.phi_H.max(), 2.5)
        listed = curve.coordinate.of(states.phi_H[(states.phi_H > 0.05) & (states.phi_H <= last)])
        x = np.quantile(listed, np.linspace(0, 1, rng.integers(60, 400)))
    log_T, log_S = curve.log_T(x), curve.log_S(x)

    sizes = np.full(len(x), noise)
    if kind in ("stated errors", "MeV", "MeV, a band"):
        sizes *= np.exp(np.linspace(-0.7, 0.7, len(x)) * rng.choice([-1, 1]))
    draws = rng.normal(size=len(x))
    if kind == "MeV, a band":  # random waves, correlated over 0.15 to 0.6 in ln T
        waves = rng.normal(size=(100, 1)) / (0.15 * 4 ** rng.random())
        draws = np.cos(waves * log_T + rng.uniform(0, 2 * np.pi, (100, 1))).sum(axis=0) / 50**0.5
    if kind == "noise in T and S":
        log_T = log_T + noise / 3 * rng.normal(size=len(x))
    data = EquationOfState.of(Lambda * np.exp(log_T), N * Lambda**3 * np.exp(log_S + sizes * draws))
    data = replace(data, errors=Errors(sizes) if np.ptp(sizes) else None)
    data = replace(data, unit="MeV" if kind.startswith("MeV") else None)
    end = float(curve.coordinate.phi_H(x).max())
    return Trial(model, kind, noise, data, truth, Lambda, N, end)
