"""The end of the shooting fit for noisy or incomplete rows: a posterior, with the rows' errors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from holohybrid.arrays import Floats, Integers, rms
from holohybrid.reconstruct.guesses.sketch import Sketch
from holohybrid.reconstruct.shooting.descent import Descent
from holohybrid.reconstruct.shooting.jump import Jump
from holohybrid.reconstruct.shooting.misfit import Misfit, Theory
from holohybrid.reconstruct.shooting.noise import Noise
from holohybrid.reconstruct.shooting.process import Mixture, Process
from holohybrid.thermo.data import EquationOfState

MOST_ROWS, MOST_CORRELATED_ROWS = 3000, 600
MOST_STEPS = 40
NEGLIGIBLE = 0.2  # a gain in chi² that is not worth a step
UNSEEN = 0.15  # the relative doubt of V'/V below the first horizon
WARY = 0.5  # a power of the evidence
CONTRADICTED = 3.0  # errors by which the rows must differ from an assumed Delta


@dataclass(frozen=True, eq=False)
class Inferred:
    """`factor` is F, where F Fᵀ is the covariance of the theory's free parameters.

    `wary` gives rougher priors more weight. It serves for what depends on the derivatives of V.
    """

    theory: Theory
    factor: Floats
    wary: Floats
    noise: Noise
    jump: Jump | None
    lines: Integers  # of the rows that were fitted
    delta: tuple[float, float]  # what the rows say of Delta, to first order, and its error

    def error(self, by_coefficients: Floats) -> Floats:
        """The standard errors of linear functions of the spline's coefficients."""
        return np.linalg.norm(by_coefficients @ self.theory.by_coefficients @ self.factor, axis=1)


def infer(descent: Descent, data: EquationOfState, sketch: Sketch, assumed: bool) -> Inferred:
    """Go on from a rough theory. If Delta is only `assumed`, free it should the rows object."""
    jump = None if sketch.jump is None else Jump(data.plane[sketch.jump])
    rows = data.distinct().thinned(MOST_ROWS)
    few = rows.thinned(MOST_CORRELATED_ROWS)
    if few.band_scatter is not None or (
        few.errors is not None and few.errors.covariance is not None
    ):
        rows = few
    fit = _Fit(descent, rows.plane, jump, Noise.of(rows, sketch.noise))
    mixture = fit.settle()
    delta, error = fit.delta()
    objects = abs(delta - descent.theory.spline.potential.delta) > CONTRADICTED * error
    if assumed and objects and fit.noise.band is None:  # a band's own wiggles would pass for Delta
        descent.move_to(replace(descent.theory, fit_delta=True))
        mixture = fit.settle()
    unseen, lines = fit.unseen(), rows.lines
    factor, wary = (np.column_stack([mixture.factor(trust), unseen]) for trust in (1, WARY))
    if fit.noise.band is not None:  # its weights are not its errors, so the evidence overstates
        factor = wary
    return Inferred(descent.theory, factor, wary, fit.noise, jump, lines, (delta, error))


@dataclass(eq=False)
class _Fit:
    descent: Descent
    points: Floats
    jump: Jump | None
    noise: Noise
    process: Process | None = None

    def settle(self) -> Mixture:
        """Step until the theory is the likeliest, refitting the noise and the prior on the way."""
        descent, floor = self.descent, np.inf
        for steps in range(MOST_STEPS + 1):
            descent.cover(descent.misfit(self.points))
            misfit = descent.sharpened(self.points)
            J = descent.jacobian(misfit)
            # The linear model is no better than a small share of the way that it has to go.
            floor = min(floor, 0.03 * misfit.size())
            residuals, rows, mixture = self._linearize(misfit, J, floor)
            best = mixture.best
            left, white = misfit.residuals + J @ best.step, residuals(misfit) + rows @ best.step
            before, spent = self.noise, float(np.sum((rows @ best.factor) ** 2))
            self.noise = before.refitted(misfit, left, white[: len(left)], spent)
            self.process = best.process
            sizes = [n.factor * n.errors.across(misfit.normals) for n in (before, self.noise)]
            steady = abs(np.mean(np.log((sizes[0] + floor) / (sizes[1] + floor)))) < 0.05
            done = best.projected @ best.projected < NEGLIGIBLE
            if steps == MOST_STEPS or (done and steady):
                break
            floor = 0.03 * rms(J @ best.step)
            if not done and not self._step(misfit, residuals, rows, best.process) and steady:
                break
        return mixture

    def delta(self) -> tuple[float, float]:
        """Delta and its error, to first order in freeing it: g''(0)/2 = Delta (4 - Delta)/6."""
        theory = replace(self.descent.theory, fit_delta=True)
        misfit = replace(self.descent.misfit(self.points), theory=theory)
        mixture = self._linearize(misfit, self.descent.jacobian(misfit), 0.0)[2]
        delta = theory.spline.potential.delta
        gradient = theory.spline.uv_conditions[2] @ theory.by_coefficients * 3 / (2 - delta)
        shift, about_here = gradient @ mixture.step, np.linalg.norm(gradient @ mixture.factor())
        return float(delta + shift), float(np.sqrt(about_here**2 - shift**2))

    def unseen(self) -> Floats:
        """The error that a bump in V'/V below the first horizon would leave in the parameters."""
        misfit = self.descent.misfit(self.points)
        theory, spline = misfit.theory, misfit.theory.spline
        phi = spline.spacing * (np.arange(len(spline.coefficients) - 1) - 2.5)
        first = misfit.feet.phi_H.min()
        bump = np.sin(np.pi * np.clip(phi / first, 0, 1)) ** 2
        bump *= 1 if theory.fit_Lambda else min(first, 1)  # a known source ties V to phi = 0
        change = np.append(0, np.cumsum(UNSEEN * bump * np.diff(spline.coefficients)))
        step = change @ theory.by_coefficients
        _, J, mixture = self._linearize(misfit, self.descent.jacobian(misfit), 0.0)
        F, seen = mixture.best.factor, J @ step
        absorbed = F.T @ (J.T @ seen)  # by the rest of the fit; what is left rules the bump out
        return np.asarray(
            (step - F @ absorbed) / np.sqrt(1 + abs(seen @ seen - absorbed @ absorbed))
        )

    def _linearize(
        self, misfit: Misfit, J: Floats, floor: float
    ) -> tuple[Callable[[Misfit], Floats], Floats, Mixture]:
        """The residuals in units of their errors, their Jacobian, and the posterior."""
        whiten = self.noise.whitener(misfit, floor)
        residuals = partial(self._residuals, whiten)
        rows = np.vstack([whiten(J), *([self.jump.gradient(misfit)] if self.jump else [])])
        if (modes := self.noise.modes(misfit)) is not None:
            modes = block_diag(whiten(modes), np.eye(len(rows) - len(J)))
        return residuals, rows, Mixture(misfit.theory, rows, residuals(misfit), self.process, modes)

    def _residuals(self, whiten: Callable[[Floats], Floats], misfit: Misfit) -> Floats:
        return np.append(
            whiten(misfit.residuals), [self.jump.residual(misfit)] if self.jump else []
        )

    def _step(
        self, misfit: Misfit, residuals: Callable[[Misfit], Floats], J: Floats, process: Process
    ) -> bool:
        def with_prior(trial: Misfit) -> Floats:
            return np.append(residuals(trial), process.residuals(trial.theory))

        self.descent.count(misfit.size())
        start, J = with_prior(misfit), np.vstack([J, process.jacobian(misfit.theory)])
        loss = self.descent.lower(self.points, with_prior, start, J, least_damping=0.1)
        return bool(loss < start @ start - NEGLIGIBLE / 10)
