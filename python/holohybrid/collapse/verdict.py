"""What a user must know about a fit before quoting it."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.special import chdtr

from holohybrid.collapse.estimates import Estimate
from holohybrid.collapse.fits import SIGNIFICANCE, Fit
from holohybrid.collapse.law import TC
from holohybrid.collapse.survey import Survey

MOST_SCATTER = 2.0  # in error bars
MOST_BARE_SCATTER = 0.1  # without error bars, relative to the spread of A


def failures(fit: Fit, judged: Fit, found: Mapping[str, Estimate]) -> Iterator[str]:
    """`judged` is the default method's fit, which says whether the data scale at all."""
    if not fit.converged:
        yield "the optimiser did not settle; try a window, or bounds on the parameters"
    for each, scatter in zip(fit.data, np.sqrt(judged.chi2 / judged.dof), strict=True):
        if each.has_errors and scatter > MOST_SCATTER:
            yield (
                f"{each.name} scatters by {scatter:.2g} error bars about the fit: the errors are "
                "too small, or the data do not scale"
            )
        if not each.has_errors and scatter > MOST_BARE_SCATTER:
            yield f"{each.name} scatters by {scatter:.0%} of its range: the data do not collapse"
    if not found["c1"].value > 3 * found["c1"].error:
        yield "c1 is within 3 errors of 0, so these data do not show a critical point"


def remarks(fit: Fit, judged: Fit, survey: Survey | None) -> Iterator[str]:
    if survey:
        yield from _on_the_choice(fit, survey)
    else:
        yield "a plain fit has no systematic error, which is often the larger one"
    for i in fit.law.free:
        interval = fit.law.intervals[i]
        if min(fit.p[i] - interval.low, interval.high - fit.p[i]) < fit.errors[i]:
            yield f"{fit.law.names[i]} is within one error of a bound, which may be deciding it"
    if not min(e.T.min() for e in fit.data) <= fit.p[TC] <= max(e.T.max() for e in fit.data):
        yield "Tc lies outside the range of the data"
    for each, chi2, dof in zip(fit.data, judged.chi2, judged.dof, strict=True):
        if not each.has_errors:
            yield f"{each.name} has no error bars, so its scatter about the fit stands for them"
        elif chdtr(dof, chi2) < SIGNIFICANCE / 10:
            yield (
                f"{each.name} scatters less than its error bars: they are too large, or its points "
                "are correlated, and then the statistical errors here may be too small"
            )
    for each, r in zip(judged.data, map(np.abs, judged.residuals), strict=True):
        second, i = np.argsort(r)[-2:]
        if each.has_errors and r[i] > max(5, 2 * r[second]):
            yield (
                f"{each.name} at L = {each.L[i]:g}, T = {each.T[i]:.8g} lies {r[i]:.0f} error "
                "bars from the fit; check that point"
            )
    if len(fit.data) > 1:
        yield "the observables are taken as independent; shared samples would change the errors"


def _on_the_choice(fit: Fit, survey: Survey) -> Iterator[str]:
    widest, chosen = survey.variants[0], survey.chosen
    if not survey.accepts(widest):
        start = "χ² rejects a fit of all the points"
        if fit is not chosen.fit:
            yield f"{start}; the default method would choose a better cut"
        elif chosen is widest:
            yield f"{start}, and every other cut too; the errors are widened to match"
        elif chosen.fit is chosen.base:
            yield f"{start}, so the result is that of the widest cut that it accepts"
        else:
            yield f"{start}, so the result includes a correction to scaling"
    for each, noise in zip(fit.data, survey.noise, strict=True):
        if each.has_errors and 1 < noise <= MOST_SCATTER:
            yield f"the error bars of {each.name} were widened about {noise:.2g} times to fit"
    if widest.sizes == 2:
        yield "two sizes cannot show a drift with L, so the systematic error is mostly assumed"
