"""One branch of black branes, as a smooth curve ln T(x), ln S(x).

The coordinate x stretches both ends of the branch: phi_H = phi_min/(1 + e^-x) if V has a minimum,
and ln(1 + e^x) if not. A branch that does not start in the UV counts from its lowest horizon.
Chebyshev panels in x are halved until they resolve the engine's branes, so derivatives and
integrals along the curve need nothing from an engine but T and S.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PPoly
from scipy.special import expit

from holohybrid.arrays import Flags, Floats, chebyshev_fit, chebyshev_to_powers
from holohybrid.engines import builtin
from holohybrid.engines.branes import LARGEST_LOG, Branes, Engine, Outcome
from holohybrid.errors import SolverError
from holohybrid.potentials.piecewise import Potential

DEGREE = 15
TOLERANCE = 2e-12
FINEST_BRANE = 1e-12
MOST_PANELS = {True: 600, False: 80}  # for an accurate curve, and for a rough one
HOTTEST = -8.0


class NoBranchError(SolverError):
    """The potential has no usable branch of black branes."""


@dataclass(frozen=True)
class Coordinate:
    """The map between x and the horizon."""

    phi_min: float | None
    low: float = 0.0

    def _rise(self, x: ArrayLike) -> Floats:
        if self.phi_min is None:
            return np.asarray(np.logaddexp(0, x))
        return np.asarray((self.phi_min - self.low) * expit(x))

    def phi_H(self, x: ArrayLike) -> Floats:
        return self.low + self._rise(x)

    def gap(self, x: ArrayLike) -> Floats | None:
        return None if self.phi_min is None else self._rise(np.negative(x))

    def speed(self, x: Floats) -> Floats:
        """d phi_H/dx."""
        return np.asarray(expit(x) if self.phi_min is None else self._rise(x) * expit(-x))

    def of(self, phi_H: ArrayLike, gap: Floats | None = None) -> Floats:
        """x, which is NaN outside (low, phi_min)."""
        rise = np.subtract(phi_H, self.low)
        if self.phi_min is not None and gap is None:
            gap = np.subtract(self.phi_min, phi_H)
        with np.errstate(all="ignore"):
            x = rise + np.log(-np.expm1(-rise)) if gap is None else np.log(rise) - np.log(gap)
        return np.where(np.isfinite(x), x, np.nan)


@dataclass(frozen=True, eq=False)
class Sampler:
    """Branes by x."""

    engine: Engine
    potential: Potential
    coordinate: Coordinate
    tolerance: float

    def __call__(self, x: Floats) -> Branes:
        phi_H, gap = self.coordinate.phi_H(x), self.coordinate.gap(x)
        return self.engine.branes(self.potential, phi_H, gap=gap, tolerance=self.tolerance)


@dataclass(frozen=True, eq=False)
class Curve:
    """ln T and ln S against x. `error` estimates the largest absolute error in either."""

    branes: Sampler
    log_T: PPoly
    log_S: PPoly
    error: float
    broken_by: Outcome | None  # the outcome just past the cold end, if the branch stops short

    @property
    def coordinate(self) -> Coordinate:
        return self.branes.coordinate

    @property
    def potential(self) -> Potential:
        return self.branes.potential

    @property
    def start(self) -> float:
        return float(self.log_T.x[0])

    @property
    def end(self) -> float:
        return float(self.log_T.x[-1])

    def grid(self, per_panel: int = 32) -> Floats:
        """Values of x that resolve every feature of the curve."""
        edges = self.log_T.x
        steps = np.linspace(0, len(edges) - 1, (len(edges) - 1) * per_panel + 1)
        return np.asarray(np.interp(steps, np.arange(len(edges)), edges))

    def cs2(self, x: ArrayLike) -> Floats:
        """c_s² = d ln T/d ln S."""
        return np.asarray(self.log_T(x, 1) / self.log_S(x, 1))

    def representable(self, x: ArrayLike) -> Flags:
        """Whether T, S and their product are well inside the range of a double."""
        return np.asarray(np.abs(self.log_T(x)) + np.abs(self.log_S(x)) < LARGEST_LOG - 1)

    def plane(self, x: ArrayLike, derivative: int = 0) -> Floats:
        """The points (ln T, ln(S/T³)), along the last axis."""
        return plane(self.log_T(x, derivative), self.log_S(x, derivative))


def plane(log_T: Floats, log_S: Floats) -> Floats:
    return np.stack([log_T, log_S - 3 * log_T], axis=-1)


def trace(
    potential: Potential,
    include: ArrayLike = (),
    engine: Engine = builtin,
    tolerance: float = TOLERANCE,
    between: tuple[float, float] = (0.0, np.inf),
) -> Curve:
    """Follow the branch from the UV to its cold end, and at least over the x in `include`.

    For a later branch, `between` holds its lowest horizon and a bound on its highest.
    """
    coordinate = Coordinate(potential.phi_min, between[0])
    branes = Sampler(engine, potential, coordinate, max(tolerance / 100, FINEST_BRANE))
    start = float(np.min(np.append(np.subtract(include, 1), HOTTEST)))
    if (fixed_point := potential.ir_fixed_point) is None:
        end = float(coordinate.of(potential.phi_max)) - 1e-9
    else:  # T ~ gap^(1/(Delta_IR - 4)), and the cold end must lie well below any transition
        end = float(np.max(np.append(np.add(include, 6), max(20, 8 * (fixed_point["delta"] - 4)))))
    end = float(np.nanmin([end, coordinate.of(between[1]), 650]))
    broken_by = None
    while end > HOTTEST + 1:
        result = _resolve(branes, start, end, tolerance)
        if not isinstance(result, _Failure):
            return Curve(branes, *result, broken_by)
        end, broken_by = _last_state(branes, start, result.x), result.outcome
    reason = broken_by.message if broken_by else "V is known over too short a range"
    raise NoBranchError(f"no black branes near the UV fixed point: {reason}")


@dataclass(frozen=True)
class _Failure:
    x: float
    outcome: Outcome


def _resolve(
    sampler: Sampler, start: float, end: float, tolerance: float
) -> tuple[PPoly, PPoly, float] | _Failure:
    nodes, fit, _ = (part.astype(float) for part in chebyshev_fit(DEGREE, DEGREE + 1))
    edges = np.sinh(np.linspace(np.arcsinh(start), np.arcsinh(end), 11))
    left, width = edges[:-1], np.diff(edges)
    lefts: list[float] = []
    powers, error = [], 0.0
    while len(left):
        x = (left[:, None] + width[:, None] * (nodes + 1) / 2).ravel()
        branes = sampler(x)
        if (failed := np.isnan(branes.log_T)).any():
            first = np.argmin(np.where(failed, x, np.inf))
            return _Failure(x[first], Outcome(branes.outcome[first]))
        values = np.stack([branes.log_T, branes.log_S]).reshape(2, len(left), -1)
        series = values @ fit.T
        tail = np.abs(series[..., -2:]).max(axis=(0, 2))
        # Narrow panels may miss by more, so that the engine's own noise ends the halving.
        allowed = tolerance * np.maximum(1, 0.2 / width)
        allowed *= 1 + np.abs(values).max(axis=(0, 2)) / 10
        if sampler.coordinate.low:  # near its lowest horizon, a later branch magnifies that noise
            allowed *= 1 + 10 * np.exp(-left)
        done = (tail < allowed) | (len(lefts) + 2 * len(left) > MOST_PANELS[tolerance < 1e-8])
        scale = (2 / width[done, None]) ** np.arange(DEGREE + 1)
        powers.append(series[:, done] @ chebyshev_to_powers(DEGREE, -1).T * scale)
        lefts += list(left[done])
        error = max(error, tail[done].max(initial=0))
        left, width = left[~done], width[~done] / 2
        left, width = np.concatenate([left, left + width]), np.tile(width, 2)
    order = np.argsort(lefts)
    edges = np.append(np.sort(lefts), end)
    log_T, log_S = (PPoly(c[order, ::-1].T, edges) for c in np.concatenate(powers, axis=1))
    return log_T, log_S, error


def _last_state(sampler: Sampler, good: float, bad: float) -> float:
    """An x just short of the first horizon that gives no state."""
    for _ in range(4):
        x = np.linspace(good, bad, 17)
        first = 1 + np.argmax(np.append(np.isnan(sampler(x[1:-1]).log_T), True))
        good, bad = x[first - 1], x[first]
    return good - 0.01
