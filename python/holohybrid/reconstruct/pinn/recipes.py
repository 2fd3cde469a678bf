"""The one entry to the networks: choose the device and the recipe, and train."""

from dataclasses import replace
from functools import partial

import numpy as np

from holohybrid.errors import InputError
from holohybrid.progress import Progress, with_label
from holohybrid.reconstruct.guesses.estimates import first_branch, without_spikes
from holohybrid.reconstruct.guesses.sketch import Sketch
from holohybrid.reconstruct.memory import Memory
from holohybrid.reconstruct.pinn import devices, fast, paper
from holohybrid.reconstruct.pinn.trained import Trained
from holohybrid.reconstruct.settings import Settings
from holohybrid.reconstruct.ultraviolet import PAPER_DELTA, Ultraviolet
from holohybrid.thermo.data import EquationOfState


def train(
    data: EquationOfState,
    uv: Ultraviolet,
    settings: Settings,
    progress: Progress,
    saved: dict[str, np.ndarray] | None,
    memory: Memory,
) -> dict[int, Trained]:
    """Train each seed on the branch that starts in the UV, from random weights or `saved` ones.

    A seed of which `memory` has a state goes on from there.
    """
    device, start = devices.choose(settings.device), Trained.from_arrays(saved) if saved else None
    if start and (start.preset, start.form.localize) != (settings.preset, settings.localize):
        raise InputError("the run to start from must have the same preset and localization")
    sketch = Sketch.of(data[np.flatnonzero(first_branch(data))])
    rows = without_spikes(sketch.off_the_plateaus(uv.scale.log_N)).reduced(uv.scale)
    if settings.preset == "paper":
        if abs(uv.delta - PAPER_DELTA) > 0.1 and not settings.free_uv:
            raise InputError(
                f"the rows suggest Delta = {uv.delta:.3g}, but the paper preset needs 3"
            )
        recipe = partial(paper.train, rows, settings)
    else:
        recipe = partial(fast.train, rows, uv.delta, settings, noise=sketch.noise)
    trained: dict[int, Trained] = {}
    size = devices.batch_size(device)
    for seeds in (settings.seeds[i : i + size] for i in range(0, settings.runs, size)):
        label = f"Seed {seeds[0]}" if len(seeds) == 1 else f"Seeds {seeds[0]}-{seeds[-1]}"
        report = progress if settings.runs == 1 else with_label(label, progress)
        trained |= recipe(seeds, device, report, memory, start)
    where = devices.describe(device)
    return {seed: replace(trained[seed], device=where) for seed in settings.seeds}
