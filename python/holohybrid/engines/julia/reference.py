"""Reference tables: T and S to more digits than a double has, from the exact model."""

import math
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation

from holohybrid.engines.branes import Outcome
from holohybrid.engines.julia import process
from holohybrid.errors import InputError
from holohybrid.potentials.piecewise import Potential


def reference_table(
    potential: Potential, phi_H: Iterable[str | float | Decimal], digits: int = 25
) -> dict[str, list[str]]:
    """The columns phi_H, T, S, error and outcome, as text.

    Each horizon stands for the decimal that it prints as. `error` estimates the relative error of
    T and S before they are rounded. They have `digits` significant digits, or fewer where `error`
    does not support so many. Where the outcome is not OK, all three are "nan".
    """
    if potential.exact is None:
        raise InputError(
            "a reference table needs an exact model, such as phiM=1 or a formula; "
            "a table, a function or a run gives V to 16 digits at most"
        )
    horizons = [_decimal(horizon) for horizon in phi_H]
    if not horizons:
        raise InputError("a reference table needs at least one horizon")
    lines = [f"{digits:d} {potential.phi_max!r}", " ".join(potential.exact), " ".join(horizons)]
    reply = process.call("reference", "\n".join(lines).encode()).decode()
    rows = [_row(line, digits) for line in reply.splitlines()]
    T, S, error, outcome = map(list, zip(*rows, strict=True))
    return {"phi_H": horizons, "T": T, "S": S, "error": error, "outcome": outcome}


def _decimal(horizon: str | float | Decimal) -> str:
    try:
        if (number := Decimal(str(horizon))).is_finite():
            return str(number).lower()
    except InvalidOperation:
        pass
    raise InputError(f"the horizon {horizon!r} is not a number")


def _row(line: str, digits: int) -> tuple[str, str, str, str]:
    code, T, S, error = line.split()
    outcome = Outcome(int(code))
    if (
        outcome == Outcome.OK and not float(error) < 0.1
    ):  # the two tolerances tell different stories
        outcome = Outcome.STEP_LIMIT
    if outcome != Outcome.OK:
        return "nan", "nan", "nan", outcome.name
    places = min(digits, math.floor(-math.log10(float(error)))) - 1
    return f"{Decimal(T):.{places}e}", f"{Decimal(S):.{places}e}", f"{float(error):.1e}", "OK"
