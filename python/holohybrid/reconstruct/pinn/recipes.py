"""The one entry to the networks: choose the device and the recipe, and train."""

from dataclasses import replace

import numpy as np

from holohybrid.errors import InputError
from holohybrid.reconstruct.pinn import devices, fast, paper
from holohybrid.reconstruct.pinn.trained import Trained
from holohybrid.reconstruct.progress import Progress
from holohybrid.reconstruct.settings import Settings
from holohybrid.reconstruct.ultraviolet import PAPER_DELTA, Ultraviolet
from holohybrid.thermo.data import EquationOfState
from holohybrid.thermo.estimates import first_branch, without_spikes


def train(
    data: EquationOfState,
    uv: Ultraviolet,
    settings: Settings,
    progress: Progress,
    saved: dict[str, np.ndarray] | None,
) -> Trained:
    """Train on the branch that starts in the UV, from random weights or from `saved` ones."""
    device, start = devices.choose(settings.device), Trained.from_arrays(saved) if saved else None
    if start and (start.preset, start.form.localize) != (settings.preset, settings.localize):
        raise InputError("the run to start from must have the same preset and localization")
    rows = without_spikes(data[np.flatnonzero(first_branch(data))]).divided_by(np.exp(uv.log_N))
    if settings.preset == "paper":
        if abs(uv.delta - PAPER_DELTA) > 0.1 and not settings.free_uv:
            raise InputError(
                f"the rows suggest Delta = {uv.delta:.3g}, but the paper preset needs 3"
            )
        trained = paper.train(rows, settings, device, progress, start)
    else:
        trained = fast.train(rows, uv.delta, settings, device, progress, start)
    return replace(trained, device=devices.describe(device))
