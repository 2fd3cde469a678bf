"""Referee a finished inverse run again, with either engine and on any machine."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from holohybrid import engines
from holohybrid.errors import InputError
from holohybrid.files import runs
from holohybrid.files.tables import read_table
from holohybrid.jobs.saved import Folder
from holohybrid.reconstruct import validation
from holohybrid.text import labelled
from holohybrid.thermo.data import EquationOfState, Errors, Scale


@dataclass(frozen=True)
class ValidateResult:
    engine: str
    converged: bool
    curve_error_rms: float
    curve_error_max: float

    def __str__(self) -> str:
        return labelled(asdict(self).items())


def validate(run: Folder, *, engine: str = "auto") -> ValidateResult:
    """Solve the direct problem with the run's V, and compare with its input. It needs no torch.

    The verdict is also written to validation_<engine>.json in the run's folder.
    """
    solver, folder = engines.choose(engine), Path(run)
    potential, summary = runs.load_potential(folder), runs.read_summary(folder)
    if "converged" not in summary:
        raise InputError(f"{folder} is not an inverse run, so it has no input to compare with")
    N = summary.get("uv_degrees_of_freedom") or 1
    units = summary.get("units") or {"Lambda": 1, "N": N}
    unit = _input(folder).reduced(Scale(*np.log([units["Lambda"], units["N"]])))
    check = validation.validate(potential, unit, solver, branches=summary.get("branches", 1) > 1)
    converged = check.accepts(refined="refined" in summary)
    result = ValidateResult(solver.describe(), converged, check.rms, float(check.curve_error.max()))
    verdict = json.dumps(asdict(result), indent=2) + "\n"
    (folder / f"validation_{solver.NAME}.json").write_text(verdict, encoding="utf-8")
    return result


def _input(folder: Path) -> EquationOfState:
    try:
        table = read_table(folder / runs.INPUT)
        rows = dict(zip(table.preamble[-1], table.values.T, strict=True))
        data = EquationOfState.of(rows["T"], rows["S"], rows["line"])
    except (IndexError, KeyError, ValueError):
        raise InputError(f"{runs.INPUT} is damaged") from None
    if "dS" not in rows:
        return data
    errors = Errors(rows["dS"] / data.S, rows["dT"] / data.T if "dT" in rows else None)
    return replace(data, errors=errors)
