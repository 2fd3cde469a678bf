"""Every branch of black branes: the one from the UV, and those beyond a false vacuum."""

import numpy as np

from holohybrid.engines import builtin
from holohybrid.engines.branes import Engine
from holohybrid.potentials.minima import about_next_minimum, fine_grid
from holohybrid.potentials.piecewise import Potential
from holohybrid.thermo.curve import TOLERANCE, Curve, NoBranchError, trace

PROBES = 64  # on each slope of V; a branch that fits between two of them is missed


def later_branches(
    first: Curve, engine: Engine = builtin, tolerance: float = TOLERANCE
) -> list[Curve]:
    """The branches past the end of the first. Only a falling, negative V can hold a horizon."""
    potential = first.potential
    phi = fine_grid(potential, 64)
    phi = phi[phi > first.coordinate.phi_H(first.end) + 1e-6]
    falling = (potential(phi) < 0) & (potential(phi, 1) < 0)
    slopes = np.split(phi, np.flatnonzero(np.diff(falling, prepend=False)))[1::2]
    curves = []
    for slope in slopes:
        probes = slope[np.unique(np.linspace(0, len(slope) - 1, PROBES).astype(int))]
        ok = ~np.isnan(engine.branes(potential, probes, tolerance=1e-7).log_T)
        for i in np.flatnonzero(~ok[:-1] & ok[1:]):
            low = _threshold(engine, potential, probes[i], probes[i + 1], tolerance)
            beyond = probes[i + 1 :][~ok[i + 1 :]].min(initial=np.inf)
            about = about_next_minimum(potential, low)
            try:
                curves.append(trace(about, (), engine, tolerance, between=(low, beyond)))
            except NoBranchError:  # too short to resolve
                continue
    return curves


def _threshold(
    engine: Engine, potential: Potential, bad: float, good: float, tolerance: float
) -> float:
    """The lowest horizon that gives a state."""
    while good - bad > 1e-6:
        phi = np.linspace(bad, good, 7)
        failed = np.isnan(engine.branes(potential, phi[1:-1], tolerance=tolerance).log_T)
        last = np.flatnonzero(np.append(True, failed))[-1]
        bad, good = phi[last : last + 2]
    return float(good)
