"""What a reconstruction takes the UV fixed point to be, and what it leaves to the data."""

from dataclasses import dataclass, replace

import numpy as np

from holohybrid.reconstruct.settings import Delta
from holohybrid.thermo.data import EquationOfState
from holohybrid.thermo.estimates import uv_delta, uv_log_N, without_spikes

PAPER_DELTA = 3.0


@dataclass(frozen=True)
class Ultraviolet:
    """S/T³ tends to N pi⁴. `delta` and `log_N` are first guesses where they are to be fitted.

    `assumed` means that Delta is the paper's only because nothing has yet spoken against it.
    """

    delta: float
    log_N: float = 0.0
    fit_delta: bool = False
    fit_N: bool = False
    assumed: bool = False
    contradicted_by: float | None = None  # the Delta that the rows suggest, if not the one given

    @classmethod
    def of(cls, data: EquationOfState, delta: Delta, free_uv: bool) -> "Ultraviolet":
        uv = cls(PAPER_DELTA, uv_log_N(data) if free_uv else 0.0, fit_N=free_uv)
        unit = data.divided_by(np.exp(uv.log_N))
        unit.check_uv_limit()
        estimate, error = uv_delta(without_spikes(unit))
        if isinstance(delta, int | float):
            differs = abs(estimate - delta) > 5 * error + 1e-3
            return replace(uv, delta=float(delta), contradicted_by=estimate if differs else None)
        if delta is None and not free_uv and abs(estimate - PAPER_DELTA) < 2 * error + 1e-4:
            return replace(uv, assumed=True)
        guess = estimate if error < 0.3 else PAPER_DELTA
        return replace(uv, delta=guess, fit_delta=True)
