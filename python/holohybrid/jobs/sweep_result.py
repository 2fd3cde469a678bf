"""What `sweep` returns, and how it is told and stored."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from holohybrid.files import runs
from holohybrid.files.tables import write_table
from holohybrid.sweeps.job import Job, Outcome
from holohybrid.sweeps.plan import Plan
from holohybrid.sweeps.store import JOBS
from holohybrid.text import aligned, first_few, labelled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLE, CRITICAL, DIAGRAM = "sweep.csv", "critical.csv", "phase_diagram.png"
MOST_ROWS_SHOWN, MOST_NOTES_SHOWN = 30, 8
_NUMBERS = ("T_c", "latent_heat", "T_spinodal_low", "T_spinodal_high")
_SHOWN = ("status", "kind", "T_c", "latent_heat", "curve_error", "delta_V")


@dataclass(frozen=True)
class CriticalPoint:
    """Where a first-order transition ends, and the critical state there."""

    parameters: dict[str, float]
    T: float
    S: float
    phi_H: float


@dataclass(eq=False, repr=False)
class SweepResult:
    """`outcomes` has each job's own summary or its error. `table` gathers them."""

    plan: Plan
    folder: Path | None
    outcomes: dict[Job, Outcome] = field(default_factory=dict)
    reused: set[Job] = field(default_factory=set)
    searches: list[Job] = field(default_factory=list)
    interrupted: bool = False
    seconds: float = 0.0

    @property
    def succeeded(self) -> bool:
        return not self.interrupted and all(
            self.status(job) == "ok" for job in [*self.plan.jobs, *self.searches]
        )

    def summary_of(self, job: Job) -> dict[str, Any]:
        return self.outcomes.get(job, Outcome()).summary or {}

    def status(self, job: Job) -> str:
        if not (summary := self.summary_of(job)):
            return "failed" if job in self.outcomes else "missing"
        if not summary.get("converged", True):
            return "not_converged"
        return "failed_horizons" if summary.get("failed_horizons") else "ok"

    def transitions(self, job: Job) -> list[dict[str, Any]]:
        """Hottest first. A fit that did not converge has none."""
        return list(self._trusted(job).get("transitions", []))

    def unit(self, job: Job) -> str:
        """That of the job's temperatures; its latent heats are in the fourth power."""
        return str((self.summary_of(job).get("units") or {}).get("T", "Lambda"))

    def _trusted(self, job: Job) -> dict[str, Any]:
        return {} if self.status(job) == "not_converged" else self.summary_of(job)

    @property
    def critical_points(self) -> list[CriticalPoint]:
        points = []
        for search in self.searches:
            for found in map(dict, self.summary_of(search).get("critical", [])):
                where = search.parameters | {search.options["along"]: found.pop("value")}
                points.append(CriticalPoint(where, **found))
        return points

    @property
    def table(self) -> dict[str, np.ndarray]:
        """The columns of sweep.csv, with a row for each job."""
        most = max(1, *(len(self.transitions(job)) for job in self.plan.jobs))
        return _columns([_beside(j.parameters, self._row(j, most)) for j in self.plan.jobs])

    def _row(self, job: Job, transitions: int) -> dict[str, Any]:
        summary, trusted, found = self.summary_of(job), self._trusted(job), self.transitions(job)
        row: dict[str, Any] = {"seed": job.options["seed"]} if "seed" in job.options else {}
        row |= {"source": job.model, "status": self.status(job)}
        for number in range(transitions):
            each = found[number] if number < len(found) else {}
            suffix = f"_{number + 1}" if number else ""
            row[f"kind{suffix}"] = each.get("kind", "")
            row |= {name + suffix: each.get(name) for name in _NUMBERS}
        point = trusted.get("ir_fixed_point") or {}
        row |= {
            "delta": trusted.get("delta"),
            "phi_min": point.get("phi"),
            "ir_degrees_of_freedom": point.get("degrees_of_freedom"),
        }
        if job.command == "inverse":
            row["unit"] = self.unit(job)
            best = summary.get("refined") or summary.get("network") or {}
            row |= {name: (best.get(name) or {}).get("rms") for name in ("curve_error", "delta_V")}
        if self.folder is not None:
            row["folder"] = f"{JOBS}/{job.name}" if summary else ""
        error = self.outcomes.get(job, Outcome()).error
        return row | {"notes": error or " ".join(summary.get("notes", []))}

    @property
    def notes(self) -> list[str]:
        """What to know before using the numbers."""
        notes = []
        if self.interrupted:
            again = "" if self.folder is None else " Run the same sweep again to finish it."
            notes.append(f"Interrupted.{again}")
        for job in self.plan.jobs:
            if error := self.outcomes.get(job, Outcome()).error:
                label = _assignments(job.parameters) or job.model
                seed = f", seed {job.options['seed']}" if self.plan.seeds else ""
                notes.append(f"{label}{seed} failed: {error.removeprefix(f'{job.model}: ')}")
        for search in self.searches:
            end = _assignments({search.options["along"]: search.options["up_to"]})
            span = f"{_assignments(search.parameters)} and {end}"
            if self.status(search) == "failed":
                notes.append(f"The search between {span} failed: {self.outcomes[search].error}")
            elif self.status(search) == "ok" and not self.summary_of(search)["critical"]:
                notes.append(
                    f"The transitions change between {span}, but no critical point of a stable "
                    "phase was found there."
                )
        if noted := sum(bool(self.summary_of(job).get("notes")) for job in self.plan.jobs):
            notes.append(f"The table has notes on {noted} of the jobs; read them.")
        return notes

    def plot(self) -> "Figure":
        """The phase diagram, as a Matplotlib figure."""
        from holohybrid.plots.sweep import phase_diagram

        return phase_diagram(self)

    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
        return {
            "succeeded": self.succeeded,
            "sweep": self.plan.command,
            "source": self.plan.title,
            "parameters": self.plan.axes,
            "seeds": self.plan.seeds,
            "jobs": dict(Counter(map(self.status, self.plan.jobs))),
            "reused": len(self.reused.intersection(self.plan.jobs)),
            "critical_points": [asdict(point) for point in self.critical_points],
            "notes": self.notes,
            "seconds": self.seconds,
        }

    def withdraw(self) -> None:
        """Remove an earlier sweep's tables, so that after a kill none passes for this one's."""
        if self.folder is not None:
            for name in (runs.SUMMARY, TABLE, CRITICAL, DIAGRAM, Path(DIAGRAM).with_suffix(".pdf")):
                (self.folder / name).unlink(missing_ok=True)

    def publish(self) -> None:
        """Write the tables, the diagram and, last, the summary."""
        if self.folder is None:
            return
        write_table(self.folder / TABLE, self.table)
        if points := self.critical_points:
            rows = [_beside(p.parameters, {"T": p.T, "S": p.S, "phi_H": p.phi_H}) for p in points]
            write_table(self.folder / CRITICAL, _columns(rows))
        self.plot().savefig(self.folder / DIAGRAM)
        runs.write_summary(self.folder, self.summary())

    def __repr__(self) -> str:
        summary = self.summary()
        counts = ", ".join(
            f"{n} {status.replace('_', ' ')}" for status, n in summary["jobs"].items()
        )
        reused = f" ({summary['reused']} from an earlier run)" if summary["reused"] else ""
        lines = [
            ("sweep", f"{self.plan.command}, {self.plan.title}"),
            ("jobs", f"{counts}{reused}, in {self.seconds:.1f} s"),
        ]
        for point in self.critical_points:
            state = _assignments({"T": point.T, "S": point.S})
            lines.append(("critical point", f"{_assignments(point.parameters)}: {state}"))
        notes = first_few(summary["notes"], MOST_NOTES_SHOWN)
        return "\n".join([*self._printed_table(), "", labelled(lines, notes)])

    def _printed_table(self) -> list[str]:
        table = self.table
        names = [*table][: len(self.plan.axes)] or ["source"]
        names += ["seed"] if self.plan.seeds else []
        names += [name for name in table if name.rstrip("_0123456789") in _SHOWN]
        columns = [[name, *map(_cell, table[name][:MOST_ROWS_SHOWN].tolist())] for name in names]
        rows = aligned([*zip(*columns, strict=True)])
        more = len(self.plan.jobs) - MOST_ROWS_SHOWN
        return rows + ([f"and {more:,} more rows"] if more > 0 else [])


def _beside(parameters: dict[str, float], row: dict[str, Any]) -> dict[str, Any]:
    """A row with the parameters first. One that shares a column's name gets a prefix."""
    return {f"parameter_{k}" if k in row else k: value for k, value in parameters.items()} | row


def _columns(rows: list[dict[str, Any]]) -> dict[str, np.ndarray]:
    return {k: np.array([np.nan if row[k] is None else row[k] for row in rows]) for k in rows[0]}


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "-" if np.isnan(value) else f"{value:.2g}" if 0 < value < 1e-9 else f"{value:.7g}"
    return str(value) or "-"


def _assignments(values: dict[str, float]) -> str:
    return ", ".join(f"{name} = {value:.8g}" for name, value in values.items())
