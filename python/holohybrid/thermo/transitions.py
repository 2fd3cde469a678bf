"""Phase transitions: at each temperature, the state of highest pressure is the stable one."""

from dataclasses import dataclass, replace
from itertools import pairwise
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


@dataclass(frozen=True)
class Transition:
    """A crossover's T_c is where c_s² is least. What does not apply is None."""

    kind: Kind
    T_c: float
    latent_heat: float | None = None
    T_spinodal_low: float | None = None
    T_spinodal_high: float | None = None


@dataclass(frozen=True)
class Stretch:
    """A range of x on one branch, along which T falls."""

    pressure: Pressure
    hot: float
    cold: float

    @property
    def curve(self) -> Curve:
        return self.pressure.curve

    def at_temperature(self, log_T: ArrayLike) -> Floats:
        """The x that has each temperature, or the nearer end, by bisection."""
        x, step = np.full(np.shape(log_T), (self.hot + self.cold) / 2), (self.cold - self.hot) / 2
        while step > 1e-15:
            step /= 2
            x = x + np.where(self.curve.log_T(x) > log_T, step, -step)
        return x

    def spinodal(self, x: float) -> float | None:
        """T at one of its ends, unless the branch itself ends there."""
        return float(np.exp(self.curve.log_T(x))) if self.curve.start < x < self.curve.end else None


@dataclass(frozen=True)
class Phases:
    """The transitions, hottest first, and the stretches that are stable."""

    transitions: list[Transition]
    stable: list[Stretch]

    def is_stable(self, curve: Curve, x: Floats) -> Flags:
        inside = [(x >= s.hot) & (x <= s.cold) & (s.curve is curve) for s in self.stable]
        return np.any(inside, axis=0)


def find_phases(pressures: list[Pressure]) -> Phases:
    """Cool the theory from the UV, and change phase whenever another has the higher pressure."""
    current, *colder = (s for pressure in pressures for s in _cooling_stretches(pressure))
    # If T does not fall to 0 on the way to the vacuum, the theory confines: a thermal gas with
    # P = 0 competes too.
    confines = any(
        p.anchored and p.at_zero_entropy == 0 and p.curve.log_T(p.curve.end, 1) > 0
        for p in pressures
    )
    transitions, stable = [], []
    while True:
        curve, rivals = current.curve, [*colder, None] if confines else colder
        crossings = [(_crossing(current, rival), rival) for rival in rivals]
        found = [(at, rival) for at, rival in crossings if at is not None]
        leave, rival = min(found, key=lambda pair: pair[0]) if found else (current.cold, None)
        stable.append(replace(current, cold=leave))
        transitions += [_smooth_transition(curve, x) for x in _dips(curve, current.hot, leave)]
        if not found:
            break
        T_c, S_hot = (float(np.exp(log(leave))) for log in (curve.log_T, curve.log_S))
        T_low = current.spinodal(current.cold)
        if rival is None:
            transitions.append(Transition("hawking_page", T_c, T_c * S_hot, T_low))
            break
        x = float(rival.at_temperature(curve.log_T(leave)))
        latent_heat = T_c * (S_hot - float(np.exp(rival.curve.log_S(x))))
        T_high = rival.spinodal(rival.hot)
        transitions.append(Transition("first_order", T_c, latent_heat, T_low, T_high))
        current, colder = replace(rival, hot=x), [other for other in colder if other is not rival]
    return Phases(transitions, stable)


def _is_critical(curve: Curve, x: float) -> bool:
    return bool(abs(curve.cs2(x)) < CRITICAL)


def _smooth_transition(curve: Curve, x: float) -> Transition:
    T_c = float(np.exp(curve.log_T(x)))
    if _is_critical(curve, x):
        return Transition("second_order", T_c, latent_heat=0.0)
    return Transition("crossover", T_c)


def _dips(curve: Curve, hot: float, cold: float) -> list[float]:
    """The clear local minima of c_s² between two values of x."""

    def rise(x: ArrayLike) -> Floats:  # has the sign of d c_s²/dx
        return np.asarray(
            curve.log_T(x, 2) * curve.log_S(x, 1) - curve.log_T(x, 1) * curve.log_S(x, 2)
        )

    x = curve.grid()
    x = x[(x >= hot) & (x <= cold) & curve.representable(x)]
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


def _cooling_stretches(pressure: Pressure) -> list[Stretch]:
    """The stretches between spinodal points on which T falls with x."""
    curve = pressure.curve
    critical = [x for x in _dips(curve, curve.start, curve.end) if _is_critical(curve, x)]
    turns = np.unique(curve.log_T.derivative().roots(extrapolate=False))
    stretches: list[Stretch] = []
    for hot, cold in pairwise([curve.start, *turns.tolist(), curve.end]):
        if curve.log_T((hot + cold) / 2, 1) < 0 or any(hot <= x <= cold for x in critical):
            joined = stretches and stretches[-1].cold == hot
            stretches.append(Stretch(pressure, stretches.pop().hot if joined else hot, cold))
    return stretches


def _crossing(stretch: Stretch, rival: Stretch | None) -> float | None:
    """The first x on `stretch` where `rival` takes over; no rival stands for the thermal gas."""

    def lead(x: ArrayLike) -> Floats:
        other = rival.pressure(rival.at_temperature(stretch.curve.log_T(x))) if rival else 0
        return stretch.pressure(x) - other

    hot, cold = stretch.hot, stretch.cold
    if rival:
        hot, cold = stretch.at_temperature(rival.curve.log_T([rival.hot, rival.cold]))
    if cold - hot < 1e-12:
        return None
    x = np.linspace(hot, cold, 65)
    ahead = lead(x) > 0
    losing = np.flatnonzero(ahead[:-1] & ~ahead[1:])
    return float(brentq(lead, x[losing[0]], x[losing[0] + 1], xtol=1e-14)) if losing.size else None
