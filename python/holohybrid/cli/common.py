"""Options and steps that several commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from holohybrid.errors import InputError
from holohybrid.reconstruct.progress import Progress

if TYPE_CHECKING:
    from holohybrid.jobs.result import Result

MODELS = 'phiM=1 [phiQ=12], a formula "V=-3*cosh(phi)", a phi,V table, or a run\'s folder'
Engine = Annotated[str, typer.Option(help="auto, julia or builtin: who solves the direct problem.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A new or empty folder. [default: a new one under runs/]"),
]


def number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{option} has {text!r}, which is not a number") from None


def prepare(engine: str, out: Path | None) -> None:
    """Refuse a bad folder before any work, and let Julia load while Python imports the rest."""
    from holohybrid import engines
    from holohybrid.files import runs

    runs.check_free(out or runs.PARENT / "new" / "folder")
    if engines.choose(engine).NAME == "julia":
        import holohybrid.plots.reports  # noqa: F401


def finish(result: "Result", command: str, out: Path | None, succeeded: bool) -> None:
    from holohybrid.files import runs

    print(result)
    folder = result.save(out or runs.claim_new(runs.PARENT, command, result.source))
    print(f"{'written to':<16}{folder}")
    raise typer.Exit(0 if succeeded else 1)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Bars on a terminal; in a log, a line now and then."""
    from rich import progress as rich
    from rich.console import Console

    console = Console(stderr=True)
    columns = rich.BarColumn(20), rich.TimeElapsedColumn(), "{task.completed} {task.fields[status]}"
    bars = rich.Progress(
        "{task.description}",
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    tasks: dict[str, rich.TaskID] = {}
    logged = bars.get_time()

    def update(stage: str, done: int, total: int, status: str) -> None:
        nonlocal logged
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage, total=total or None, status="")
        bars.update(tasks[stage], completed=done, status=status)
        if bars.disable and bars.get_time() - logged > 10:
            logged = bars.get_time()
            print(f"{stage}: step {done}, {status}", file=sys.stderr, flush=True)

    with bars:
        yield update
