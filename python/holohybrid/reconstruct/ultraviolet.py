"""What a reconstruction takes the UV fixed point to be, and what it leaves to the data."""

from dataclasses import dataclass, replace

import numpy as np

from holohybrid.errors import InputError
from holohybrid.reconstruct.guesses.estimates import uv_delta, uv_tail, without_spikes
from holohybrid.reconstruct.guesses.sketch import NOISY, Sketch
from holohybrid.reconstruct.settings import Delta
from holohybrid.reconstruct.validation import MOST_OUTLIERS
from holohybrid.thermo.data import LOG_UV, UNSCALED, EquationOfState, Scale

PAPER_DELTA = 3.0
FAR_BELOW = 0.3  # of pi⁴, for the largest S/T³; lattice QCD has about 0.2


@dataclass(frozen=True)
class Ultraviolet:
    """S/T³ tends to N pi⁴. `delta` and `scale` are first guesses where they are to be fitted.

    `assumed` means that Delta is the paper's only because nothing has yet spoken against it.
    """

    delta: float
    scale: Scale = UNSCALED
    fit_delta: bool = False
    fit_N: bool = False
    fit_Lambda: bool = False
    assumed: bool = False
    contradicted_by: float | None = None  # the Delta that the rows suggest, if not the one given

    @classmethod
    def of(
        cls, data: EquationOfState, delta: Delta, free_uv: bool, uv_limit: float | None = None
    ) -> "Ultraviolet":
        """In physical units Lambda is always fitted, and N unless `uv_limit` gives N pi⁴."""
        sketch, given = Sketch.of(data), None if delta is None or delta == "fit" else float(delta)
        noisy, physical = sketch.noise > NOISY, data.unit is not None
        fit_N = uv_limit is None and (free_uv or physical)
        log_N = None if fit_N else 0.0 if uv_limit is None else float(np.log(uv_limit) - LOG_UV)
        if not (data.unit_known or free_uv or uv_limit) and data.freedom.max() < np.log(FAR_BELOW):
            raise InputError(
                f"T has no unit, and S/T^3 reaches only {np.exp(data.plane[:, 1].max()):.3g}, far "
                "below the paper's 97.4: give --units MeV, GeV or T_c, or --units Lambda"
            )
        if log_N is not None:
            _check_uv_limit(data, log_N, sketch.noise, uv_limit is None)
        _check_rising(data, sketch.noise)
        estimate, scale = uv_tail(
            sketch.rows, given or (PAPER_DELTA if noisy else None), noisy, log_N
        )
        if physical:  # without the source's normalisation, only the power of T speaks for Delta
            error = np.inf if noisy else 0.03 + sketch.rows.reduced(scale).freedom.max() * -30
        else:
            scale = scale._replace(log_Lambda=0.0)
            estimate, error = uv_delta(without_spikes(data.reduced(scale)))

        uv = cls(PAPER_DELTA, scale, fit_N=fit_N, fit_Lambda=physical)
        agrees = abs(estimate - PAPER_DELTA) < (4 if noisy else 2) * error + 1e-4
        if given:
            differs = abs(estimate - given) > 5 * error + 1e-3
            uv = replace(uv, delta=given, contradicted_by=estimate if differs else None)
        elif delta is None and not free_uv and agrees:
            uv = replace(uv, assumed=True)
        else:
            uv = replace(uv, delta=estimate if error < 0.3 else PAPER_DELTA, fit_delta=True)
        return (
            replace(uv, scale=uv_tail(sketch.rows, uv.delta, noisy, log_N)[1]) if physical else uv
        )


def _check_rising(data: EquationOfState, noise: float) -> None:
    """Refuse a single branch on which S/T³ has a clear peak: from the UV down, it only falls."""
    errors = noise + (0 * data.T if data.errors is None else data.errors.log_S)
    peak = np.argsort(errors - data.freedom)[2]  # two faulty rows may lie higher
    fall = data.freedom[peak] - data.freedom - 3 * np.hypot(errors, errors[peak])
    beyond = (fall > 0.01) & (data.S[peak] < data.S)
    if data.single_valued and beyond.mean() > MOST_OUTLIERS:
        ratio, last = data.S / data.T**3, np.argmax(fall * beyond)
        raise InputError(
            f"S/T^3 falls from {ratio[peak]:.4g} on line {data.lines[peak]} to {ratio[last]:.4g} "
            f"on line {data.lines[last]} while S grows. That is c_s^2 > 1/3, which the branch "
            "from the UV cannot have; check how the columns were read (--columns)"
        )


def _check_uv_limit(data: EquationOfState, log_N: float, noise: float, by_default: bool) -> None:
    """Refuse rows that lie above the UV value of S/T³: one far above, or three in a row clearly."""
    order = np.argsort(-data.T)
    errors = noise if data.errors is None else np.maximum(data.errors.log_S[order], noise)
    excess = data.freedom[order] - log_N - 4 * errors
    clearly = np.convolve(excess > 2e-3, np.ones(3), "same") == 3
    if excess.max() > 0.2 or clearly.any():
        i = order[np.argmax(excess)]
        remedy = (
            "pi^4 = 97.41; the columns must be T, then S, in units of Lambda = 1 (--units names "
            "others, and --free-uv fits another normalisation of S)"
            if by_default
            else f"{np.exp(log_N + LOG_UV):.6g}, and no such theory exceeds that; raise "
            "--uv-limit, or leave it out to fit it"
        )
        raise InputError(
            f"line {data.lines[i]}: S/T^3 = {data.S[i] / data.T[i] ** 3:.4g} is above its UV limit "
            + remedy
        )
