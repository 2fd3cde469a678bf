"""Statistical errors that rest neither on the error bars' size nor on a quadratic loss."""

from dataclasses import replace

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.collapse.fits import Fit, Fitter


def resample(fit: Fit, fitter: Fitter, count: int, seed: int) -> Floats:
    """A row of p for each refit, of data whose residuals have random signs (a wild bootstrap)."""
    rng, samples = np.random.default_rng(seed), []
    for _ in range(count):
        data = []
        for each, r, dof in zip(fit.data, fit.residuals, fit.dof, strict=True):
            # The fit has absorbed part of the noise, which the factor puts back.
            flipped = r * rng.choice([-1, 1], len(r)) * np.sqrt(len(r) / dof)
            data.append(replace(each, A=each.A + (flipped - r) * each.dA))
        samples.append(fitter(data, fit.law, fit.p).p)
    return np.array(samples)
