"""holohybrid inverse, and holohybrid validate"""

from pathlib import Path
from typing import Annotated

import typer

import holohybrid
from holohybrid.cli.common import (
    MODELS,
    Engine,
    Out,
    dimension,
    leave,
    prepare,
    progress_bars,
    resumable,
)


def inverse(
    source: Annotated[list[str], typer.Argument(metavar="SOURCE", help=f"A table, {MODELS}")],
    method: Annotated[
        str, typer.Option(help="pinn, or shoot for the much faster fit with no network.")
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
    uv_limit: Annotated[
        float | None, typer.Option(help="The UV value of S/T^3. [default: pi^4; fitted in MeV]")
    ] = None,
    columns: Annotated[
        str | None, typer.Option(help="What the columns hold, as in T[MeV],-,s/T^3,ds.")
    ] = None,
    units: Annotated[str | None, typer.Option(help="Of T: MeV, GeV, T_c or Lambda.")] = None,
    covariance: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The covariance matrix of the rows.")
    ] = None,
    pressure: Annotated[
        str | None, typer.Option(metavar="T:P", help="For a table of e or e - 3p alone.")
    ] = None,
    start_from: Annotated[
        Path | None, typer.Option("--from", metavar="RUN", help="Start from this run's weights.")
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    seed: Annotated[int, typer.Option(help="Of the initial weights.")] = 0,
    runs: Annotated[int, typer.Option(help="Train this many seeds, and keep the best.")] = 1,
    engine: Engine = "auto",
    out: Out = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue from the checkpoint in --out.")
    ] = False,
) -> None:
    """Recover V(phi) from an equation of state."""
    prepare(engine, out, resume)
    given = " ".join(source)
    with resumable("inverse", given, out, resume) as folder, progress_bars() as progress:
        result = holohybrid.inverse(
            given,
            method=method,
            refine=refine,
            preset=preset,
            epochs=epochs,
            localize=localize,
            delta=None if delta is None else dimension(delta),
            free_uv=free_uv,
            uv_limit=uv_limit,
            columns=columns,
            units=units,
            covariance=covariance,
            pressure=pressure,
            start_from=start_from,
            device=device,
            seed=seed,
            runs=runs,
            engine=engine,
            out=folder,
            resume=resume,
            progress=progress,
        )
    print(result)
    leave(folder, result.converged)


def validate(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of an inverse run.")],
    engine: Engine = "auto",
) -> None:
    """Check a finished inverse run against its input again, for instance with Julia."""
    result = holohybrid.validate(run, engine=engine)
    print(result)
    raise typer.Exit(0 if result.converged else 1)
