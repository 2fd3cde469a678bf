"""Reading back what an inverse run wrote: its input, its band on V, and its units."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.errors import InputError
from holohybrid.files import runs
from holohybrid.files.tables import read_table
from holohybrid.files.units import TEMPERATURES
from holohybrid.thermo.data import EquationOfState, Errors


class Units(NamedTuple):
    """Lambda is in the unit `T`. The data's entropy is N times that of the paper's kappa² = 2."""

    T: str
    Lambda: float
    N: float


@contextmanager
def intact(name: str) -> Iterator[None]:
    """Put anything that is missing or malformed down to damage to that file."""
    try:
        yield
    except (LookupError, TypeError, ValueError):
        raise InputError(f"{name} is damaged") from None


def units_in(summary: Mapping[str, Any]) -> Units | None:
    """None stands for the paper's. An older summary has N alone."""
    if (given := summary.get("units")) is None:
        if (N := summary.get("uv_degrees_of_freedom")) is None:
            return None
        given = {"T": "Lambda", "Lambda": 1, "N": N}
    with intact(runs.SUMMARY):
        units = Units(given["T"] or "Lambda", float(given["Lambda"]), float(given["N"]))
        if units.T not in TEMPERATURES or not (units.Lambda > 0 and units.N > 0):
            raise ValueError
    return units


def scale_bands_in(summary: Mapping[str, Any]) -> dict[str, tuple[float, float]]:
    """The 95% bands on Lambda and N, where the run has them."""
    units = summary.get("units") or {}
    given = {name: band for name in ("Lambda", "N") if (band := units.get(f"{name}_band"))}
    return {name: (float(low), float(high)) for name, (low, high) in given.items()}


def read_input(folder: Path) -> EquationOfState:
    with intact(runs.INPUT):
        rows = _columns(folder / runs.INPUT)
        data = EquationOfState.of(rows["T"], rows["S"], rows["line"])
    if "dS" not in rows:
        return data
    errors = Errors(rows["dS"] / data.S, rows["dT"] / data.T if "dT" in rows else None)
    return replace(data, errors=errors)


def read_margins(folder: Path) -> Floats | None:
    """The rows phi, V_low - V and V_high - V, if the run has a band."""
    if not (path := folder / "potential.csv").exists():
        return None
    with intact(path.name):
        if "V_low" not in (columns := _columns(path)):
            return None
        phi, V, low, high = (columns[name] for name in ("phi", "V", "V_low", "V_high"))
        if not (np.diff(phi) > 0).all():
            raise ValueError
    return np.array([phi, low - V, high - V])


def _columns(path: Path) -> dict[str, Floats]:
    table = read_table(path)
    return dict(zip(table.preamble[-1], table.values.T, strict=True))
