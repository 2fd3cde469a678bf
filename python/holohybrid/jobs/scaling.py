"""Finite-size scaling: from measurements at several sizes to Tc and the critical exponents."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from holohybrid.checks import check_choice, whole
from holohybrid.collapse import paper, training
from holohybrid.collapse.bootstrap import resample
from holohybrid.collapse.cuts import Cut
from holohybrid.collapse.data import MOST_OBSERVABLES, Data, Observable, shortfall
from holohybrid.collapse.fits import Fitter, checked
from holohybrid.collapse.law import TC, Bounds, Law
from holohybrid.collapse.network import ACTIVATIONS
from holohybrid.collapse.start import first_fit
from holohybrid.collapse.survey import survey
from holohybrid.errors import InputError
from holohybrid.files import runs
from holohybrid.files.sizes import read_observables
from holohybrid.jobs.scaling_result import ScalingResult

File = str | os.PathLike[str]
Arrays = tuple[ArrayLike, ...]
Source = File | Arrays | Sequence[File] | Mapping[str, Arrays]

MOST_POINTS = {"gp": 2000, "paper": 5000}
MOST_RESAMPLES = 10_000

_THREADS = ThreadpoolController()


def scaling(
    source: Source | None = None,
    *,
    example: str | None = None,
    columns: str | Sequence[str] | None = None,
    sizes: Sequence[float] | None = None,
    invert: bool = False,
    fix: Mapping[str, float] | None = None,
    bounds: Mapping[str, Bounds] | None = None,
    corrections: bool = False,
    window: float | tuple[float, float] | None = None,
    smallest_L: float = 0.0,
    plain: bool = False,
    bootstrap: int = 0,
    method: str = "network",
    preset: str = "default",
    activation: str | None = None,
    seed: int = 0,
    out: File | None = None,
) -> ScalingResult:
    """Fit A(T, L) = L^(-c2) F[(T - Tc) L^c1], with statistical and systematic errors.

    source: a file, a list of files, a tuple (L, T, A) or (L, T, A, dA), or a dict of such tuples.
    example: "ising" or "percolation", to simulate one of the paper's experiments instead.
    columns, sizes: the names of the files' columns, and the size of each file.
    invert: take 1/T for T. Then Tc, its bounds and the window all refer to 1/T.
    fix, bounds: such as {"c2": 0} and {"c1": (0.5, None)}. Further observables have c2_2, c2_3...
    corrections: fit a correction to scaling, with its exponent omega.
    window, smallest_L: fit only |X| < window, or X between two limits; and only L >= smallest_L.
    plain: one fit of exactly these points, with statistical errors alone.
    bootstrap: how many refits to make, as a check of the statistical errors.
    method, preset, activation: "network" or "gp"; "default" or "paper"; "gelu" or "rational".
    """
    bootstrap = 0 if bootstrap == 0 else whole("--bootstrap", bootstrap, 10, MOST_RESAMPLES)
    seed = whole("--seed", seed, 0)
    _check_options(method, preset, activation, bootstrap)
    if out is not None:
        runs.check_free(out)
    name, data = _read(source, example, columns, sizes, seed)
    data = [_inverted(each) for each in data] if invert else data
    fix = {"c2": 0.0} if example == "ising" and not (fix or bounds) else dict(fix or {})
    law = Law.of(len(data), fix, bounds or {}, corrections)
    other = "paper" if preset == "paper" else "gp" if method == "gp" else None
    activation = activation or ("rational" if other == "paper" else "gelu")
    network = checked(
        partial(training.train, activation="gelu" if other else activation, seed=seed)
    )
    cut = _limits(window, smallest_L)
    _check_data(data, cut, law, other)
    # The matrices are small, so threads would only wait for each other.
    with _THREADS.limit(limits=None if other == "gp" else 1):
        cut, widest = first_fit(data, cut, law, network)
        found = None if plain else survey(data, cut, widest, network)
        fitter = checked(_other_fitter(other, activation, seed)) if other else network
        judged = found.chosen.fit if found else widest
        if other:
            fit = fitter(cut.apply(data), law, widest.p)
            if other == "paper":  # which has no errors or degrees of freedom of its own
                fit = replace(fit, covariance=widest.covariance, leverages=widest.leverages)
            widest = fit
        else:
            fit, cut = judged, found.chosen.cut if found else cut
        samples = resample(fit, fitter, bootstrap, seed) if bootstrap else None
    settings = {
        "method": method,
        "preset": preset,
        "activation": None if other == "gp" else activation,
        "invert": bool(invert),
        "fix": {key: float(value) for key, value in fix.items()},
        "bounds": {
            key: [end if end is None else _finite(end) for end in ends]
            for key, ends in (bounds or {}).items()
        },
        "corrections": bool(corrections),
        "window": None if window is None else [_finite(end) for end in np.ravel(window)],
        "smallest_L": float(smallest_L),
        "plain": bool(plain),
        "bootstrap": bootstrap,
        "seed": seed,
    }
    result = ScalingResult(name, settings, data, cut, fit, widest, judged, found, samples)
    if out is not None:
        result.save(out)
    return result


def _other_fitter(other: str, activation: str, seed: int) -> Fitter:
    if other == "paper":
        return partial(paper.train, activation=activation, seed=seed)
    from holohybrid.collapse import gaussian

    return gaussian.train


def _read(
    source: Source | None,
    example: str | None,
    columns: str | Sequence[str] | None,
    sizes: Sequence[float] | None,
    seed: int,
) -> tuple[str, Data]:
    if (source is None) == (example is None):
        raise InputError("give either data or an example, ising or percolation")
    items = list(source) if isinstance(source, list | tuple) else [source]
    files = [item for item in items if isinstance(item, str | os.PathLike)]
    if files and len(files) == len(items):
        return os.fspath(files[0]), read_observables(files, columns, sizes)
    if columns is not None or sizes is not None:
        raise InputError("--columns and --sizes apply only to files")
    if example is not None:
        if example not in ("ising", "percolation"):
            raise InputError(f"the examples are ising and percolation, not {example!r:.40}")
        from holohybrid.collapse import montecarlo

        return example, [Observable.of(example, *getattr(montecarlo, example)(seed=seed))]
    named = {"A": source} if isinstance(source, tuple) else source
    if not (isinstance(named, Mapping) and named) or any(
        not isinstance(arrays, tuple) or len(arrays) not in (3, 4) for arrays in named.values()
    ):
        raise InputError("give files, a tuple (L, T, A) or (L, T, A, dA), or a dict of such tuples")
    return "arrays", [Observable.of(str(name), *arrays) for name, arrays in named.items()]


def _inverted(data: Observable) -> Observable:
    if (data.T <= 0).any():
        raise InputError(f"{data.name} has a T that is not positive, so it cannot be inverted")
    return Observable.of(
        data.name, data.L, 1 / data.T, data.A, data.dA if data.has_errors else None
    )


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(float(value)) else None


def _limits(window: float | tuple[float, float] | None, smallest_L: float) -> Cut:
    try:
        ends = np.array(np.inf if window is None else window, dtype=float).ravel().tolist()
        low, high = ends if len(ends) > 1 else (-ends[0], ends[0])
        cut = Cut(np.zeros(2), low, high, float(smallest_L))
    except (TypeError, ValueError, IndexError):
        raise InputError("the window is one number or two, and the smallest L is one") from None
    if not low < high:
        raise InputError("the window needs a positive half-width, or its lower end first")
    if not 0 <= cut.smallest_L < np.inf:
        raise InputError("the smallest L must be a positive number")
    return cut


def _check_options(method: str, preset: str, activation: str | None, bootstrap: int) -> None:
    check_choice("--method", method, ("network", "gp"))
    check_choice("--preset", preset, ("default", "paper"))
    check_choice("--activation", activation or "gelu", ACTIVATIONS)
    if method == "gp" and (preset == "paper" or activation):
        raise InputError("--preset and --activation apply to the network, not to --method gp")
    if bootstrap and preset == "paper":
        raise InputError("--bootstrap would repeat the paper's long training; vary --seed instead")


def _check_data(data: Data, cut: Cut, law: Law, other: str | None) -> None:
    if len(data) > MOST_OBSERVABLES:
        raise InputError(f"there are {len(data)} observables, and the limit is {MOST_OBSERVABLES}")
    if message := shortfall(data):
        raise InputError(message)
    data = cut.of_sizes(data)
    if message := shortfall(data):
        raise InputError(f"from L = {cut.smallest_L:g} up, {message}")
    for each in data:
        if not (law.intervals[TC].fixed or each.overlaps(each.T)):
            raise InputError(
                f"the sizes of {each.name} cover ranges of T that do not overlap; "
                "measure each around the transition, or fix Tc"
            )
    if not law.free:
        raise InputError("every parameter is fixed, so there is nothing to fit")
    if other:
        option = "--method gp" if other == "gp" else "--preset paper"
        if len(data) > 1 or law.corrections:
            raise InputError(f"{option} fits one observable, without corrections")
        if len(data[0]) > MOST_POINTS[other]:
            raise InputError(
                f"{option} takes at most {MOST_POINTS[other]:,} points; the default takes more"
            )
