"""What the results of `direct` and `inverse` share: a theory, and how it is told and stored."""

import math
from abc import abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from holohybrid.engines.branes import Engine
from holohybrid.files import runs
from holohybrid.jobs.saved import Saved
from holohybrid.potentials.piecewise import Potential
from holohybrid.text import Line, labelled
from holohybrid.thermo.states import Thermodynamics
from holohybrid.thermo.transitions import Transition


def with_band(value: float, band: tuple[float, float] | None, digits: int) -> str:
    """A value to `digits`, or with its 95% band, to the digits that this band leaves."""
    if band is None:
        return f"{value:.{digits}g}"
    digits = max(3, round(2 - math.log10((band[1] - band[0]) / abs(value) + 1e-12)))
    return "{:.{n}g} [{:.{n}g}, {:.{n}g}]".format(value, *band, n=digits + (band[1] >= 10**digits))


@dataclass(frozen=True, eq=False, repr=False)
class Result(Saved):
    engine: Engine
    potential: Potential
    thermodynamics: Thermodynamics | None

    @property
    def transitions(self) -> list[Transition]:
        """Hottest first."""
        return self.thermodynamics.transitions if self.thermodynamics else []

    @property
    def notes(self) -> list[str]:
        """What to know before using the numbers."""
        return self.thermodynamics.notes if self.thermodynamics else []

    @property
    def delta(self) -> float:
        return self.potential.delta

    @abstractmethod
    def _lines(self) -> list[Line]:
        """The labelled lines of the printed summary."""

    def summary(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "settings": self.settings,
            "engine": self.engine.NAME,
            "engine_versions": self.engine.describe(),
            "delta": self.delta,
            "ir_fixed_point": self.potential.ir_fixed_point,
            "transitions": [asdict(transition) for transition in self.transitions],
            "notes": self.notes,
        }

    def write(self, folder: Path) -> None:
        runs.save_potential(folder, self.potential)
        super().write(folder)

    def _transition_bands(self) -> list[dict[str, tuple[float, float]]]:
        return [{} for _ in self.transitions]

    def _theory_lines(self, digits: int, unit: str | None = None) -> list[Line]:
        lines = []
        if point := self.potential.ir_fixed_point:
            freedom = f"N_IR/N_UV = {point['degrees_of_freedom']:.{digits}g}"
            lines.append(("IR fixed point", f"phi = {point['phi']:.{digits}g}, {freedom}"))
        for each, band in zip(self.transitions, self._transition_bands(), strict=True):
            T_c = with_band(each.T_c, band.get("T_c"), digits)
            text = f"{each.kind.replace('_', ' ')} at T_c = {T_c}" + (f" {unit}" if unit else "")
            if each.latent_heat:
                heat = with_band(each.latent_heat, band.get("latent_heat"), digits)
                text += f", latent heat {heat}" + (f" {unit}^4" if unit else "")
            lines.append(("transition", text))
        if not self.transitions and (found := self.thermodynamics) is not None:
            lines.append(("transition", "none found" if found.complete else "not determined"))
        return lines

    def __repr__(self) -> str:
        return labelled([*self._lines(), ("engine", self.engine.NAME)], self.notes)
