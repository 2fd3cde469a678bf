"""What `reproduce` returns, and how it is told and stored."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from holohybrid.errors import InputError
from holohybrid.files import folders, runs
from holohybrid.files.tables import write_table
from holohybrid.study import plan
from holohybrid.study.comparison import Row, compare
from holohybrid.text import aligned, labelled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ("where", "quantity", "paper", "ours", "verdict")


@dataclass(frozen=True, eq=False, repr=False)
class ReproduceResult:
    """`figures` are those asked for. `records` may hold more, from earlier calls on one folder."""

    figures: list[str]
    effort: plan.Effort
    records: plan.Records

    @cached_property
    def table(self) -> list[Row]:
        """The published numbers beside ours."""
        return compare(self.records)

    @property
    def notes(self) -> list[str]:
        if all(each.kind == "direct" for each in self.records):
            return []
        notes = [
            "Ours are from the fast recipe with no refinement: the paper's equations and two "
            "networks, with other sizes, weights in the loss, and Levenberg-Marquardt (LM).",
            "A single error is the kept run's; a range follows the median of all runs.",
        ]
        if self.effort.steps is not None:
            notes.append(f"This is the quick setting: no run has over {self.effort.steps} steps.")
        return notes

    def plot(self, figure: str | int | None = None) -> "Figure":
        """One figure; by default, the first that was asked for."""
        from holohybrid.plots.study import draw

        name = self.figures[0] if figure is None else plan.chosen(figure)[0]
        if not self.records.keys() >= {*plan.FIGURES[name]}:
            raise InputError(f"figure {name} was not computed; ask reproduce for it")
        return draw(name, [(each, self.records[each]) for each in plan.FIGURES[name]])

    def write(self, folder: Path) -> None:
        """Write the table, and the figures that it lacks, into a folder that the caller holds."""
        for name in self.figures:
            paths = [folder / f"figure_{name:0>2}.{kind}" for kind in ("png", "pdf")]
            if not all(path.exists() for path in paths):
                figure = self.plot(name)
                for path in paths:
                    with folders.replacing(path) as file:
                        figure.savefig(file, format=path.suffix[1:])
        columns = {name: [getattr(row, name) for row in self.table] for name in COLUMNS}
        write_table(folder / "comparison.csv", columns)
        table = [asdict(row) for row in self.table]
        summary = {"settings": asdict(self.effort), "comparison": table, "notes": self.notes}
        runs.write_summary(folder, summary)

    def __repr__(self) -> str:
        cells = [COLUMNS, *([getattr(row, name) for name in COLUMNS] for row in self.table)]
        return "\n".join([*aligned(cells), labelled([], self.notes)]).rstrip()
