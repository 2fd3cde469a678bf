"""A potential as other codes want it: in another normalisation, or defined for every phi."""

import numpy as np

from holohybrid.potentials.piecewise import Potential

# By how much phi is larger than ours. V is larger by its square, which keeps Delta.
NORMALISATIONS = {"holohybrid": 1, "gubser-nellore": 2}
FAR = 1e30


def rescaled(potential: Potential, factor: float) -> Potential:
    """U(phi) = factor² V(phi/factor). The solvers do not take it."""
    powers = 2.0 - np.arange(potential.coefficients.shape[1])
    return Potential(
        factor * potential.breaks,
        factor * potential.centres,
        factor**powers * potential.coefficients,
        potential.phi_min and factor * potential.phi_min,
    )


def continued(potential: Potential) -> Potential:
    """Past either end, the parabola that matches V, V' and V''. The solvers do not take it."""
    ends = np.array([0, potential.phi_max])
    parabolas = np.zeros((2, potential.coefficients.shape[1]))
    parabolas[:, :3] = np.column_stack(
        [potential(ends), potential(ends, 1), potential(ends, 2) / 2]
    )
    return Potential(
        np.array([-FAR, *potential.breaks[:-1], np.nextafter(ends[1], FAR), FAR]),
        np.array([ends[0], *potential.centres, ends[1]]),
        np.vstack([parabolas[0], potential.coefficients, parabolas[1]]),
        potential.phi_min,
    )
