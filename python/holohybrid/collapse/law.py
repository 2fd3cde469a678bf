"""The scaling law, its parameters with their bounds, and the rescaling of the data.

    A = L^(-c2) [F(X) + L^(-omega) G(X) + ...],    X = (T - Tc) L^c1

Every observable has its own c2, F and G. The parameters are one vector p = (Tc, c1, omega, c2...).
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Floats
from holohybrid.collapse.data import Data, Observable
from holohybrid.errors import InputError

TC, C1, OMEGA, C2 = range(4)
USUAL_OMEGA = 1.0
OMEGA_RANGE = (0.25, 4.0)  # towards 0, a correction cannot be told from the leading term
LARGEST_EXPONENT = 20.0
VAGUE = 10.0
MARGIN = 1e-2

Bounds = tuple[float | None, float | None]


@dataclass(frozen=True)
class Interval:
    """The values that a parameter may take, and a bijection onto them from the real line."""

    low: float = -math.inf
    high: float = math.inf

    @property
    def fixed(self) -> bool:
        return self.low == self.high

    def value(self, theta: float) -> tuple[float, float]:
        """a + (b - a) sigmoid(θ), a + softplus(θ), b - softplus(θ) or θ; and the derivative."""
        sigmoid = (1 + math.tanh(theta / 2)) / 2
        softplus = max(theta, 0) + math.log1p(math.exp(-abs(theta)))
        if math.isfinite(width := self.high - self.low):
            return self.low + width * sigmoid, width * sigmoid * (1 - sigmoid)
        if math.isfinite(self.low):
            return self.low + softplus, sigmoid
        if math.isfinite(self.high):
            return self.high - softplus, -sigmoid
        return theta, 1.0

    def theta(self, value: float) -> float:
        """The inverse, of a value that is first moved inside by MARGIN, where θ has a grip."""
        if math.isfinite(width := self.high - self.low):
            margin = MARGIN * min(1, 1 / width)
            share = min(max((value - self.low) / width, margin), 1 - margin)
            return math.log(share / (1 - share))
        if math.isfinite(distance := min(value - self.low, self.high - value)):
            distance = max(distance, MARGIN)
            return distance + math.log(-math.expm1(-distance))
        return value


@dataclass(frozen=True)
class Law:
    """What is fitted: the range of each parameter, and whether G is there."""

    names: tuple[str, ...]
    intervals: tuple[Interval, ...]
    corrections: bool

    @classmethod
    def of(
        cls,
        observables: int,
        fix: Mapping[str, float],
        bounds: Mapping[str, Bounds],
        corrections: bool,
    ) -> "Law":
        names = ("Tc", "c1", "omega", "c2", *(f"c2_{k}" for k in range(2, observables + 1)))
        omega = Interval(*OMEGA_RANGE) if corrections else Interval(USUAL_OMEGA, USUAL_OMEGA)
        intervals = dict.fromkeys(names, Interval()) | {"omega": omega}
        spelling = {name.lower(): name for name in names} | {"t_c": "Tc", "c2_1": "c2"}
        seen = set()
        for given, ends in [*((n, (v, v)) for n, v in fix.items()), *bounds.items()]:
            if (name := spelling.get(str(given).lower())) is None:
                raise InputError(f"there is no parameter {given!r}; they are {', '.join(names)}")
            if name in seen:
                raise InputError(f"{name} is fixed or bounded twice")
            seen.add(name)
            intervals[name] = _interval(name, ends, given in fix)
        if not (corrections or intervals["omega"].fixed):
            raise InputError("omega is fitted only with corrections, so it takes no bounds here")
        return cls(names, tuple(intervals.values()), corrections)

    @property
    def free(self) -> list[int]:
        return [i for i, interval in enumerate(self.intervals) if not interval.fixed]

    def within(self, index: int, low: float, high: float) -> "Law":
        intervals = list(self.intervals)
        intervals[index] = Interval(low, high)
        return replace(self, intervals=tuple(intervals))

    def clip(self, p: Floats) -> Floats:
        return np.clip(p, [i.low for i in self.intervals], [i.high for i in self.intervals])


def _interval(name: str, ends: Bounds, fixed: bool) -> Interval:
    try:
        low, high = ends
        found = Interval(
            -math.inf if low is None else float(low), math.inf if high is None else float(high)
        )
    except (TypeError, ValueError):
        raise InputError(f"{name} needs a number to be fixed at, or two bounds") from None
    if fixed and not math.isfinite(found.low):
        raise InputError(f"{name} must be fixed at a finite number")
    if not (fixed or found.low < found.high):
        raise InputError(f"the lower bound of {name} must lie below the upper one")
    if name != "Tc" and max(found.low, -found.high) > LARGEST_EXPONENT:
        raise InputError(f"{name} must lie within ±{LARGEST_EXPONENT:g}")
    if name in ("c1", "omega") and found.high <= 0:
        raise InputError(f"{name} must be positive")
    return found


def scaling_variable(data: Observable, p: Floats) -> Floats:
    """X, in the units of the data."""
    return (data.T - p[TC]) * data.L ** p[C1]


class Rescaled:
    """Units in which the largest size has L = 1, T in [-1, 1] and an A of width 1.

    The optimisers see only θ, the free parameters in these units before their bijections.
    """

    def __init__(self, data: Data, law: Law) -> None:
        self.law, self.free = law, law.free
        largest = [each.full_curves()[-1] for each in data]
        T = data[0].T[largest[0]]
        self.L_unit = float(max(each.L[-1] for each in data))
        self.A_units = [float(np.ptp(e.A[rows])) for e, rows in zip(data, largest, strict=True)]
        self.origin, self.unit = np.zeros(len(law.names)), np.ones(len(law.names))
        self.origin[TC], self.unit[TC] = (T[0] + T[-1]) / 2, (T[-1] - T[0]) / 2
        self._fixed = np.array([interval.low for interval in law.intervals])
        self._intervals = [
            Interval(float((each.low - origin) / unit), float((each.high - origin) / unit))
            for each, origin, unit in zip(law.intervals, self.origin, self.unit, strict=True)
            if not each.fixed
        ]

    def theta(self, p: Floats) -> Floats:
        values = ((p - self.origin) / self.unit)[self.free]
        return np.array([i.theta(v) for i, v in zip(self._intervals, values, strict=True)])

    def parameters(self, theta: Floats) -> tuple[Floats, Floats]:
        """p, and the derivative of each free one by its θ."""
        p, slopes = self._fixed.copy(), np.empty(len(theta))
        for k, (i, interval) in enumerate(zip(self.free, self._intervals, strict=True)):
            value, slope = interval.value(float(theta[k]))
            p[i], slopes[k] = self.origin[i] + self.unit[i] * value, self.unit[i] * slope
        return p, slopes

    def precision(self) -> Floats:
        """Of a vague prior on each free p: uniform between two bounds, or else VAGUE units wide."""
        widths = [min((each.high - each.low) / math.sqrt(12), VAGUE) for each in self._intervals]
        return (widths * self.unit[self.free]) ** -2.0

    def covariance(self, of_free: ArrayLike) -> Floats:
        """That of the whole of p, with zeros for the fixed parameters."""
        whole = np.zeros((len(self.unit),) * 2)
        whole[np.ix_(self.free, self.free)] = of_free
        return whole

    def ln_L(self, L: Floats) -> Floats:
        return np.log(L / self.L_unit)

    def variables(self, p: Floats, k: int, T: Floats, ln_L: Floats) -> tuple[Floats, Floats]:
        """X and L^(-c2), given `ln_L`."""
        return (T - p[TC]) / self.unit[TC] * np.exp(p[C1] * ln_L), np.exp(-p[C2 + k] * ln_L)

    def chain(
        self,
        p: Floats,
        k: int,
        X: Floats,
        ln_L: Floats,
        by_X: Floats,
        by_ln_factor: Floats,
        by_omega: Floats | float = 0.0,
    ) -> Floats:
        """From each point's derivatives by those variables, its derivatives by the free p."""
        by_p = np.zeros((len(p), len(X)))
        by_p[TC] = -by_X * np.exp(p[C1] * ln_L) / self.unit[TC]
        by_p[C1] = by_X * X * ln_L
        by_p[OMEGA] = by_omega
        by_p[C2 + k] = -by_ln_factor * ln_L
        return by_p[self.free]
