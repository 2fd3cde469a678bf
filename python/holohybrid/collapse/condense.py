"""Replace a dense curve by a short one that tells a smooth model the same.

In a narrow bin of T, the weights 1/dA² define a measure. Put two points at the nodes of its Gauss
rule, with the rule's weights, on the straight line fitted to the bin. For a model that is straight
across the bin, χ² changes by a constant. The model's curvature drops out too, since the quadratic
orthogonal polynomial vanishes at the nodes. The new points' errors are independent.
"""

from dataclasses import replace

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.collapse.data import Observable


def condensed(data: Observable, bins: int | None = None) -> Observable:
    """At most 4 `bins` points a size. A size that has no more than that is kept as it is."""
    bins = bins or int(np.clip(256 // len(data.sizes), 16, 64))
    parts = []
    for rows in data.curves():
        curve = data.T[rows], data.A[rows], data.dA[rows]
        T, A, dA = curve if len(curve[0]) <= 4 * bins else _gauss_points(*curve, bins)
        parts.append([np.full_like(T, data.L[rows.start]), T, A, dA])
    L, T, A, dA = np.concatenate(parts, axis=1)
    return replace(data, L=L, T=T, A=A, dA=dA)


def _gauss_points(T: Floats, A: Floats, dA: Floats, bins: int) -> tuple[Floats, Floats, Floats]:
    # Edges of both kinds, so that no bin is wide and none is crowded.
    even, crowded = np.linspace(T[0], T[-1], bins + 1), T[np.arange(bins) * len(T) // bins]
    first = np.unique(np.searchsorted(T, np.append(even[:-1], crowded)))
    counts = np.diff(first, append=len(T))
    weights = (dA.min() / dA) ** 2
    total = np.add.reduceat(weights, first)

    def mean(values: Floats) -> Floats:
        return np.add.reduceat(weights * values, first) / total

    centre = mean(T)
    offset = T - np.repeat(centre, counts)
    spread = np.sqrt(mean(offset**2))
    wide = spread > 1e-9 * (T[-1] - T[0])  # the others repeat one T, and become one point
    z = offset / np.repeat(np.where(wide, spread, np.inf), counts)
    half_skew = mean(z * z * z)[:, None] / 2
    nodes = half_skew + np.hypot(half_skew, 1) * [-1, 1]
    shares = np.where(wide[:, None], 1 / (1 + nodes**2), [1, 0])
    kept = shares > 0
    return (
        (centre[:, None] + spread[:, None] * nodes)[kept],
        (mean(A)[:, None] + mean(z * A)[:, None] * nodes)[kept],
        dA.min() / np.sqrt((total[:, None] * shares)[kept]),
    )
