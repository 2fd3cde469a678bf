"""What a user may give as a MODEL or a SOURCE, and what it stands for."""

import os
import re
from collections.abc import Callable, Sequence
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.errors import InputError, about
from holohybrid.files.columns import is_pressure, name_columns
from holohybrid.files.measurements import from_arrays, from_columns
from holohybrid.files.options import Matrix, Options
from holohybrid.files.runs import load_potential
from holohybrid.files.tables import read_table
from holohybrid.potentials.callables import from_function
from holohybrid.potentials.family import family
from holohybrid.potentials.formula import LONGEST, formula, substitute
from holohybrid.potentials.piecewise import Potential
from holohybrid.potentials.tabulated import from_table
from holohybrid.thermo.data import EquationOfState


@runtime_checkable
class Result(Protocol):
    @property
    def potential(self) -> Potential: ...


Model = str | os.PathLike[str] | Potential | Result | Callable[[float], float]
Source = Model | EquationOfState | tuple[ArrayLike, ...]

_RANGES = "lists and ranges are for sweep"
_VALUE = re.compile(r"[\s,;]+([^\W\d]\w*)\s*=\s*")
_PARAMETER = re.compile(r"phi_?([MQ])\s*=\s*(\S+?)(?:[\s,;]+(?=phi)|$)", re.IGNORECASE)
FORMULA = re.compile(r"\s*V\s*(\(\s*(phi|φ)\s*\))?\s*=")


def read_model(model: Model) -> Potential:
    potential = read_source(model)
    if isinstance(potential, EquationOfState):
        raise InputError(f"{describe(model)} is an equation of state, not a potential: use inverse")
    return potential


def read_source(
    source: Source,
    *,
    columns: str | Sequence[str] | None = None,
    units: str | None = None,
    covariance: Matrix | None = None,
    pressure: str | tuple[float, float] | None = None,
) -> Potential | EquationOfState:
    """A model's potential, or the equation of state in a table or a tuple (T, S) or (T, S, dS).

    columns: names for the columns, as a header would give them: "T,-,s/T^3,ds" or "T=1,s/T^3=5".
    units: that of T (MeV, GeV, T_c or Lambda), then those of densities: "MeV,fm^-3".
    covariance: a matrix, or its file, for the column that is read, in the order of the rows.
    pressure: "T:P" at one temperature, for a table of the energy density or trace anomaly alone.
    """
    options = Options(columns, units, covariance, pressure)
    found = _read(source, options)
    if isinstance(found, Potential) or found is source:
        for name, value in vars(options).items():
            if value is not None:
                raise InputError(f"--{name} applies only to a table of an equation of state")
    return found


def _read(source: Source, options: Options) -> Potential | EquationOfState:
    if isinstance(source, Potential | EquationOfState):
        return source
    if isinstance(source, Result):
        return source.potential
    if isinstance(source, tuple):
        return from_arrays(source, options)
    if callable(source):
        return from_function(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"cannot take this {type(source).__name__}: give a model, a path, or the columns in a "
            "tuple, (T, S) or (T, S, dS)"
        )
    if isinstance(source, str) and not os.path.isfile(source):
        if _PARAMETER.match(source.strip()):
            return _family(source.strip())
        if start := FORMULA.match(source):
            return _formula(source[start.end() :])
    if not os.path.exists(source):
        raise InputError(
            f'{os.fspath(source)!r} is no file or folder, nor a model such as phiM=1 or "V=..."'
        )
    with about(source):
        path = Path(source)
        return load_potential(path) if path.is_dir() else _read_file(path, options)


def describe(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    if isinstance(source, tuple | EquationOfState):
        return "arrays of T and S"
    return getattr(source, "__name__", type(source).__name__)


def _formula(text: str) -> Potential:
    """An expression, which may be followed by the values of its names: -3*cosh(g*phi) g=1.2."""
    expression, *named = _VALUE.split(text) if len(text) <= LONGEST else [text]
    if not named:
        return formula(expression)
    try:
        values = dict(zip(named[::2], map(float, named[1::2]), strict=True))
    except ValueError:
        raise InputError(f"give each name in the formula one number; {_RANGES}") from None
    if 2 * len(values) < len(named):
        raise InputError("a name in the formula is given two values")
    return formula(substitute(expression, values))


def _family(text: str) -> Potential:
    found = _PARAMETER.findall(text)
    try:
        values = {f"phi_{letter.upper()}": Decimal(number) for letter, number in found}
    except InvalidOperation:
        values = {}
    if "phi_M" not in values or len(values) != len(found) or _PARAMETER.sub("", text):
        raise InputError(
            f"cannot read the model {text!r}; write it as phiM=1 or phiM=1 phiQ=12; {_RANGES}"
        )
    if any(value.is_nan() for value in values.values()):
        raise InputError(f"the model {text!r} has a parameter that is not a number")
    return family(**values)


def _read_file(path: Path, options: Options) -> Potential | EquationOfState:
    """Columns are found by name. Without names there must be two, and V is told by its sign."""
    table = read_table(path, optional=is_pressure)
    columns = name_columns(table, options.columns)
    found = {c.quantity: table.values[:, i] for i, c in columns.items() if not c.is_error}
    if {"phi", "V"} <= found.keys() and not {"T", "s"} <= found.keys():
        if (missing := ~np.isfinite(found["phi"] + found["V"])).any():
            raise InputError(f"line {table.lines[missing][0]}: phi or V has no finite value")
        return from_table(found["phi"], found["V"])
    return from_columns(table, columns, options)
