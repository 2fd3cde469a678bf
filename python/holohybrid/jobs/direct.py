"""The direct problem: V(phi) -> the equation of state."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from holohybrid import engines
from holohybrid.checks import whole
from holohybrid.engines.branes import Outcome, Profile
from holohybrid.engines.julia.reference import reference_table
from holohybrid.errors import InputError
from holohybrid.files import runs, sources
from holohybrid.files.tables import write_table
from holohybrid.jobs.result import Result
from holohybrid.jobs.saved import Folder
from holohybrid.text import Line, first_few
from holohybrid.thermo.states import States, Thermodynamics, thermodynamics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

POINTS = 400
MOST_POINTS = 1_000_000
MOST_PROFILES = 20
MOST_FAILURES_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class DirectResult(Result):
    thermodynamics: Thermodynamics
    reference: dict[str, list[str]] | None = None  # with `digits`: T and S as decimal text

    @property
    def states(self) -> States:
        return self.thermodynamics.states

    @property
    def failed(self) -> list[tuple[float, Outcome]]:
        """The horizons that give no state, and why."""
        return self.thermodynamics.failed

    def profile(self, phi_H: float, u: ArrayLike | None = None) -> Profile:
        """A~, Sigma~ and phi for one brane at the points `u`; by default, 101 even ones."""
        return self.engine.profile(self.potential, phi_H, u)

    def profiles(self) -> list[Profile]:
        """Those of every state if there are few, and else of a hot, a middling and a cold one."""
        horizons = self.states.phi_H
        if len(horizons) > MOST_PROFILES:
            horizons = np.quantile(horizons, [0.2, 0.5, 0.8], method="nearest")
        return [self.profile(phi_H) for phi_H in horizons if phi_H != self.potential.phi_min]

    def plot(self) -> "Figure":
        from holohybrid.plots.reports import direct_report

        return direct_report(self)

    def summary(self) -> dict[str, Any]:
        failed = [
            {"phi_H": phi_H, "outcome": outcome.name.lower(), "message": outcome.message}
            for phi_H, outcome in self.failed
        ]
        return super().summary() | {
            "complete": self.thermodynamics.complete,
            "failed_horizons": failed,
        }

    def _write_files(self, folder: Path) -> None:
        write_table(folder / "eos.csv", self.states.columns())
        if self.reference is not None:
            write_table(folder / "reference.csv", self.reference)
        profiles = self.profiles()
        columns = {
            name: np.ravel([np.broadcast_to(getattr(p, name), p.u.shape) for p in profiles])
            for name in ("phi_H", "u", "A", "Sigma", "phi")
        }
        write_table(folder / "profiles.csv", columns)

    def _lines(self) -> list[Line]:
        T = self.states.T
        span = f", T/Lambda from {T.min():.6g} to {T.max():.6g}" if len(T) else ""
        failures = [f"phi_H = {phi_H:g}: {outcome.message}" for phi_H, outcome in self.failed]
        return [
            ("model", f"{self.source} (Delta = {self.delta:.9g})"),
            ("states", f"{len(T)}{span}"),
            *self._theory_lines(digits=9),
            *(("no state", failure) for failure in first_few(failures, MOST_FAILURES_SHOWN)),
        ]


def direct(
    model: sources.Model,
    *,
    phi_H: ArrayLike | None = None,
    gap: ArrayLike | None = None,
    points: int | None = None,
    digits: int | None = None,
    engine: str = "auto",
    out: Folder | None = None,
) -> DirectResult:
    """The thermodynamics of a potential.

    `model` is "phiM=1", a formula "V=...", the path of a phi,V table or of a run, a function of
    phi, or an earlier result. The states are those at the horizons `phi_H`, or at the distances
    `gap` below the minimum of V, or else at `points` well-spread horizons. `digits` adds a
    reference table from Julia, for which `phi_H` may hold decimal strings. Files are written only
    if `out` names a folder.
    """
    if points is not None:
        points = whole("the number of points", points, 2, MOST_POINTS)
    given = {"phi_H": phi_H, "gap": gap, "points": points}
    settings = {
        name: np.asarray(value).tolist() for name, value in given.items() if value is not None
    }
    if len(settings) > 1:
        raise InputError(f"give either {' or '.join(settings)}")
    try:
        horizons = (
            None
            if phi_H is None and gap is None
            else np.asarray(gap if phi_H is None else phi_H, dtype=float).ravel()
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"a horizon is not a number: {error}") from None
    if digits is not None and (engine == "builtin" or gap is not None):
        raise InputError("a reference table needs the Julia engine, and takes no gap")
    if horizons is not None and not (
        0 < np.size(horizons) <= MOST_POINTS and np.isfinite(horizons).all()
    ):
        raise InputError(f"give between 1 and {MOST_POINTS:,} horizons, each a finite number")
    if out is not None:
        runs.check_free(out)
    solver, potential = engines.choose("julia" if digits else engine), sources.read_model(model)
    by_phi_H, by_gap = (None, horizons) if phi_H is None else (horizons, None)
    found, reference = thermodynamics(potential, points or POINTS, by_phi_H, by_gap, solver), None
    if digits is not None:
        exact = np.ravel(found.states.phi_H if phi_H is None else phi_H).tolist()
        settings["digits"], reference = digits, reference_table(potential, exact, digits)
    result = DirectResult(sources.describe(model), settings, solver, potential, found, reference)
    if out is not None:
        result.save(out)
    return result
