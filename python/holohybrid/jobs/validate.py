"""Referee a finished inverse run again, with either engine and on any machine."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from holohybrid import engines
from holohybrid.errors import InputError, about
from holohybrid.files import finished, runs
from holohybrid.jobs.saved import Folder
from holohybrid.reconstruct import validation
from holohybrid.text import labelled
from holohybrid.thermo.data import Scale

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class ValidateResult:
    engine: str
    converged: bool
    check: validation.Validation

    @property
    def curve_error_rms(self) -> float:
        return self.check.rms

    @property
    def curve_error_max(self) -> float:
        return float(self.check.curve_error.max())

    def summary(self) -> dict[str, object]:
        """What validation_<engine>.json holds."""
        names = "engine", "converged", "curve_error_rms", "curve_error_max"
        return {name: getattr(self, name) for name in names}

    def plot(self) -> "Figure":
        from holohybrid.plots.reports import validation_report

        return validation_report(self)

    def __repr__(self) -> str:
        errors = f"rms {self.curve_error_rms:.1e}, at most {self.curve_error_max:.1e}"
        verdict = "yes" if self.converged else "NO"
        return labelled([("engine", self.engine), ("curve error", errors), ("converged", verdict)])


def validate(run: Folder, *, engine: str = "auto") -> ValidateResult:
    """Solve the direct problem with the run's V, and compare with its input. It needs no torch.

    The verdict is also written to validation_<engine>.json in the run's folder.
    """
    solver, folder = engines.choose(engine), Path(run)
    with about(folder):
        potential, summary = runs.load_potential(folder), runs.read_summary(folder)
        if "converged" not in summary:
            raise InputError("this is not an inverse run, so it has no input to compare with")
        units, data = finished.units_in(summary), finished.read_input(folder)
    unit = data.reduced(Scale(*np.log([units.Lambda, units.N]))) if units else data
    check = validation.validate(potential, unit, solver, branches=summary.get("branches", 1) > 1)
    converged = check.accepts(refined="refined" in summary)
    result = ValidateResult(solver.describe(), converged, check)
    runs.write_json(folder / f"validation_{solver.NAME}.json", result.summary())
    return result
