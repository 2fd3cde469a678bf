"""Potentials given as Python functions."""

import math
from collections.abc import Callable

import numpy as np

from holohybrid.potentials.approximation import PHI_LIMIT, approximate
from holohybrid.potentials.piecewise import Potential


def from_function(V: Callable[[float], float], phi_max: float = PHI_LIMIT) -> Potential:
    """The potential for a function of one float, used up to `phi_max` or where it is defined."""

    def value(phi: float) -> float:
        try:
            result = V(phi)
        except (ArithmeticError, ValueError):  # how the math module says "outside my domain"
            return math.nan
        return math.nan if isinstance(result, complex) else float(result)

    return approximate(lambda phi: np.array([value(float(x)) for x in phi]), phi_max)
