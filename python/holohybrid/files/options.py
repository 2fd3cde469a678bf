"""What a user says about a table, besides its file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Floats
from holohybrid.errors import InputError
from holohybrid.files.numbers import Number, read_number
from holohybrid.files.tables import read_table

Matrix = str | os.PathLike[str] | ArrayLike


@dataclass(frozen=True, eq=False)
class Options:
    """What a table does not say; `read_source` explains each."""

    columns: str | Sequence[str] | None = None
    units: str | None = None
    covariance: Matrix | None = None
    pressure: str | tuple[float, float] | None = None


def read_pair(pair: str | tuple[float, float]) -> tuple[Number, Number]:
    texts = pair.split(":") if isinstance(pair, str) else [str(part) for part in pair]
    numbers = [n for text in texts if (n := read_number(text.strip())) and np.isfinite(n.value)]
    if not len(numbers) == len(texts) == 2:
        raise InputError(f"--pressure has {pair!r:.40}; write T:P, as in 130:0.44 or 130:0.44(5)")
    return numbers[0], numbers[1]


def read_matrix(source: Matrix, size: int) -> Floats:
    try:
        is_file = isinstance(source, str | os.PathLike)
        matrix = read_table(Path(str(source))).values if is_file else np.asarray(source, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"the covariance matrix: {error}") from None
    if matrix.shape != (size, size):
        shape = " by ".join(map(str, matrix.shape)) or "one number"
        raise InputError(f"the covariance matrix is {shape}, but the table has {size} rows")
    if not (np.isfinite(matrix).all() and (np.diag(matrix) > 0).all()):
        raise InputError("the covariance matrix must be finite, with a positive diagonal")
    scales = np.outer(errors := np.sqrt(np.diag(matrix)), errors)
    if np.abs((matrix - matrix.T) / scales).max() > 1e-3:
        raise InputError("the covariance matrix is not symmetric")
    matrix = (matrix + matrix.T) / 2
    # Rounding a nearly singular matrix leaves small negative eigenvalues, which are lifted.
    lowest = np.linalg.eigvalsh(matrix / scales)[0]
    if lowest < -1e-2:
        raise InputError("the covariance matrix is not positive: it has a negative eigenvalue")
    return matrix + np.diag(2 * max(-lowest, 0) * errors**2)
