"""The potential of a run as a table, or as a function for another code."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

import holohybrid
from holohybrid.checks import whole
from holohybrid.errors import InputError
from holohybrid.files.languages import LANGUAGES, source_code
from holohybrid.files.tables import table_text
from holohybrid.jobs.load import LoadedPotential, Span, load
from holohybrid.text import labelled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("table", *LANGUAGES)
SUFFIXES = {".csv": "table", ".m": "mathematica"} | {v.suffix: k for k, v in LANGUAGES.items()}
POINTS, MOST_POINTS = 1001, 100_000


@dataclass(frozen=True, eq=False, repr=False)
class ExportResult:
    V: LoadedPotential
    format: str
    text: str
    path: Path | None

    def plot(self) -> "Figure":
        return self.V.plot()

    def __repr__(self) -> str:
        written = [labelled([("written to", self.path)])] if self.path else []
        return "\n".join([labelled([("format", self.format)]), repr(self.V), *written])


def export(
    run: str | os.PathLike[str],
    *,
    format: str | None = None,
    normalisation: str = "holohybrid",
    outside: str = "nan",
    points: int | None = None,
    allow_unconverged: bool = False,
    out: str | os.PathLike[str] | None = None,
) -> ExportResult:
    """V from a run's folder, as the `text` of the result, and in the new file `out` if it is given.

    format: "table", "python", "julia", "c" or "mathematica". By default it follows the suffix of
        `out`, or is a table.
    points: the rows of a table.
    The other options are those of `load`.
    """
    path = None if out is None else Path(out)
    format = _format(format, path)
    if format != "table" and points is not None:
        raise InputError("--points is only for a table: a function has every digit of V")
    if format == "table" and outside != "nan":
        raise InputError("--outside is only for a function: a table stops where the run's V does")
    points = POINTS if points is None else whole("--points", points, 2, MOST_POINTS)
    V = load(run, normalisation=normalisation, outside=outside, allow_unconverged=allow_unconverged)
    if format == "table":
        text = table_text(_columns(V, points))
    else:
        text = source_code(LANGUAGES[format], V.function, _heading(V))
    if path is not None:
        try:
            with path.open("x", encoding="utf-8", newline="") as file:
                file.write(text)
        except OSError as error:
            raise InputError(
                f"cannot write {path}: {error.strerror}; choose another --out"
            ) from None
    return ExportResult(V, format, text, path)


def _format(given: str | None, path: Path | None) -> str:
    implied = "table" if path is None else SUFFIXES.get(path.suffix.lower())
    if (format := implied if given is None else given.lower()) not in FORMATS:
        raise InputError(
            f"give --format {', '.join(FORMATS)}, or an --out that ends in {', '.join(SUFFIXES)}"
        )
    if path is not None and implied not in (None, format):
        raise InputError(f"--format {format} contradicts the suffix of {path}")
    assert format is not None
    return format


def _columns(V: LoadedPotential, points: int) -> dict[str, ArrayLike]:
    phi = V.grid(points)

    def within(spans: list[Span]) -> ArrayLike:
        ends = np.reshape(spans, (-1, 2, 1))
        return np.asarray(((ends[:, 0] <= phi) & (phi <= ends[:, 1])).any(axis=0), dtype=int)

    columns: dict[str, ArrayLike] = {"phi": phi, "V": V(phi)}
    columns |= {"dV_dphi": V(phi, 1), "d2V_dphi2": V(phi, 2)}
    if V.has_band:
        columns["V_low"], columns["V_high"] = V.band(phi)
    if V.converged is not None:
        columns["within_data"] = within([V.horizons] if V.horizons else [])
        columns["undetermined"] = within(V.undetermined if V.converged else [V.domain])
    return columns


def _heading(V: LoadedPotential) -> list[str]:
    lines = [f"{label:<14}{text}" for label, text in V.facts()]
    notes = ["", "Read the notes in the run's summary.json before using this V."] if V.notes else []
    return [f"A scalar potential from HoloHybrid {holohybrid.__version__}.", "", *lines, *notes]
