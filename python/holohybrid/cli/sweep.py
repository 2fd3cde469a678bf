"""holohybrid sweep"""

import hashlib
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

import holohybrid
from holohybrid.cli.common import dimension, horizons, leave, progress_bars
from holohybrid.cli.direct import direct
from holohybrid.cli.inverse import inverse

WORDS = (
    'Ranges such as phiM=0.8:1.4:13 (first, last and count) or phiQ=10,12; a formula "V=..." and '
    "ranges for its names; or files."
)


def sweep(
    job: Annotated[str, typer.Argument(metavar="JOB", help="direct or inverse")],
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE", help=WORDS)],
    seeds: Annotated[
        int | None, typer.Option(help="Run each inverse job with this many seeds.")
    ] = None,
    critical: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Seek critical points along it. [default: the first]"),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(help="How many local processes. [default: one a core]")
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on Dask: a scheduler's address, or its file."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A new folder, or a sweep's to go on. [default: in runs/]"
        ),
    ] = None,
    **options: Any,
) -> None:
    """Run many jobs, and gather one table and a phase diagram. A rerun does what is missing.

    The options after --out are those of direct and of inverse, and go to each job.
    """
    options = _keywords(options)
    options.pop("resume", None)  # a sweep always does, and in the same folder

    from holohybrid.files import runs
    from holohybrid.jobs.sweep import Interrupted

    request = hashlib.sha256(ascii([sources, sorted(options.items()), seeds]).encode()).hexdigest()
    try:
        with progress_bars() as progress:
            result = holohybrid.sweep(
                job,
                sources,
                seeds=seeds,
                critical=critical,
                workers=workers,
                scheduler=scheduler,
                out=out or runs.PARENT / f"sweep-{job}-{request[:8]}",
                progress=progress,
                **options,
            )
    except Interrupted as stop:
        result = stop.result
    print(result)
    leave(result.folder, result.succeeded)


def _keywords(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as the Python functions take them."""
    given = {name: value for name, value in options.items() if value != _BORROWED[name].default}
    if "phi_h" in given:
        given["phi_H"] = horizons(given.pop("phi_h"))
    if "delta" in given:
        given["delta"] = dimension(given["delta"])
    return given


# Typer reads a command's options from its signature, so this one takes all of the jobs' too.
_OWN = {name: each for name, each in signature(sweep).parameters.items() if name != "options"}
_BORROWED = {
    name: each
    for command in (direct, inverse)
    for name, each in signature(command).parameters.items()
    if name not in _OWN and each.default is not each.empty
}
sweep.__signature__ = Signature([*(_OWN | _BORROWED).values()])  # type: ignore[attr-defined]
