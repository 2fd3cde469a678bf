"""A start for the shooting fit, from the data alone.

V(phi) affects only the branes with phi_H > phi, so rows are taken in from the UV down, a few at a
time. Ahead of them V is held loosely to the adiabatic estimate, and may not invent a minimum where
the flow only slows.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.reconstruct.guesses.estimates import scatter
from holohybrid.reconstruct.guesses.sketch import NOISY
from holohybrid.reconstruct.projection import WRONG_WAY
from holohybrid.reconstruct.shooting.descent import Descent
from holohybrid.reconstruct.shooting.misfit import Misfit
from holohybrid.reconstruct.shooting.polish import polish
from holohybrid.reconstruct.shooting.smoothing import Prior
from holohybrid.reconstruct.shooting.spline import TERMS, Spline
from holohybrid.reconstruct.shooting.target import Guide, Target, anchor
from holohybrid.thermo.data import LOG_UV

FIRST_ROWS = 8
COARSE = 1e-3  # the noise that the march assumes at least
NEAR = 0.03  # rows this close to the present curve may join at once
AHEAD = 0.4  # how far V extends past the last row taken in
KICKS = (2, 5, 12, 30, 70)  # cubic terms to try in ln(-V) ahead, when the forecast is poor
STIFF = 30.0  # how much smoother V is kept below the first horizon
MOST_FAILURES = 8  # in a row
MOST_STEPS, MOST_AT_ONCE = 150, 6

# If the first horizon lies past UNSEEN, a coarse fit leaves V free to slide along phi. That is far
# easier to settle early, so the rows of the first ANCHORED in phi are fitted finely.
UNSEEN, ANCHORED = 0.15, 0.45


def march(descent: Descent, points: Floats, phi_H: Floats, least_noise: float) -> None:
    """`points` run from the UV to the IR, and `phi_H` estimates their horizons.

    No row is fitted more closely than `least_noise`.
    """
    signal = np.abs(LOG_UV + descent.theory.scale.log_N - points[:, 1])  # tiny on the UV plateau
    noise = np.maximum(scatter(points[:, :2]), np.clip(0.02 * signal, COARSE / 30, COARSE))
    noise = np.maximum(noise, least_noise)
    admits = partial(_has_no_early_minimum, points[-1, 1])
    anchors: tuple[Guide, ...] = ()

    def target(count: int, *guides: Guide) -> Target:
        return Target(
            points[:count], COARSE / noise[:count], COARSE, True, anchors + guides, admits
        )

    count, last_step = min(FIRST_ROWS, len(points)), descent.steps + MOST_STEPS
    descent.resize(phi_H[count - 1] + AHEAD)
    failures = int(not settle(descent, target(count)))
    while True:
        horizons = descent.misfit(points[:count]).feet.phi_H
        ahead = horizons.max() + phi_H[count - 1 :] - phi_H[count - 1]
        if count == len(points) or descent.steps > last_step or failures > MOST_FAILURES:
            return descent.resize(ahead[-1] + AHEAD)
        adrift = horizons[0] > UNSEEN and np.ptp(horizons) > ANCHORED
        if adrift and not anchors and least_noise < NOISY:
            polished = polish(descent, Target(points[:count], np.ones(count)))
            anchors = (
                anchor(polished.misfit.theory.spline, polished.error, COARSE, 0.9 * horizons.max()),
            )
            continue
        forecast = _look_ahead(descent, ahead, points[count - 1 :])
        more = _foreseen(forecast, points[count - 1 :, :2], ahead, noise[count - 1 :])
        while True:
            descent.adopt(forecast)
            guide = partial(_keep_falling, ahead[more:], points[count + more - 1 :, 1])
            if (settled := settle(descent, target(count + more, guide))) or more == 1:
                break
            more = max(more // 3, 1)
        count, failures = count + more, 0 if settled else failures + 1


def settle(descent: Descent, target: Target, most: int = MOST_AT_ONCE) -> bool:
    """Step until the rows fit coarsely, or no better; returns whether they do."""
    misfit = descent.misfit(target.points)
    for _ in range(most):
        fit = target.linearize(misfit, descent.jacobian(misfit))
        stiff_uv = np.where(
            np.arange(len(fit.theory.spline.coefficients) - 4) < fit.unseen, STIFF, 1.0
        )
        left = descent.step(target, misfit, fit.near(Prior(4, 0.3, stiff_uv), weakest=0.003))
        misfit = descent.misfit(target.points)
        worst = np.sort(np.abs(target.weights * misfit.residuals))[-3:].mean()
        if worst < 4 * COARSE or left > 0.85:
            break
    return bool(worst < 8 * COARSE)


def _has_no_early_minimum(lowest: float, misfit: Misfit, reach: float | None = None) -> bool:
    """Whether no minimum near the rows stops ln(S/T³) short of halfway to `lowest`."""
    point = misfit.theory.spline.potential.ir_fixed_point
    if point is None or point["phi"] > (reach or misfit.feet.phi_H.max()) + AHEAD / 2:
        return True
    top = LOG_UV + misfit.theory.scale.log_N
    return bool(np.log(point["degrees_of_freedom"]) < (lowest - top) / 2)


def _look_ahead(descent: Descent, phi: Floats, points: Floats) -> Misfit:
    """The misfit of `points` to V as continued past the first of them, whose horizon is phi[0].

    V is continued smoothly, or along the guide, whichever foresees the next rows better.
    """
    theory = descent.theory
    spline = theory.spline.resized(phi[1] + AHEAD)
    smooth = np.diff(np.eye(len(spline.coefficients)), 4, axis=0)
    A, b = _adiabatic(phi, points[:, 1], spline)
    A, b = np.vstack([0.1 * smooth, A]), np.append(np.zeros(len(smooth)), b)
    first = max(int(phi[0] / spline.spacing) + 6, TERMS)  # earlier ones reach back over phi[0]
    c = spline.coefficients.copy()
    c[first:] += np.linalg.lstsq(A[:, first:], b - A @ c)[0]
    soon = max(int(np.searchsorted(phi, phi[0] + 0.1)), 3)

    def badness(misfit: Misfit) -> float:
        against = np.sum(misfit.tangents * points[:, 2:], axis=1) < 0
        early = not _has_no_early_minimum(points[-1, 1], misfit, phi[0])
        return float(early + np.mean((misfit.feet.distance + WRONG_WAY * against)[:soon]))

    def tried(*candidates: Floats) -> list[Misfit]:
        theories = (replace(theory, spline=replace(spline, coefficients=c)) for c in candidates)
        return [misfit for each in theories if (misfit := descent.trial(each, points))]

    found = tried(c, spline.coefficients) or [descent.misfit(points)]
    if min(map(badness, found)) > NEAR:  # as at the tip of a hairpin, where V turns steep again
        beyond = np.maximum(np.arange(len(c)) - max(first - 4, TERMS), 0) * spline.spacing
        ramp = beyond**3 / (1 + (beyond / 0.3) ** 2)
        found += tried(*(c + kick * ramp for kick in KICKS))
    return min(found, key=badness)


def _foreseen(forecast: Misfit, points: Floats, phi: Floats, noise: Floats) -> int:
    """How many points after the first may join at once: those near the curve, heading its way."""
    chords = np.diff(points, axis=0)
    along = np.sum(chords * forecast.tangents[1:], axis=1)
    near = forecast.feet.distance[1:] < NEAR + 3 * noise[1:]
    heading = along > 0.8 * np.hypot(*chords.T) - 3 * (noise[1:] - COARSE) - COARSE
    return max(int(np.argmin(np.append(near & heading & (phi[1:] < phi[0] + AHEAD), False))), 1)


def _keep_falling(phi: Floats, freedom: Floats, spline: Spline) -> tuple[Floats, Floats]:
    """A guide against less than half the adiabatic rise. More is common after a slow stretch."""
    A, b = _adiabatic(phi, freedom, spline)
    short = A @ spline.coefficients < b / 2
    return short[:, None] * A, short * b / 2


def _adiabatic(phi: Floats, freedom: Floats, spline: Spline) -> tuple[Floats, Floats]:
    """A guide for ln(-V) to rise by -2/3 of the change in ln(S/T³), give or take 30%."""
    inside = phi < spline.end
    if np.count_nonzero(inside) < 2:
        return np.empty((0, len(spline.coefficients))), np.empty(0)
    basis, rise = spline.basis(phi[inside]), -2 / 3 * (freedom[inside] - freedom[0])
    weights = COARSE * np.sqrt(np.gradient(phi[inside]) / 0.05) / (0.3 * np.abs(rise) + 0.003)
    return weights[:, None] * (basis - basis[0]), weights * rise
