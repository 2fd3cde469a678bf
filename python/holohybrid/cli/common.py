"""Options and steps that several commands share."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

from holohybrid.errors import InputError
from holohybrid.progress import Progress
from holohybrid.text import labelled

if TYPE_CHECKING:
    from holohybrid.jobs.saved import Saved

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


def horizons(text: str) -> list[str]:
    """Those of --phi-h. They stay text, since a reference table takes every digit."""
    return text.strip(", ").split(",")


def dimension(text: str) -> float | Literal["fit"]:
    """That of --delta."""
    return "fit" if text == "fit" else number(text, "--delta")


def check_out(out: Path | None, resume: bool = False) -> None:
    """Refuse, before any work, a folder that the result could not be written to."""
    from holohybrid.files import runs

    if resume and out is None:
        raise InputError("--resume needs --out, to name the folder of the run")
    runs.check_free(out or runs.PARENT / "new" / "folder", resume)


def prepare(engine: str, out: Path | None, resume: bool = False) -> None:
    """Refuse a bad folder before any work, and let Julia load while Python imports the rest."""
    from holohybrid import engines

    check_out(out, resume)
    if engines.choose(engine).NAME == "julia":
        import holohybrid.plots.reports  # noqa: F401


def finish(result: "Saved", command: str, out: Path | None, succeeded: bool) -> NoReturn:
    from holohybrid.files import runs

    print(result)
    leave(result.save(out or runs.claim_new(runs.PARENT, command, result.source)), succeeded)


def leave(folder: Path | None, succeeded: bool = True) -> NoReturn:
    print(labelled([("written to", folder)]))
    raise typer.Exit(0 if succeeded else 1)


@contextmanager
def resumable(command: str, source: str, out: Path | None, resume: bool) -> Iterator[Path]:
    """The folder of a run that checkpoints. If the run is cut short, say how to continue it."""
    from holohybrid.files import runs

    folder = out or runs.claim_new(runs.PARENT, command, source)
    try:
        yield folder
    except (KeyboardInterrupt, OSError) as error:
        message = f"error: {error}" if isinstance(error, OSError) else "interrupted"
        if (folder / runs.CHECKPOINT).exists():
            added = ([] if out else ["--out", str(folder)]) + ([] if resume else ["--resume"])
            again = shlex.join(["holohybrid", *sys.argv[1:], *added])
            message += f". The run is saved in {folder}. To continue: {again}"
        print(message, file=sys.stderr)
        raise typer.Exit(1) from None
    finally:
        runs.release(folder)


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
