"""A recovered potential with the referee's verdict, and the two ways to get one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from holohybrid.arrays import Flags, Floats
from holohybrid.engines.branes import Engine
from holohybrid.potentials.piecewise import Potential
from holohybrid.reconstruct.progress import Progress
from holohybrid.reconstruct.shooting.fit import CLEAN, Shot, shoot
from holohybrid.reconstruct.ultraviolet import Ultraviolet
from holohybrid.reconstruct.validation import Validation, validate
from holohybrid.thermo.curve import NoBranchError
from holohybrid.thermo.data import EquationOfState

if TYPE_CHECKING:
    from holohybrid.reconstruct.pinn.trained import Trained

DETERMINED = 1e-3  # V counts as determined where a margin of standard errors stays below this share
# Without noise, what is left comes from the spline and is not random, so the margin is wider.
MARGIN_IF_NOISY, MARGIN_IF_CLEAN = 3, 30
GROSS = 1e-4  # outliers this far off, three in a row, leave V undetermined between them


@dataclass(frozen=True, eq=False)
class Fit:
    """`V` may be called past the data. `validation` is None if V has no black branes at all."""

    V: Callable[[Floats], Floats]
    whole: Potential
    validation: Validation | None
    history: Floats  # rows of (step, loss)
    shot: Shot | None = None  # if it comes from the shooting fit

    @property
    def potential(self) -> Potential:
        """V as far as the horizons reach."""
        return self.whole if self.validation is None else self.validation.potential

    @property
    def converged(self) -> bool:
        return self.validation is not None and self.validation.accepts(self.shot is not None)

    def undetermined(self, phi: Floats) -> Flags:
        """Where the data do not fix V to 0.1%. The network alone cannot tell."""
        if self.shot is None or (check := self.validation) is None:
            return np.zeros(len(phi), dtype=bool)
        noisy = self.shot.first_branch.posterior.noise > CLEAN
        margin = MARGIN_IF_NOISY if noisy else MARGIN_IF_CLEAN
        unknown = margin * self.shot.relative_error(phi) > DETERMINED
        if check.branch.max() > 1:  # no horizon lies next, and the rest may slide along phi
            unknown |= phi > (check.potential.phi_min or 0)
        order = np.argsort(check.phi_H)
        gross = (check.outliers & (check.curve_error > GROSS))[order]
        in_runs = np.convolve(np.convolve(gross, np.ones(3), "same") == 3, np.ones(5), "same")
        return np.asarray(unknown | (np.interp(phi, check.phi_H[order], in_runs) > 0))


def of_network(trained: "Trained", data: EquationOfState, engine: Engine) -> Fit:
    potential = trained.potential()
    return Fit(trained, potential, _validation(potential, data, engine, False), trained.history)


def by_shooting(
    data: EquationOfState, uv: Ultraviolet, engine: Engine, progress: Progress, start: Fit | None
) -> Fit:
    """The shooting fit from `start`, or from a start of its own if there is none or that fails."""
    fits = []
    for V in [start.V, None] if start is not None and start.converged else [None]:
        with threadpool_limits(1, "blas"):  # the matrices are small, and idle BLAS threads spin
            shot = shoot(data, uv, progress, V)
        theory = shot.theory
        unit = data.divided_by(np.exp(theory.log_N))
        check = _validation(theory.spline.potential, unit, engine, theory.false_vacuum)
        fits.append(Fit(theory.spline, theory.spline.potential, check, shot.history, shot))
        if fits[-1].converged:
            return fits[-1]
    return min(fits, key=lambda fit: fit.validation.rms if fit.validation else np.inf)


def _validation(
    potential: Potential, data: EquationOfState, engine: Engine, branches: bool
) -> Validation | None:
    try:
        return validate(potential, data, engine, branches)
    except NoBranchError:
        return None
