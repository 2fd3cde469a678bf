"""holohybrid reproduce"""

import sys
from pathlib import Path
from typing import Annotated

import typer

import holohybrid
from holohybrid.cli.common import Engine, leave, progress_bars


def reproduce(
    figures: Annotated[
        list[str] | None,
        typer.Argument(metavar="FIGURE", help="1, 2, 4 to 15, solver or nodes. Default: all."),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Give each run few steps: minutes in all.")
    ] = False,
    engine: Engine = "auto",
    out: Annotated[
        Path | None,
        typer.Option(help="A new folder, or an earlier study's. Default: runs/reproduce[-quick]."),
    ] = None,
) -> None:
    """Redo the gravitational paper's study, and compare the numbers."""
    from holohybrid.files import runs

    folder = out or runs.PARENT / ("reproduce-quick" if quick else "reproduce")
    try:
        with progress_bars() as progress:
            result = holohybrid.reproduce(
                figures, quick=quick, engine=engine, out=folder, progress=progress
            )
    except KeyboardInterrupt:
        print(f"interrupted. Repeat the command to continue in {folder}", file=sys.stderr)
        raise typer.Exit(1) from None
    print(result)
    leave(folder)
