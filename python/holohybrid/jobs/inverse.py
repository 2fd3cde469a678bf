"""The inverse problem: an equation of state -> V(phi)."""

import time
from dataclasses import asdict
from pathlib import Path

import numpy as np

from holohybrid import engines
from holohybrid.errors import InputError
from holohybrid.files import runs, sources
from holohybrid.jobs.direct import POINTS
from holohybrid.jobs.inverse_result import InverseResult
from holohybrid.jobs.result import Folder
from holohybrid.potentials.piecewise import Potential
from holohybrid.reconstruct import fits
from holohybrid.reconstruct.progress import Progress, silent
from holohybrid.reconstruct.settings import Delta, Settings
from holohybrid.reconstruct.ultraviolet import Ultraviolet
from holohybrid.thermo.curve import NoBranchError
from holohybrid.thermo.data import EquationOfState
from holohybrid.thermo.states import thermodynamics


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
    start_from: Folder | None = None,
    device: str = "auto",
    seed: int = 0,
    engine: str = "auto",
    out: Folder | None = None,
    progress: Progress = silent,
) -> InverseResult:
    """Recover the potential from an equation of state.

    `source` is the path of a T,S table, a pair of arrays (T, S), or any model that `direct` takes.
    A model's own V serves only to make the rows and to score the result. Check `converged` before
    using it. Files are written only if `out` names a folder.

    method: "pinn" trains the network, and with `refine` goes on to the shooting fit. "shoot" is
        that fit alone.
    preset: the network's recipe, "fast" or "paper". `epochs` caps its steps, and `localize`
        switches its Gaussian localization.
    delta: the operator's dimension, or "fit". By default it is 3 unless the data contradict that.
    free_uv: impose nothing at phi = 0, and so fit the UV degrees of freedom too.
    start_from: a run whose weights the networks start from.
    """
    began = time.perf_counter()
    settings = Settings(method, refine, preset, epochs, localize, delta, free_uv, device, seed)
    if out is not None:
        runs.check_free(out)
    if start_from is not None and method == "shoot":
        raise InputError("--method shoot has no network to start from a run")
    saved = None if start_from is None else runs.read_arrays(Path(start_from) / runs.WEIGHTS)
    solver, given = engines.choose(engine), sources.read_source(source)
    truth, true_end = None, None
    if isinstance(given, Potential):
        states = thermodynamics(given, POINTS, engine=solver).states
        truth, true_end = given, max(given.phi_min or 0, float(states.phi_H.max()))
        given = EquationOfState.of(states.T, states.S)

    data, uv = given, Ultraviolet.of(given, delta, free_uv)
    found, network = {}, None
    if method == "pinn":
        from holohybrid.reconstruct.pinn import recipes

        network = recipes.train(data, uv, settings, progress, saved)
        found["network"] = fits.of_network(network, data.divided_by(np.exp(uv.log_N)), solver)
    if refine:
        found["refined"] = fits.by_shooting(data, uv, solver, progress, found.get("network"))
    best = found["refined" if refine else "network"]
    N = float(np.exp(best.shot.theory.log_N if best.shot else uv.log_N))
    try:
        recovered = thermodynamics(best.potential, POINTS, engine=solver).times(N)
    except NoBranchError:
        recovered = None

    result = InverseResult(
        source=sources.describe(source),
        settings=asdict(settings) | {"start_from": start_from and str(start_from)},
        engine=solver,
        potential=best.potential,
        thermodynamics=recovered,
        data=data,
        uv=uv,
        N=N,
        fits=found,
        network=network,
        truth=truth,
        true_end=true_end,
        seconds=time.perf_counter() - began,
    )
    if out is not None:
        result.save(out)
    return result
