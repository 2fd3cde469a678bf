"""The values of a swept parameter, as typed or as an array."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.errors import InputError

MOST_JOBS = 10_000


def check_count(count: int) -> None:
    if count > MOST_JOBS:
        raise InputError(f"this sweep has {count:,} jobs, and the limit is {MOST_JOBS:,}")


def values_of(name: str, given: ArrayLike) -> list[float]:
    """Distinct numbers in rising order. Text is a list of numbers and FIRST:LAST:COUNT[:log]."""
    values: list[float] = []
    try:
        if isinstance(given, str):
            for part in given.strip(",; ").split(","):
                values += _range(name, part.split(":")) if ":" in part else [float(part)]
                check_count(len(values))
        else:
            check_count(np.size(given))
            values = np.asarray(given, dtype=float).ravel().tolist()
    except InputError:
        raise
    except (ValueError, TypeError):
        raise InputError(
            f"cannot read the values {given!r:.80} of {name}; write {name}=1,1.5,2 or "
            f"{name}=FIRST:LAST:COUNT"
        ) from None
    if not values:
        raise InputError(f"{name} has no values")
    if not all(map(math.isfinite, values)) and values != [math.inf]:  # phiQ=inf drops a term
        raise InputError(f"the values of {name} must be finite numbers")
    return sorted(set(values))


def _range(name: str, parts: list[str]) -> list[float]:
    """Exact arithmetic makes 0.8:1.2:5 hold the very 0.9 that one would type."""
    geometric = parts[-1].strip() == "log"
    first, last, count = map(float, parts[:-1] if geometric else parts)
    if not count.is_integer() or count < 2:
        raise InputError(
            f"a range of {name} is FIRST:LAST:COUNT, and its count must be a whole number of at "
            f"least 2, not {count:g}"
        )
    steps = int(count) - 1
    check_count(steps + 1)
    start, end = Fraction(repr(first)), Fraction(repr(last))
    if not geometric:
        return [float(start + (end - start) * i / steps) for i in range(steps + 1)]
    if start * end <= 0:
        raise InputError(f"a logarithmic range of {name} cannot touch or cross 0")
    return [float(f"{value:.14g}") for value in np.geomspace(first, last, steps + 1)]
