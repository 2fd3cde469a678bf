"""The compiled integration of one brane.

With a = ln(Sigma/Sigma_H), X = dphi/da and q = g^aa, the equations of motion are

    q dX/da = V' + (4/3) V X,    dq/da = -(4/3) V - q (4 + (2/3) X²),    dI/da = X².

Each Dormand-Prince 8(5,3) step is taken in z = exp(-nu a), nu = 4 - Delta, rescaled to start at 1.
Near the boundary the solution is nearly a polynomial in z, so the steps there are long.
The state is (y, X, q, I) with y = phi - origin; the origin is the minimum of V while the flow is
close to it, and 0 afterwards, so that y keeps its relative accuracy at both fixed points.
"""

import math

import numpy as np
from numba import njit
from scipy.integrate import DOP853

from holohybrid.arrays import Floats, Integers
from holohybrid.compiling import compiled
from holohybrid.engines.branes import Outcome

MOST_STEPS = 200_000
TAPED = 7  # columns
LONGEST, DENSE = 1.4, 0.02  # steps in a: stable for e^(-4a), and short enough to interpolate

State = tuple[float, float, float, float]
Pieces = tuple[Floats, Floats, Floats]  # breaks, centres, coefficients

_A, _B, _C, _E3, _E5 = (
    np.ascontiguousarray(part) for part in (DOP853.A, DOP853.B, DOP853.C, DOP853.E3, DOP853.E5)
)
_compiled = compiled(
    nogil=True, no_cfunc_wrapper=True, error_model="numpy", fastmath={"contract", "arcp"}
)
_inlined = njit(inline="always")


@_inlined
def _set_row(table: Floats, row: int, values: tuple[float, ...]) -> None:
    """table[row] = values, for which Numba would spend seconds compiling an error message."""
    for j in range(len(values)):
        table[row, j] = values[j]


@_inlined
def _potential(pieces: Pieces, piece: int, origin: float, y: float) -> tuple[float, float, int]:
    """V and V' at origin + y, and the piece that holds it; the search starts from `piece`."""
    breaks, centres, c = pieces
    while piece > 0 and origin + y < breaks[piece]:
        piece -= 1
    while piece < len(centres) - 1 and origin + y > breaks[piece + 1]:
        piece += 1
    x = (origin - centres[piece]) + y
    V = dV = 0.0
    for k in range(c.shape[1] - 1, -1, -1):
        dV = dV * x + V
        V = V * x + c[piece, k]
    return V, dV, piece


@_inlined
def _rates(V: float, dV: float, X: float, q: float) -> State:
    return X, (dV + 4 / 3 * V * X) / q, -4 / 3 * V - q * (4 + 2 / 3 * X * X), X * X


@_inlined
def _advance(state: State, h: float, weights: Floats, k: Floats, stages: int) -> State:
    y = X = q = I = 0.0
    for j in range(stages):
        y += weights[j] * k[j, 0]
        X += weights[j] * k[j, 1]
        q += weights[j] * k[j, 2]
        I += weights[j] * k[j, 3]
    return state[0] + h * y, state[1] + h * X, state[2] + h * q, state[3] + h * I


@_inlined
def _squared(error: State, scale: State) -> float:
    y, X, q, I = error[0] / scale[0], error[1] / scale[1], error[2] / scale[2], error[3] / scale[3]
    return y * y + X * X + q * q + I * I


@_inlined
def _leave_horizon(V: float, dV: float, d2V: float, y: float) -> tuple[float, State]:
    """A small a and the state there, from the series about the regular singular point a = 0."""
    q1 = -4 / 3 * V
    X0 = dV / q1
    X1 = (d2V + 4 / 3 * dV * X0) * X0 / (2 * q1)
    q2 = -2 / 3 * dV * X0 - q1 * (2 + X0 * X0 / 3)
    a = 3e-5 / (1 + abs(d2V / q1) + X0 * X0)
    return a, (y + a * (X0 + a * X1 / 2), X0 + a * X1, a * (q1 + a * q2), a * X0 * (X0 + a * X1))


@_inlined
def _curvature(pieces: Pieces, piece: int, origin: float, y: float) -> float:
    _, centres, c = pieces
    d2V = 0.0
    for n in range(c.shape[1] - 1, 1, -1):
        d2V = d2V * ((origin - centres[piece]) + y) + n * (n - 1) * c[piece, n]
    return d2V


@_inlined
def _uv_exponent(pieces: Pieces) -> float:
    """nu = 4 - Delta."""
    mass_squared = 2 * pieces[2][0, 2]
    return float(-mass_squared / (2 + math.sqrt(4 + mass_squared)))


@_inlined
def _stages(
    pieces: Pieces, piece: int, origin: float, state: State, h: float, nu: float, k: Floats
) -> int:
    """Fill k[1:] for the step h from `state`, given k[0]."""
    for i in range(1, 12):
        stage = _advance(state, h / nu, _A[i], k, i)
        V, dV, piece = _potential(pieces, piece, origin, stage[0])
        rates, inverse_z = _rates(V, dV, stage[1], stage[2]), 1 / (1 - _C[i] * h)
        for j in range(4):
            k[i, j] = rates[j] * inverse_z
    return piece


@_compiled
def integrate(
    pieces: Pieces, origin: float, y_H: float, tolerance: float, tape: Floats, stride: float
) -> tuple[int, float, float, int]:
    """The outcome, ln T and ln S for the horizon phi_H = origin + y_H, and the rows taped.

    If `tape` has rows, (y, X, q, I, a, origin, h) is written to it at the start of each step, and
    at the end. No step in a is longer than `stride`.
    """
    breaks, _, c = pieces
    if not 0 <= origin + y_H <= breaks[-1]:
        return Outcome.OUTSIDE_POTENTIAL.value, np.nan, np.nan, 0
    V_H, dV, piece = _potential(pieces, 0, origin, y_H)
    if V_H >= 0:
        return Outcome.NO_HORIZON.value, np.nan, np.nan, 0
    if abs(dV) < 1e-290:
        return Outcome.FIXED_POINT.value, np.nan, np.nan, 0
    a, state = _leave_horizon(V_H, dV, _curvature(pieces, piece, origin, y_H), y_H)

    mass_squared, nu = 2 * c[0, 2], _uv_exponent(pieces)
    longest = -math.expm1(-nu * stride)
    h = nu * a
    k = np.empty((12, 4))
    fastest, rows = 0.0, 0
    for _ in range(MOST_STEPS):
        y, X, q, I = state
        V, dV, piece = _potential(pieces, piece, origin, y)
        rates = _rates(V, dV, X, q)
        _set_row(k, 0, rates)
        if len(tape):
            _set_row(tape, rows, (y, X, q, I, a, origin, h))

        phi, fastest = origin + y, max(fastest, abs(X))
        if phi <= 0:
            return Outcome.NEGATIVE_SOURCE.value, np.nan, np.nan, rows
        if phi > breaks[-1] or q <= 0 or abs(X) > 1e6:
            return Outcome.RUNAWAY.value, np.nan, np.nan, rows
        if abs(X) + abs(rates[1]) < 1e-9 * min(phi, fastest):
            return Outcome.OTHER_FIXED_POINT.value, np.nan, np.nan, rows
        nonlinearity = abs(dV / (mass_squared * phi) - 1) + phi * phi + X * X
        if (
            abs(1 - q) < 100 * tolerance
            and nonlinearity < max(tolerance * nu * nu, 2e-15)
            and (stride > DENSE or phi < 1e-10**nu)
        ):
            source = ((4 - nu) * phi + X) / (4 - 2 * nu)  # (Lambda e^-a)^nu, without the vev
            if source <= 0:
                return Outcome.NEGATIVE_SOURCE.value, np.nan, np.nan, rows
            log_Lambda = a + math.log(source) / nu
            log_T = math.log(-V_H / (3 * math.pi)) - 2 * I / 3 - log_Lambda
            return Outcome.OK.value, log_T, math.log(math.pi) - 3 * log_Lambda, rows + 1

        piece = _stages(pieces, piece, origin, state, h, nu, k)

        # Each error is measured by the shift in a, and so in ln T, that it would cause.
        speed, q_scale = abs(X) + 0.01 * abs(y), max(q, abs(V) / 3)
        scale = (speed, speed * q_scale / q, q_scale, 1 + 0.01 * I)
        zero = (0.0, 0.0, 0.0, 0.0)
        fifth = _squared(_advance(zero, h / nu, _E5, k, 12), scale)
        third = _squared(_advance(zero, h / nu, _E3, k, 12), scale)
        error = fifth / math.sqrt(fifth + 0.01 * third + 1e-300) / tolerance
        if error <= 1:
            a -= math.log1p(-h) / nu
            state = _advance(state, h / nu, _B, k, 12)
            rows += 1
            if state[0] < -origin / 2:
                state, origin = (origin + state[0], state[1], state[2], state[3]), 0.0
        growth = 0.85 / math.sqrt(math.sqrt(math.sqrt(error))) if error < 1e6 else 0.15
        h = min(h * min(growth, 5.0), longest)
        if h < 1e-15 * nu:
            return Outcome.RUNAWAY.value, np.nan, np.nan, rows
    return Outcome.STEP_LIMIT.value, np.nan, np.nan, rows


@_compiled
def shoot_many(
    pieces: Pieces, tolerance: float, origins: Floats, y_H: Floats
) -> tuple[Integers, Floats, Floats]:
    outcome = np.empty(len(y_H), np.int64)
    log_T, log_S = np.empty(len(y_H)), np.empty(len(y_H))
    no_tape = np.empty((0, TAPED))
    for i in range(len(y_H)):
        outcome[i], log_T[i], log_S[i], _ = integrate(
            pieces, origins[i], y_H[i], tolerance, no_tape, LONGEST
        )
    return outcome, log_T, log_S
