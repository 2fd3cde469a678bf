"""Which points a fit sees: those in a window of X, from a smallest size up."""

import math
from dataclasses import dataclass

import numpy as np

from holohybrid.arrays import Flags, Floats
from holohybrid.collapse.data import Data, Observable, shortfall
from holohybrid.collapse.law import scaling_variable

MOST_WINDOWS = 6
MOST_SMALLEST_SIZES = 4
FEWEST_KEPT = 20  # points of each observable; fewer say too little about χ²


@dataclass(frozen=True, eq=False)
class Cut:
    """X is taken at the parameters `p`, so that the points stay the same during a fit."""

    p: Floats
    low: float = -math.inf
    high: float = math.inf
    smallest_L: float = 0.0

    def keeps(self, data: Observable) -> Flags:
        X = scaling_variable(data, self.p)
        return (self.low <= X) & (self.high >= X) & (self.smallest_L <= data.L)

    def apply(self, data: Data) -> Data:
        return [each.take(self.keeps(each)) for each in data]

    def of_sizes(self, data: Data) -> Data:
        """Without the smaller sizes, but at every X."""
        return Cut(self.p, smallest_L=self.smallest_L).apply(data)

    def count(self, data: Data) -> int:
        return sum(int(self.keeps(each).sum()) for each in data)


def narrower(data: Data, widest: Cut) -> list[list[Cut]]:
    """A row for each smallest size, from `widest` on. Along a row, the window shrinks by √2."""
    data = widest.apply(data)
    reach = max(np.abs(scaling_variable(each, widest.p)).max() for each in data)
    sizes = np.unique(np.concatenate([each.sizes for each in data]))
    dropped = np.unique(np.linspace(0, len(sizes) - 2, MOST_SMALLEST_SIZES).round().astype(int))
    rows = []
    for smallest in sizes[dropped].tolist():
        row: list[Cut] = []
        last = math.inf
        for half in [math.inf, *(reach * 2 ** (-np.arange(1, 30) / 2)).tolist()]:
            cut = Cut(widest.p, max(widest.low, -half), min(widest.high, half), smallest)
            counts = [len(each) for each in cut.apply(data)]
            if sum(counts) > 0.9 * last:
                continue
            if len(row) == MOST_WINDOWS or (row and min(counts) < FEWEST_KEPT):
                break
            if shortfall(cut.apply(data)):
                break
            row.append(cut)
            last = sum(counts)
        rows += [row] if row else []
    return rows
