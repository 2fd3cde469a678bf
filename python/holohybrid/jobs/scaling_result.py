"""What `scaling` returns, and how it is told and stored."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Floats
from holohybrid.collapse import verdict
from holohybrid.collapse.cuts import Cut
from holohybrid.collapse.data import Data
from holohybrid.collapse.estimates import Estimate, estimates
from holohybrid.collapse.fits import Fit
from holohybrid.collapse.law import C2, scaling_variable
from holohybrid.collapse.survey import Survey
from holohybrid.files.tables import write_table
from holohybrid.jobs.saved import Saved
from holohybrid.text import labelled

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class ScalingResult(Saved):
    data: Data
    cut: Cut  # the points behind `fit`
    fit: Fit
    plain_fit: Fit  # of all the points that the user allowed
    default_fit: Fit  # `fit` itself, unless another method was asked for
    survey: Survey | None
    samples: Floats | None  # from the bootstrap: a row of (Tc, c1, omega, c2...) for each refit

    PICTURE = "collapse.png"

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Tc, c1 and each c2, then what follows from them: 1/Tc, nu, and beta or gamma."""
        return estimates(self.fit, self.survey, self.samples)

    @property
    def Tc(self) -> Estimate:
        return self.estimates["Tc"]

    @property
    def c1(self) -> Estimate:
        return self.estimates["c1"]

    @property
    def c2(self) -> Estimate:
        return self.estimates["c2"]

    @property
    def nu(self) -> Estimate:
        return self.estimates["nu"]

    @property
    def plain(self) -> dict[str, Estimate]:
        """The same from one fit of all the points, with statistical errors alone."""
        return estimates(self.plain_fit)

    @property
    def covariance(self) -> tuple[list[str], Floats]:
        """The names of the free parameters, and their statistical covariance."""
        free = self.fit.law.free
        return [self.fit.law.names[i] for i in free], self.fit.covariance[np.ix_(free, free)]

    @property
    def chi2_per_dof(self) -> float | None:
        return self.fit.chi2_per_dof

    @property
    def failures(self) -> list[str]:
        return list(verdict.failures(self.fit, self.default_fit, self.estimates))

    @property
    def converged(self) -> bool:
        return not self.failures

    @property
    def notes(self) -> list[str]:
        """What to know before using the numbers."""
        notes = list(verdict.remarks(self.fit, self.default_fit, self.survey))
        for name, each in zip(self.fit.law.names[C2:], self.data, strict=True):
            if self.converged and abs((c2 := self.estimates[name]).value) < 2 * c2.error:
                notes.append(
                    f"{name} is within 2 errors of 0; if {each.name} is dimensionless, as a "
                    f"Binder ratio is, give --fix {name}=0"
                )
        if self.settings["preset"] == "paper":
            notes.append("the paper's loss widens the smallest error bars; χ² has the true ones")
        if self.fit.points < self.cut.count(self.data):
            notes.append(
                f"dense curves were condensed to {self.fit.points} points, which χ² counts"
            )
        return notes

    def table(self, observable: int = 0) -> dict[str, ArrayLike]:
        """Every point, before and after scaling. `fit` is the model's A, or nan outside the cut."""
        each, p = self.data[observable], self.fit.p
        used, factor = self.cut.keeps(each), each.L ** p[C2 + observable]
        fitted = np.full(len(each), np.nan)
        fitted[used] = self.fit.model(observable, each.L[used], each.T[used])[0]
        columns = {"L": each.L, "T": each.T, "A": each.A, "dA": each.dA}
        columns |= {"X": scaling_variable(each, p), "Y": each.A * factor, "dY": each.dA * factor}
        kept = {name: c for name, c in columns.items() if each.has_errors or name[0] != "d"}
        return {**kept, "fit": fitted}

    def plot(self) -> "Figure":
        """The data, their collapse and its residuals; the convergence, and the drifts."""
        from holohybrid.plots.collapse import collapse_report

        return collapse_report(self)

    def summary(self) -> dict[str, Any]:
        names, covariance = self.covariance
        return {
            "source": self.source,
            "settings": self.settings,
            "observables": [each.name for each in self.data],
            "converged": self.converged,
            **{name: asdict(each) for name, each in self.estimates.items()},
            **self._describe(self.fit, self.cut),
            "covariance": {"parameters": names, "matrix": covariance.tolist()},
            "plain": _parameters(self.plain_fit) | {"chi2_per_dof": self.plain_fit.chi2_per_dof},
            "variants": [
                self._describe(each.fit, each.cut)
                | {"accepted": self.survey.accepts(each)}
                | _parameters(each.fit)
                for each in self.survey.variants
            ]
            if self.survey
            else [],
            "failures": self.failures,
            "notes": self.notes,
        }

    def _write_files(self, folder: Path) -> None:
        for k in range(len(self.data)):
            write_table(folder / (f"collapse_{k + 1}.csv" if k else "collapse.csv"), self.table(k))

    def _describe(self, fit: Fit, cut: Cut) -> dict[str, Any]:
        return {
            "points": cut.count(self.data),
            "window": fit.window,
            "smallest_L": min(float(each.L[0]) for each in fit.data),
            "corrections": fit.law.corrections,
            "chi2_per_dof": fit.chi2_per_dof,
        }

    def _meaning(self, name: str) -> str:
        """Whose exponent it is. The sign of c2 alone made it a beta or a gamma."""
        stem, _, number = name.removesuffix("/nu").partition("_")
        whose = self.data[int(number or 1) - 1].name
        return {
            "c2": f"; of {whose}" if len(self.data) > 1 else "",
            "beta": f"if {whose} is an order parameter",
            "gamma": f"if {whose} is a susceptibility",
        }.get(stem, "")

    def __repr__(self) -> str:
        lines = [
            ("data", f"{e.name}: {len(e)} points, L = {', '.join(f'{L:g}' for L in e.sizes)}")
            for e in self.data
        ]
        fitted = [f"{self.cut.count(self.data)} points"]
        fitted.append("{:.3g} ≤ X ≤ {:.3g}".format(*self.fit.window))
        if self.cut.smallest_L > min(each.L[0] for each in self.data):
            fitted.append(f"L ≥ {self.cut.smallest_L:g}")
        if self.chi2_per_dof is not None:
            fitted.append(f"χ²/dof = {self.chi2_per_dof:.3g}")
        if self.fit is not self.plain_fit and self.chi2_per_dof is not None:
            fitted[-1] += f" (the plain fit has {self.plain_fit.chi2_per_dof:.3g})"
        lines.append(("fitted", ", ".join(fitted)))
        if self.settings["invert"]:
            lines.append(("variable", "1/T, so Tc below is the critical 1/T"))
        for name, each in self.estimates.items():
            kinds = {k: getattr(each, k) for k in ("statistical", "systematic", "bootstrap")}
            parts = ", ".join(f"{kind} {e:.2g}" for kind, e in kinds.items() if e is not None)
            detail = (parts if each.error else "fixed") if name in self.fit.law.names else ""
            lines.append((name, f"{each!r:<24} {detail}{self._meaning(name)}".rstrip()))
        lines.append(("converged", "yes" if self.converged else "NO: " + "; ".join(self.failures)))
        return labelled(lines, self.notes)


def _parameters(fit: Fit) -> dict[str, Any]:
    return {
        name: {"value": each.value, "statistical": each.statistical}
        for name, each in estimates(fit).items()
        if name in fit.law.names
    }
