"""A smooth, unbroken outline of noisy or interrupted rows. It serves for first guesses only."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import BSpline, CubicHermiteSpline

from holohybrid.arrays import Floats, Integers, step_lengths
from holohybrid.thermo.correlations import roughness
from holohybrid.thermo.data import FEWEST_ROWS, LOG_UV, EquationOfState

NOISY = 1e-5  # a smaller scatter is rounding, and is not treated as random
WORTH_SMOOTHING = 2e-4
TILTS = (3, 0.3, 0.1, 0.03, 0.01, 0.003, 1e-9)
KNOTS, POINTS = 60, 90
LEAST_JUMP = 0.1  # in ln(S/T³)


@dataclass(frozen=True, eq=False)
class Sketch:
    """`noise` is the rows' typical error, or 0 if they show none.

    `jump` holds the rows on the hot and the cold side of a leap in S, if the rows are the stable
    states only.
    """

    rows: EquationOfState
    noise: float
    jump: Integers | None

    @classmethod
    def of(cls, data: EquationOfState) -> "Sketch":
        order, tilt = _along_curve(data.plane)
        points = data.plane[order]
        scatter = _scatter(points, tilt)
        noise = scatter if data.errors is None else max(scatter, np.median(data.errors.log_S))
        jump = _jump(data, scatter)
        if jump is None and scatter < WORTH_SMOOTHING:
            return cls(replace(data, errors=None), float(noise), None)
        sides = [points] if jump is None else _split(points, data.plane[jump, 1].mean())
        if scatter >= WORTH_SMOOTHING:
            sides = [_smoothed(side, tilt) for side in sides]
        if jump is not None:
            sides.insert(1, _bridge(*sides))
        log_T, log_ratio = np.vstack(sides).T
        T, S = np.exp(log_T), np.exp(log_ratio + 3 * log_T)
        rows = replace(data, T=T, S=S, lines=np.arange(1, len(T) + 1), errors=None)
        return cls(rows, float(noise), jump)

    def off_the_plateaus(self, log_N: float) -> EquationOfState:
        """The rows, less those at either end whose change in S/T³ is lost in the noise."""
        ratio = self.rows.plane[:, 1]
        if self.noise < WORTH_SMOOTHING:
            return self.rows
        margin = min(self.noise, 0.01)
        falling = ratio < np.minimum.accumulate(np.append(LOG_UV + log_N - margin, ratio))[:-1]
        flat_end = np.flatnonzero(ratio < ratio.min() + margin / 2)[1:]
        falling[flat_end] = False
        return self.rows[np.flatnonzero(falling)] if falling.sum() >= FEWEST_ROWS else self.rows


def _along_curve(points: Floats) -> tuple[Integers, float]:
    """The distinct rows from the UV to the IR, by ln(S/T³) + tilt ln T, and that tilt.

    S/T³ alone orders clean rows, but not noisy ones on a plateau. The shortest path decides.
    """
    distinct = np.unique(points @ [1, 1j], return_index=True)[1]
    orders = [distinct[np.argsort(-points[distinct] @ [tilt, 1])] for tilt in TILTS]
    lengths = [step_lengths(points[order]).sum() for order in orders]
    best = int(np.argmax(lengths <= np.min(lengths) * (1 + 1e-9)))
    return orders[best], TILTS[best]


def _scatter(points: Floats, tilt: float) -> float:
    """The noise across the curve. Unlike the curve's own bends, it is alike at every order."""
    along = points @ [tilt, 1]
    chords = np.gradient(points, axis=0)
    sine = np.abs(chords @ [tilt, 1]) / (np.hypot(*chords.T) * np.hypot(tilt, 1) + 1e-300)
    across = points @ [1, -tilt] / np.hypot(tilt, 1)
    low, high = (
        np.median(roughness(along, across, reach) * sine[reach:-reach]) / 0.675 for reach in (2, 4)
    )
    return float(high) if high > low / 3 and high > NOISY else 0.0


def _jump(data: EquationOfState, scatter: float) -> Integers | None:
    """The widest step in S/T³, if it stands out, and S otherwise grows with T."""
    order = np.lexsort([-data.S, -data.T])
    order = order[np.append(True, np.any(np.diff(data.plane[order], axis=0) != 0, axis=1))]
    falls = -np.diff(data.freedom[order])
    i = int(np.argmax(falls))
    if not 2 < i < len(falls) - 3 or falls.min() < -10 * scatter - 0.1 * falls[i]:
        return None
    others = np.abs(falls[[i - 2, i - 1, i + 1, i + 2]]).max()
    return order[[i, i + 1]] if falls[i] > max(2 * others, LEAST_JUMP, 10 * scatter) else None


def _split(points: Floats, middle: float) -> list[Floats]:
    return [points[points[:, 1] > middle], points[points[:, 1] <= middle]]


def _bridge(hot: Floats, cold: Floats) -> Floats:
    """Rows across a jump: the S-shaped cubic that joins the two sides smoothly."""
    height = hot[-1, 1] - cold[0, 1]
    chords = np.array([hot[-1] - hot[-4], cold[3] - cold[0]])
    slopes = height * chords / np.hypot(*chords.T)[:, None]
    count = int(np.clip(height / 0.03, 5, 60))
    cubic = CubicHermiteSpline([0, 1], [hot[-1], cold[0]], slopes)
    return np.asarray(cubic(np.linspace(0, 1, count + 2)[1:-1]))


def _smoothed(points: Floats, tilt: float) -> Floats:
    """A penalised spline through ordered points, as stiff as generalised cross-validation asks.

    Its parameter is the length along a coarse polygon through them, so that it can turn corners.
    """
    along = -points @ [tilt, 1]
    groups = np.array_split(np.arange(len(points)), int(np.clip(len(points) // 4, 2, 30)))
    corners = np.array([points[group].mean(axis=0) for group in groups])
    length = np.append(0, np.cumsum(step_lengths(corners)))
    polygon = BSpline(np.pad(-corners @ [tilt, 1], 1, "edge"), length, 1)
    t = polygon(along)
    t = (t - t[0]) / (t[-1] - t[0])
    knots = np.arange(-3, KNOTS + 4) / KNOTS
    basis = BSpline.design_matrix(t, knots, 3, extrapolate=True)
    gram, pulled = (basis.T @ basis).toarray(), basis.T @ points
    bends = np.diff(np.eye(KNOTS + 3), 3, axis=0)

    def fit(stiffness: float) -> tuple[float, Floats]:
        inverse = np.linalg.inv(gram + stiffness * bends.T @ bends)
        left = max(1 - 1.4 * np.sum(inverse * gram) / len(t), 1e-3)
        return np.sum((basis @ (inverse @ pulled) - points) ** 2) / left**2, inverse @ pulled

    best = min(map(fit, np.geomspace(1e-3, 1e7, 21)), key=lambda pair: pair[0])[1]
    places = np.quantile(t, np.linspace(0, 1, POINTS))
    return np.asarray(BSpline(knots, best, 3)(places))
