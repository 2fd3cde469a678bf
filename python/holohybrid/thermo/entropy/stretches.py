"""Put rows of p, e or I in order along their curve, and cut it where it is not smooth."""

from typing import NamedTuple

import numpy as np

from holohybrid.arrays import Flags, Floats, Integers
from holohybrid.errors import InputError
from holohybrid.thermo import correlations
from holohybrid.thermo.data import FEWEST_ROWS
from holohybrid.thermo.entropy import local_fits
from holohybrid.thermo.entropy.local_fits import Break
from holohybrid.thermo.entropy.measured import Measured

MOST_ROWS = 1000  # in a derivative or an integral, whose covariance is a full matrix
MOST_TRANSITIONS = 3

_REMEDY = (
    f"list the branches in turn, with {local_fits.SHORTEST} rows or more each, or keep the stable "
    "rows only, or give s"
)


class Noise(NamedTuple):
    rows: Floats  # the part that is independent from row to row
    covariance: Floats
    quiet: Floats  # `rows`, if all were as quiet as the quietest
    estimated: bool


class Arranged(NamedTuple):
    """y = Q/T⁴ against x = ln T. `turns` are those of the breaks at which a new branch starts."""

    rows: Integers
    x: Floats
    y: Floats
    noise: Noise
    breaks: list[Break]
    turns: list[int]


def arrange(
    quantity: str, T: Floats, given: Measured, labels: list[str]
) -> tuple[Arranged, list[str]]:
    """The curve, and remarks on it: in order of T if it is one branch, or else as it is listed."""
    rows, remarks = _usable_rows(T, given.values, labels)
    x, y = np.log(T), given.times(T**-4.0)
    listed = np.sort(rows)
    turns = _turns(x[listed])
    rising = np.diff(x[listed])[[0, *turns]] > 0
    winds = len(turns) > 1 and np.diff(rising).all()  # noise may hide so narrow a loop
    fault = _not_one_branch(quantity, x[rows], y[rows], rows, [labels[i] for i in rows])
    if fault and not turns:
        raise InputError(f"{fault}; {_REMEDY}")
    if fault or winds:
        rows, known = listed, turns
        remarks.append(f"the rows are {len(turns) + 1} branches, in the order given")
    else:
        known, turns = _repeats(x[rows]), []
    x, y = x[rows], y[rows]
    breaks = _with_transitions(x, y, _at(known))
    if sharp := sorted(each.row for each in breaks if each.row not in turns):
        gaps = (" and ".join(labels[i] for i in rows[row - 1 : row + 1]) for row in sharp)
        remarks.append(f"S is allowed a jump between {', between '.join(gaps)}")
    return Arranged(rows, x, y.values, _noise(x, y, breaks), breaks, turns), remarks


def _usable_rows(T: Floats, values: Floats, labels: list[str]) -> tuple[Integers, list[str]]:
    """In order of T, without repeats."""
    rows, remarks = np.lexsort((values, T)), []
    same = np.diff(T[rows]) == 0
    if (again := same & np.isclose(values[rows[1:]], values[rows[:-1]], 1e-6, 0)).any():
        remarks.append(f"repeated temperatures count once ({labels[rows[1:][again][0]]} is one)")
        rows = rows[np.append(True, ~again)]
    if len(rows) < FEWEST_ROWS:
        raise InputError(f"too few rows: this needs {FEWEST_ROWS}, and has {len(rows)}")
    if len(rows) > MOST_ROWS:
        spread = np.linspace(0, len(rows) - 1, MOST_ROWS).round().astype(int)
        twice = np.array(_repeats(T[rows])[: MOST_TRANSITIONS + 1], dtype=int)
        rows = rows[np.unique([*spread, *(twice - 1), *twice])]
        remarks.append(f"only {len(rows)} rows, evenly spread, are used")
    return rows, remarks


def _repeats(x: Floats) -> list[int]:
    return [int(row) + 1 for row in np.flatnonzero(np.diff(x) == 0)]


def _at(rows: list[int]) -> list[Break]:
    return [Break(row, row, row) for row in rows]


def _turns(x: Floats) -> list[int]:
    """The first row of each later run in which x only rises or only falls; none if one is short."""
    steps, start = np.diff(x), 0
    turns: list[int] = []
    while (against := np.flatnonzero(steps[start:] * steps[start : start + 1] <= 0)).size:
        start += int(against[0]) + 1
        # Where the curve folds, the extreme row is on the side to which its step is the longer.
        folds = 1 < start < len(steps) and steps[start - 1] * steps[start] > 0
        start -= int(folds and abs(steps[start - 1]) > abs(steps[start - 2]))
        if start - (turns[-1] if turns else 0) < local_fits.SHORTEST:
            return []
        turns.append(start)
    return turns if len(x) - start >= local_fits.SHORTEST else []


def _with_transitions(x: Floats, y: Measured, known: list[Break]) -> list[Break]:
    breaks = list(known)
    for _ in range(MOST_TRANSITIONS):
        _, guess = local_fits.likeliest_break(x, y.values, _noise(x, y, breaks).rows, breaks)
        if not guess.row:
            break
        # Until it is known, a break in a short table passes for noise.
        quieter = _noise(x, y, [*breaks, guess])
        gain, found = local_fits.likeliest_break(x, y.values, quieter.rows, breaks)
        if gain < local_fits.SIGNIFICANT:
            break
        breaks.append(found)
    return breaks


def _shapes(x: Floats, y: Floats) -> list[Floats]:
    """Noise may be relative, or even in y = Q/T⁴, or even in Q."""
    return [np.abs(y) + 1e-12 * np.abs(y).max() + 1e-100, np.ones(len(x)), np.exp(-4 * (x - x[0]))]


def _noise(x: Floats, y: Measured, breaks: list[Break]) -> Noise:
    seen, quiet = local_fits.scatter(x, y.values, _shapes(x, y.values), breaks)
    if y.errors is None:
        return Noise(seen, np.diag(seen**2), quiet, estimated=True)
    matrix = (
        correlations.covariance(x, y.values, y.errors) if y.covariance is None else y.covariance
    )
    # Of a band, only the part that varies from row to row can be smoothed away.
    rows, weights = local_fits.differences(x, breaks)
    rough = np.einsum("fi,fij,fj->f", weights, matrix[rows[:, :, None], rows[:, None]], weights)
    share = np.median(rough.clip(0) / np.sum((weights * y.errors[rows]) ** 2, axis=1))
    stated = y.errors * np.sqrt(share + 1e-20)
    if np.median(seen / stated) < 2:
        return Noise(stated, matrix, stated, estimated=False)
    noise = np.maximum(seen, stated)
    return Noise(noise, matrix + np.diag(noise**2 - stated**2), np.maximum(quiet, stated), True)


def _tolerance(x: Floats, y: Floats, noise: Noise, rows: Integers) -> Floats:
    """What noise explains. Interleaved branches look noisy, but not in all rows or file order."""
    quiet, given = noise.quiet, np.argsort(rows)
    turns = np.flatnonzero(np.diff(np.sign(np.diff(given)))) + 1
    run = np.sort(max(np.split(given, turns), key=len))
    if FEWEST_ROWS <= len(run) < len(x) and np.diff(x[run]).all():
        alone, _ = local_fits.scatter(x[run], y[run], _shapes(x[run], y[run]), [])
        quiet = np.minimum(quiet, np.interp(x, x[run], alone))
    return 6 * np.minimum(noise.rows, 30 * quiet) + 1e-6 * np.abs(y)


def _not_one_branch(
    quantity: str, x: Floats, y: Measured, rows: Integers, labels: list[str]
) -> str | None:
    """Why sorted rows are not the stable branch, on which p is convex in T and e rises.

    Only e and I may have two values at one T, which mark a transition.
    """
    if len(twice := _repeats(x)) > (0 if quantity == "p" else MOST_TRANSITIONS):
        return (
            f"{labels[twice[0] - 1]} and {labels[twice[0]]} give two values of {quantity} at one T"
        )
    T4, T = np.exp(4 * (x - x[-1])), np.exp(x - x[-1])
    relative = _tolerance(x, y.values, _noise(x, y, _at(twice)), rows)
    values, tolerance = y.values * T4, relative * T4
    if quantity == "p":
        chord = values[:-2] + (values[2:] - values[:-2]) * (T[1:-1] - T[:-2]) / (T[2:] - T[:-2])
        wrong = values[1:-1] - chord > 2 * tolerance[1:-1]
    elif quantity == "e":
        wrong = -np.diff(values) > tolerance[1:] + tolerance[:-1]
    else:  # I may rise or fall, but does not alternate
        wrong = _zigzags(y.values, relative)
    if not wrong.any():
        return None
    label = labels[np.argmax(wrong) + 1]
    return f"{label}: {quantity} is not that of one stable branch, on which S rises with T"


def _zigzags(y: Floats, tolerance: Floats) -> Flags:
    """The first of four steps that alternate in sign. A jump against the trend makes three."""
    steps = np.diff(y)
    signs = np.sign(steps) * (np.abs(steps) > tolerance[1:] + tolerance[:-1])
    flips = signs[:-1] * signs[1:] < 0
    return np.asarray(flips[:-2] & flips[1:-1] & flips[2:])
