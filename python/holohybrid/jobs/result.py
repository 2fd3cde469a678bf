"""What the results of `direct` and `inverse` share: a theory, and how it is told and stored."""

import os
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holohybrid.engines.branes import Engine
from holohybrid.files import runs
from holohybrid.potentials.piecewise import Potential
from holohybrid.thermo.states import Thermodynamics
from holohybrid.thermo.transitions import Transition

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Folder = str | os.PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class Result(ABC):
    source: str
    settings: dict[str, Any]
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
    def plot(self) -> "Figure":
        """The report, as a Matplotlib figure."""

    @abstractmethod
    def _write_files(self, folder: Path) -> None: ...

    @abstractmethod
    def _lines(self) -> list[tuple[str, str]]:
        """The labelled lines of the printed summary."""

    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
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

    def save(self, folder: Folder) -> Path:
        """Write the run folder. It must be new or empty."""
        path = runs.claim(folder)
        try:
            self.write(path)
        finally:
            runs.release(path)
        return path

    def write(self, folder: Path) -> None:
        """Write the files into a folder that the caller holds."""
        runs.save_potential(folder, self.potential)
        self._write_files(folder)
        self.plot().savefig(folder / "report.png", pil_kwargs={"compress_level": 3})
        runs.write_summary(folder, self.summary())

    def _theory_lines(self, digits: int) -> list[tuple[str, str]]:
        lines = []
        if point := self.potential.ir_fixed_point:
            freedom = f"N_IR/N_UV = {point['degrees_of_freedom']:.{digits}g}"
            lines.append(("IR fixed point", f"phi = {point['phi']:.{digits}g}, {freedom}"))
        for each in self.transitions:
            text = f"{each.kind.replace('_', ' ')} at T_c = {each.T_c:.{digits}g}"
            heat = f", latent heat {each.latent_heat:.{digits}g}" if each.latent_heat else ""
            lines.append(("transition", text + heat))
        return lines

    def __repr__(self) -> str:
        lines = [*self._lines(), ("engine", self.engine.NAME), *(("note", n) for n in self.notes)]
        return "\n".join(f"{label:<16}{text}" for label, text in lines)
