"""Referee a finished inverse run again, with either engine and on any machine."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from holohybrid import engines
from holohybrid.errors import InputError, about
from holohybrid.files import finished, runs
from holohybrid.jobs.saved import Folder
from holohybrid.reconstruct import validation
from holohybrid.text import labelled
from holohybrid.thermo.data import Scale


@dataclass(frozen=True, repr=False)
class ValidateResult:
    engine: str
    converged: bool
    curve_error_rms: float
    curve_error_max: float

    def __repr__(self) -> str:
        return labelled(asdict(self).items())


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
    result = ValidateResult(solver.describe(), converged, check.rms, float(check.curve_error.max()))
    runs.write_json(folder / f"validation_{solver.NAME}.json", asdict(result))
    return result
