"""The one form of V(phi) that the solvers take: a polynomial on each piece of [0, phi_max]."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike

from holohybrid.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Potential:
    """V = sum_k coefficients[i, k] (phi - centres[i])^k for breaks[i] <= phi <= breaks[i + 1].

    The first piece is centred on the maximum at 0, and another on the first minimum `phi_min`, if
    there is one. Their linear coefficients are exactly zero, so V' keeps its relative accuracy
    however close to a fixed point it is needed.
    """

    breaks: Floats
    centres: Floats
    coefficients: Floats
    phi_min: float | None
    delta_error: float = 0.0  # the standard error of Delta, if V comes from a table
    # The closed form, for more digits than a double has: ("family", phi_M, phi_Q) in decimals, or
    # "formula" and its words in postfix order.
    exact: tuple[str, ...] | None = None

    def __call__(self, phi: ArrayLike, derivative: int = 0) -> Floats:
        """V or one of its derivatives; NaN outside [0, phi_max]."""
        phi = np.asarray(phi, dtype=float)
        piece = np.searchsorted(self.breaks[1:-1], phi, side="right")
        inside = (phi >= self.breaks[0]) & (phi <= self.phi_max)
        offset = np.where(inside, phi - self.centres[piece], np.nan)[()]
        value = offset * 0
        for terms in polynomial.polyder(self.coefficients.T, derivative)[::-1]:  # Horner's rule
            value = value * offset + terms[piece]
        return np.asarray(value)

    @property
    def pieces(self) -> tuple[Floats, Floats, Floats]:
        return self.breaks, self.centres, self.coefficients

    @property
    def phi_max(self) -> float:
        """Where the known part of V ends."""
        return float(self.breaks[-1])

    @property
    def delta(self) -> float:
        """The dimension of the operator at the UV fixed point: V''(0) = Delta (Delta - 4)."""
        return float(2 + np.sqrt(4 + 2 * self.coefficients[0, 2]))

    @cached_property
    def ir_fixed_point(self) -> dict[str, float] | None:
        """The first minimum, its operator's dimension, and its degrees of freedom N_IR/N_UV."""
        if self.phi_min is None:
            return None
        V, mass_squared = float(self(self.phi_min)), float(self(self.phi_min, 2))
        return {
            "phi": self.phi_min,
            "V": V,
            "delta": 2 + (4 - 3 * mass_squared / V) ** 0.5,
            "degrees_of_freedom": (-3 / V) ** 1.5,
        }

    def up_to(self, phi_max: float) -> "Potential":
        """The same potential, known only on [0, phi_max]."""
        count = int(np.searchsorted(self.breaks[:-1], phi_max))
        return replace(
            self,
            breaks=np.append(self.breaks[:count], phi_max),
            centres=self.centres[:count],
            coefficients=self.coefficients[:count],
            phi_min=self.phi_min if self.phi_min and self.phi_min <= phi_max else None,
        )

    def __repr__(self) -> str:
        end = "no minimum" if self.phi_min is None else f"minimum at phi = {self.phi_min:.8g}"
        return f"<Potential on [0, {self.phi_max:.4g}]: Delta = {self.delta:.8g}, {end}>"
