"""The shooting fit from start to end, and what it can say of its own result."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from holohybrid.arrays import Floats, rms
from holohybrid.progress import Progress
from holohybrid.reconstruct.guesses.estimates import first_branch, horizon_values, without_spikes
from holohybrid.reconstruct.guesses.sampling import sample
from holohybrid.reconstruct.guesses.sketch import NOISY, Sketch
from holohybrid.reconstruct.projection import with_headings
from holohybrid.reconstruct.shooting import false_vacuum, march
from holohybrid.reconstruct.shooting.descent import Descent
from holohybrid.reconstruct.shooting.inference import Inferred, infer
from holohybrid.reconstruct.shooting.misfit import Theory
from holohybrid.reconstruct.shooting.polish import ORDERS, Polished, contradicts_delta, polish
from holohybrid.reconstruct.shooting.process import Process
from holohybrid.reconstruct.shooting.spline import Spline, mass_term
from holohybrid.reconstruct.shooting.target import FINEST, Target
from holohybrid.reconstruct.ultraviolet import Ultraviolet
from holohybrid.thermo.curve import NoBranchError
from holohybrid.thermo.data import LOG_UV, EquationOfState

ROWS, MOST_ROWS = 160, 3000  # fitted at first, and at last if the others disagree
SPACING = 0.04
FEWEST_PIECES, MOST_PIECES = 40, 250
CLEAN = 3e-7  # residuals below this are neither faulty rows nor noise worth averaging

V = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Precise:
    """The errors of a fit to precise rows. They come from the spline, and are not random."""

    polished: Polished
    before_delta: Spline | None  # the fit just before Delta was freed

    @property
    def theory(self) -> Theory:
        return self.polished.misfit.theory

    def error(self, by_coefficients: Floats) -> Floats:
        return self.polished.error(by_coefficients)

    def widened(self, phi: Floats, error: Floats) -> Floats:
        """The error of ln(-V), grown where the fit has cause to doubt it."""
        error = error * (1 if self.polished.settled else 10)
        if self.before_delta is not None:
            # Delta and V trade along a bent valley. A long way come hints at a long way to go.
            error = np.hypot(error, (self.theory.spline.g(phi) - self.before_delta.g(phi)) / 10)
        return error * (1 if self.polished.posterior.noise > CLEAN else 10)


@dataclass(frozen=True, eq=False)
class Shot:
    """The fitted theory. `history` has rows of (step, rms residual).

    Errors come from the fit of the first branch, and mean nothing past a false vacuum.
    """

    theory: Theory
    first_branch: Precise | Inferred
    history: Floats

    def relative_error(self, phi: Floats) -> Floats:
        """The standard error of ln(-V)."""
        fit = self.first_branch
        phi = np.minimum(phi, fit.theory.spline.end)
        error = fit.error(fit.theory.spline.basis(phi))
        return fit.widened(phi, error) if isinstance(fit, Precise) else error

    @property
    def delta_error(self) -> float:
        spline = self.first_branch.theory.spline
        of_mass = self.first_branch.error(spline.uv_conditions[2:])[0]
        return float(of_mass * 3 / (spline.potential.delta - 2))


def shots(
    data: EquationOfState, uv: Ultraviolet, progress: Progress, given: V | None = None
) -> Iterator[Shot]:
    """Fits of V to the rows, from one start after another: the `given` V, then some of its own."""
    on_first = first_branch(data)
    first, second = (data[np.flatnonzero(mask)] for mask in (on_first, ~on_first))
    sketch = Sketch.of(first)
    points, phi_H = _in_order(sketch.off_the_plateaus(uv.scale.log_N), uv)
    precise = sketch.noise < NOISY and sketch.jump is None
    spacing = float(np.clip(SPACING, phi_H[-1] / MOST_PIECES, phi_H[-1] / FEWEST_PIECES))

    def through(g: V, end: float) -> Theory:
        return Theory(Spline.through(g, uv.delta, end, spacing), uv.scale)

    def shoot(start: Theory, march_noise: float | None = None) -> Shot:
        sizes: list[float] = []

        def report(size: float) -> None:
            sizes.append(size)
            progress("Shooting", len(sizes), 0, f"curve error {size:.1e}")

        descent = Descent(start, data.plane[:, 0], report)
        if march_noise is not None:
            march.march(descent, points, phi_H, march_noise)
        descent.move_to(replace(descent.theory, fit_N=uv.fit_N, fit_Lambda=uv.fit_Lambda))
        fit: Precise | Inferred | None = None
        if not (precise and (fit := _polish_precise(descent, points, first, uv))):
            descent.move_to(replace(descent.theory, fit_delta=uv.fit_delta))
            fit = infer(descent, first, sketch, uv.assumed)
        assert fit is not None
        if len(second):
            false_vacuum.cross(descent, fit.error, _noise(fit), points, _in_order(second, uv)[0])
        return Shot(descent.theory, fit, np.column_stack([np.arange(len(sizes)) + 1, sizes]))

    def quadratic(phi: Floats) -> Floats:
        return mass_term(uv.delta) * phi**2

    flat, noise = through(quadratic, march.AHEAD), sketch.noise
    starts: list[tuple[Theory, float | None]] = [(flat, noise / 2)]
    if not precise:
        rough = _adiabatic(through(quadratic, phi_H[-1] + 0.2), points, phi_H), None
        coarse = flat, 2 * noise + 3 * march.COARSE
        if sketch.jump is not None:  # the sketch is a guess across it
            starts = [(flat, noise + 10 * march.COARSE), coarse, rough]
        else:
            starts = [rough, *starts, coarse] if uv.fit_Lambda else [*starts, coarse, rough]
    if given is not None:
        end = 1.1 * phi_H[-1] + 0.1
        starts.insert(0, (through(lambda phi: np.log(given(phi) / -3), end), None))
    for start in starts:
        with suppress(NoBranchError, np.linalg.LinAlgError):
            yield shoot(*start)


def _adiabatic(theory: Theory, points: Floats, phi_H: Floats) -> Theory:
    """A smooth V near V(phi_H) = -3 (S/pi⁴T³)^(-2/3), which holds where V'/V changes slowly."""
    rise = -2 / 3 * (points[:, 1] - LOG_UV - theory.scale.log_N)
    weights = np.sqrt(np.gradient(phi_H) / 0.05 + 1e-3) / (0.1 * np.abs(rise) + 0.003)
    basis, prior = weights[:, None] * theory.spline.basis(phi_H), Process(5.0, 1.0, 0.0, 2.0)
    J = np.vstack([basis @ theory.by_coefficients, prior.jacobian(theory)])
    r = np.append(basis @ theory.spline.coefficients - weights * rise, prior.residuals(theory))
    return theory.moved(-np.linalg.lstsq(J, r)[0])


def _noise(fit: Precise | Inferred) -> float:
    if isinstance(fit, Precise):
        return fit.polished.posterior.noise
    return float(np.median(fit.noise.errors.log_S))


def _in_order(data: EquationOfState, uv: Ultraviolet) -> tuple[Floats, Floats]:
    """Well-spread rows from the UV to the IR, and estimates of their horizons."""
    data = without_spikes(data)
    unit = data.reduced(uv.scale)
    phi_H, rows = horizon_values(unit, uv.delta), sample(unit, uv.delta, ROWS, plateau=1e-6)
    rows = rows[np.argsort(phi_H[rows])]
    return with_headings(data.plane[rows]), phi_H[rows]


def _polish_precise(
    descent: Descent, points: Floats, data: EquationOfState, uv: Ultraviolet
) -> Precise | None:
    """Polish, and again if the rows speak against Delta = 3, or if some are faulty.

    None means that the rows are noisy after all, or too far from the UV to fix a free scale.
    """
    if uv.fit_Lambda and descent.misfit(points).feet.phi_H.min() > march.UNSEEN:
        return None
    descent.move_to(replace(descent.theory, fit_delta=uv.fit_N and uv.fit_delta))
    polished = polish(descent, Target(points, np.ones(len(points))))
    if 20 * FINEST < polished.posterior.noise < 10 * CLEAN:
        polished = _on_finer_knots(descent, polished)
    # Delta trades against the shape of V below the first horizon, so it is freed only now.
    doubted = uv.assumed and polished.posterior.noise > 3 * FINEST
    before_delta = None
    if uv.fit_delta or (doubted and contradicts_delta(descent, polished)):
        before_delta = descent.theory.spline
        descent.move_to(replace(descent.theory, fit_delta=True))
        polished = polish(descent, polished.target)
    if _has_outliers(polished.misfit.residuals):
        polished = polish(descent, polished.target, robust=True)
    if len(points) < len(data):
        rows = data[np.lexsort([data.S, data.T])].thinned(MOST_ROWS).plane
        residuals = descent.misfit(rows).residuals
        if rms(residuals) > CLEAN:
            robust, scale = _has_outliers(residuals), 5 * max(np.median(np.abs(residuals)), CLEAN)
            weights = 1 / np.hypot(1, robust * residuals / scale)
            polished = polish(descent, Target(rows, weights), robust)
    return None if polished.posterior.noise > NOISY else Precise(polished, before_delta)


def _on_finer_knots(descent: Descent, polished: Polished) -> Polished:
    """Polish again on closer knots, if what looked like noise was a feature that they resolve."""
    coarse = descent.theory
    spline = coarse.spline
    finer = Spline.through(spline.g, spline.potential.delta, spline.end, 0.6 * spline.spacing)
    if (misfit := descent.trial(replace(coarse, spline=finer), polished.target.points)) is not None:
        fit = polished.target.linearize(misfit, descent.jacobian(misfit))
        if replace(fit, floor=FINEST).best(ORDERS).noise < polished.posterior.noise / 3:
            descent.adopt(misfit)
            return polish(descent, polished.target)
    return polished


def _has_outliers(residuals: Floats) -> bool:
    return bool(np.abs(residuals).max() > 10 * max(np.median(np.abs(residuals)), CLEAN))
