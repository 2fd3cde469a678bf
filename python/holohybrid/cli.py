"""The command line: a thin shell over the functions in `holohybrid.jobs`.

Heavy modules are imported inside the commands, so that --help and refusals are quick.
"""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import holohybrid
from holohybrid.errors import InputError, SolverError
from holohybrid.reconstruct.progress import Progress

if TYPE_CHECKING:
    from holohybrid.jobs.result import Result

app = typer.Typer(
    help="From a holographic equation of state S(T) to the scalar potential V(phi), and back.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

MODELS = 'phiM=1 [phiQ=12], a formula "V=-3*cosh(phi)", a phi,V table, or a run\'s folder'
Engine = Annotated[str, typer.Option(help="auto, julia or builtin: who solves the direct problem.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A new or empty folder. [default: a new one under runs/]"),
]


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version or context.invoked_subcommand is None:
        print(f"holohybrid {holohybrid.__version__}" if version else context.get_help())
        raise typer.Exit


@app.command()
def direct(
    model: Annotated[list[str], typer.Argument(metavar="MODEL", help=MODELS)],
    phi_h: Annotated[
        str | None, typer.Option(metavar="LIST", help="Horizon values, such as 0.5,1.0.")
    ] = None,
    points: Annotated[
        int | None, typer.Option(help="How many well-spread horizons. [default: 400]")
    ] = None,
    digits: Annotated[
        int | None, typer.Option(help="Also write reference.csv to this many digits, with Julia.")
    ] = None,
    engine: Engine = "auto",
    out: Out = None,
) -> None:
    """Compute the thermodynamics of a potential."""
    _prepare(engine, out)
    horizons = None if phi_h is None else phi_h.strip(", ").split(",")
    result = holohybrid.direct(
        " ".join(model), phi_H=horizons, points=points, digits=digits, engine=engine
    )
    _finish(result, "direct", out, succeeded=not result.failed)


@app.command()
def inverse(
    source: Annotated[list[str], typer.Argument(metavar="SOURCE", help=f"A T,S table, {MODELS}")],
    method: Annotated[
        str, typer.Option(help="pinn, or shoot for the fit with no network.")
    ] = "pinn",
    refine: Annotated[bool, typer.Option(help="Follow the network with the shooting fit.")] = True,
    preset: Annotated[str, typer.Option(help="The network's recipe: fast or paper.")] = "fast",
    epochs: Annotated[int | None, typer.Option(help="The most training steps.")] = None,
    localize: Annotated[bool, typer.Option(help="Gaussian localization in NN-V.")] = True,
    delta: Annotated[
        str | None,
        typer.Option(metavar="NUMBER|fit", help="[default: 3, unless the data contradict it]"),
    ] = None,
    free_uv: Annotated[
        bool, typer.Option("--free-uv", help="Impose nothing at phi = 0; fit N_UV and Delta.")
    ] = False,
    start_from: Annotated[
        Path | None, typer.Option("--from", metavar="RUN", help="Start from this run's weights.")
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    seed: Annotated[int, typer.Option(help="Of the initial weights.")] = 0,
    engine: Engine = "auto",
    out: Out = None,
) -> None:
    """Recover V(phi) from an equation of state."""
    _prepare(engine, out)
    with _progress_bars() as progress:
        result = holohybrid.inverse(
            " ".join(source),
            method=method,
            refine=refine,
            preset=preset,
            epochs=epochs,
            localize=localize,
            delta=None if delta is None else "fit" if delta == "fit" else _number(delta, "--delta"),
            free_uv=free_uv,
            start_from=start_from,
            device=device,
            seed=seed,
            engine=engine,
            progress=progress,
        )
    _finish(result, "inverse", out, succeeded=result.converged)


@app.command()
def validate(run: Annotated[Path, typer.Argument(metavar="RUN")], engine: Engine = "auto") -> None:
    """Check a finished inverse run against its input again, for instance with Julia."""
    result = holohybrid.validate(run, engine=engine)
    print(result)
    raise typer.Exit(0 if result.converged else 1)


@app.command()
def setup_julia() -> None:
    """Install and precompile the Julia engine, once. This needs a network."""
    from holohybrid.engines.julia.setup import set_up

    print("Ready:", set_up(lambda line: print(line, file=sys.stderr, flush=True)).detail)


@app.command()
def doctor() -> None:
    """Say what is ready: GPU, Julia, threads."""
    for name, state in holohybrid.doctor().items():
        print(f"{name:<16}{state}")


def _number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{option} has {text!r}, which is not a number") from None


def _prepare(engine: str, out: Path | None) -> None:
    """Refuse a bad folder before any work, and let Julia load while Python imports the rest."""
    from holohybrid import engines
    from holohybrid.files import runs

    runs.check_free(out or runs.PARENT / "new" / "folder")
    if engines.choose(engine).NAME == "julia":
        import holohybrid.plots.reports  # noqa: F401


def _finish(result: "Result", command: str, out: Path | None, succeeded: bool) -> None:
    from holohybrid.files import runs

    print(result)
    folder = result.save(out or runs.claim_new(runs.PARENT, command, result.source))
    print(f"{'written to':<16}{folder}")
    raise typer.Exit(0 if succeeded else 1)


@contextmanager
def _progress_bars() -> Iterator[Progress]:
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


def main() -> None:
    """Exit with 0 on success, 2 for bad input and 1 for anything else, each error in one line."""
    # Imports make a million objects and little garbage; the usual collections only cost time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        sys.exit(app(prog_name="holohybrid", standalone_mode=False))
    except (InputError, SolverError, OSError, typer.TyperException) as error:
        message = getattr(error, "format_message", error.__str__)()
        print("error:", " ".join(message.split()), file=sys.stderr)
        sys.exit(1 if isinstance(error, SolverError | OSError) else 2)
