"""One cell of a table: a number as programs and papers write it, with any error beside it."""

import math
import re
from typing import NamedTuple

BLANKS = ("", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "NA")

_DIGITS = r"(?:\d+(?:\.\d*)?|\.\d+)"
_POWER = r"(?:e[+-]?\d+)"
_REAL = rf"{_DIGITS}{_POWER}?"
_FLAGS = re.IGNORECASE | re.ASCII
_PLAIN = re.compile(rf"[+-]?(?:{_REAL}|nan|inf)", _FLAGS)
_PLUS_MINUS = re.compile(rf"([+-]?{_REAL})±({_REAL})", _FLAGS)
_BRACKETS = re.compile(rf"([+-]?{_DIGITS})({_POWER})?((?:\([+-]?{_DIGITS}\))+)({_POWER})?", _FLAGS)
_COMPLEX = re.compile(rf"\(?(?:[+-]?{_REAL}(?=[+-]))?[+-]?{_REAL}\*?(?:i|j|im)\)?", _FLAGS)
_EXPONENT = re.compile(r"\*\^|(?<=[\d.)])[dD](?=[+-]?\d)")  # Mathematica's and Fortran's
_PRECISION_MARK = re.compile(r"`[\d.]*")


class Number(NamedTuple):
    value: float
    error: float = math.nan
    asymmetric: bool = False


ABSENT = Number(math.nan)


def read_number(cell: str) -> Number | None:
    """Read 2.77, 2.77±0.20, 2.77(20), 2.77(-20)(+39) or 16.5(-0.9)(+3.0).

    An error in brackets counts in the value's last digit, unless it has a decimal point. A lower
    and an upper error give their mean, and further errors add in quadrature.
    """
    if _PLAIN.fullmatch(cell) or _PLAIN.fullmatch(cell := _standard(cell)):
        return Number(float(cell))
    if found := _PLUS_MINUS.fullmatch(cell):
        return Number(float(found[1]), float(found[2]))
    if not (found := _BRACKETS.fullmatch(cell)) or (found[2] and found[4]):
        return None
    power = found[2] or found[4] or ""
    last_digit = 10.0 ** -len(found[1].partition(".")[2])
    sizes: dict[str, list[float]] = {"-": [], "+": [], "": []}
    for text in found[3][1:-1].split(")("):
        size = abs(float(text + power)) * (1 if "." in text else last_digit)
        sizes[text[0] if text[0] in "+-" else ""].append(size)
    if len(sizes["-"]) != len(sizes["+"]):
        return None
    means = [(low + high) / 2 for low, high in zip(sizes["-"], sizes["+"], strict=True)]
    return Number(float(found[1] + power), math.hypot(*means, *sizes[""]), sizes["-"] != sizes["+"])


def is_complex(cell: str) -> bool:
    return bool(_COMPLEX.fullmatch(_standard(cell).replace(" ", "")))


def _standard(cell: str) -> str:
    return _EXPONENT.sub("e", _PRECISION_MARK.sub("", cell)).replace(",", ".")
