"""Which experiments each figure needs, and how much work they get."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from holohybrid.errors import InputError


class Experiment(NamedTuple):
    """`study.experiments` describes the kinds."""

    kind: str
    phi_M: float
    nodes: int = 0

    @property
    def name(self) -> str:
        return f"{self.kind}{self.nodes or ''}-{self.phi_M:g}"


Record = Mapping[str, np.ndarray]  # what one experiment measured
Records = Mapping[Experiment, Record]


@dataclass(frozen=True)
class Effort:
    runs: int  # of the recipe, for each theory
    steps: int | None  # of each; None lets the recipe decide
    varied_runs: int  # of each variation of the recipe
    varied_steps: int


QUICK = Effort(runs=10, steps=60, varied_runs=3, varied_steps=60)
FULL = Effort(runs=10, steps=None, varied_runs=10, varied_steps=100)

THEORIES = (5, 1.08, 1)  # a crossover, the paper's second-order transition, and a first-order one
HARD, FALSE_VACUUM = 0.8, 0.58
SAMPLINGS = [Experiment(kind, 5, nodes) for kind in ("chebyshev", "noisy") for nodes in (32, 48)]


def _each(kind: str, *theories: float) -> list[Experiment]:
    return [Experiment(kind, phi_M) for phi_M in theories]


# Figure 3 is a diagram. The two tests of section 4.5 have no figure in the paper, and get one here.
FIGURES = {
    "1": _each("direct", *THEORIES),
    "2": _each("direct", *THEORIES),
    "4": _each("direct", *THEORIES),
    "5": _each("runs", 1),
    "6": _each("runs", 5),
    "7": _each("runs", 1.08),
    "8": _each("runs", 1),
    "9": _each("runs", *THEORIES),
    "10": _each("runs", 1),
    "11": _each("runs", 5),
    "12": _each("runs", 1) + _each("free", 1, 1.08, 5),
    "13": _each("direct", *THEORIES, HARD, FALSE_VACUUM),
    "14": _each("runs", HARD) + _each("plain", HARD),
    "15": _each("runs", HARD),
    "solver": _each("solver", 5, 1),
    "nodes": SAMPLINGS,
}


def chosen(figures: str | int | Iterable[str | int] | None) -> list[str]:
    """The figures' names, in the paper's order. Naming none means all."""
    given = [figures] if isinstance(figures, str | int) else figures or []
    names = {name for each in given for name in re.findall(r"[^,\s]+", str(each).lower())}
    if unknown := names - FIGURES.keys():
        raise InputError(f"there is no figure {min(unknown)!r}; choose from {', '.join(FIGURES)}")
    return [name for name in FIGURES if name in names or not names]


def needed(figures: Iterable[str]) -> list[Experiment]:
    return list(dict.fromkeys(each for name in figures for each in FIGURES[name]))
