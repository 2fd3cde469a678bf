"""Choose the rows of an equation of state to train on."""

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.thermo.data import EquationOfState

PLATEAU = 1e-3  # rows this close to either limit of ln(S/T³) repeat a conformal brane


def source_strength(data: EquationOfState, delta: float) -> Floats:
    """A number that rises from 0 in the UV to order 1 in the IR, as phi_H does.

    It is (Lambda/M)^nu for a scale M that follows Sigma_H in the UV, and levels off below the
    transition. A brane measured in units of M has fields of order 1 at any temperature.
    """
    freedom = data.freedom
    transition = data.Sigma_H[np.argmin(np.abs(freedom - max(freedom.min() / 2, -1)))]
    return np.asarray((0.5 * transition + data.Sigma_H) ** (delta - 4))


def to_unit_box(features: list[Floats]) -> Floats:
    """The features as columns, each scaled to [-1, 1]."""
    columns = np.column_stack(features)
    return np.asarray(2 * (columns - columns.min(axis=0)) / np.ptp(columns, axis=0) - 1)


def sample(data: EquationOfState, delta: float, count: int = 70) -> EquationOfState:
    """Up to `count` rows, each as far as possible from those before it.

    So the first few already cover the whole curve, and the order of the input does not matter.
    Distance is measured in S/T³, which crowds rows at the transition, and in bounded functions of S
    and T, which crowd them in the IR and thin them in the UV.
    """
    data = data[np.unique(data.T + 1j * data.S, return_index=True)[1]]
    freedom = data.freedom
    margin = PLATEAU * min(1, np.ptp(freedom))
    informative = np.flatnonzero((freedom < -margin) & (freedom > freedom.min() + margin))
    coldest = np.argmax(np.where(freedom <= freedom.min() + margin, freedom, -np.inf))
    data = data[np.append(informative, coldest)]
    strength = source_strength(data, delta)
    points = to_unit_box([strength, data.freedom, data.T * strength ** (1 / (4 - delta))])
    chosen = [int(np.argmax(data.freedom))]
    distance = np.full(len(data), np.inf)
    while len(chosen) < min(count, len(data)):
        distance = np.minimum(distance, np.linalg.norm(points - points[chosen[-1]], axis=1))
        chosen.append(int(np.argmax(distance)))
    return data[np.array(chosen)]
