"""Phase transitions: at each temperature, the state of highest pressure is the stable one."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from holohybrid.arrays import Flags, Floats
from holohybrid.thermo.curve import Curve
from holohybrid.thermo.pressure import Pressure

CRITICAL = 2e-6  # a minimum of c_s² this close to zero is a second-order transition
SHALLOWEST_DIP = 0.05  # of the largest 1/3 - c_s² nearby; shallower dips are not crossovers

Kind = Literal["crossover", "second_order", "first_order", "hawking_page"]
Interval = tuple[float, float]  # of x, the hot end first


@dataclass(frozen=True)
class Transition:
    """A crossover's T_c is where c_s² is least. What does not apply is None."""

    kind: Kind
    T_c: float
    latent_heat: float | None = None
    T_spinodal_low: float | None = None
    T_spinodal_high: float | None = None


@dataclass(frozen=True)
class Phases:
    """The transitions, hottest first, and the stretches of the curve that are stable."""

    transitions: list[Transition]
    stable: list[Interval]

    def is_stable(self, x: Floats) -> Flags:
        return np.any([(x >= hot) & (x <= cold) for hot, cold in self.stable], axis=0)


def find_phases(curve: Curve, pressure: Pressure) -> Phases:
    """Cool the theory from the UV, and change phase whenever another has the higher pressure."""
    dips = [x for x in _dips(curve) if curve.representable(x)]
    current, *colder = _cooling_stretches(curve, [x for x in dips if _is_critical(curve, x)])
    # If T never falls to 0, the theory confines: a thermal gas with P = 0 competes too.
    confines = pressure.anchored and curve.log_T(curve.end, 1) > 0
    x = curve.start
    transitions, stable = [], []
    while True:
        rivals = [*colder, None] if confines else colder
        crossings = [(_crossing(pressure, (x, current[1]), rival), rival) for rival in rivals]
        found = [(at, rival) for at, rival in crossings if at is not None]
        leave, rival = min(found, key=lambda pair: pair[0]) if found else (current[1], None)
        stable.append((x, leave))
        transitions += [_smooth_transition(curve, dip) for dip in dips if x < dip < leave]
        if not found:
            break
        T_c, T_low = (float(np.exp(log_T)) for log_T in curve.log_T([leave, current[1]]))
        S_hot = float(np.exp(curve.log_S(leave)))
        if rival is None:
            transitions.append(Transition("hawking_page", T_c, T_c * S_hot, T_low))
            break
        x = float(_at_temperature(curve, rival, curve.log_T(leave)))
        latent_heat = T_c * (S_hot - float(np.exp(curve.log_S(x))))
        T_high = float(np.exp(curve.log_T(rival[0])))
        transitions.append(Transition("first_order", T_c, latent_heat, T_low, T_high))
        current, colder = rival, [other for other in colder if other != rival]
    return Phases(transitions, stable)


def _is_critical(curve: Curve, x: float) -> bool:
    return bool(abs(curve.cs2(x)) < CRITICAL)


def _smooth_transition(curve: Curve, x: float) -> Transition:
    T_c = float(np.exp(curve.log_T(x)))
    if _is_critical(curve, x):
        return Transition("second_order", T_c, latent_heat=0.0)
    return Transition("crossover", T_c)


def _dips(curve: Curve) -> list[float]:
    """The clear local minima of c_s²."""

    def rise(x: ArrayLike) -> Floats:  # has the sign of d c_s²/dx
        return np.asarray(
            curve.log_T(x, 2) * curve.log_S(x, 1) - curve.log_T(x, 1) * curve.log_S(x, 2)
        )

    x = curve.grid()
    cs2, rising = curve.cs2(x), rise(x) > 0
    dips = []
    for i in np.flatnonzero(~rising[:-1] & rising[1:]):
        bottom = min(cs2[i], cs2[i + 1])
        rims = []
        for side in (cs2[i::-1], cs2[i + 1 :]):
            rims.append(side[: np.argmax(np.append(side < bottom, True))].max(initial=bottom))
        if min(rims) - bottom > max(SHALLOWEST_DIP * abs(1 / 3 - bottom), 1e-6):
            dips.append(brentq(rise, x[i], x[i + 1], xtol=1e-13))
    return dips


def _cooling_stretches(curve: Curve, critical: list[float]) -> list[Interval]:
    """The stretches between spinodal points on which T falls with x."""
    turns = np.unique(curve.log_T.derivative().roots(extrapolate=False))
    edges = np.concatenate([[curve.start], turns, [curve.end]])
    stretches: list[Interval] = []
    for hot, cold in zip(edges[:-1], edges[1:], strict=True):
        if curve.log_T((hot + cold) / 2, 1) < 0 or any(hot <= x <= cold for x in critical):
            joined = stretches and stretches[-1][1] == hot
            stretches.append((stretches.pop()[0] if joined else hot, cold))
    return stretches


def _at_temperature(curve: Curve, stretch: Interval, log_T: ArrayLike) -> Floats:
    """The x on a cooling stretch that has each temperature, by bisection."""
    x = np.full(np.shape(log_T), (stretch[0] + stretch[1]) / 2)
    step = (stretch[1] - stretch[0]) / 2
    while step > 1e-15:
        step /= 2
        x = x + np.where(curve.log_T(x) > log_T, step, -step)
    return x


def _crossing(pressure: Pressure, stretch: Interval, rival: Interval | None) -> float | None:
    """The first x on `stretch` where `rival` takes over; no rival stands for the thermal gas."""
    curve = pressure.curve

    def lead(x: ArrayLike) -> Floats:
        if rival is None:
            return pressure(x)
        return pressure(x) - pressure(_at_temperature(curve, rival, curve.log_T(x)))

    shared = _at_temperature(curve, stretch, curve.log_T(rival)) if rival else stretch
    if shared[1] - shared[0] < 1e-12:
        return None
    x = np.linspace(shared[0], shared[1], 65)
    ahead = lead(x) > 0
    losing = np.flatnonzero(ahead[:-1] & ~ahead[1:])
    return float(brentq(lead, x[losing[0]], x[losing[0] + 1], xtol=1e-14)) if losing.size else None
