"""The paper's two-parameter family, Eqs. (11) and (12)."""

import math
from dataclasses import replace
from decimal import Decimal

from holohybrid.arrays import Extended
from holohybrid.errors import InputError
from holohybrid.potentials.approximation import approximate
from holohybrid.potentials.piecewise import Potential


def family(phi_M: float | Decimal, phi_Q: float | Decimal = 10.0) -> Potential:
    """V = -4W²/3 + W'²/2, with W = -3/2 - phi²/2 - phi⁴/(4 phi_M²) + phi⁶/phi_Q.

    In a reference solution a parameter stands for the decimal that it prints as.
    """
    exact = ("family", str(phi_M), str(phi_Q))
    phi_M, phi_Q = float(phi_M), float(phi_Q)
    if not 0 < phi_M <= math.inf:
        raise InputError(f"phiM must be positive, not {phi_M:g}")
    if not 0 < phi_Q <= math.inf:
        raise InputError(f"phiQ must be positive, not {phi_Q:g}")

    def V(phi: Extended) -> Extended:
        quartic = (phi / phi_M) ** 2
        sextic = phi**4 / phi_Q
        W = -1.5 + phi**2 * (sextic - quartic / 4 - 0.5)
        dW = phi * (6 * sextic - quartic - 1)
        values: Extended = dW**2 / 2 - 4 * W**2 / 3
        return values

    return replace(approximate(V, delta=3), exact=exact)
