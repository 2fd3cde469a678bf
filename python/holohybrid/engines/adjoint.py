"""Exact derivatives of ln T and ln S with respect to V, by running the kernel's steps backwards.

One reverse pass gives the derivatives for every piece of V at once. It carries the cotangents of
(y, X, q) for two outputs: ln Lambda, and I at the boundary.
"""

import math

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.engines import kernel
from holohybrid.engines.branes import Outcome
from holohybrid.engines.kernel import (
    _A,
    _B,
    _C,
    Pieces,
    _advance,
    _compiled,
    _curvature,
    _inlined,
    _potential,
    _rates,
    _set_row,
    _stages,
    _uv_exponent,
)


@_inlined
def _deposit(into: Floats, x: float, V: float, dV: float, of_V: float, of_dV: float) -> None:
    """Add the effect of V -> V (1 + x^n) for each n, given the cotangents of V and V'."""
    power, slope = 1.0, 0.0
    for n in range(len(into)):
        into[n] += (of_V * V + of_dV * dV) * power + of_dV * V * slope
        power, slope = power * x, (n + 1) * power


@_inlined
def _reverse_step(
    pieces: Pieces,
    piece: int,
    row: Floats,
    k: Floats,
    d_state: Floats,
    d_stage: Floats,
    d_V: Floats,
) -> int:
    """Pull `d_state` from the end of a taped step to its start; add that step's share to d_V."""
    state, origin, h, nu = (row[0], row[1], row[2], row[3]), row[5], row[6], _uv_exponent(pieces)
    V, dV, piece = _potential(pieces, piece, origin, state[0])
    _set_row(k, 0, _rates(V, dV, state[1], state[2]))
    piece = _stages(pieces, piece, origin, state, h, nu, k)
    for i in range(11, -1, -1):
        y, X, q, _ = _advance(state, h / nu, _A[i], k, i)
        V, dV, piece = _potential(pieces, piece, origin, y)
        d2V, x = _curvature(pieces, piece, origin, y), (origin - pieces[1][piece]) + y
        weight = h / nu / (1 - _C[i] * h)
        for out in range(2):
            # The cotangents of this stage's four rates, the second divided by q.
            r_y, r_X, r_q = (
                _B[i] * d_state[out, 0],
                _B[i] * d_state[out, 1],
                _B[i] * d_state[out, 2],
            )
            for j in range(i + 1, 12):
                r_y += _A[j, i] * d_stage[out, j, 0]
                r_X += _A[j, i] * d_stage[out, j, 1]
                r_q += _A[j, i] * d_stage[out, j, 2]
            r_y, r_X, r_q, r_I = r_y * weight, r_X * weight / q, r_q * weight, _B[i] * weight * out
            of_V = 4 / 3 * (r_X * X - r_q)
            _deposit(d_V[out, piece], x, V, dV, of_V, r_X)
            d_stage[out, i, 0] = of_V * dV + r_X * d2V
            d_stage[out, i, 1] = r_y + 4 / 3 * (r_X * V - r_q * q * X) + 2 * X * r_I
            d_stage[out, i, 2] = -r_X * (dV + 4 / 3 * V * X) / q - r_q * (4 + 2 / 3 * X * X)
    for out in range(2):
        for i in range(12):
            for n in range(3):
                d_state[out, n] += d_stage[out, i, n]
    return piece


@_inlined
def _to_plane(d: Floats) -> None:
    """From derivatives of ln Lambda and of I - (3/2) ln(-V_H), to those of ln T and ln(S/T³)."""
    for n in range(d.shape[1]):
        d[0, n], d[1, n] = -d[0, n] - 2 / 3 * d[1, n], 2 * d[1, n]


@_compiled
def differentiate(
    pieces: Pieces, tolerance: float, terms: int, stride: float, origins: Floats, y_H: Floats
) -> tuple[Floats, Floats]:
    """The two arrays of `flows.sensitivities`; zero for a horizon that gives no state."""
    d_horizon = np.zeros((len(y_H), 2))
    d_V = np.zeros((len(y_H), 2, len(pieces[1]), terms))
    tape = np.empty((kernel.MOST_STEPS, kernel.TAPED))
    k, d_stage = np.empty((12, 4)), np.empty((2, 12, 3))
    nu = _uv_exponent(pieces)
    for b in range(len(y_H)):
        outcome, _, _, rows = kernel.integrate(pieces, origins[b], y_H[b], tolerance, tape, stride)
        if outcome != Outcome.OK.value:
            continue
        # ln Lambda = a + ln(source)/nu, and V (1 + c phi²) changes nu by 3c/(2 - nu).
        phi, X = tape[rows - 1, 0], tape[rows - 1, 1]
        mode = (4 - nu) * phi + X
        d_state = np.zeros((2, 3))
        d_state[0, 0], d_state[0, 1] = (4 - nu) / (nu * mode), 1 / (nu * mode)
        by_nu = (2 / (4 - 2 * nu) - phi / mode - math.log(mode / (4 - 2 * nu)) / nu) / nu
        d_V[b, 0, 0, 2] = by_nu * 3 / (2 - nu)

        piece = 0
        for row in range(rows - 2, -1, -1):
            piece = _reverse_step(pieces, piece, tape[row], k, d_state, d_stage, d_V[b])

        # The start, to first order in a: X = -3V'/4V, y = y_H + aX, q = -4aV/3 and I = aX².
        a, origin = tape[0, 4], origins[b]
        V, dV, piece = _potential(pieces, piece, origin, y_H[b])
        d2V, X = _curvature(pieces, piece, origin, y_H[b]), -0.75 * dV / V
        x_H = (origin - pieces[1][piece]) + y_H[b]
        for out in range(2):
            of_X = d_state[out, 1] + a * (d_state[out, 0] + 2 * X * out)
            of_V, of_dV = -of_X * X / V - 4 / 3 * a * d_state[out, 2], -0.75 * of_X / V
            _deposit(d_V[b, out, piece], x_H, V, dV, of_V, of_dV)
            d_horizon[b, out] = d_state[out, 0] + of_V * dV + of_dV * d2V

        # ln T = ln(-V_H) - 2I/3 - ln Lambda and ln(S/T³) = 2I - 3 ln(-V_H), up to constants.
        _deposit(d_V[b, 1, piece], x_H, V, dV, -1.5 / V, 0.0)
        d_horizon[b, 1] -= 1.5 * dV / V
        _to_plane(d_horizon[b : b + 1].T)
        _to_plane(d_V[b].reshape(2, -1))
    return d_horizon, d_V
