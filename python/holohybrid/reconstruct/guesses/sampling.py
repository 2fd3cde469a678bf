"""Choose the rows of an equation of state to train on."""

import numpy as np

from holohybrid.arrays import Integers
from holohybrid.reconstruct.guesses.estimates import horizon_radii, horizon_values
from holohybrid.thermo.data import FEWEST_ROWS, EquationOfState

PLATEAU = 1e-3  # rows this close to either limit of ln(S/T³) repeat a conformal brane


def sample(
    data: EquationOfState, delta: float, count: int = 70, plateau: float = PLATEAU
) -> Integers:
    """The indices of up to `count` rows, each as far as possible from those before it.

    So the first few already cover the whole curve, and the order of the input does not matter.
    Distance is measured in S/T³ and phi_H, which crowd rows at the transition, and in functions of
    the horizon's radius, which crowd them in the IR and thin them in the UV.
    """
    freedom, (radii, crossover) = data.freedom, horizon_radii(data)
    distinct = data.distinct_rows()
    inside = np.minimum(-freedom, freedom - freedom.min())[distinct]
    margin = min(plateau * min(1, np.ptp(freedom)), np.sort(inside)[-FEWEST_ROWS])
    rows = distinct[inside >= margin]
    depth = crossover / radii
    strength = (depth / (1 + depth)) ** min(1, 4 - delta)
    points = np.column_stack([strength, freedom, horizon_values(data, delta), np.log1p(depth)])[
        rows
    ]
    points *= np.array([1, 1, 1, 0.5]) / np.ptp(points, axis=0)
    chosen = [int(np.argmax(freedom[rows]))]
    distance = np.full(len(rows), np.inf)
    while len(chosen) < min(count, len(rows)):
        distance = np.minimum(distance, np.linalg.norm(points - points[chosen[-1]], axis=1))
        chosen.append(int(np.argmax(distance)))
    return np.asarray(rows[chosen])
