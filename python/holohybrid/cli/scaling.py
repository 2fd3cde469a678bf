"""holohybrid scaling"""

from pathlib import Path
from typing import Annotated

import typer

import holohybrid
from holohybrid.cli.common import Out, check_out, finish, number
from holohybrid.errors import InputError


def scaling(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE...",
            help="Rows of L, T, A and its error; or a file for each size, named as in M_L64.dat.",
        ),
    ] = None,
    example: Annotated[
        str | None, typer.Option(help="ising or percolation: simulate the data instead.")
    ] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="LIST", help="Such as T,L,-,A,dA or L,T,M,dM,U,dU.")
    ] = None,
    sizes: Annotated[
        str | None, typer.Option(metavar="LIST", help="The L of each file, such as 16,32,64.")
    ] = None,
    invert: Annotated[bool, typer.Option("--invert", help="Scale in 1/T instead of T.")] = False,
    fix: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="Tc, c1 (1/nu) or c2, as in c2=0. May be repeated.",
        ),
    ] = None,
    bound: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=LOW:HIGH", help="Such as c1=0.5:2 or c2=:0. May be repeated."),
    ] = None,
    corrections: Annotated[
        bool, typer.Option("--corrections", help="Fit a correction to scaling, and its omega.")
    ] = False,
    window: Annotated[
        str | None, typer.Option(metavar="X|LOW:HIGH", help="Limits on X = (T - Tc) L^c1.")
    ] = None,
    smallest_L: Annotated[
        float, typer.Option("--smallest-L", "--smallest-l", help="Leave out smaller sizes.")
    ] = 0.0,
    plain: Annotated[
        bool, typer.Option("--plain", help="One fit, with statistical errors alone.")
    ] = False,
    bootstrap: Annotated[int, typer.Option(help="Check the errors with this many refits.")] = 0,
    method: Annotated[str, typer.Option(help="network, or gp for a Gaussian process.")] = "network",
    preset: Annotated[str, typer.Option(help="default, or paper for its training.")] = "default",
    activation: Annotated[
        str | None, typer.Option(help="gelu or rational. [default: gelu; the paper's is rational]")
    ] = None,
    seed: Annotated[int, typer.Option(help="Of the first weights, refits and examples.")] = 0,
    out: Out = None,
) -> None:
    """Find Tc and the critical exponents by finite-size scaling."""
    check_out(out)
    result = holohybrid.scaling(
        files or None,
        example=example,
        columns=columns,
        sizes=None if sizes is None else [number(size, "--sizes") for size in sizes.split(",")],
        invert=invert,
        fix={name: number(text, "--fix") for name, text in _named(fix, "--fix").items()},
        bounds={name: _range(text, "--bound") for name, text in _named(bound, "--bound").items()},
        corrections=corrections,
        window=None if window is None else _window(window),
        smallest_L=smallest_L,
        plain=plain,
        bootstrap=bootstrap,
        method=method,
        preset=preset,
        activation=activation,
        seed=seed,
    )
    finish(result, "scaling", out, succeeded=result.converged)


def _named(options: list[str] | None, option: str) -> dict[str, str]:
    pairs = [part.partition("=") for each in options or [] for part in each.split(",")]
    if not all(equals for _, equals, _ in pairs):
        example = "c2=0" if option == "--fix" else "c1=0.5:2"
        raise InputError(f"{option} needs a name and a value, as in {option} {example}")
    named = {name.strip(): text for name, _, text in pairs}
    if len(named) < len(pairs):
        raise InputError(f"{option} names a parameter twice")
    return named


def _range(text: str, option: str) -> tuple[float, float]:
    low, colon, high = text.partition(":")
    if not colon:
        raise InputError(f"{option} needs LOW:HIGH, of which one may be left out")
    return number(low or "-inf", option), number(high or "inf", option)


def _window(text: str) -> float | tuple[float, float]:
    text = text.replace(",", ":")
    return _range(text, "--window") if ":" in text else number(text, "--window")
