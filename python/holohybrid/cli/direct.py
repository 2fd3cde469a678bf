"""holohybrid direct"""

from typing import Annotated

import typer

import holohybrid
from holohybrid.cli.common import MODELS, Engine, Out, finish, horizons, prepare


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
    prepare(engine, out)
    phi_H = None if phi_h is None else horizons(phi_h)
    result = holohybrid.direct(
        " ".join(model), phi_H=phi_H, points=points, digits=digits, engine=engine
    )
    finish(result, "direct", out, succeeded=not result.failed)
