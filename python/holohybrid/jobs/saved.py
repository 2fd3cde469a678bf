"""A result that can be kept as a run folder."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from holohybrid.files import runs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Folder = str | os.PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class Saved(ABC):
    source: str
    settings: dict[str, Any]

    PICTURE: ClassVar[str] = "report.png"

    @abstractmethod
    def plot(self) -> "Figure":
        """The report, as a Matplotlib figure."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""

    @abstractmethod
    def _write_files(self, folder: Path) -> None:
        """All but the picture and the summary."""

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
        self._write_files(folder)
        self.plot().savefig(folder / self.PICTURE, pil_kwargs={"compress_level": 3})
        runs.write_summary(folder, self.summary())
