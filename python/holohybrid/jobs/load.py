"""The potential of a finished run as a function, with what is known of its validity."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Floats
from holohybrid.checks import check_choice
from holohybrid.errors import InputError, about
from holohybrid.files import finished, runs
from holohybrid.potentials.conventions import NORMALISATIONS, continued, rescaled
from holohybrid.potentials.minima import fine_grid
from holohybrid.potentials.piecewise import Potential
from holohybrid.text import Line, intervals, labelled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OUTSIDE = {"nan": "NaN", "quadratic": "the parabola that matches V, V' and V'' at the nearer end"}

Span = tuple[float, float]


@dataclass(frozen=True, eq=False, repr=False)
class LoadedPotential:
    """V(phi, derivative). Every phi and V is in `normalisation`, except those of `potential`."""

    potential: Potential  # what `direct` takes
    normalisation: str
    outside: str
    converged: bool | None  # None for a direct run, whose V was given
    horizons: Span | None  # where the data lie
    undetermined: list[Span]  # where the run found that they do not fix V to 0.1%
    units: finished.Units | None
    scale_bands: dict[str, Span]  # the 95% bands on Lambda and N
    notes: list[str]
    summary: dict[str, Any]
    margins: Floats | None  # the rows phi, V_low - V and V_high - V

    def __call__(self, phi: ArrayLike, derivative: int = 0) -> Floats:
        if not isinstance(derivative, int | np.integer) or derivative < 0:
            raise InputError(f"the derivative must be 0, 1, 2, ..., and is {derivative!r:.40}")
        return self.function(phi, derivative)[()]

    def band(self, phi: ArrayLike) -> tuple[Floats, Floats]:
        """The lower and upper edge of the 95% band. It is NaN outside `domain`."""
        if self.margins is None:
            raise InputError("this run has no band on V")
        nodes, *margins = self.margins
        x = np.asarray(phi, dtype=float)
        low, high = (self(x) + np.interp(x, nodes, each, np.nan, np.nan) for each in margins)
        return low, high

    @property
    def has_band(self) -> bool:
        return self.margins is not None

    @property
    def factor(self) -> int:
        """By how much phi is larger than in the run."""
        return NORMALISATIONS[self.normalisation]

    @cached_property
    def function(self) -> Potential:
        """The polynomial pieces that a call evaluates."""
        scaled = rescaled(self.potential, self.factor)
        return continued(scaled) if self.outside == "quadratic" else scaled

    @property
    def domain(self) -> Span:
        """Where the run gives V."""
        return 0.0, self.factor * self.potential.phi_max

    @property
    def phi_min(self) -> float | None:
        """The first minimum of V, if there is one."""
        return self.function.phi_min

    @property
    def delta(self) -> float:
        return self.potential.delta

    def grid(self, points: int) -> Floats:
        """Even steps over `domain`; for a direct run, only while V is negative."""
        phi = self.factor * fine_grid(self.potential, 16)
        positive = np.flatnonzero((self(phi) >= 0) & (self.converged is None))
        return np.linspace(0, phi[positive[0] - 1] if len(positive) else self.domain[1], points)

    def plot(self) -> "Figure":
        from holohybrid.plots.potential import potential_report

        return potential_report(self)

    def facts(self) -> list[Line]:
        """Labelled lines that hold the run's numbers but none of its words: code quotes them."""
        ours = self.factor == 1
        action = "R/4 - (d phi)^2/2 - V" if ours else "R - (d phi)^2/2 - V (Gubser and Nellore)"
        source = f"phi -> {'' if ours else '2 '}(Lambda u)^(4 - Delta) where Sigma -> 1/u"
        lines = [
            ("Lagrangian", f"{action}, with V(0) = {-3 * self.factor**2}"),
            ("Delta", f"{self.delta:.9g}; {source}"),
            ("domain", f"phi in [0, {self.domain[1]}]"),
            ("outside it", OUTSIDE[self.outside]),
        ]
        if self.converged is False:
            lines.insert(
                0, ("WARNING", "The fit did NOT converge. This V does not give its input.")
            )
        if self.phi_min is not None:
            lines.append(("minimum", f"phi = {self.phi_min}"))
        if self.horizons is not None:
            covered = intervals([self.horizons], 6)
            lines.append(("data", f"phi in {covered}; elsewhere V is extrapolated"))
        if self.undetermined:
            lines.append(("undetermined", f"to 0.1%, for phi in {intervals(self.undetermined, 6)}"))
        if self.converged is not None and "refined" not in self.summary:
            lines.append(("accuracy", "unknown: V comes from the network alone"))
        if (units := self.units) is not None:
            scale = "" if units.T == "Lambda" else f"Lambda = {units.Lambda:.9g} {units.T}, "
            lines.append(("scale", f"{scale}N = {units.N:.9g}, so kappa^2 = {2 / units.N:.9g}"))
        if self.scale_bands:
            bands = [f"{name} in {intervals([band], 4)}" for name, band in self.scale_bands.items()]
            lines.append(("95% bands", f"{', '.join(bands)}; use the values above with this V"))
        return lines

    def __repr__(self) -> str:
        whose = "note" if self.factor == 1 else "note (run's phi)"
        return labelled([*self.facts(), *((whose, note) for note in self.notes)])


def load(
    run: str | os.PathLike[str],
    *,
    normalisation: str = "holohybrid",
    outside: str = "nan",
    allow_unconverged: bool = False,
) -> LoadedPotential:
    """The potential in a run's folder, as a function V(phi, derivative=0) of numbers or arrays.

    normalisation: "holohybrid", or "gubser-nellore", whose phi is twice ours and V four times.
    outside: what V is where the run does not give it: "nan", or a "quadratic" continuation.
    allow_unconverged: take the V of a fit that does not reproduce its input.
    """
    check_choice("--normalisation", normalisation, NORMALISATIONS)
    check_choice("--outside", outside, OUTSIDE)
    if not isinstance(run, str | os.PathLike):
        raise InputError("give the folder of a run; result.save(folder) makes one and returns it")
    with about(run):
        loaded = _read(Path(run), normalisation, outside)
    if loaded.converged is False and not allow_unconverged:
        raise InputError(
            f"{run}: the fit did not converge, so its V does not reproduce the input; "
            "--allow-unconverged (allow_unconverged=True) takes it all the same"
        )
    return loaded


def _read(folder: Path, normalisation: str, outside: str) -> LoadedPotential:
    potential, summary = runs.load_potential(folder), runs.read_summary(folder)
    factor = NORMALISATIONS[normalisation]

    def span(ends: list[float]) -> Span:
        low, high = ends
        return factor * float(low), factor * float(high)

    with finished.intact(runs.SUMMARY):
        horizons = span(summary["horizons"]) if summary.get("horizons") else None
        undetermined = [span(ends) for ends in summary.get("undetermined") or []]
        units, notes = finished.units_in(summary), [str(note) for note in summary["notes"]]
        bands = finished.scale_bands_in(summary)
    converged = summary["converged"] is True if "converged" in summary else None
    if (margins := finished.read_margins(folder)) is not None:
        margins *= [[factor], [factor**2], [factor**2]]
    facts = converged, horizons, undetermined, units, bands, notes, summary, margins
    return LoadedPotential(potential, normalisation, outside, *facts)
