"""What `inverse` returns, and how it is told and stored."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from holohybrid.arrays import Floats, rms, runs_of
from holohybrid.files import runs
from holohybrid.files.tables import write_table
from holohybrid.jobs import inverse_notes
from holohybrid.jobs.ensemble_result import EnsembleResult
from holohybrid.jobs.result import Result, with_band
from holohybrid.potentials.piecewise import Potential
from holohybrid.reconstruct.bands import Z_95, Bands
from holohybrid.reconstruct.fits import Fit
from holohybrid.reconstruct.ultraviolet import Ultraviolet
from holohybrid.text import Line, intervals
from holohybrid.thermo.data import EquationOfState
from holohybrid.thermo.states import States

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from holohybrid.reconstruct.pinn.trained import Trained

ROWS = 501


@dataclass(frozen=True, eq=False, repr=False)
class InverseResult(Result):
    """`potential` is the answer. `fits` has the "network" and the "refined" one, where they ran."""

    data: EquationOfState
    uv: Ultraviolet
    fits: dict[str, Fit]
    network: "Trained | None"
    truth: Potential | None
    true_end: float | None
    seconds: float
    ensemble: EnsembleResult | None = None  # of several seeds; `network` is the kept one

    @property
    def best(self) -> Fit:
        return [*self.fits.values()][-1]

    @property
    def converged(self) -> bool:
        """Whether the direct solver, given the recovered V, reproduces the input."""
        return self.best.converged

    @property
    def N(self) -> float:
        """The UV degrees of freedom, relative to the paper's: S/T³ tends to N pi⁴."""
        return self.best.scale.N

    @property
    def Lambda(self) -> float:
        """The source, in the unit of the input's T."""
        return self.best.scale.Lambda

    @property
    def T_label(self) -> str:
        return {None: "T/Λ", "T_c": "T/T_c"}.get(self.data.unit, f"T [{self.data.unit}]")

    @property
    def states(self) -> States | None:
        """The equation of state of the recovered V, in the units of the input."""
        return self.thermodynamics.states if self.thermodynamics else None

    @cached_property
    def phi(self) -> Floats:
        """An even grid from 0 to the minimum of V, or to the last horizon."""
        return np.linspace(0, self.potential.phi_max, ROWS)

    @property
    def V(self) -> Floats:
        return self.potential(self.phi)

    @property
    def V_band(self) -> tuple[Floats, Floats] | None:
        """The lower and upper edge of the 95% band at `phi`, if there are `bands`."""
        return self.best.band(self.phi) if self.bands else None

    @cached_property
    def bands(self) -> Bands | None:
        """There are bands if a refined fit reproduces rows that are noisy or incomplete."""
        if (inferred := self.best.inferred) is None or self.thermodynamics is None:
            return None
        return Bands.of(inferred, self.thermodynamics, self.data.T)

    @property
    def constrained(self) -> list[tuple[float, float]]:
        """The stretches of phi that hold the horizons of the rows."""
        if (check := self.best.validation) is None:
            return []
        side, inferred = 2 * check.branch, self.best.inferred
        if inferred and inferred.jump:
            side = side + (self.data.plane[:, 1] < inferred.jump.points[:, 1].mean())
        groups = (check.phi_H[side == each] for each in np.unique(side))
        return [(float(phi_H.min()), float(phi_H.max())) for phi_H in groups]

    @cached_property
    def undetermined(self) -> list[tuple[float, float]]:
        """The stretches of phi on which the data do not fix V to 0.1%."""
        spans = runs_of(self.best.undetermined(self.phi))
        return [(float(self.phi[i]), float(self.phi[j])) for i, j in spans]

    @property
    def outlier_lines(self) -> list[int]:
        """The input rows that the refined fit leaves out."""
        check = self.best.validation
        if check is None or self.best.shot is None:
            return []
        fit = self.best.inferred
        faulty = np.isin(self.data.lines, fit.lines[fit.noise.faulty] if fit else [])
        return self.data.lines[check.outliers | faulty].tolist()

    @property
    def delta_was_fitted(self) -> bool:
        if self.best.shot is not None:
            return self.best.shot.theory.fit_delta
        return self.uv.fit_delta and self.settings["preset"] == "fast"

    def delta_V(self, fit: str | None = None) -> Floats | None:
        """Eq. (20) on an even grid up to the true minimum, if the true V is known."""
        if self.truth is None or self.true_end is None:
            return None
        phi = np.linspace(0, self.true_end, ROWS)
        return np.asarray(
            np.abs((self.fits[fit] if fit else self.best).V(phi) / self.truth(phi) - 1)
        )

    @property
    def notes(self) -> list[str]:
        return inverse_notes.notes(self) + super().notes

    def plot(self) -> "Figure":
        from holohybrid.plots.bands import banded_report
        from holohybrid.plots.reports import inverse_report

        return banded_report(self) if self.bands else inverse_report(self)

    def summary(self) -> dict[str, Any]:
        check, shot = self.best.validation, self.best.shot
        scores = {name: self._scores(name) for name in self.fits}
        if self.network is not None:
            scores["network"] |= self.network.facts()
        return {
            "converged": self.converged,
            **super().summary(),
            "transitions": [
                asdict(each) | {f"{name}_band": band.get(name) for name in ("T_c", "latent_heat")}
                for each, band in zip(self.transitions, self._transition_bands(), strict=True)
            ],
            "reading": self.data.reading,
            "units": self._units(),
            "delta_fitted": self.delta_was_fitted,
            "delta_error": shot.delta_error if shot and shot.theory.fit_delta else None,
            "uv_degrees_of_freedom": self.N if self.uv.fit_N else None,
            "horizons": [check.phi_H.min(), check.phi_H.max()] if check else None,
            "constrained": self.constrained,
            "branches": int(check.branch.max()) if check else 0,
            "undetermined": self.undetermined,
            "outlier_lines": self.outlier_lines,
            "noise": check.noise if check and shot else None,
            **scores,
            "ensemble": self.ensemble.summary() if self.ensemble else None,
            "seconds": self.seconds,
        }

    def _transition_bands(self) -> list[dict[str, tuple[float, float]]]:
        return self.bands.transitions if self.bands else super()._transition_bands()

    def _units(self) -> dict[str, Any] | None:
        if self.data.unit is None and self.N == 1:
            return None
        bands, uv = self.bands, self.uv
        return {
            "T": self.data.unit or "Lambda",
            "Lambda": self.Lambda,
            "N": self.N,
            "Lambda_band": bands.Lambda if bands and uv.fit_Lambda else None,
            "N_band": bands.N if bands and uv.fit_N else None,
        }

    def _scores(self, name: str) -> dict[str, Any]:
        check = self.fits[name].validation
        errors = {
            "curve_error": check.curve_error if check else None,
            "pull": check.pulls if check else None,
            "delta_T": check.delta_T if check else None,
            "delta_V": self.delta_V(name),
        }
        known = {k: None if e is None else e[~np.isnan(e)] for k, e in errors.items()}
        sizes = {
            k: {"rms": rms(e), "max": float(e.max())} if e is not None and e.size else None
            for k, e in known.items()
        }
        return {
            "converged": self.fits[name].converged,
            **sizes,
            "steps": len(self.fits[name].history),
        }

    def _write_files(self, folder: Path) -> None:
        band = dict(zip(("V_low", "V_high"), self.V_band or (), strict=False))
        write_table(folder / "potential.csv", {"phi": self.phi, "V": self.V} | band)
        if self.bands is not None:
            write_table(folder / "observables.csv", self.bands.observables)
        if self.states is not None:
            write_table(folder / "eos.csv", self.states.columns())
        rows = {"line": self.data.lines, "T": self.data.T, "S": self.data.S}
        if (check := self.best.validation) is not None:
            rows |= {"phi_H": check.phi_H, "curve_error": check.curve_error}
        if (errors := self.data.errors) is not None:
            rows |= {"dS": errors.log_S * self.data.S}
            rows |= {} if errors.log_T is None else {"dT": errors.log_T * self.data.T}
        write_table(folder / runs.INPUT, rows)
        if self.network is not None:
            alone = self.fits["network"].potential
            phi = np.linspace(0, alone.phi_max, ROWS)
            write_table(folder / "potential_pinn.csv", {"phi": phi, "V": alone(phi)})
            steps, losses = self.network.history.T
            write_table(folder / "loss.csv", {"step": steps.astype(int), "loss": losses})
            runs.write_arrays(folder / runs.WEIGHTS, self.network.to_arrays())
        if self.ensemble is not None:
            write_table(folder / "ensemble.csv", self.ensemble.columns())
            self.ensemble.plot().savefig(folder / "ensemble.png")

    def _lines(self) -> list[Line]:
        lines = [("source", f"{self.source} ({len(self.data)} rows)")]
        lines += [("reading", self.data.reading)] if self.data.reading else []
        if (network := self.network) is not None:
            work = f"{network.parameters:,} parameters, {network.steps:,} steps on {network.device}"
            lines.append(("training", work))
        lines += self.ensemble.lines() if self.ensemble else []
        for name in self.fits:
            scores = self._scores(name)
            labels = {"curve_error": "curve error", "delta_T": "dT", "delta_V": "dV"}
            parts = [f"{text} {scores[k]['rms']:.1e}" for k, text in labels.items() if scores[k]]
            if pull := scores["pull"]:
                parts.append(f"pull {pull['rms']:.2f} (at most {pull['max']:.2f})")
            lines.append((name, "rms " + ", ".join(parts) if parts else "has no black branes"))
        lines.append(("converged", f"{'yes' if self.converged else 'NO'}, in {self.seconds:.1f} s"))
        how = "fitted" if self.delta_was_fitted else "assumed" if self.uv.assumed else "given"
        bands, digits = self.bands, 7 if self.best.shot else 5
        band = None
        if bands and self.best.shot and self.delta_was_fitted:
            width = Z_95 * self.best.shot.delta_error
            band = max(self.delta - width, 2), min(self.delta + width, 4)
        lines.append(("Delta", f"{with_band(self.delta, band, 7)} ({how})"))
        if self.uv.fit_Lambda:
            text = with_band(self.Lambda, bands.Lambda if bands else None, digits)
            lines.append(("Lambda", f"{text} {self.data.unit} (fitted)"))
        if self.uv.fit_N:
            text = with_band(self.N, bands.N if bands else None, digits)
            lines.append(("UV fixed point", f"N_UV = {text} of the paper's (fitted)"))
        if (edges := self.V_band) is not None:
            spans = intervals(self.constrained, 3, " and ")
            widest = float(f"{100 * np.max(edges[0] / self.V - 1):.2g}")
            lines.append(("V", f"within {widest:g}% (95% band); the data cover phi in {spans}"))
        return lines + self._theory_lines(3 if bands else digits, self.data.unit)
