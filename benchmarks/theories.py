"""Seeded random theories outside the paper's family, and tables of their equations of state."""

from dataclasses import dataclass

import numpy as np

from holohybrid.engines import builtin
from holohybrid.errors import InputError
from holohybrid.potentials.approximation import approximate
from holohybrid.potentials.piecewise import Potential


@dataclass(frozen=True)
class Theory:
    potential: Potential
    phi_H: np.ndarray
    T: np.ndarray
    S: np.ndarray

    @property
    def first_order(self) -> bool:
        return bool((np.diff(self.T) > 0).any())

    @property
    def phi(self) -> np.ndarray:
        """An even grid over the range that the horizons cover."""
        return np.linspace(0, self.phi_H[-1], 500)


def random_theory(seed: int) -> Theory:
    """Delta from 2.3 to 3.9, odd terms, a bump of up to 10% that is at least 0.15 wide (FWHM), and
    either a minimum of depth 4 to 60 or none. It has 100 to 3,000 rows from phi_H = 0.1.

    Draws are repeated until every horizon gives a state, and, for odd seeds, until the transition
    is of first order.
    """
    rng = np.random.default_rng(seed)
    while True:
        try:
            potential, end = _draw(rng, minimum=seed % 3 > 0)
        except InputError:
            continue
        if end is None:
            continue
        phi_H = np.linspace(0.1, end, round(100 * 30 ** rng.random()))
        branes = builtin.branes(potential, phi_H)
        theory = Theory(potential, phi_H, branes.T, branes.S)
        if branes.ok.all() and (theory.first_order or seed % 2 == 0):
            return theory


def _draw(rng: np.random.Generator, minimum: bool) -> tuple[Potential, float | None]:
    delta = rng.uniform(2.3, 3.9)
    mass_term, cubic = delta * (delta - 4) / 2, rng.uniform(-0.5, 0.3)
    end = rng.uniform(1.0, 3.0) if minimum else rng.uniform(2.0, 4.0)
    height, centre = rng.uniform(-0.1, 0.1), rng.uniform(0.3, 0.9) * end
    width = 0.15 * 5 ** rng.random() / np.sqrt(4 * np.log(2))
    if minimum:  # the terms in phi⁴ and phi⁶ put a minimum of this depth at `end`
        depth, quintic = 4 * 15 ** rng.random(), rng.uniform(-0.1, 0.1)
        lower = np.polynomial.Polynomial([-3, 0, mass_term, cubic, 0, quintic])
        quartic, sextic = np.linalg.solve(
            [[end**4, end**6], [4 * end**3, 6 * end**5]], [-depth - lower(end), -lower.deriv()(end)]
        )
    else:
        gamma = rng.uniform(0.7, 1.6)

    def V(phi):
        if minimum:
            smooth = lower(phi) + quartic * phi**4 + sextic * phi**6
        else:
            smooth = -3 * np.cosh(gamma * phi) + (mass_term + 1.5 * gamma**2 + cubic * phi) * phi**2
        onset = -np.expm1(-((2.5 * phi / centre) ** 3))  # leaves the UV fixed point as it is
        return smooth * (1 + height * onset * np.exp(-(((phi - centre) / width) ** 2)))

    potential = approximate(V, 1.3 * end, delta)
    if not minimum:
        return potential, end if potential.phi_min is None else None
    bottom = potential.phi_min
    usable = bottom is not None and bottom > 0.5 and 4 <= -potential(bottom) <= 60
    return potential, 0.999 * bottom if usable else None
