"""What `inverse` returns, and how it is told and stored."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from holohybrid.arrays import Flags, Floats
from holohybrid.files import runs
from holohybrid.files.tables import write_table
from holohybrid.jobs.result import Result
from holohybrid.potentials.piecewise import Potential
from holohybrid.reconstruct.ensemble import Ensemble
from holohybrid.reconstruct.fits import Fit
from holohybrid.reconstruct.ultraviolet import Ultraviolet
from holohybrid.reconstruct.validation import rms
from holohybrid.thermo.data import EquationOfState
from holohybrid.thermo.states import States

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from holohybrid.reconstruct.pinn.trained import Trained

ROWS = 501
FAR_FROM_UV = 0.15  # of the first horizon


@dataclass(frozen=True, eq=False, repr=False)
class InverseResult(Result):
    """`potential` is the answer. `fits` has the "network" and the "refined" one, where they ran."""

    data: EquationOfState
    uv: Ultraviolet
    N: float  # the UV degrees of freedom, relative to the paper's
    fits: dict[str, Fit]
    network: "Trained | None"
    truth: Potential | None
    true_end: float | None
    seconds: float
    ensemble: Ensemble | None = None  # if several seeds were trained; `network` is the kept one

    @property
    def best(self) -> Fit:
        return [*self.fits.values()][-1]

    @property
    def converged(self) -> bool:
        """Whether the direct solver, given the recovered V, reproduces the input."""
        return self.best.converged

    @property
    def states(self) -> States | None:
        """The equation of state of the recovered V."""
        return self.thermodynamics.states if self.thermodynamics else None

    @cached_property
    def phi(self) -> Floats:
        """An even grid from 0 to the minimum of V, or to the last horizon."""
        return np.linspace(0, self.potential.phi_max, ROWS)

    @property
    def V(self) -> Floats:
        return self.potential(self.phi)

    @cached_property
    def undetermined(self) -> list[tuple[float, float]]:
        """The stretches of phi on which the data do not fix V to 0.1%."""
        runs_of = _runs(self.best.undetermined(self.phi))
        return [(float(self.phi[i]), float(self.phi[j])) for i, j in runs_of]

    @property
    def outlier_lines(self) -> list[int]:
        """The input rows that the refined fit leaves out."""
        check = self.best.validation
        return self.data.lines[check.outliers].tolist() if check and self.best.shot else []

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
        notes, check = [], self.best.validation
        if not self.converged:
            notes.append("The recovered V does not reproduce the input. Do not use these numbers.")
        if self.delta_was_fitted and self.settings["delta"] is None and not self.uv.fit_N:
            notes.append(f"The data contradict Delta = 3, so it was fitted: {self.delta:.6g}.")
        if self.uv.contradicted_by is not None:
            notes.append(
                f"The hottest rows suggest Delta = {self.uv.contradicted_by:.4g}. With another "
                "one, V may reproduce them and still be wrong."
            )
        if self.outlier_lines:
            spans = (
                self.data.lines[[i, j]]
                for i, j in _runs(np.isin(self.data.lines, self.outlier_lines))
            )
            lines = ", ".join(f"{i}" if i == j else f"{i}-{j}" for i, j in spans)
            notes.append(f"These lines lie off the curve of the rest, and were left out: {lines}.")
        if check and check.branch.max() > 1:
            bottom = f"{self.potential.phi_min:.4g}"
            notes.append(
                f"No horizon lies between the false vacuum at phi = {bottom} and the second "
                "branch. The data fix neither V there nor the width of that stretch, so V beyond "
                "it may be shifted in phi, and T_c rests on that guess."
            )
        if self.undetermined:
            spans_of_phi = ", ".join(f"[{low:.3g}, {high:.3g}]" for low, high in self.undetermined)
            notes.append(f"The data do not determine V to 0.1% for phi in {spans_of_phi}.")
        if check and check.phi_H.min() > FAR_FROM_UV:
            notes.append(
                f"The hottest row has phi_H = {check.phi_H.min():.2g}. Below it V rests on its "
                "smoothness and on Delta, and an error there shifts the rest along phi."
            )
        return notes + super().notes

    def plot(self) -> "Figure":
        from holohybrid.plots.reports import inverse_report

        return inverse_report(self)

    def summary(self) -> dict[str, Any]:
        check, shot = self.best.validation, self.best.shot
        scores = {name: self._scores(name) for name in self.fits}
        if self.network is not None:
            scores["network"] |= self.network.facts()
        return {
            "converged": self.converged,
            **super().summary(),
            "delta_fitted": self.delta_was_fitted,
            "delta_error": shot.delta_error if shot and shot.theory.fit_delta else None,
            "uv_degrees_of_freedom": self.N if self.uv.fit_N else None,
            "horizons": [check.phi_H.min(), check.phi_H.max()] if check else None,
            "branches": int(check.branch.max()) if check else 0,
            "undetermined": self.undetermined,
            "outlier_lines": self.outlier_lines,
            "noise": check.noise if check and shot else None,
            **scores,
            "ensemble": self.ensemble.summary() if self.ensemble else None,
            "seconds": self.seconds,
        }

    def _scores(self, name: str) -> dict[str, Any]:
        check = self.fits[name].validation
        errors = {
            "curve_error": check.curve_error if check else None,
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
        write_table(folder / "potential.csv", {"phi": self.phi, "V": self.V})
        if self.states is not None:
            write_table(folder / "eos.csv", self.states.columns())
        rows = {"line": self.data.lines, "T": self.data.T, "S": self.data.S}
        if (check := self.best.validation) is not None:
            rows |= {"phi_H": check.phi_H, "curve_error": check.curve_error}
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

    def _lines(self) -> list[tuple[str, str]]:
        lines = [("source", f"{self.source} ({len(self.data)} rows)")]
        if (network := self.network) is not None:
            work = f"{network.parameters:,} parameters, {network.steps:,} steps on {network.device}"
            lines.append(("training", work))
        lines += self.ensemble.lines() if self.ensemble else []
        for name in self.fits:
            scores = self._scores(name)
            labels = {"curve_error": "curve error", "delta_T": "dT", "delta_V": "dV"}
            parts = [f"{text} {scores[k]['rms']:.1e}" for k, text in labels.items() if scores[k]]
            lines.append((name, "rms " + ", ".join(parts) if parts else "has no black branes"))
        lines.append(("converged", f"{'yes' if self.converged else 'NO'}, in {self.seconds:.1f} s"))
        how = "fitted" if self.delta_was_fitted else "assumed" if self.uv.assumed else "given"
        lines.append(("Delta", f"{self.delta:.7g} ({how})"))
        if self.uv.fit_N:
            lines.append(("UV fixed point", f"N_UV = {self.N:.7g} of the paper's"))
        return lines + self._theory_lines(digits=7 if self.best.shot else 5)


def _runs(flags: Flags) -> list[tuple[int, int]]:
    """The first and last index of each run of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return list(zip(edges[::2], edges[1::2] - 1, strict=True))
