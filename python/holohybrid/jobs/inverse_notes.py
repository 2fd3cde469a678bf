"""What a user must know about a reconstruction before using its numbers."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy.ndimage import median_filter

from holohybrid.arrays import runs_of
from holohybrid.reconstruct.bands import Z_95
from holohybrid.reconstruct.guesses.estimates import DELTA_RANGE
from holohybrid.reconstruct.guesses.sketch import NOISY
from holohybrid.text import intervals

if TYPE_CHECKING:
    from holohybrid.jobs.inverse_result import InverseResult

FAR_FROM_UV = 0.15  # of the first horizon
SPIKE = 5  # times any other row's distance from its neighbours


def notes(result: "InverseResult") -> list[str]:
    return [
        *([] if result.converged else _on_the_failure(result)),
        *_on_the_ultraviolet(result),
        *_on_the_rows(result),
        *_on_the_potential(result),
    ]


def _on_the_failure(result: "InverseResult") -> Iterator[str]:
    yield "The recovered V does not reproduce the input. Do not use these numbers."
    order = np.argsort(result.data.T)
    log_ratio = result.data.plane[order, 1]
    spikes = np.abs(log_ratio - median_filter(log_ratio, 5, mode="nearest"))
    second, worst = np.argsort(spikes)[-2:]
    if spikes[worst] > SPIKE * max(spikes[second], np.median(np.abs(np.diff(log_ratio)))):
        line = result.data.lines[order[worst]]
        yield f"Line {line} stands far out from its neighbours: check it for a typo."


def _on_the_ultraviolet(result: "InverseResult") -> Iterator[str]:
    uv, inferred = result.uv, result.best.inferred
    if (
        result.delta_was_fitted
        and result.settings["delta"] is None
        and not result.settings["free_uv"]
    ):
        yield f"The data contradict Delta = 3, so it was fitted: {result.delta:.6g}."
    if uv.contradicted_by is not None:
        yield (
            f"The hottest rows suggest Delta = {uv.contradicted_by:.4g}. With another one, V may "
            "reproduce them and still be wrong."
        )
    if inferred and uv.assumed and not result.delta_was_fitted:
        delta, error = inferred.delta
        low, high = np.clip([delta - Z_95 * error, delta + Z_95 * error], *DELTA_RANGE)
        places = max(2, round(0.5 - np.log10(error + 1e-9)))
        yield (
            f"Delta = 3 is assumed, and the bands rest on that. The data allow about "
            f"{low:.{places}f} to {high:.{places}f}; --delta sets or fits it."
        )
    if result.best.shot is None and (uv.fit_Lambda or uv.fit_N):
        yield "The network alone takes the scale from the hottest rows. Only refinement fits it."


def _on_the_rows(result: "InverseResult") -> Iterator[str]:
    data, inferred = result.data, result.best.inferred
    if result.outlier_lines:
        lines = np.unique(data.lines)
        spans = (lines[[i, j]] for i, j in runs_of(np.isin(lines, result.outlier_lines)))
        listed = ", ".join(f"{i}" if i == j else f"{i}-{j}" for i, j in spans)
        yield f"These lines lie off the curve of the rest, and were left out: {listed}."
    if inferred is None:
        return
    if len(inferred.lines) < len(data.distinct()):
        yield f"The fit used {len(inferred.lines)} evenly spread rows; all were validated."
    if not inferred.noise.given and (size := float(np.median(inferred.noise.errors.log_S))) > NOISY:
        why = (
            "No errors were given" if data.errors is None else "The errors given are far too small"
        )
        yield (
            f"{why}, so the rows' scatter stands in for them: {size:.1e} of S. "
            "An error that neighbouring rows share is not in the bands."
        )
    elif inferred.noise.band is not None:
        yield (
            "The rows scatter far less than their error bars, so those were taken as a correlated "
            "band. More rows of it would not narrow the result."
        )
    elif inferred.noise.factor > 1:
        factor = inferred.noise.factor
        yield f"The rows scatter more than their errors, which were multiplied by {factor:.2g}."
    if inferred.jump is not None:
        hot, cold = np.exp(inferred.jump.points[:, 0])
        where = " to ".join(dict.fromkeys([f"{cold:.6g}", f"{hot:.6g}"]))
        if any(each.kind == "first_order" for each in result.transitions):
            yield (
                f"S jumps at T = {where}, so the rows were taken as the stable states of a "
                "first-order transition. Across the jump V rests on Maxwell's rule and on its "
                "smoothness, and so do the spinodal temperatures."
            )
        else:
            yield f"No rows lie at T = {where}, so a first-order transition there is not excluded."


def _on_the_potential(result: "InverseResult") -> Iterator[str]:
    check = result.best.validation
    if check and check.branch.max() > 1:
        yield (
            f"No horizon lies between the false vacuum at phi = {result.potential.phi_min:.4g} and "
            "the second branch. The data fix neither V there nor the width of that stretch, so V "
            "beyond it may be shifted in phi, and T_c rests on that guess."
        )
    if result.undetermined and result.bands is None:
        spans = intervals(result.undetermined, 3)
        yield f"The data do not determine V to 0.1% for phi in {spans}."
    for band in result.bands.transitions if result.bands else []:
        low, high = band["T_c"]
        if low < 1.02 * result.data.T.min() or high > result.data.T.max() / 1.02:
            yield "The band on T_c reaches the end of the data, so T_c may lie beyond it."
    if check and check.phi_H.min() > FAR_FROM_UV:
        firm = " V'/V, c_s^2 and zeta/eta against T (observables.csv) do not suffer from that."
        yield (
            f"The hottest row has phi_H = {check.phi_H.min():.2g}. Below it V rests on its "
            "smoothness and on Delta, and an error there shifts the rest along phi."
        ) + (firm if result.bands else "")
