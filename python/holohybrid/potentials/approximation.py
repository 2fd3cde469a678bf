"""Turn any smooth function V(phi) into the piecewise form, to rounding accuracy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray

from holohybrid.arrays import Extended, Floats, chebyshev_fit, chebyshev_to_powers
from holohybrid.errors import InputError
from holohybrid.potentials.piecewise import Potential

# Takes extended-precision arguments, and answers in whatever precision it has.
Function = Callable[[Extended], NDArray[np.floating[Any]]]

PHI_LIMIT = 30.0
DEGREE = 12
WIDEST, NARROWEST = 0.5, 1e-6
NARROWEST_AT_FIXED_POINT = 2.0**-9  # below this, V'' there would be mostly noise
MOST_PIECES = 4000
LARGEST = 1e100
FLAT = 1e-4  # where V'/V and V''/V are both below this, the flow all but stops


class _Piece(NamedTuple):
    end: float
    centre: float
    coefficients: Floats


def approximate(V: Function, phi_max: float = PHI_LIMIT, delta: float | None = None) -> Potential:
    """V on [0, phi_max], or as far as it stays finite, smooth and not flat.

    Pass `delta` where V''(0) is known exactly by construction.
    """
    with np.errstate(all="ignore"):
        first = _uv_piece(V, phi_max)
        if delta is not None:
            first.coefficients[2] = delta * (delta - 4) / 2
        pieces = [first, *_cover(V, first.end, phi_max, until_minimum=True)]
        phi_min = _first_minimum(pieces)
        if phi_min is not None:
            bottom = _ir_piece(V, phi_min)
            phi_min = bottom.centre
            start = 2 * phi_min - bottom.end
            starts = [0.0] + [piece.end for piece in pieces[:-1]]
            pieces = [piece for piece, left in zip(pieces, starts, strict=True) if left < start]
            pieces[-1] = pieces[-1]._replace(end=start)
            pieces.append(bottom._replace(end=min(bottom.end, max(phi_max, phi_min))))
            pieces += _cover(V, bottom.end, phi_max, until_minimum=False)
    ends, centres, coefficients = zip(*pieces, strict=True)
    return Potential(np.array([0.0, *ends]), np.array(centres), np.array(coefficients), phi_min)


def _fit(V: Function, centre: float, radius: float) -> Floats | None:
    """The coefficients of V about `centre`, or None if one polynomial does not resolve it."""
    nodes, fit, evaluate = chebyshev_fit(DEGREE, 32)
    values = V(centre + radius * nodes)
    if not np.all(np.abs(values) < LARGEST):
        return None
    series = fit @ (values - values[0])
    misfit = np.abs(evaluate @ series - (values - values[0])).max()
    series[0] += values[0]
    size = 3 + np.abs(values).max() + abs(series[1]) * centre / radius  # the last: rounding of phi
    # Narrow pieces may miss by more, so that noise and kinks end the halving.
    if misfit > 30 * np.finfo(values.dtype).eps * size * max(1, 0.02 / radius) ** 2:
        return None
    powers = chebyshev_to_powers(DEGREE, 0) @ series / radius ** np.arange(DEGREE + 1)
    return np.asarray(powers, dtype=float)


def _cover(V: Function, start: float, stop: float, until_minimum: bool) -> list[_Piece]:
    pieces: list[_Piece] = []
    width = WIDEST
    while start < stop and width >= NARROWEST and len(pieces) < MOST_PIECES:
        end = stop if stop - start < 1.25 * width else start + width
        centre = (start + end) / 2
        coefficients = _fit(V, centre, end - centre)
        if coefficients is None:
            width /= 2
            continue
        if np.all(np.abs(coefficients[1:3]) < FLAT * abs(coefficients[0])):
            break
        pieces.append(_Piece(end, centre, coefficients))
        if until_minimum and polynomial.polyval(end - centre, polynomial.polyder(coefficients)) > 0:
            break
        start, width = end, min(2 * width, WIDEST)
    return pieces


def _about(V: Function, point: float, radius: float) -> _Piece | None:
    """The widest piece that is centred on a fixed point."""
    while radius >= NARROWEST_AT_FIXED_POINT:
        coefficients = _fit(V, point, radius)
        if coefficients is not None:
            return _Piece(point + radius, point, coefficients)
        radius /= 2
    return None


def _uv_piece(V: Function, phi_max: float) -> _Piece:
    radius = min(WIDEST / 2, phi_max)
    piece = _about(V, 0.0, radius)
    while piece is None and radius >= NARROWEST_AT_FIXED_POINT:  # V may exist for phi > 0 only
        if (one_sided := _fit(V, radius, radius)) is not None:
            shifted = np.polynomial.Polynomial(one_sided)(np.polynomial.Polynomial([-radius, 1]))
            piece = _Piece(radius, 0.0, np.pad(shifted.coef, (0, DEGREE + 1 - len(shifted.coef))))
        radius /= 2
    if piece is None:
        raise InputError("V is not finite and smooth at phi = 0, so it has no AdS maximum there")
    check_maximum(piece.coefficients[0], piece.coefficients[1], tolerance=1e-9)
    mass_squared = 2 * piece.coefficients[2]
    if not -4 + 1e-6 < mass_squared < -1e-6:
        raise InputError(
            f"V''(0) = {round(mass_squared, 7) + 0:g}, but an AdS maximum with 2 < Delta < 4 "
            "needs -4 < V''(0) < 0"
        )
    piece.coefficients[:2] = -3, 0
    return piece


def check_maximum(value: float, slope: float, tolerance: float) -> None:
    """Refuse a V(0) or V'(0) that the UV fixed point does not allow."""
    if abs(value + 3) > tolerance:
        hint = " (from Gubser and Nellore's units, use V(2*phi)/4)" if round(value) == -12 else ""
        raise InputError(f"V(0) = {value + 0:.10g}, but the AdS maximum needs V(0) = -3{hint}")
    if abs(slope) > tolerance:
        raise InputError(f"V'(0) = {slope:.3g}, but the AdS maximum at phi = 0 needs V'(0) = 0")


def _first_minimum(pieces: list[_Piece]) -> float | None:
    start = 0.0
    for end, centre, coefficients in pieces:
        width = end - start
        slope = polynomial.polyder(coefficients) * width ** np.arange(DEGREE)
        if abs(slope[0]) <= np.abs(slope[1:]).sum():
            roots = polynomial.polyroots(polynomial.polytrim(slope, 1e-15 * np.abs(slope).max()))
            zeros = centre + width * roots[roots.imag == 0].real
            zeros = zeros[(zeros > max(start - 1e-9, NARROWEST)) & (zeros < end + 1e-9)]
            if zeros.size:
                return float(zeros.min())
        start = end
    return None


def _ir_piece(V: Function, phi_min: float) -> _Piece:
    for _ in range(3):  # Newton's method for V' = 0
        piece = _about(V, phi_min, min(WIDEST, phi_min) / 2)
        if piece is None or piece.coefficients[2] < FLAT / 10 * abs(piece.coefficients[0]):
            raise InputError(
                f"V' vanishes at phi = {phi_min:.6g}, but that is no smooth minimum with V'' > 0"
            )
        radius, series = piece.end - phi_min, piece.coefficients
        phi_min -= series[1] / (2 * series[2])
    return _Piece(
        float(phi_min + radius), float(phi_min), np.where(np.arange(DEGREE + 1) == 1, 0, series)
    )
