"""Units of temperature, and of densities, which are its third and fourth powers."""

import math
import re
import unicodedata
from typing import NamedTuple

from holohybrid.errors import InputError

HBAR_C = 197.3269804  # MeV fm


class Unit(NamedTuple):
    """`size` times `base` to the `power`. The base "T" stands for a ratio such as s/T³."""

    base: str
    size: float
    power: int


TEMPERATURES = {
    "MeV": Unit("MeV", 1, 1),
    "GeV": Unit("MeV", 1000, 1),
    "fm^-1": Unit("MeV", HBAR_C, 1),
    "T_c": Unit("T_c", 1, 1),
    "Lambda": Unit("Lambda", 1, 1),
}
PERCENT = Unit("%", 0.01, 0)

_WORDS = {"mev": "MeV", "gev": "GeV", "fm": "fm^-1", "tc": "T_c", "tpc": "T_c"}
_WORDS |= {"lambda": "Lambda", "λ": "Lambda"}
_FACTORS = {word: TEMPERATURES[name] for word, name in _WORDS.items()} | {"t": Unit("T", 1, 1)}
_FACTOR = re.compile(rf"[/*·]?({'|'.join(_FACTORS)})(?:-?([1-4]))?")


def plain(text: str) -> str:
    """A name without case, spaces, or the marks of powers, subscripts and LaTeX."""
    text = unicodedata.normalize("NFKC", text).lower().replace("\N{MINUS SIGN}", "-")
    return re.sub(r"\*\*|\\(mathrm|text|rm)|[\s_^$\\{}]", "", text)


def read_unit(text: str) -> Unit | None:
    """Read [MeV], /T^3 or (GeV/fm^3). A length can only be inverse, so signs do not matter."""
    text = re.sub(r"^(in|over|/?1(?=/))", "", re.sub(r"[][(),]", "", plain(text)))
    if text == "%":
        return PERCENT
    factors = [(_FACTORS[word], int(power or 1)) for word, power in _FACTOR.findall(text)]
    if _FACTOR.sub("", text) or len({unit.base for unit, _ in factors}) != 1:
        return None
    size = math.prod(unit.size**power for unit, power in factors)
    return Unit(factors[0][0].base, size, sum(power for _, power in factors))


def read_units(text: str | None) -> dict[int, Unit]:
    """The units that --units lists, by their power of the temperature."""
    units: dict[int, Unit] = {}
    for word in [] if text is None else text.split(","):
        unit = read_unit(re.sub(r"^t/|=1$", "", plain(word)))
        if unit is None or unit.power not in (1, 3, 4) or unit[::2] == ("T", 1):
            raise InputError(
                f"--units has {word.strip()!r:.40}; give MeV, GeV, T_c or Lambda, and then any "
                "units of densities, as in MeV,fm^-3"
            )
        if units.setdefault(unit.power, unit) != unit:
            raise InputError(f"--units {text!r:.60} gives two units for one quantity")
    return units
