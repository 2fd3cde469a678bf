"""A recovered potential with the referee's verdict, and the two ways to get one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from holohybrid.arrays import Flags, Floats
from holohybrid.engines.branes import Engine
from holohybrid.potentials.piecewise import Potential
from holohybrid.progress import Progress
from holohybrid.reconstruct.bands import Z_95
from holohybrid.reconstruct.shooting.fit import Shot, shots
from holohybrid.reconstruct.shooting.inference import Inferred
from holohybrid.reconstruct.ultraviolet import Ultraviolet
from holohybrid.reconstruct.validation import Validation, validate
from holohybrid.thermo.curve import NoBranchError
from holohybrid.thermo.data import UNSCALED, EquationOfState, Scale

if TYPE_CHECKING:
    from holohybrid.reconstruct.pinn.trained import Trained

DETERMINED = 1e-3  # V counts as determined where a margin of standard errors stays below this share
MARGIN = 3
GROSS = 1e-4  # outliers this far off, three in a row, leave V undetermined between them


@dataclass(frozen=True, eq=False)
class Fit:
    """`V` may be called past the data. `validation` is None if V has no black branes at all."""

    V: Callable[[Floats], Floats]
    whole: Potential
    validation: Validation | None
    history: Floats  # rows of (step, loss)
    scale: Scale
    shot: Shot | None = None  # if it comes from the shooting fit

    @property
    def inferred(self) -> Inferred | None:
        """The posterior, if the rows were noisy or incomplete, and are reproduced.

        Past a false vacuum V is a guess that no posterior covers, so there is none.
        """
        shot = self.shot
        fit = (
            shot.first_branch if shot and self.converged and not shot.theory.false_vacuum else None
        )
        return fit if isinstance(fit, Inferred) else None

    @property
    def potential(self) -> Potential:
        """V as far as the horizons reach."""
        return self.whole if self.validation is None else self.validation.potential

    @cached_property
    def converged(self) -> bool:
        return self.validation is not None and self.validation.accepts(self.shot is not None)

    def band(self, phi: Floats) -> tuple[Floats, Floats] | None:
        """The lower and upper edge of the 95% band on V."""
        if self.shot is None or self.inferred is None:
            return None
        width = np.exp(Z_95 * self.shot.relative_error(phi))
        return self.whole(phi) * width, self.whole(phi) / width

    def undetermined(self, phi: Floats) -> Flags:
        """Where the data do not fix V to 0.1%. The network alone cannot tell."""
        if self.shot is None or (check := self.validation) is None:
            return np.zeros(len(phi), dtype=bool)
        unknown = (Z_95 if self.inferred else MARGIN) * self.shot.relative_error(phi) > DETERMINED
        if check.branch.max() > 1:  # no horizon lies next, and the rest may slide along phi
            unknown |= phi > (check.potential.phi_min or 0)
        order = np.argsort(check.phi_H)
        gross = (check.outliers & (check.curve_error > GROSS))[order]
        in_runs = np.convolve(np.convolve(gross, np.ones(3), "same") == 3, np.ones(5), "same")
        return np.asarray(unknown | (np.interp(phi, check.phi_H[order], in_runs) > 0))


def of_network(
    trained: "Trained", data: EquationOfState, engine: Engine, scale: Scale = UNSCALED
) -> Fit:
    potential = trained.potential()
    check = _validation(potential, data.reduced(scale), engine, False)
    return Fit(trained, potential, check, trained.history, scale)


def by_shooting(
    data: EquationOfState, uv: Ultraviolet, engine: Engine, progress: Progress, start: Fit | None
) -> Fit:
    """The shooting fit from `start`, or from starts of its own if there is none or that fails."""
    fits = []
    with threadpool_limits(1, "blas"):  # the matrices are small, and idle BLAS threads spin
        for shot in shots(data, uv, progress, start.V if start and start.converged else None):
            theory = shot.theory
            unit = data.reduced(theory.scale)
            check = _validation(theory.spline.potential, unit, engine, theory.false_vacuum)
            V = theory.spline
            fits.append(Fit(V, V.potential, check, shot.history, theory.scale, shot))
            if fits[-1].converged:
                return fits[-1]
    if not fits:
        raise NoBranchError("no potential comes near these rows; check how the columns were read")
    return min(fits, key=lambda fit: fit.validation.rms if fit.validation else np.inf)


def _validation(
    potential: Potential, data: EquationOfState, engine: Engine, branches: bool
) -> Validation | None:
    try:
        return validate(potential, data, engine, branches)
    except NoBranchError:
        return None
