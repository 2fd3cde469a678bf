"""What only the built-in engine gives: a brane's whole flow, and its derivatives by V."""

from functools import partial

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.engines.branes import Outcome, horizons
from holohybrid.errors import InputError
from holohybrid.potentials.piecewise import Potential


def flow(potential: Potential, phi_H: float, tolerance: float) -> tuple[dict[str, Floats], float]:
    """a, phi, X, q and I at steps short enough to interpolate, and ln Sigma at the horizon."""
    from holohybrid.engines import kernel

    (origin,), (y_H,) = horizons(potential, phi_H, None)
    tape = np.empty((kernel.MOST_STEPS, kernel.TAPED))
    outcome, _, log_S, rows = kernel.integrate(
        potential.pieces, origin, y_H, tolerance, tape, kernel.DENSE
    )
    if outcome != Outcome.OK:
        raise InputError(f"no profile at phi_H = {phi_H:g}: {Outcome(outcome).message}")
    y, X, q, I, a, origins, _ = tape[:rows].T
    return {"a": a, "phi": origins + y, "X": X, "q": q, "I": I}, (log_S - np.log(np.pi)) / 3


def sensitivities(
    potential: Potential,
    phi_H: Floats,
    gap: Floats | None,
    tolerance: float,
    terms: int,
    by_delta: bool = False,
) -> tuple[Floats, Floats]:
    """How each brane moves in the plane (ln T, ln(S/T³)), with its horizon and with V.

    The first array is the derivative by phi_H, (branes, 2). The second, (branes, 2, pieces, terms),
    is that by each Taylor coefficient of ln(-V) on each piece. That by V''(0) is accurate
    only with `by_delta`: the long steps near the boundary are exact for the present Delta alone.
    """
    from holohybrid.engines.adjoint import differentiate
    from holohybrid.engines.kernel import LONGEST
    from holohybrid.engines.threads import shared

    origins, y_H = horizons(potential, phi_H, gap)
    stride = LONGEST / 4 if by_delta else LONGEST
    job = partial(differentiate, potential.pieces, tolerance, terms, stride)
    by_horizon, by_V = shared(job, origins, y_H)
    return by_horizon, by_V
