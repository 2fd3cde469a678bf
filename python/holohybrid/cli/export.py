"""holohybrid export"""

import sys
from pathlib import Path
from typing import Annotated

import typer

import holohybrid


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a finished run.")],
    format: Annotated[
        str | None,
        typer.Option(
            help="table, python, julia, c or mathematica. [default: by --out's suffix, or table]"
        ),
    ] = None,
    normalisation: Annotated[
        str,
        typer.Option(
            "--normalisation",
            "--normalization",
            help="holohybrid, or gubser-nellore: phi twice ours, and V four times.",
        ),
    ] = "holohybrid",
    outside: Annotated[
        str, typer.Option(help="A function's value where the run has no V: nan or quadratic.")
    ] = "nan",
    points: Annotated[int | None, typer.Option(help="The rows of a table. [default: 1001]")] = None,
    allow_unconverged: Annotated[
        bool, typer.Option("--allow-unconverged", help="Export even a fit that failed.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A new file. [default: standard output]"),
    ] = None,
) -> None:
    """Write a run's V(phi) as a table, or as a function for another code."""
    result = holohybrid.export(
        run,
        format=format,
        normalisation=normalisation,
        outside=outside,
        points=points,
        allow_unconverged=allow_unconverged,
        out=out,
    )
    print(result, file=sys.stdout if out else sys.stderr)
    if out is None:
        print(result.text, end="")
