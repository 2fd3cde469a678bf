"""The potential that the shooting fit varies: g = ln(-V/3) as a B-spline on even knots."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.interpolate import BSpline
from scipy.special import factorial

from holohybrid.arrays import Floats
from holohybrid.potentials.minima import about_next_minimum, shifted
from holohybrid.potentials.piecewise import Potential

TERMS = 8  # of g on one piece: the degree is 7
V_TERMS = 12  # of the series of V = -3 exp(g)


def mass_term(delta: float) -> float:
    """g''(0)/2, from V''(0) = Delta (Delta - 4)."""
    return delta * (4 - delta) / 6


@cache
def _cardinal() -> Floats:
    """The Taylor coefficients, at the left knot, of the 8 B-splines that cover a unit interval."""
    basis = BSpline(np.arange(1.0 - TERMS, TERMS + 1), np.eye(TERMS), TERMS - 1)
    return np.column_stack([basis(0, n) / factorial(n) for n in range(TERMS)])


@dataclass(frozen=True, eq=False)
class Spline:
    """Piece i spans [i, i + 1] * spacing, and depends on coefficients i to i + 7."""

    spacing: float
    coefficients: Floats

    @classmethod
    def through(
        cls, g: Callable[[Floats], Floats], delta: float, end: float, spacing: float
    ) -> "Spline":
        """The spline on [0, end] that follows g, with exactly this Delta."""
        count = int(np.ceil(end / spacing))
        spline = cls(spacing, np.zeros(count + TERMS - 1))
        phi = np.linspace(0, spline.end, 4 * count + TERMS)
        uv = np.array([0, 0, mass_term(delta)])
        start = np.linalg.lstsq(spline.uv_conditions, uv)[0]
        free, basis = spline.directions(fix_delta=True), spline.basis(phi)
        return cls(spacing, start + free @ np.linalg.lstsq(basis @ free, g(phi) - basis @ start)[0])

    @property
    def pieces(self) -> int:
        return len(self.coefficients) - TERMS + 1

    @property
    def end(self) -> float:
        return self.pieces * self.spacing

    @property
    def _local(self) -> Floats:
        return np.asarray(_cardinal() / self.spacing ** np.arange(TERMS))

    @property
    def uv_conditions(self) -> Floats:
        """The rows that give g(0), g'(0) and g''(0)/2 = Delta (4 - Delta)/6."""
        return np.pad(self._local.T[:3], ((0, 0), (0, self.pieces - 1)))

    def directions(self, fix_delta: bool) -> Floats:
        """Orthonormal columns that span the changes which keep the UV fixed point."""
        held = 3 if fix_delta else 2
        free = np.eye(len(self.coefficients))
        free[:TERMS, :TERMS] = np.linalg.svd(_cardinal().T[:held])[2].T
        return free[:, held:]

    def basis(self, phi: Floats) -> Floats:
        knots = self.spacing * np.arange(1 - TERMS, self.pieces + TERMS)
        return np.asarray(BSpline.design_matrix(phi, knots, TERMS - 1, extrapolate=True).toarray())

    def g(self, phi: Floats) -> Floats:
        """ln(-V/3), continued smoothly past the end."""
        longer = self.resized(max(self.end, phi.max()))
        return np.asarray(longer.basis(phi) @ longer.coefficients)

    def __call__(self, phi: Floats) -> Floats:
        return np.asarray(-3 * np.exp(self.g(phi)))

    def resized(self, end: float) -> "Spline":
        """Cut short, or continued along a parabola until that grows steep."""
        more = max(int(np.ceil(end / self.spacing)), TERMS) - self.pieces
        c = self.coefficients[: len(self.coefficients) + min(more, 0)]
        slopes = c[-1] - c[-2] + (c[-1] - 2 * c[-2] + c[-3]) * np.arange(1, more + 1)
        beyond = c[-1] + np.cumsum(slopes.clip(-10 * self.spacing, 10 * self.spacing))
        return replace(self, coefficients=np.append(c, beyond))

    @cached_property
    def potential(self) -> Potential:
        breaks: Floats = self.spacing * np.arange(self.pieces + 1, dtype=float)
        centres = np.append(0, breaks[1:-1] + self.spacing / 2)
        # Differences from each piece's first coefficient keep the high derivatives accurate.
        windows = sliding_window_view(self.coefficients, TERMS)
        g = shifted((windows - windows[:, :1]) @ self._local, centres - breaks[:-1])
        g[:, 0] += windows[:, 0]
        g[0, :2] = 0
        V = np.zeros((self.pieces, V_TERMS))
        V[:, 0] = -3 * np.exp(g[:, 0])
        slopes = g[:, 1:] * np.arange(1, TERMS)
        for n in range(1, V_TERMS):  # V' = g' V
            V[:, n] = np.sum(slopes[:, :n] * V[:, n - 1 :: -1][:, : TERMS - 1], axis=1) / n
        return about_next_minimum(Potential(breaks, centres, V, None), 0.0)

    def pull_back(self, by_taylor: Floats, centres: Floats) -> Floats:
        """From derivatives by g's Taylor coefficients, (rows, pieces, TERMS), to those by ours."""
        by_taylor[:, 0, :2] = 0  # g(0) and g'(0) never move, and their huge derivatives would leak
        offsets = centres - self.spacing * np.arange(self.pieces)
        by_window = by_taylor.transpose(1, 0, 2) @ shifted(self._local, offsets[:, None]).mT
        result = np.zeros((len(self.coefficients), len(by_taylor)))
        for k in range(TERMS):
            result[k : k + self.pieces] += by_window[:, :, k]
        return result.T
