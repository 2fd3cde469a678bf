"""The spread of an ensemble."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from holohybrid.plots.style import BLUE, GREY, ORANGE, Report, finish

if TYPE_CHECKING:
    from holohybrid.reconstruct.ensemble import Ensemble


def ensemble_report(ensemble: "Ensemble") -> Figure:
    figure = Report(figsize=(13.5, 4.3), dpi=100, layout="constrained")
    V, distance, loss = figure.subplots(1, 3)
    figure.suptitle(f"{len(ensemble.networks)} networks, before any refinement")
    phi, kept, labelled = ensemble.phi, ensemble.kept, set()
    for seed in sorted(ensemble.networks, key=lambda seed: seed == kept):
        if seed == kept:
            label, colour, line = f"kept: seed {seed}", BLUE, "-"
        elif seed in ensemble.converged:
            label, colour, line = "converged", GREY, "-"
        else:
            label, colour, line = "not converged", ORANGE, ":"
        curves = [(V, phi, ensemble.V[seed]), (loss, *ensemble.networks[seed].history.T)]
        if seed != kept:
            curves.append((distance, phi, np.abs(ensemble.V[seed] / ensemble.V[kept] - 1)))
        for panel, x, y in curves:
            name = None if label in labelled else label
            panel.plot(x, y, line, color=colour, lw=2 if seed == kept else 1, label=name)
        labelled.add(label)
    draw_spread(distance, ensemble)
    finish(V, "φ", "V")
    finish(distance, "φ", "relative distance from the kept V", "y")
    distance.set_ylim(bottom=max(distance.get_ylim()[0], 1e-6 * distance.get_ylim()[1]))
    finish(loss, "step", "loss", "y")
    return figure


def draw_spread(panel: Axes, ensemble: "Ensemble") -> None:
    if ensemble.spread is not None:
        label = f"spread of {len(ensemble.converged)} networks"
        panel.plot(ensemble.phi[1:], ensemble.spread[1:], "--", color="black", label=label)
