"""What the engines share: how horizons are given, and the black branes that come back."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Flags, Floats, Integers
from holohybrid.errors import InputError
from holohybrid.potentials.piecewise import Potential
from holohybrid.text import abridged

LARGEST_LOG = 690.0  # of |ln T| + |ln S|, for T, S and TS to be doubles
SMALLEST_U = 1e-9


class Outcome(IntEnum):
    """How the integration from a horizon ended. Only OK gives a state."""

    OK = 0
    OUTSIDE_POTENTIAL = 1
    NO_HORIZON = 2
    FIXED_POINT = 3
    NEGATIVE_SOURCE = 4
    OTHER_FIXED_POINT = 5
    RUNAWAY = 6
    STEP_LIMIT = 7
    OUT_OF_RANGE = 8

    @property
    def message(self) -> str:
        return _MESSAGES[self]


_MESSAGES = {
    Outcome.OK: "the flow reaches phi = 0 with a positive source",
    Outcome.OUTSIDE_POTENTIAL: "phi_H lies outside the range where V is known",
    Outcome.NO_HORIZON: "V(phi_H) >= 0, so there is no regular horizon",
    Outcome.FIXED_POINT: "V'(phi_H) = 0, so phi is constant and there is no source",
    Outcome.NEGATIVE_SOURCE: "the flow overshoots phi = 0",
    Outcome.OTHER_FIXED_POINT: "the flow ends at another maximum of V, not at phi = 0",
    Outcome.RUNAWAY: "the field runs away from phi = 0",
    Outcome.STEP_LIMIT: "the flow is too slow or too rough to integrate",
    Outcome.OUT_OF_RANGE: "T or S is beyond the range of double precision",
}


@dataclass(frozen=True, eq=False)
class Branes:
    """One entry a horizon. The logarithms are NaN unless the outcome is OK or OUT_OF_RANGE."""

    phi_H: Floats
    log_T: Floats
    log_S: Floats
    outcome: Integers

    @property
    def ok(self) -> Flags:
        return np.asarray(self.outcome == Outcome.OK)

    @property
    def T(self) -> Floats:
        return np.exp(np.where(self.ok, self.log_T, np.nan))

    @property
    def S(self) -> Floats:
        return np.exp(np.where(self.ok, self.log_S, np.nan))


@dataclass(frozen=True, eq=False)
class Profile:
    """The paper's tilded metric functions, and the scalar, from the boundary u = 0 to u = 1."""

    phi_H: float
    u: Floats
    A: Floats
    Sigma: Floats
    phi: Floats

    def __repr__(self) -> str:
        columns = {name: np.ravel(getattr(self, name)) for name in ("u", "A", "Sigma", "phi")}
        return f"phi_H = {self.phi_H:g}\n{abridged(columns)}"


class Engine(Protocol):
    """What thermodynamics asks of an engine. A module with these names is one."""

    @property
    def NAME(self) -> str: ...

    def describe(self) -> str:
        """The engine and the versions behind it, in a few words."""

    def branes(
        self,
        potential: Potential,
        phi_H: ArrayLike | None = None,
        *,
        gap: ArrayLike | None = None,
        tolerance: float = ...,
    ) -> Branes: ...

    def profile(
        self, potential: Potential, phi_H: float, u: ArrayLike | None = None
    ) -> Profile: ...


def horizons(
    potential: Potential, phi_H: ArrayLike | None, gap: ArrayLike | None
) -> tuple[Floats, Floats]:
    """Each horizon as the nearer fixed point, and the distance from it."""
    if phi_H is None and gap is None:
        raise InputError("give the horizons as phi_H or as gap")
    if potential.phi_min is None:
        if gap is not None:
            raise InputError("a gap is the distance from the minimum of V, and V has none")
        y_H = np.array(phi_H, dtype=float).ravel()
        return np.zeros_like(y_H), y_H
    below = np.ravel(potential.phi_min - np.asarray(phi_H, float) if gap is None else gap)
    above = np.ravel(potential.phi_min - below if phi_H is None else phi_H).astype(float)
    near = np.abs(below) < potential.phi_min / 2
    return np.where(near, potential.phi_min, 0.0), np.where(near, -below, above)


def radial_points(u: ArrayLike | None) -> Floats:
    """The points of a profile; by default, 101 even ones."""
    u = np.linspace(0, 1, 101) if u is None else np.atleast_1d(np.asarray(u, dtype=float))
    if not np.all((u == 0) | ((u >= SMALLEST_U) & (u <= 1))):
        raise InputError(f"u must be 0, or lie between {SMALLEST_U:g} and 1")
    return u
