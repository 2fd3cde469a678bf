"""A first fit from nothing, after a search for the Tc and c1 that lay each curve on the next."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.collapse.condense import condensed
from holohybrid.collapse.cuts import Cut
from holohybrid.collapse.data import Data, Observable, shortfall
from holohybrid.collapse.fits import Fit, Fitter
from holohybrid.collapse.law import C1, C2, TC, USUAL_OMEGA, Interval, Law, scaling_variable
from holohybrid.errors import InputError

C1_RANGE = (0.15, 4.0)
MOST_CURVES = 6
ZOOMS = 3


def first_fit(data: Data, cut: Cut, law: Law, fitter: Fitter) -> tuple[Cut, Fit]:
    """A window is placed by the parameters, so it is placed again until its points stay."""
    data = cut.of_sizes(data)
    p, counts = starting_values(data, law), None
    for _ in range(4):
        kept = (moved := replace(cut, p=p)).apply(data)
        if counts == (counts := [len(each) for each in kept]):
            break
        if message := shortfall(kept):
            raise InputError(f"inside the window of X = (T - Tc) L^c1, {message}")
        cut, fit = moved, fitter([condensed(each) for each in kept], law, p)
        p = fit.p
    for each in fit.data:
        if not each.overlaps(scaling_variable(each, p)):
            raise InputError(
                f"the sizes of {each.name} cover ranges of X = (T - Tc) L^c1 that do not overlap, "
                "so nothing ties them to one curve"
            )
    return (cut if np.isfinite([cut.low, cut.high]).any() else replace(cut, p=p)), fit


def starting_values(data: Data, law: Law) -> Floats:
    data = [_thinned(each) for each in data]
    T = np.sort(np.concatenate([each.T for each in data]))
    inside = np.interp(np.linspace(0, len(T) - 1, 33), np.arange(len(T)), T)
    beyond = np.ptp(T) * np.array([0.03, 0.1, 0.3])
    Tc = _allowed(np.concatenate([T[0] - beyond, inside, T[-1] + beyond]), law.intervals[TC])
    c1 = _allowed(np.geomspace(*C1_RANGE, 14), law.intervals[C1])
    for _ in range(1 + ZOOMS):
        Tcs, c1s = np.repeat(Tc, len(c1))[:, None], np.tile(c1, len(Tc))[:, None]
        found = [_mismatch(each, Tcs, c1s, law.intervals[C2 + k]) for k, each in enumerate(data)]
        best = int(np.argmin(sum(np.log(mismatch + 1e-12) for mismatch, _ in found)))
        i, j = divmod(best, len(c1))
        p = np.array([Tc[i], c1[j], USUAL_OMEGA, *(c2[best] for _, c2 in found)])
        Tc, c1 = _around(Tc, i), _around(c1, j)
    return law.clip(p)


def _thinned(data: Observable) -> Observable:
    curves = data.full_curves()
    chosen = np.unique(np.linspace(0, len(curves) - 1, MOST_CURVES).round().astype(int))
    return condensed(data.take(np.r_[*(curves[i] for i in chosen)]), bins=16)


def _allowed(values: Floats, interval: Interval) -> Floats:
    return np.unique(np.clip(values, interval.low, interval.high))


def _around(values: Floats, i: int) -> Floats:
    return np.unique(np.linspace(values[max(i - 2, 0)], values[min(i + 2, len(values) - 1)], 11))


def _mismatch(data: Observable, Tc: Floats, c1: Floats, bounds: Interval) -> tuple[Floats, Floats]:
    """For each trial, the share of the curves' variance that a collapse leaves, and the best c2.

    Each size is compared with its neighbours, interpolated at equal X. A trial pays for the points
    that it pushes out of the common range, or else curves that never meet would be perfect.
    """
    pairs = []
    for rows, others in pairwise(data.curves()):
        for one, other in ((rows, others), (others, rows)):
            ln_ratio = np.log(data.L[one.start] / data.L[other.start])
            T = Tc + (data.T[one] - Tc) * np.exp(c1 * ln_ratio)
            shared = ((data.T[other][0] <= T) & (data.T[other][-1] >= T)).astype(float)
            A = data.A[one] / (unit := np.abs(data.A[one]).max() or 1.0)
            B = shared * np.interp(T, data.T[other], data.A[other] / unit)
            count = shared.sum(axis=1)
            AA, AB, BB = shared @ A**2, B @ A, np.einsum("ij,ij->i", B, B)
            variance = AA - (shared @ A) ** 2 / np.maximum(count, 1)
            pairs.append((np.full_like(count, ln_ratio), count, AA, AB, BB, variance))
    ln_ratio, count, AA, AB, BB, variance = np.array(pairs).transpose(1, 0, 2)
    # A = B (L/L')^(-c2), so each pair's norms give a c2.
    ln_norms = np.log((AA + 1e-300) / (BB + 1e-300)) / 2
    c2 = -(count * ln_ratio * ln_norms).sum(0) / ((count * ln_ratio**2).sum(0) + 1e-300)
    c2 = np.clip(np.clip(c2, -10, 10), bounds.low, bounds.high)
    factor = np.exp(-c2 * ln_ratio)
    left = np.abs(AA - 2 * factor * AB + factor**2 * BB) / (np.abs(variance) + 1e-12)
    mean = (count * np.where(count > 2, np.minimum(left, 10), 1)).sum(0) + 1e-300
    return mean / (count.sum(0) + 1e-100) ** 3 * len(data) ** 2, c2
