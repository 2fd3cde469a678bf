"""The command line: a thin shell over the functions in `holohybrid.jobs`.

Heavy modules are imported inside the commands, so that --help and refusals are quick.
"""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

import holohybrid
from holohybrid.cli import direct, export, inverse, machine, reproduce, scaling, sweep
from holohybrid.errors import InputError, SolverError
from holohybrid.plots import PDF_VARIABLE

Pdf = Annotated[bool, typer.Option("--pdf", help="Write each picture as PDF too.")]


def _with_pdf(command: Callable[..., None]) -> Callable[..., None]:
    """The command with --pdf, which reaches its figures and its workers by the environment."""

    @wraps(command)
    def run(pdf: bool, **options: Any) -> None:
        if pdf:
            os.environ[PDF_VARIABLE] = "1"
        command(**options)

    flag = Parameter("pdf", Parameter.KEYWORD_ONLY, default=False, annotation=Pdf)
    parameters = [*signature(command).parameters.values(), flag]
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return run


app = typer.Typer(
    help="From a holographic equation of state S(T) to the scalar potential V(phi), and back.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(_with_pdf(direct.direct))
app.command()(_with_pdf(inverse.inverse))
app.command()(inverse.validate)
app.command()(export.export)
app.command()(_with_pdf(scaling.scaling))
app.command()(_with_pdf(sweep.sweep))
app.command()(_with_pdf(reproduce.reproduce))
app.command()(machine.setup_julia)
app.command()(machine.doctor)


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version or context.invoked_subcommand is None:
        print(f"holohybrid {holohybrid.__version__}" if version else context.get_help())
        raise typer.Exit


def main() -> None:
    """Exit with 0 on success, 2 for bad input and 1 for anything else, each error in one line."""
    # Imports make a million objects and little garbage; the usual collections only cost time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    try:
        sys.exit(app(prog_name="holohybrid", standalone_mode=False))
    except (InputError, SolverError, OSError, typer.TyperException) as error:
        message = getattr(error, "format_message", error.__str__)()
        print("error:", " ".join(message.split()), file=sys.stderr)
        sys.exit(1 if isinstance(error, SolverError | OSError) else 2)
