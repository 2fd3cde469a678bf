"""The inverse problem: an equation of state -> V(phi)."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from holohybrid import engines
from holohybrid.engines.branes import Engine
from holohybrid.errors import InputError, about
from holohybrid.files import checkpoints, sources
from holohybrid.files.options import Matrix
from holohybrid.files.runs import WEIGHTS, check_free, read_arrays
from holohybrid.jobs.direct import POINTS
from holohybrid.jobs.ensemble_result import EnsembleResult
from holohybrid.jobs.inverse_result import InverseResult
from holohybrid.jobs.saved import Folder
from holohybrid.potentials.piecewise import Potential
from holohybrid.progress import Progress, silent
from holohybrid.reconstruct import fits
from holohybrid.reconstruct.settings import Delta, Settings
from holohybrid.reconstruct.ultraviolet import Ultraviolet
from holohybrid.thermo.curve import NoBranchError
from holohybrid.thermo.data import EquationOfState
from holohybrid.thermo.states import Thermodynamics, thermodynamics


def inverse(
    source: sources.Source,
    *,
    method: str = "pinn",
    refine: bool = True,
    preset: str = "fast",
    epochs: int | None = None,
    localize: bool = True,
    delta: Delta = None,
    free_uv: bool = False,
    uv_limit: float | None = None,
    columns: str | Sequence[str] | None = None,
    units: str | None = None,
    covariance: Matrix | None = None,
    pressure: str | tuple[float, float] | None = None,
    start_from: Folder | None = None,
    device: str = "auto",
    seed: int = 0,
    runs: int = 1,
    engine: str = "auto",
    out: Folder | None = None,
    resume: bool = False,
    progress: Progress = silent,
) -> InverseResult:
    """Recover the potential from an equation of state.

    `source` is the path of a table, arrays (T, S) or (T, S, dS), or any model that `direct` takes.
    A model's own V serves only to make the rows and to score the result. Check `converged` before
    using it. Files are written only if `out` names a folder.

    method: "pinn" trains the network, and with `refine` goes on to the shooting fit. "shoot" is
        that fit alone.
    preset: the network's recipe, "fast" or "paper". `epochs` caps its steps, and `localize`
        switches its Gaussian localization.
    delta: the operator's dimension, or "fit". By default it is 3 unless the data contradict that.
    free_uv: impose nothing at phi = 0, and so fit the UV degrees of freedom too.
    uv_limit: the value that S/T³ tends to. By default it is pi⁴, or fitted if T has a unit.
    columns, units, covariance, pressure: what a table does not say; see docs/files.md.
    start_from: a run whose weights the networks start from.
    runs: train this many seeds, from `seed` up, and keep the network of least curve error.
    resume: continue from the checkpoint in `out`, if it has one, with the same source and options.
    """
    began = time.perf_counter()
    settings = Settings(
        method, refine, preset, epochs, localize, delta, free_uv, device, seed, runs, uv_limit
    )
    asked = asdict(settings) | {"start_from": start_from and str(start_from)}
    folder = None if out is None else check_free(out, resume)
    if resume and folder is None:
        raise InputError("--resume needs --out, to name the folder of the run")
    if start_from is not None and method == "shoot":
        raise InputError("--method shoot has no network to start from a run")
    if start_from is not None and runs > 1:
        raise InputError("--from gives every seed the same start, so it takes no --runs")
    with about(start_from):
        saved = None if start_from is None else read_arrays(Path(start_from) / WEIGHTS)
    solver = engines.choose(engine)
    given = sources.read_source(
        source, columns=columns, units=units, covariance=covariance, pressure=pressure
    )
    truth, true_end = None, None
    if isinstance(given, Potential):
        states = thermodynamics(given, POINTS, engine=solver).states
        truth, true_end = given, max(given.phi_min or 0, float(states.phi_H.max()))
        given = EquationOfState.of(states.T, states.S)

    data, uv = given, Ultraviolet.of(given, delta, free_uv, uv_limit)
    with checkpoints.opened(folder, resume, data, asked) as checkpoint:
        found, ensemble = {}, None
        if method == "pinn":
            from holohybrid.reconstruct.pinn import recipes

            networks = recipes.train(data, uv, settings, progress, saved, checkpoint)
            ensemble = EnsembleResult.refereed(networks, data, solver, uv.scale)
            found["network"] = ensemble.fits[ensemble.kept]
        checkpoint.write()
        if refine:
            found["refined"] = fits.by_shooting(data, uv, solver, progress, found.get("network"))
        best = found["refined" if refine else "network"]

        result = InverseResult(
            source=sources.describe(source),
            settings=asked,
            engine=solver,
            potential=best.potential,
            thermodynamics=_recovered(best, data, solver),
            data=data,
            uv=uv,
            fits=found,
            network=ensemble.networks[ensemble.kept] if ensemble else None,
            ensemble=ensemble if runs > 1 else None,
            truth=truth,
            true_end=true_end,
            seconds=checkpoint.earlier_seconds + time.perf_counter() - began,
        )
        if folder is not None and not checkpoint.finished:
            result.write(folder)
    return result


def _recovered(fit: fits.Fit, data: EquationOfState, engine: Engine) -> Thermodynamics | None:
    """A transition hotter than every row would belong to the guess at V, and is not reported."""
    try:
        found = thermodynamics(fit.potential, POINTS, engine=engine, scale=fit.scale)
    except NoBranchError:
        return None
    seen = [each for each in found.phases.transitions if each.T_c <= data.T.max()]
    return replace(found, phases=replace(found.phases, transitions=seen))
