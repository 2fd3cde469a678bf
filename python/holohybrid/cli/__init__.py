"""The command line: a thin shell over the functions in `holohybrid.jobs`.

Heavy modules are imported inside the commands, so that --help and refusals are quick.
"""

import atexit
import gc
import sys
from typing import Annotated

import typer

import holohybrid
from holohybrid.cli import direct, export, inverse, machine, reproduce, scaling, sweep
from holohybrid.errors import InputError, SolverError

app = typer.Typer(
    help="From a holographic equation of state S(T) to the scalar potential V(phi), and back.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(direct.direct)
app.command()(inverse.inverse)
app.command()(inverse.validate)
app.command()(export.export)
app.command()(scaling.scaling)
app.command()(sweep.sweep)
app.command()(reproduce.reproduce)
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
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        sys.exit(app(prog_name="holohybrid", standalone_mode=False))
    except (InputError, SolverError, OSError, typer.TyperException) as error:
        message = getattr(error, "format_message", error.__str__)()
        print("error:", " ".join(message.split()), file=sys.stderr)
        sys.exit(1 if isinstance(error, SolverError | OSError) else 2)
