"""Minima of a piecewise potential, and the form that keeps V' accurate next to one."""

from dataclasses import replace

import numpy as np
from scipy.special import comb

from holohybrid.arrays import Floats
from holohybrid.potentials.piecewise import Potential


def shifted(coefficients: Floats, offset: Floats | float) -> Floats:
    """Polynomials, along the last axis, expanded about a point `offset` further on."""
    k = np.arange(coefficients.shape[-1])
    powers = np.asarray(offset)[..., None, None] ** np.maximum(k[:, None] - k, 0)
    return np.asarray((coefficients[..., None, :] @ (comb(k[:, None], k) * powers))[..., 0, :])


def fine_grid(potential: Potential, per_piece: int) -> Floats:
    pieces = len(potential.centres)
    steps = np.arange(1, pieces * per_piece + 1) / per_piece
    return np.asarray(np.interp(steps, np.arange(pieces + 1), potential.breaks))


def about_next_minimum(potential: Potential, start: float) -> Potential:
    """The same V, with a piece centred on `phi_min`: its first minimum past `start`, or None."""
    phi = fine_grid(potential, 16)
    slope = potential(phi, 1)
    found = np.flatnonzero((slope[:-1] < 0) & (slope[1:] >= 0) & (phi[:-1] >= start))
    if not found.size or phi[found[0]] < potential.breaks[1]:
        return replace(potential, phi_min=None)
    left, right = phi[found[0] : found[0] + 2]
    piece = int(np.searchsorted(potential.breaks, (left + right) / 2)) - 1
    centres, coefficients = potential.centres.copy(), potential.coefficients.copy()
    bottom = left + (right - left) / (1 - slope[found[0] + 1] / slope[found[0]])
    for _ in range(5):  # Newton's method for V' = 0
        series = shifted(potential.coefficients[piece], bottom - potential.centres[piece])
        centres[piece], coefficients[piece] = bottom, series
        bottom = min(max(bottom - series[1] / (2 * series[2]), left), right)
    coefficients[piece, 1] = 0
    return replace(
        potential, centres=centres, coefficients=coefficients, phi_min=float(centres[piece])
    )
