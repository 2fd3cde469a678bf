"""Networks from several seeds: which one to keep, and how far the others lie from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.engines.branes import Engine
from holohybrid.errors import SolverError
from holohybrid.reconstruct.fits import Fit, of_network
from holohybrid.reconstruct.validation import rms
from holohybrid.thermo.data import UNSCALED, EquationOfState, Scale

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from holohybrid.reconstruct.pinn.trained import Trained

POINTS = 501


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Both mappings are by seed. `fits` lacks any seed whose V defines no theory."""

    networks: Mapping[int, "Trained"]
    fits: Mapping[int, Fit]

    @classmethod
    def refereed(
        cls,
        networks: Mapping[int, "Trained"],
        data: EquationOfState,
        engine: Engine,
        scale: Scale = UNSCALED,
    ) -> "Ensemble":
        fits, failures = {}, []
        for seed, network in networks.items():
            try:
                fits[seed] = of_network(network, data, engine, scale)
            except SolverError as error:
                failures.append(error)
        if not fits:
            raise failures[0]
        return cls(networks, fits)

    def curve_error(self, seed: int) -> float | None:
        """The rms over the input rows, or None if that seed's V has no black branes."""
        check = self.fits[seed].validation if seed in self.fits else None
        return None if check is None else check.rms

    @cached_property
    def kept(self) -> int:
        """The seed whose V reproduces the input best."""
        return min(self.fits, key=lambda seed: self.curve_error(seed) or np.inf)

    @property
    def converged(self) -> list[int]:
        return [seed for seed, fit in self.fits.items() if fit.converged]

    @cached_property
    def phi(self) -> Floats:
        return np.linspace(0, self.fits[self.kept].potential.phi_max, POINTS)

    @cached_property
    def V(self) -> dict[int, Floats]:
        return {seed: network(self.phi) for seed, network in self.networks.items()}

    @cached_property
    def spread(self) -> Floats | None:
        """The standard deviation of V among the converged seeds, over |V| of the kept one."""
        if len(self.converged) < 2:
            return None
        values = [self.V[seed] for seed in self.converged]
        return np.std(values, axis=0, ddof=1) / np.abs(self.V[self.kept])

    def plot(self) -> "Figure":
        from holohybrid.plots.ensemble import ensemble_report

        return ensemble_report(self)

    def columns(self) -> dict[str, Floats]:
        spread = np.full(POINTS, np.nan) if self.spread is None else self.spread
        return {"phi": self.phi, "spread": spread} | {f"V_{s}": V for s, V in self.V.items()}

    def summary(self) -> dict[str, Any]:
        spread = self.spread
        return {
            "kept_seed": self.kept,
            "spread": None if spread is None else {"rms": rms(spread), "max": float(spread.max())},
            "runs": [
                {
                    "seed": seed,
                    "converged": seed in self.converged,
                    "curve_error": self.curve_error(seed),
                    "steps": network.steps,
                    "restarts": network.restarts,
                }
                for seed, network in self.networks.items()
            ],
        }

    def lines(self) -> list[tuple[str, str]]:
        """For the printed summary."""
        text = f"{len(self.converged)} of {len(self.networks)} converged; kept seed {self.kept}"
        if errors := [e for seed in self.fits if (e := self.curve_error(seed)) is not None]:
            text += f"; curve errors {min(errors):.1e} to {max(errors):.1e}"
        if (spread := self.spread) is None:
            return [("runs", text), ("spread", "unknown: fewer than two runs converged")]
        sizes = f"rms {rms(spread):.1e}, at most {spread.max():.1e}"
        return [("runs", text), ("spread", f"of V among the converged networks: {sizes}")]
