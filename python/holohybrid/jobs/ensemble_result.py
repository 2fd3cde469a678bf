"""How the networks of several seeds are told and stored."""

from typing import TYPE_CHECKING, Any

import numpy as np

from holohybrid.arrays import Floats, rms
from holohybrid.reconstruct.ensemble import POINTS, Ensemble
from holohybrid.text import Line

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class EnsembleResult(Ensemble):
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

    def lines(self) -> list[Line]:
        """For the printed summary."""
        text = f"{len(self.converged)} of {len(self.networks)} converged; kept seed {self.kept}"
        if errors := [e for seed in self.fits if (e := self.curve_error(seed)) is not None]:
            text += f"; curve errors {min(errors):.1e} to {max(errors):.1e}"
        if (spread := self.spread) is None:
            return [("runs", text), ("spread", "unknown: fewer than two runs converged")]
        sizes = f"rms {rms(spread):.1e}, at most {spread.max():.1e}"
        return [("runs", text), ("spread", f"of V among the converged networks: {sizes}")]
