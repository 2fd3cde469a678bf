"""A start for the shooting fit, from the data alone.

V(phi) affects only the branes with phi_H > phi, so rows are taken in from the UV down, a few at a
time. Ahead of them V is held loosely to the adiabatic estimate, which keeps it from inventing a
minimum where the flow only slows.
"""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from holohybrid.arrays import Floats
from holohybrid.reconstruct.shooting.descent import Descent, Target
from holohybrid.reconstruct.shooting.polish import polish
from holohybrid.reconstruct.shooting.smoothing import Prior
from holohybrid.reconstruct.shooting.spline import Spline

FIRST_ROWS = 8
COARSE = 1e-3  # the noise that the march assumes at least
NEAR = 0.03  # rows this close to the present curve join at once
AHEAD = 0.4  # how far V extends past the last row taken in
UNSEEN, ANCHORED = 0.15, 0.45  # if the first horizon lies past one, the other is fitted finely
MOST_STEPS, MOST_AT_ONCE = 150, 6


def march(descent: Descent, points: Floats, phi_H: Floats) -> None:
    """`points` run from the UV to the IR, and `phi_H` estimates their horizons."""
    count, steps = min(FIRST_ROWS, len(points)), 0
    anchor = None
    descent.resize(phi_H[count - 1] + AHEAD)
    guide, reach = None, phi_H[count - 1]
    while steps < MOST_STEPS:
        steps += settle(descent, Target(points[:count], np.ones(count), COARSE, guide))
        if count == len(points):
            return
        horizons = descent.misfit(points[:count]).feet.phi_H
        if anchor is None and horizons[0] > UNSEEN and np.ptp(horizons) > ANCHORED:
            anchor = _anchor(descent, points[:count])
            horizons = descent.misfit(points[:count]).feet.phi_H
        reach = horizons.max()
        ahead = reach + phi_H[count - 1 :] - phi_H[count - 1]
        _look_ahead(descent, ahead, points[count - 1 :, 1])

        near = np.argmax(np.append(descent.misfit(points[count:]).feet.distance > NEAR, True))
        close_by, inside = np.searchsorted(ahead[1:] - reach, [0.04, 0.75 * AHEAD])
        more = int(max(min(near, inside), close_by, 1))
        count += more
        spline = descent.theory.spline
        guides = [_guide(spline, ahead[more:], points[count - 1 :, 1])]
        if anchor is not None:
            phi, g, weights = anchor
            guides.append((weights[:, None] * spline.basis(phi), weights * g))
        guide = np.vstack([A for A, _ in guides]), np.concatenate([b for _, b in guides])
    descent.resize(reach + phi_H[-1] - phi_H[count - 1] + AHEAD)


def _look_ahead(descent: Descent, phi: Floats, freedom: Floats) -> None:
    """Redraw V past phi[0], where no row yet feels it, as the guide and the prior would have it."""
    theory = descent.theory
    spline = theory.spline.resized(phi[min(1, len(phi) - 1)] + AHEAD)
    A, b = _guide(spline, phi, freedom)
    penalty = np.diff(np.eye(len(spline.coefficients)), 4, axis=0)
    A, b = np.vstack([A, penalty]), np.append(b, np.zeros(len(penalty)))
    first = int(phi[0] / spline.spacing) + 6  # earlier B-splines reach back over the last horizon
    c = spline.coefficients.copy()
    c[first:] += np.linalg.lstsq(A[:, first:], b - A @ c)[0]
    descent.move_to(replace(theory, spline=replace(spline, coefficients=c)))


def _anchor(descent: Descent, points: Floats) -> tuple[Floats, Floats, Floats]:
    """Fit the first rows as finely as they allow; returns phi, ln(-V/3) there, and weights.

    If the rows miss the UV, a coarse fit leaves V free to slide along phi, and it is far easier to
    settle that now than after the rest of V has been built on it.
    """
    polished, theory = polish(descent, points), descent.theory
    phi = np.linspace(0, polished.misfit.feet.phi_H.max(), 9)[1:-1]
    basis = theory.spline.basis(phi)
    error = polished.posterior.noise * polished.posterior.spread(basis @ theory.directions[:-1])
    return phi, basis @ theory.spline.coefficients, COARSE / np.maximum(10 * error, 1e-4)


def settle(descent: Descent, target: Target, most: int = MOST_AT_ONCE) -> int:
    """Step until the rows fit coarsely, or no better; returns the number of steps."""
    for steps in range(most):
        misfit = descent.misfit(target.points)
        if steps and target.size(misfit) < 2 * COARSE:
            return steps
        posterior = target.linearize(misfit, descent.jacobian(misfit)).near(Prior(4, 0.1))
        if descent.step(target, misfit, posterior) > 0.85:
            return steps + 1
    return most


def _guide(spline: Spline, phi: Floats, freedom: Floats) -> tuple[Floats, Floats]:
    """Residuals for ln(-V) to rise by -2/3 of the change in ln(S/T³), give or take 30%."""
    inside = phi < spline.end
    if np.count_nonzero(inside) < 2:
        return np.empty((0, len(spline.coefficients))), np.empty(0)
    basis, rise = spline.basis(phi[inside]), -2 / 3 * (freedom[inside] - freedom[0])
    weights = COARSE * np.sqrt(np.gradient(phi[inside]) / 0.05) / (0.3 * np.abs(rise) + 0.003)
    return weights[:, None] * (basis - basis[0]), weights * rise


def cross_false_vacuum(descent: Descent, points: Floats, phi_H: Floats, first: int) -> None:
    """Continue V past the minimum that ends the `first` rows, so that a second branch fits the rest.

    The data do not say how far off that branch lies, so barriers of several widths are tried.
    """
    theory = descent.theory
    old, rest = theory.spline.potential, points[first:]
    bottom = old.phi_min or old.phi_max
    g_rest, phi_rest = (
        -2 / 3 * rest[:, 1] + 8 / 3 * np.log(np.pi) + 2 / 3 * theory.log_N,
        phi_H[first:] - phi_H[first],
    )
    smooth = np.polynomial.Polynomial.fit(phi_rest, g_rest, 3)
    g_bottom = float(np.log(old(bottom) / -3))

    def candidate(width: float) -> Spline:
        start = bottom + width
        barrier = CubicHermiteSpline([bottom, start], [g_bottom, smooth(0)], [0, smooth.deriv()(0)])

        def g(phi: Floats) -> Floats:
            dip = (
                old(bottom, 2)
                / old(bottom)
                / 2
                * (phi - bottom) ** 2
                * ((start - phi) / width) ** 3
            )
            dip -= barrier(bottom, 2) / 2 * (phi - bottom) ** 2 * ((start - phi) / width) ** 3
            known = np.log(old(np.minimum(phi, bottom)) / -3)
            return np.select(
                [phi < bottom, phi < start], [known, barrier(phi) + dip], smooth(phi - start)
            )

        return Spline.through(g, old.delta, start + phi_rest[-1] + AHEAD, theory.spline.spacing)

    theories = [
        replace(theory, spline=candidate(w), false_vacuum=True) for w in np.arange(0.3, 2.5, 0.1)
    ]
    found = [misfit for each in theories if (misfit := descent.trial(each, rest)) is not None]
    if found:
        descent.move_to(min(found, key=lambda misfit: misfit.feet.distance.mean()).theory)
        settle(descent, Target(points, np.ones(len(points)), COARSE), most=40)
