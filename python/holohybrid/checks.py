"""The checks of arguments that several jobs make."""

import math
from collections.abc import Collection
from numbers import Real
from typing import Any

from holohybrid.errors import InputError


def check_choice(name: str, value: object, allowed: Collection[str]) -> None:
    if not (isinstance(value, str) and value in allowed):
        raise InputError(f"{name} must be {' or '.join(allowed)}, not {value!r:.40}")


def whole(name: str, value: Any, low: int, high: int | None = None) -> int:
    """`value` as an int. It may be a NumPy integer, or a float such as 1e6."""
    if not (isinstance(value, Real) and abs(value) != math.inf and value % 1 == 0):
        raise InputError(f"{name} must be a whole number, not {value!r:.40}")
    number = int(value)  # type: ignore[call-overload]
    if high is None and number < low:
        raise InputError(f"{name} must be at least {low:,}, not {number}")
    if high is not None and not low <= number <= high:
        raise InputError(f"{name} must lie between {low:,} and {high:,}, not at {number}")
    return number
