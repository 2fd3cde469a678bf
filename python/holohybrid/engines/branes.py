"""What an engine returns: black branes, each with a named outcome."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Flags, Floats, Integers
from holohybrid.potentials.piecewise import Potential

LARGEST_LOG = 690.0  # of |ln T| + |ln S|, for T, S and TS to be doubles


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


class Engine(Protocol):
    """What thermodynamics asks of an engine. A module with these names is one."""

    @property
    def NAME(self) -> str: ...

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
