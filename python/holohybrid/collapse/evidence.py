"""How strong the weight decay should be, and how large the noise is, by marginal likelihood.

For y = amplitude Jᵀ u + noise e, with u and e standard normal,

    -2 ln evidence = ln det C + yᵀ C⁻¹ y,    C = noise² + amplitude² Jᵀ J    (MacKay 1992).
"""

from typing import NamedTuple

import numpy as np

from holohybrid.arrays import Floats

GAINS = np.geomspace(1e-4, 1e15, 115)[:, None]  # of the strongest mode: its variance over noise²


class Choice(NamedTuple):
    cost: float  # -2 ln evidence
    amplitude: float
    noise: float
    u: Floats  # the most probable


def choose(y: Floats, others: Floats, J: Floats, least_noise: float) -> Choice:
    """J has a row for each u, and `others` one for each further unknown, to be integrated out."""
    # With [othersᵀ; 1] = QR, they drop out of whatever is projected off the columns of Q.
    Q, R = np.linalg.qr(np.vstack([others.T, np.eye(len(others))]))
    both = np.pad(np.vstack([J, y]), ((0, 0), (0, len(others))))
    both -= both @ Q @ Q.T
    J, y, count = both[:-1], both[-1], len(y) - len(others)
    strengths, modes = np.linalg.eigh(J @ J.T)
    gains = GAINS / strengths[-1]
    variances = 1 + gains * np.maximum(strengths, 0)
    v = (gains * (J @ y @ modes) / variances) @ modes.T
    # Summed from the residuals, since the difference of two large sums would lose them.
    left = ((v @ J - y) ** 2).sum(axis=1) + (v * v / gains).sum(axis=1)
    noise2 = np.maximum(left / count, least_noise**2)
    costs = np.log(variances).sum(axis=1) + count * np.log(noise2) + left / noise2
    i = int(np.argmin(costs))
    cost, amplitude = costs[i] + np.log(np.diag(R) ** 2).sum(), np.sqrt(gains[i, 0] * noise2[i])
    return Choice(cost, amplitude, np.sqrt(noise2[i]), v[i] / amplitude)
