"""What a user may give as a MODEL or a SOURCE, and what it stands for."""

import os
import re
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Floats
from holohybrid.errors import InputError
from holohybrid.files.runs import load_potential
from holohybrid.files.tables import Table, read_table
from holohybrid.potentials.callables import from_function
from holohybrid.potentials.family import family
from holohybrid.potentials.formula import formula
from holohybrid.potentials.piecewise import Potential
from holohybrid.potentials.tabulated import from_table
from holohybrid.thermo.data import EquationOfState


@runtime_checkable
class Result(Protocol):
    @property
    def potential(self) -> Potential: ...


Model = str | os.PathLike[str] | Potential | Result | Callable[[float], float]
Source = Model | EquationOfState | tuple[ArrayLike, ArrayLike]

_PARAMETER = re.compile(r"phi_?([MQ])\s*=\s*(\S+?)(?:[\s,;]+(?=phi)|$)", re.IGNORECASE)
_FORMULA = re.compile(r"\s*V\s*(\(\s*(phi|φ)\s*\))?\s*=")
_ALIASES = {"temperature": "t", "temp": "t", "entropy": "s", "entropydensity": "s", "φ": "phi"}
_ALIASES |= {"potential": "v", "v(φ)": "v", "v(phi)": "v", "s(t)": "s"}


def read_model(model: Model) -> Potential:
    potential = read_source(model)
    if isinstance(potential, EquationOfState):
        raise InputError(f"{describe(model)} is an equation of state, not a potential: use inverse")
    return potential


def read_source(source: Source) -> Potential | EquationOfState:
    if isinstance(source, Potential | EquationOfState):
        return source
    if isinstance(source, Result):
        return source.potential
    if isinstance(source, tuple) and len(source) == 2:
        return EquationOfState.of(*source)
    if callable(source):
        return from_function(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"cannot take a {type(source).__name__} as a model or as (T, S)")
    if isinstance(source, str) and not os.path.isfile(source):
        if _PARAMETER.match(source.strip()):
            return _family(source.strip())
        if start := _FORMULA.match(source):
            return formula(source[start.end() :])
    if not os.path.exists(source):
        raise InputError(
            f'{os.fspath(source)!r} is no file or folder, nor a model such as phiM=1 or "V=..."'
        )
    try:
        path = Path(source)
        return load_potential(path) if path.is_dir() else _interpret(read_table(path))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def describe(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    if isinstance(source, tuple | EquationOfState):
        return "arrays of T and S"
    return getattr(source, "__name__", type(source).__name__)


def _family(text: str) -> Potential:
    found = _PARAMETER.findall(text)
    try:
        values = {f"phi_{letter.upper()}": Decimal(number) for letter, number in found}
    except InvalidOperation:
        values = {}
    if "phi_M" not in values or len(values) != len(found) or _PARAMETER.sub("", text):
        raise InputError(f"cannot read the model {text!r}; write it as phiM=1 or phiM=1 phiQ=12")
    if any(value.is_nan() for value in values.values()):
        raise InputError(f"the model {text!r} has a parameter that is not a number")
    return family(**values)


def _interpret(table: Table) -> Potential | EquationOfState:
    """Columns are found by name. Without names there must be two, and V is told by its sign."""
    for header in reversed(table.preamble):
        names = [_name(cell) for cell in header]
        if not 0 <= table.values.shape[1] - len(names) <= 1:  # an index column may have no name
            continue
        if len(set(names) & {"t", "s", "phi", "v"}) < sum(
            n in ("t", "s", "phi", "v") for n in names
        ):
            raise InputError(f"the header {', '.join(header)!r:.80} names a column twice")
        columns: dict[str, Floats] = dict(zip(names[::-1], table.values.T[::-1], strict=False))
        if {"t", "s"} <= columns.keys():
            return EquationOfState.of(columns["t"], columns["s"], table.lines)
        if {"phi", "v"} <= columns.keys():
            return from_table(columns["phi"], columns["v"])
        if len(names) > 1 and any(re.match(r"(t|s|phi|v)($|[^a-z])", name) for name in names):
            raise InputError(
                f"the columns are {', '.join(header)!r:.80}, but they must include T and S "
                "(in units of Lambda = 1), or phi and V"
            )
    if table.values.shape[1] != 2:
        count = table.values.shape[1]
        raise InputError(f"the rows have {count} columns, and no header names T, S or phi, V")
    first, second = table.values.T
    if np.mean(second < 0) > 0.5 or second[np.argmin(np.abs(first))] == -3:
        return from_table(first, second)
    return EquationOfState.of(first, second, table.lines)


def _name(cell: str) -> str:
    """A column's name without case, spaces or a division by a power of Lambda."""
    name = re.sub(r"/(λ|lambda)(\^?\d|³)?$", "", re.sub(r"[\s_]", "", cell.lower()))
    return _ALIASES.get(name, name)
