"""The entropy from the pressure, the energy density e or the trace anomaly I = e - 3p."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.polynomial.polynomial import polyvander
from scipy.ndimage import maximum_filter1d
from scipy.special import exprel

from holohybrid.arrays import Floats, Integers
from holohybrid.errors import InputError
from holohybrid.thermo.entropy import local_fits
from holohybrid.thermo.entropy.measured import Measured
from holohybrid.thermo.entropy.stretches import Arranged, arrange

BIAS = 0.3  # of a smoothed derivative, as a share of its statistical error
LEAST_ERROR = 1e-8

_ENTHALPY = {"ep": (1, 1), "Ip": (1, 4), "eI": (4 / 3, -1 / 3)}  # TS, from two quantities
_PRESSURE = {"ep": (0, 1), "Ip": (0, 1), "eI": (1 / 3, -1 / 3)}


class Anchor(NamedTuple):
    """The pressure at one temperature."""

    T: float
    P: float
    error: float = 0.0


class Derived(NamedTuple):
    S: Measured
    rows: Integers
    remarks: list[str]


def combine(T: Floats, given: dict[str, Measured]) -> Measured:
    """S from two of e, p and I. Their errors add linearly, which covers any correlation."""
    name = "".join(given)
    S, P = (_sum(given, weights) for weights in (_ENTHALPY[name], _PRESSURE[name]))
    S = S.times(1 / T)
    if len(T) > 1 and (S.values > 0).all():
        # A column in another unit, or of another quantity, breaks dP = S dT.
        path = np.argsort(S.values)
        TS = (T * S.values)[path]
        steps = TS[:-1] * exprel(np.diff(np.log(TS))) * np.diff(np.log(T[path]))
        rise, ends = P.values[path[-1]] - P.values[path[0]], path[[0, -1]]
        slack = 0.25 * np.abs(steps).sum() + (0 if P.errors is None else 4 * P.errors[ends].sum())
        if abs(rise - steps.sum()) > slack:
            raise InputError(
                f"{' and '.join(given)} contradict dP = S dT: P rises by {rise:.3g}, and S gives "
                f"{steps.sum():.3g}; check the names and units of these columns"
            )
    return S


def derive(
    quantity: str, T: Floats, given: Measured, anchor: Anchor | None, labels: list[str]
) -> Derived:
    """S from p alone, or from e or I and an anchor, with its covariance. `labels` name the rows."""
    curve, remarks = arrange(quantity, T, given, labels)
    rows = curve.rows
    T, labels = T[rows], [labels[i] for i in rows]
    if anchor is None:
        ratio, covariance = _differentiate(curve)
        remarks.append("S = dp/dT")
    else:
        ratio, covariance = _integrate(quantity, curve, anchor)
        remarks.append(f"S comes from an integral of {quantity}")
    if curve.noise.estimated:
        remarks.append(f"the errors of S follow from the scatter of {quantity}")
    covariance += np.diag((LEAST_ERROR * ratio) ** 2)
    errors = np.sqrt(np.diag(covariance))
    if (vague := (ratio <= errors) & (ratio > -3 * errors)).any():
        raise InputError(
            f"{labels[np.argmax(vague)]}: {quantity} is too noisy or too sparse there to give "
            "the entropy; remove such rows, or give s"
        )
    order = np.argsort(rows)
    return Derived(Measured(ratio, errors, covariance).times(T**3)[order], rows[order], remarks)


def _sum(given: dict[str, Measured], weights: tuple[float, float]) -> Measured:
    pairs = zip(given.values(), weights, strict=True)
    terms = [m.times(np.full(len(m.values), weight)) for m, weight in pairs]
    errors = [term.errors for term in terms if term.errors is not None]
    return Measured(terms[0].values + terms[1].values, np.sum(errors, axis=0) if errors else None)


def _differentiate(curve: Arranged) -> tuple[Floats, Floats]:
    """S/T³ = 4y + dy/dx, for y = P/T⁴ and x = ln T."""
    _, x, y, noise, breaks, turns = curve
    moments = np.zeros((len(x), local_fits.TERMS))
    moments[:, :2] = 4, 1
    matrix, truncation = local_fits.estimate(x, y, noise.rows, breaks, np.arange(len(x)), moments)
    ratio = matrix @ y
    # Smoothing leaves no variance in the rough directions, but it does leave some bias.
    own = maximum_filter1d(truncation, 3) ** 2 + BIAS**2 * (matrix**2 @ noise.rows**2)
    for _, earliest, latest in breaks:  # these rows may belong to the other phase
        own[earliest:latest] += (ratio[latest] - ratio[earliest - 1]) ** 2
    for row in turns:  # there S goes as a square root of T, which no polynomial follows
        distance = np.abs(np.arange(len(x)) - row + 0.5) + 0.5
        own += (np.ptp(ratio[row - 2 : row + 2]) / distance**4) ** 2
    return ratio, matrix @ noise.covariance @ matrix.T + np.diag(own)


def _integrate(quantity: str, curve: Arranged, anchor: Anchor) -> tuple[Floats, Floats]:
    """d(P/Tᵐ)/dx = y T⁴⁻ᵐ, with m = 1 for y = e/T⁴ and 4 for I/T⁴. Then S/T³ = y + m P/T⁴."""
    _, x, y, noise, breaks, turns = curve
    nearest = _anchor_row(curve, anchor.T)
    m, size, x = 1 if quantity == "e" else 4, len(x), x - np.log(anchor.T)
    # From each row, integrate to the middle of the gap on either side; from one, to the anchor.
    middles = (x[1:] + x[:-1]) / 2
    at = np.concatenate([np.arange(size - 1), np.arange(1, size), [nearest]])
    widths = np.concatenate([middles, middles, [0]]) - x[at]
    nodes, weights = leggauss(8)
    u = widths[:, None] * (nodes + 1) / 2
    weights = weights * widths[:, None] / 2 * np.exp((4 - m) * (x[at, None] + u))
    moments = np.einsum("fn,fnk->fk", weights, polyvander(u, local_fits.TERMS - 1))
    parts, truncation = local_fits.estimate(x, y, noise.rows, breaks, at, moments)

    def from_anchor(steps: Floats) -> Floats:
        sums = np.insert(np.cumsum(steps, axis=0), 0, 0, axis=0)
        return sums - sums[nearest]

    factor = m * np.exp((m - 4) * x)
    integral = from_anchor(parts[: size - 1] - parts[size - 1 : -1]) - parts[-1]
    matrix = np.eye(size) + factor[:, None] * integral
    shifts = [np.full(size, anchor.error / anchor.T**4)]
    for row, _, _ in breaks:  # a jump may lie anywhere in its gap, and a turn beyond it
        near = slice(row - 2, row + 2) if row in turns else slice(row - 1, row + 1)
        area = np.ptp(y[near]) * np.ptp(x[near]) * np.exp((4 - m) * x[row])
        shifts.append(from_anchor(area / np.sqrt(12) * (np.arange(1, size) == row)))
    missed = (truncation[: size - 1] + truncation[size - 1 : -1]) ** 2
    moves = factor * np.array(shifts)
    ratio = matrix @ y + factor * anchor.P / anchor.T**4
    # A fit works with ln S, in which a shift of P is not linear.
    own = factor**2 * np.abs(from_anchor(missed)) + (np.sum(moves**2, axis=0) / (2 * ratio)) ** 2
    return ratio, matrix @ noise.covariance @ matrix.T + moves.T @ moves + np.diag(own)


def _anchor_row(curve: Arranged, T: float) -> int:
    """The row nearest to T, on the one branch that has that temperature."""
    offsets = curve.x - np.log(T) if T > 0 else curve.x + np.inf
    branches = np.split(np.arange(len(offsets)), curve.turns)
    found = [b for b in branches if offsets[b].min() < 1e-9 and offsets[b].max() > -1e-9]
    if len(found) != 1:
        low, high = np.exp([curve.x.min(), curve.x.max()])
        where = "which several branches have" if found else f"outside the rows' {low:g} to {high:g}"
        raise InputError(f"the pressure is given at T = {T:g}, {where}; give it at another T")
    return int(found[0][np.argmin(np.abs(offsets[found[0]]))])
