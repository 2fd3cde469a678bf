"""A start for the branch that lies beyond a false vacuum.

Its flows overshoot the false vacuum at speed, so no local estimate of V holds there. What the rows
do give is the depth of the true vacuum. Smooth bridges from one vacuum to the other are tried, and
the one whose second branch passes nearest to the rows is kept.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.interpolate import BPoly

from holohybrid.arrays import Floats
from holohybrid.reconstruct.shooting.descent import Descent
from holohybrid.reconstruct.shooting.march import COARSE, settle
from holohybrid.reconstruct.shooting.polish import polish
from holohybrid.reconstruct.shooting.spline import Spline
from holohybrid.reconstruct.shooting.target import Target, anchor
from holohybrid.thermo.data import LOG_UV

LENGTHS = np.geomspace(0.5, 4, 13)  # from one vacuum to the other, in phi
CURVATURES = (4, 8, 14)  # of ln(-V) at the true vacuum, in units of its rise over the length²
MOST_STEPS = 20
ENOUGH = 1e-6  # V is not determined here, so a closer fit would add nothing


def cross(
    descent: Descent, error: Callable[[Floats], Floats], noise: float, first: Floats, rest: Floats
) -> None:
    """Continue a V that fits the `first` points, so that a second branch fits the `rest`.

    `error` and `noise` are those of the fit so far.
    """
    theory = replace(
        descent.theory, false_vacuum=True, fit_delta=False, fit_N=False, fit_Lambda=False
    )
    known = theory.spline
    bottom = known.potential.phi_min or known.end
    V, d2V = known.potential(bottom), known.potential(bottom, 2)
    g_false, g_true = np.log(V / -3), -2 / 3 * (rest[:, 1].min() - LOG_UV - theory.scale.log_N)

    def bridged(length: float, curvature: float) -> Spline:
        ends = [[g_false, 0, d2V / V], [g_true, 0, -curvature * (g_true - g_false) / length**2]]
        bridge = BPoly.from_derivatives([bottom, bottom + length], ends)

        def g(phi: Floats) -> Floats:
            return np.where(phi < bottom, known.g(np.minimum(phi, bottom)), bridge(phi))

        spacing = max(known.spacing, length / 50)
        return Spline.through(g, known.potential.delta, bottom + 1.1 * length, spacing)

    splines = (bridged(*shape) for shape in product(LENGTHS, CURVATURES))
    trials = (descent.trial(replace(theory, spline=spline), rest) for spline in splines)
    if found := [misfit for misfit in trials if misfit and misfit.feet.branch.any()]:
        descent.adopt(min(found, key=lambda misfit: misfit.feet.distance.mean()))
        points = np.vstack([first, rest])
        on_first = np.arange(len(points)) < len(first)
        coarse, floor = max(COARSE, noise), max(ENOUGH, noise)
        for weights in 0.1 + 0.9 * on_first, np.ones(len(points)):
            held = anchor(known, error, coarse, bottom)
            settle(descent, Target(points, weights, coarse, True, (held,)), MOST_STEPS)
        held = anchor(known, error, floor, bottom)
        polish(descent, Target(points, weights, floor, False, (held,)))
