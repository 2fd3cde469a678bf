"""The numbers that get published, each with its errors."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.collapse.fits import Fit
from holohybrid.collapse.law import C1, C2, OMEGA, TC
from holohybrid.collapse.survey import Survey


@dataclass(frozen=True, repr=False)
class Estimate:
    """`error` is the total. `systematic` is None if it was not asked for."""

    value: float
    error: float
    statistical: float
    systematic: float | None = None
    sources: dict[str, float] = field(default_factory=dict)  # of the systematic error
    bootstrap: float | None = None

    def __repr__(self) -> str:
        if not 0 < self.error < math.inf:
            return f"{self.value:.10g}"
        digits = 1 - math.floor(math.log10(self.error))
        if 0 <= digits <= 12:
            return f"{self.value:.{digits}f} ± {self.error:.{digits}f}"
        shown = max(digits + math.floor(math.log10(max(abs(self.value), self.error))), 1)
        return f"{self.value:.{shown}e} ± {self.error:.1e}"


def estimates(
    fit: Fit, survey: Survey | None = None, samples: Floats | None = None
) -> dict[str, Estimate]:
    """`fit` is the survey's own choice, or another method's, which then answers for the gap."""
    found = {}
    for name, value, gradient in _quantities(fit):
        variance = float(gradient @ fit.covariance @ gradient)
        sources, systematic = {}, None
        if survey:
            sources = survey.drifts(gradient)
            systematic = max(sources.values(), default=0.0)
            if fit is not (chosen := survey.chosen.fit):
                extra = max(float(gradient @ chosen.covariance @ gradient) - variance, 0)
                sources["method"] = math.hypot(gradient @ (fit.p - chosen.p), math.sqrt(extra))
                systematic = math.hypot(systematic, sources["method"])
        found[name] = Estimate(
            float(value),
            math.sqrt(variance + (systematic or 0) ** 2),
            math.sqrt(variance),
            systematic,
            sources,
            None if samples is None else float(np.std((samples - fit.p) @ gradient, ddof=1)),
        )
    return found


def _quantities(fit: Fit) -> Iterator[tuple[str, float, Floats]]:
    """Names, values and gradients by p."""
    p, names, along = fit.p, fit.law.names, np.eye(len(fit.p))
    for i in [TC, C1, *range(C2, len(p)), *[OMEGA] * (OMEGA in fit.law.free)]:
        yield names[i], p[i], along[i]
    if abs(p[TC]) > 1e-50:
        yield "1/Tc", 1 / p[TC], -along[TC] / p[TC] ** 2
    yield "nu", 1 / p[C1], -along[C1] / p[C1] ** 2
    for i in range(C2, len(p)):
        if p[i]:  # A ~ |T - Tc|^(c2/c1) in an infinite system
            name, sign = ("beta", 1) if p[i] > 0 else ("gamma", -1)
            suffix, ratio = names[i].removeprefix("c2"), p[i] / p[C1]
            yield f"{name}{suffix}/nu", sign * p[i], sign * along[i]
            yield name + suffix, sign * ratio, sign * (along[i] - ratio * along[C1]) / p[C1]
