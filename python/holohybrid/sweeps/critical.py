"""The critical point between two theories of a family, by a root search in its parameter.

Along a branch, a first-order transition is a loop: T falls, rises and falls again. The loop closes
where the slope d ln T/dx has an extremum of height 0, so that c_s² touches 0. That height is smooth
in the parameter, and unlike c_s² it has no poles.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import brentq

from holohybrid.thermo.curve import Curve
from holohybrid.thermo.states import Thermodynamics

Family = Callable[[float], Thermodynamics]

HALVINGS = 5  # of the interval, to part a critical point from other changes of the transitions
TOLERANCE = 1e-9  # of the width that is left


@dataclass(frozen=True)
class Located:
    """The parameter's value, and the critical state."""

    value: float
    T: float
    S: float
    phi_H: float


@dataclass(frozen=True)
class _Shape:
    """How many loops a theory has, and its extremum of d ln T/dx that is nearest to 0."""

    loops: int
    height: float
    curve: Curve
    x: float


def sharp_kinds(kinds: Iterable[str]) -> list[str]:
    """Those with a latent heat. A critical point lies between two theories that differ in these."""
    return [kind for kind in kinds if kind in ("first_order", "hawking_page")]


def locate(theory: Family, low: float, high: float) -> list[Located]:
    """The critical points between two values of the parameter."""
    theory = cache(theory)
    found = (_closing(theory, *bracket) for bracket in _brackets(theory, low, high, HALVINGS))
    return [point for point in found if point is not None]


def _brackets(theory: Family, low: float, high: float, depth: int) -> Iterator[tuple[float, float]]:
    before, after = (sharp_kinds(t.kind for t in theory(end).transitions) for end in (low, high))
    if before != after and depth == 0:
        yield low, high
    elif before != after:
        yield from _brackets(theory, low, (low + high) / 2, depth - 1)
        yield from _brackets(theory, (low + high) / 2, high, depth - 1)


def _closing(theory: Family, low: float, high: float) -> Located | None:
    """None if no loop closes between the two values, or none does so in a stable phase."""
    # An end that counts as second order may lie on either side of the exact point, so step past it.
    width = high - low
    low, high = (
        end + step * any(each.kind == "second_order" for each in theory(end).transitions)
        for end, step in ((low, -width), (high, width))
    )
    fewest, most = sorted(_shape(theory(end)).loops for end in (low, high))

    def margin(value: float) -> float:
        shape = _shape(theory(value))
        return shape.height if shape.loops <= fewest else -shape.height

    if fewest == most:
        return None
    root = float(brentq(margin, low, high, xtol=TOLERANCE * width, disp=False))
    shape = _shape(theory(root))
    T, S = (float(np.exp(log(shape.x))) for log in (shape.curve.log_T, shape.curve.log_S))
    # The margin also changes sign where a loop leaves by the end of a branch.
    critical = [each.T_c for each in theory(root).transitions if each.kind == "second_order"]
    if not np.isclose(critical, T, rtol=1e-6, atol=0).any():
        return None
    return Located(root, T, S, float(shape.curve.coordinate.phi_H(shape.x)))


def _shape(theory: Thermodynamics) -> _Shape:
    loops, extrema = 0, []
    for curve in theory.curves:
        slope = curve.log_T.derivative()
        loops += len(np.unique(slope.roots(extrapolate=False))) // 2
        places = [curve.start, *slope.derivative().roots(extrapolate=False)]
        extrema += [(float(abs(slope(x))), curve, float(x)) for x in places if not np.isnan(x)]
    return _Shape(loops, *min(extrema, key=lambda extremum: extremum[0]))
