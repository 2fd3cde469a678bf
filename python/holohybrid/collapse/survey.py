"""Fit every reasonable cut of the data, choose one, and measure how far the others lie from it.

Any analysis that χ² does not reject could have been published. Their scatter about the chosen one,
beyond what noise explains, is the systematic error. Narrower windows, larger sizes and a fitted
correction all probe the same corrections to scaling, so the largest of the three counts.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from holohybrid.arrays import Floats
from holohybrid.collapse.condense import condensed
from holohybrid.collapse.cuts import Cut, narrower
from holohybrid.collapse.data import Data
from holohybrid.collapse.fits import SIGNIFICANCE, Fit, Fitter
from holohybrid.collapse.law import OMEGA
from holohybrid.errors import SolverError

SOURCES = ("window", "smallest_L", "corrections")


@dataclass(frozen=True, eq=False)
class Variant:
    cut: Cut
    fit: Fit
    base: Fit  # the same points under the law that was asked for; `fit` may add a correction

    @property
    def sizes(self) -> int:
        return min(len(each.full_curves()) for each in self.fit.data)


@dataclass(frozen=True, eq=False)
class Survey:
    variants: list[Variant]  # the first has all the points
    chosen: Variant
    noise: Floats  # for each observable, its scatter in units of dA, or 1 if dA explains it

    def accepts(self, variant: Variant) -> bool:
        return variant.fit.passes(self.noise)

    def drifts(self, gradient: Floats) -> dict[str, float]:
        """The systematic error of gradient · p from each source that the data let us probe."""
        chosen = self.chosen
        groups: dict[str, list[Variant]] = {source: [] for source in SOURCES}
        for each in self.variants:
            if each.fit.law == chosen.fit.law:
                same_sizes = each.cut.smallest_L == chosen.cut.smallest_L
                groups["window" if same_sizes else "smallest_L"] += [each] * (each is not chosen)
            elif each.fit.law.corrections:
                groups["corrections"].append(each)
        drifts = {}
        for source, group in groups.items():
            # A rejected fit is no rival to an accepted one.
            rivals = [v for v in group if self.accepts(v) or not self.accepts(chosen)]
            if source == "corrections" and OMEGA not in chosen.fit.law.free:
                rivals = rivals or group  # nothing else answers for them
            if rivals:
                excess, variances = np.array([self._excess(v, gradient) for v in rivals]).T
                weights = variances.min() / variances if variances.all() else None
                drifts[source] = float(np.sqrt(np.average(excess, weights=weights)))
        return drifts

    def _excess(self, variant: Variant, gradient: Floats) -> tuple[float, float]:
        """The squared distance from the chosen fit that noise does not explain, and a variance."""
        # The fit of the variant's points under the chosen law shows what noise alone would do.
        law = self.chosen.fit.law
        like = next(fit for fit in (variant.fit, variant.base, self.chosen.fit) if fit.law == law)
        own, alike, chosen = (
            float(gradient @ fit.covariance @ gradient)
            for fit in (variant.fit, like, self.chosen.fit)
        )
        misfit = float((like.chi2 / self.noise**2).sum() / like.dof.sum())
        by_noise = max(alike / max(misfit, 1), chosen)
        # Nested estimates differ by the difference of their variances (Hausman 1978).
        shift = float(gradient @ (variant.fit.p - self.chosen.fit.p)) ** 2 - (by_noise - chosen)
        # A correction that the data can neither show nor rule out widens the error all the same.
        hidden = own - by_noise if variant.fit.law.corrections > like.law.corrections else 0
        return max(shift, 0) + max(hidden, 0), alike


def survey(data: Data, cut: Cut, widest: Fit, fitter: Fitter) -> Survey:
    """`widest` is the fit of all the points that `cut` keeps."""
    law = widest.law
    variants: list[Variant] = []
    for row, cuts in enumerate(narrower(data, cut)):
        for each in cuts:
            kept = [condensed(observable) for observable in each.apply(data)]
            with suppress(SolverError):  # a cut that cannot be fitted offers no rival answer
                base = fitter(kept, law, widest.p) if variants else widest
                variants.append(plain := Variant(each, base, base))
                if not law.corrections and (plain.sizes > 2 or row == 0):
                    corrected = fitter(kept, replace(law, corrections=True), base.p)
                    variants.append(Variant(each, corrected, base))
    if not (with_corrections := [each.fit for each in variants if each.fit.law.corrections]):
        raise SolverError("every fit with a correction ran away, so there is no systematic error")
    noise = _noise(with_corrections)
    # Two sizes can nearly always be laid on each other, so their χ² proves little.
    enough = [each for each in variants if each.sizes >= min(3, variants[0].sizes)]
    if passed := [each for each in enough if each.fit.passes(noise)]:
        chosen = max(passed, key=lambda each: (each.fit is each.base, each.cut.count(data)))
    else:
        chosen = variants[0]
    if chosen.fit is not chosen.base or OMEGA in law.free:  # omega is assumed, or hard to fit
        for omega in chosen.fit.p[OMEGA] * np.array([0.5, 2]):
            other = chosen.fit.law.within(OMEGA, omega, omega)
            with suppress(SolverError):
                variants.append(replace(chosen, fit=fitter(chosen.fit.data, other, chosen.fit.p)))
    return Survey(variants, chosen, noise)


def _noise(corrected: list[Fit]) -> Floats:
    """Scatter that survives a correction and a narrow window is noise, whatever dA says."""
    narrow = sorted(corrected, key=lambda fit: fit.points)[: (len(corrected) + 1) // 2]
    chi2, dof = np.array([(fit.chi2, fit.dof) for fit in narrow]).transpose(1, 0, 2)
    explained = np.median(chi2 / chdtri(dof, SIGNIFICANCE), axis=0) < 1
    has_errors = [each.has_errors for each in narrow[0].data]
    return np.where(explained & has_errors, 1.0, np.sqrt(np.median(chi2 / dof, axis=0)) + 1e-300)
