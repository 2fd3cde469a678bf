"""Derivatives and integrals of rows y(x) that may be noisy, and may have kinks or jumps.

Each comes from a polynomial through the neighbouring rows of one smooth stretch: as many as the
noise lets it follow. The result is a matrix acting on y, so errors propagate exactly.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.polynomial import polyvander
from scipy.ndimage import percentile_filter
from scipy.special import chdtri

from holohybrid.arrays import Flags, Floats, Integers
from holohybrid.thermo.correlations import highest_difference

TERMS = 10  # of the longest polynomial
WINDOWS = (12, 16, 22, 30, 42, 60, 85, 120, 170, 240)  # rows in a fit
INTERPOLATING_TERMS = (4, 6, 8, TERMS)
SMOOTHING_TERMS = (4, 6, 8)
STENCIL = 9  # rows in a difference that sees only noise
NEIGHBOURS = 41  # differences in a local estimate of the noise
UNLIKELY = 0.01  # the p-value below which a polynomial does not follow the rows
SIGNIFICANT = 25  # the fall in chi² that establishes a break
TIED = 12  # the rise in chi² that excludes another place for it
SHORTEST = 4  # rows in a stretch


class Break(NamedTuple):
    """The first row of a new stretch, and the range of rows in which that may lie."""

    row: int
    earliest: int
    latest: int


class Linear(NamedTuple):
    """Estimates `matrix @ y`, and their errors of truncation."""

    matrix: Floats
    truncation: Floats


def stretches(size: int, breaks: list[Break]) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *sorted(b.row for b in breaks), size])]


def differences(x: Floats, breaks: list[Break]) -> tuple[Integers, Floats]:
    """Rows and unit weights that cancel anything smooth, and span no break."""
    rows = sliding_window_view(np.arange(len(x)), STENCIL)
    for each in breaks:
        rows = rows[(rows[:, 0] >= each.row) | (rows[:, -1] < each.row)]
    if not len(rows):  # every stretch is short, and any difference overstates the noise
        return differences(np.arange(len(x), dtype=float), [])
    return rows, highest_difference(x[rows])


def scatter(
    x: Floats, y: Floats, shapes: list[Floats], breaks: list[Break]
) -> tuple[Floats, Floats]:
    """The noise of each row, and what it would be if all rows were as quiet as the quietest.

    It is a multiple of the first shape, or of another that fits clearly better, except where the
    rows scatter much more.
    """
    rows, weights = differences(x, breaks)
    seen = np.sum(weights * y[rows], axis=1)
    sizes = np.abs(seen) + 1e-15 * np.abs(y[rows]).max(axis=1) + 1e-100
    ratios = [sizes / np.linalg.norm(weights * shape[rows], axis=1) for shape in shapes]
    spreads = np.array([np.abs(np.log(r / np.median(r) + 1e-300)).mean() for r in ratios])
    spreads[1:] *= 1 + 2 / np.sqrt(len(rows))
    # Noise makes the differences alternate in sign. If they do not, they only show the curve.
    best = np.argmin(spreads) if np.sum(seen[1:] * seen[:-1] <= 0) > len(rows) / 4 else 0
    local = percentile_filter(ratios[best], 68, NEIGHBOURS)
    # Neighbouring differences share their rows, so this level is uncertain, and is raised.
    level = np.quantile(ratios[best], 0.68) * (1 + 2 / np.sqrt(len(rows)))
    local = np.interp(np.arange(len(x)), rows[:, STENCIL // 2], local)
    noise = np.where(local > 1.3 * level, local, np.minimum(level, 3 * local))
    return noise * shapes[best], local.min() * shapes[best]


def likeliest_break(x: Floats, y: Floats, noise: Floats, known: list[Break]) -> tuple[float, Break]:
    """Where two cubics most outdo one polynomial with as many terms, and by how much chi²."""
    best = (-np.inf, Break(0, 0, 0))
    for part in stretches(len(x), known):
        length = part.stop - part.start
        gaps = np.arange(part.start + SHORTEST, part.stop - SHORTEST + 1)
        for size in (size for size in WINDOWS[::2] if size <= length):
            rows = _windows(gaps, size, part)
            single = _misfit(x[rows], y[rows], noise[rows], None)
            split = _misfit(x[rows], y[rows], noise[rows], rows >= gaps[:, None])
            gain = (single - split) / np.maximum(1, split / (size - 8))
            if size > WINDOWS[0]:  # from afar, a crossover looks like a break too
                gain[split > chdtri(size - 8, UNLIKELY)] = -np.inf
            if gain.max() > best[0]:
                window = rows[np.argmax(gain)]
                best = (float(gain.max()), _locate(x, y, noise, window))
    return best


def estimate(
    x: Floats, y: Floats, noise: Floats, breaks: list[Break], at: Integers, moments: Floats
) -> Linear:
    """Linear functionals of the curve near the rows `at`, from their values on (x - x[at])^k."""
    matrix, truncation = np.zeros((len(at), len(x))), np.zeros(len(at))

    def adopt(which: Integers, rows: Integers, weights: Floats, omitted: Floats, ok: Flags) -> None:
        matrix[which[ok]], truncation[which[ok]] = 0, omitted[ok]
        matrix[which[ok, None], rows[ok]] = weights[ok]

    for part in stretches(len(x), breaks):
        here = np.flatnonzero((at >= part.start) & (at < part.stop))
        length = part.stop - part.start
        # Interpolation serves where the rows are too exact for any fit to follow them.
        least = np.full(len(here), np.inf)
        for size in np.unique(np.minimum(INTERPOLATING_TERMS, length)):
            rows = _windows(at[here], size, part)
            weights, _, _ = _expansion(x, y, noise, rows, at[here], moments[here])
            fitted = weights.sum(axis=2)
            omitted = np.abs(np.einsum("frk,fr->fk", weights[:, :, -2:], y[rows])).sum(axis=1)
            error = np.hypot(omitted, np.linalg.norm(fitted * noise[rows], axis=1))
            adopt(here, rows, fitted, omitted, error < least)
            least = np.minimum(least, error)
        least[:] = np.inf
        follows = np.ones((len(SMOOTHING_TERMS), len(here)), dtype=bool)
        for size in np.unique(np.minimum(WINDOWS, length)) if length > TERMS else []:
            live = np.flatnonzero(follows.any(axis=0))
            rows = _windows(at[here[live]], size, part)
            weights, pulls, rest = _expansion(
                x, y, noise, rows, at[here[live]], moments[here[live]]
            )
            for ok, count in zip(follows, SMOOTHING_TERMS, strict=True):
                # If the last term that is kept is already lost in the noise, the bias is small.
                ok[live] &= (pulls[:, count - 1 : count + 2] ** 2).sum(axis=1) < chdtri(3, UNLIKELY)
                misfit = rest + (pulls[:, count:] ** 2).sum(axis=1)
                ok[live] &= misfit < 1.5 * chdtri(size - count, UNLIKELY)
                fitted = weights[:, :, :count].sum(axis=2)
                error = np.linalg.norm(fitted * noise[rows], axis=1)
                better = ok[live] & (error < least[live])
                least[live[better]] = error[better]
                omitted = np.einsum("frk,fr->f", weights[:, :, count : count + 2], y[rows])
                adopt(here[live], rows, fitted, np.abs(omitted) / 2, better)
    return Linear(matrix, truncation)


def _windows(centres: Integers, size: int, part: slice) -> Integers:
    first = np.clip(centres - size // 2, part.start, part.stop - size)
    return first[:, None] + np.arange(size)


def _expansion(
    x: Floats, y: Floats, noise: Floats, rows: Integers, at: Integers, moments: Floats
) -> tuple[Floats, Floats, Floats]:
    """In the polynomials that are orthogonal on each window: the weights on y of each one's share
    of the functional, its coefficient in standard errors, and the chi² that is left."""
    count = min(TERMS, rows.shape[1])
    offsets = x[rows] - x[at, None]
    reach = np.abs(offsets).max(axis=1, keepdims=True) + 1e-300
    Q, R = np.linalg.qr(polyvander(offsets / reach, count - 1) / noise[rows][..., None])
    scaled = moments[:, :count] / reach ** np.arange(count)
    shares = np.linalg.solve(R.mT, scaled[..., None])
    centred = (y[rows] - y[at, None]) / noise[rows]
    pulls = np.einsum("frk,fr->fk", Q, centred)
    rest = np.sum((centred - np.einsum("frk,fk->fr", Q, pulls)) ** 2, axis=1)
    return Q * shares.mT / noise[rows][..., None], pulls, rest


def _misfit(x: Floats, y: Floats, noise: Floats, later: Flags | None) -> Floats:
    """chi² in each window of one polynomial, or of a cubic on either side of a break."""
    u = (x - x.mean(axis=1, keepdims=True)) / np.ptp(x, axis=1, keepdims=True)
    basis = polyvander(u, 7)
    if later is not None:
        basis[..., 4:] = basis[..., :4] * later[..., None]
    Q, pulls = np.linalg.qr(basis / noise[..., None]).Q, (y / noise)[..., None]
    return np.sum((pulls - Q @ (Q.mT @ pulls)) ** 2, axis=(1, 2))


def _locate(x: Floats, y: Floats, noise: Floats, window: Integers) -> Break:
    gaps = window[SHORTEST : len(window) - SHORTEST + 1]
    rows = np.broadcast_to(window, (len(gaps), len(window)))
    split = _misfit(x[rows], y[rows], noise[rows], rows >= gaps[:, None])
    tied = gaps[split <= split.min() + TIED * max(1, split.min() / (len(window) - 8))]
    return Break(int(gaps[np.argmin(split)]), int(tied[0]), int(tied[-1]))
