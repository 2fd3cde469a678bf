"""The picture of a loaded potential."""

from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from holohybrid.plots.style import BLUE, GREY, ORANGE, Report, finish

if TYPE_CHECKING:
    from holohybrid.jobs.load import LoadedPotential


def potential_report(V: "LoadedPotential") -> Figure:
    figure, phi = Report(figsize=(13.5, 4.2), dpi=100, layout="constrained"), V.grid(501)
    whose = (
        "The potential" if V.factor == 1 else "The potential, as Gubser and Nellore normalise it"
    )
    figure.suptitle(whose + (": the fit did NOT converge" if V.converged is False else ""))
    unseen = [(0, V.horizons[0]), (V.horizons[1], phi[-1])] if V.horizons else []
    for n, (panel, name) in enumerate(
        zip(figure.subplots(1, 3), ["V", "dV/dφ", "d²V/dφ²"], strict=True)
    ):
        panel.plot(phi, V(phi, n), color=BLUE)
        if n == 0 and V.has_band:
            panel.fill_between(phi, *V.band(phi), color=BLUE, alpha=0.25, lw=0, label="95% band")
        for i, span in enumerate(unseen):
            panel.axvspan(*span, color=GREY, alpha=0.2, lw=0, label="" if i or n else "no data")
        for i, span in enumerate(V.undetermined):
            label = "" if i or n else "not fixed to 0.1%"
            panel.axvspan(*span, ymax=0.025, color=ORANGE, lw=0, label=label)
        finish(panel, "φ", name)
    return figure
