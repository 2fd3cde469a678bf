"""The picture of a finite-size scaling fit."""

from itertools import cycle, groupby
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from holohybrid.collapse.condense import condensed
from holohybrid.collapse.law import C1, C2, OMEGA, TC, scaling_variable
from holohybrid.collapse.survey import Survey
from holohybrid.plots.style import BLUE, GREEN, GREY, ORANGE, Report, finish

if TYPE_CHECKING:
    from holohybrid.jobs.scaling_result import ScalingResult

MARKERS = "os^Dv<>p"
MOST_NAMED = 10  # sizes in a legend
X_LABEL = "$X = (T - T_c)\\,L^{c_1}$"


def collapse_report(result: "ScalingResult") -> Figure:
    rows = len(result.data) + 1
    figure = Report(figsize=(13.5, height := 4 * rows), dpi=100)
    margins = {"left": 0.065, "right": 0.985, "bottom": 0.6 / height, "top": 1 - 0.65 / height}
    grid = figure.add_gridspec(rows, 1, hspace=0.25, **margins)
    names = "Tc", "c1", *result.fit.law.names[C2:][:3]
    title = ",    ".join(f"{name} = {result.estimates[name]}" for name in names)
    figure.suptitle(title + "    (not converged)" * (not result.converged), y=1 - 0.15 / height)

    def row(index: int, count: int, gap: float) -> list[Axes]:
        cells = grid[index].subgridspec(1, count, wspace=gap)
        return [figure.add_subplot(cells[i]) for i in range(count)]

    for k in range(rows - 1):
        _observable(result, k, *row(k, 3, 0.25))
    shown = [i for i in (TC, C1, C2) if i in result.fit.law.free]
    drifting = shown if result.survey else []
    panels = row(-1, 2 + len(drifting), 0.58)
    _convergence(result, *panels[:2])
    for i, panel in zip(drifting, panels[2:], strict=True):
        assert result.survey
        _drift(result, result.survey, i, panel, legend=i == drifting[0])
    return figure


def _observable(result: "ScalingResult", k: int, raw: Axes, scaled: Axes, misfit: Axes) -> None:
    fit, whole = result.fit, result.data[k]
    data, sizes = condensed(whole), whole.sizes
    colours = [BLUE, ORANGE, GREEN] if len(sizes) <= 3 else None
    shades = colormaps["viridis"](np.linspace(0, 0.85, len(sizes)))
    X, factor = scaling_variable(data, fit.p), data.L ** fit.p[C2 + k]
    used, fitted = result.cut.keeps(data), fit.data[k]
    residuals = fit.residuals[k] * (1 if data.has_errors else fitted.dA)
    for i, (rows, marker) in enumerate(zip(data.curves(), cycle(MARKERS))):
        style: dict[str, Any] = {
            "color": colours[i] if colours else shades[i],
            "fmt": marker,
            "ms": 3.5,
            "lw": 0.8,
        }
        named = i % -(-len(sizes) // MOST_NAMED) == 0
        dA = data.dA * data.has_errors
        label = f"L = {sizes[i]:g}" if named else None
        raw.errorbar(data.T[rows], data.A[rows], dA[rows], label=label, **style)
        for chosen, face in ((used, None), (~used, "none")):
            if (own := chosen & (sizes[i] == data.L)).any():
                scaled.errorbar(
                    X[own], (data.A * factor)[own], (dA * factor)[own], mfc=face, **style
                )
        own = sizes[i] == fitted.L
        misfit.errorbar(scaling_variable(fitted, fit.p)[own], residuals[own], **style)
    span = scaling_variable(fitted, fit.p)
    x, L = np.linspace(span.min(), span.max(), 300), np.full(300, fitted.L[-1])
    F = fit.model(k, L, fit.p[TC] + x / L ** fit.p[C1])[1] * L ** fit.p[C2 + k]
    scaled.plot(x, F, color="black", lw=1, label="F(X) at L = ∞" if fit.law.corrections else "F(X)")
    if not used.all():
        scaled.plot([], [], "o", color=GREY, mfc="none", ms=3.5, label="not fitted")
    raw.axvline(fit.p[TC], color=GREY, lw=0.8, ls=":")
    raw.set_title(whole.name[-50:], fontsize="medium", parse_math=False)
    raw.xaxis.set_major_locator(MaxNLocator(6))
    misfit.axhline(0, color="black", lw=0.8)
    if data.has_errors:
        misfit.axhspan(-1, 1, color=GREY, alpha=0.15, lw=0)
    log = "y" if 0 < 300 * F.min() < F.max() and data.A.min() > 0 else ""
    finish(raw, "1/T" if result.settings["invert"] else "T", "A", log)
    finish(scaled, X_LABEL, "$Y = A\\,L^{c_2}$", log)
    finish(misfit, X_LABEL, "(A - fit)/dA" if data.has_errors else "A - fit")


def _convergence(result: "ScalingResult", loss: Axes, path: Axes) -> None:
    fit = result.fit
    steps, long = np.arange(1, len(fit.history) + 1), len(fit.history) > 100
    marker = "" if long else "."
    excess = fit.history[:, 0] - fit.history[:, 0].min() + 1
    loss.plot(steps, excess, color=BLUE, marker=marker)
    lines = zip(cycle((BLUE, ORANGE, GREEN, GREY, "black")), cycle(("-", "--", "-.", ":")))
    for i, (colour, dashes) in zip(fit.law.free, lines, strict=False):
        distance = (fit.history[:, 1 + i] - fit.p[i]) / fit.errors[i]
        path.plot(steps, distance, dashes, color=colour, marker=marker, label=fit.law.names[i])
    for panel in (loss, path):
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    finish(loss, "step", "loss - its least value + 1", "x" * long + "y" * bool(excess.max() > 30))
    finish(path, "step", "(value - final)/statistical error", "x" * long)


def _drift(result: "ScalingResult", survey: Survey, i: int, panel: Axes, legend: bool) -> None:
    """Each variant of the analysis, against the result and its total error."""
    best = result.estimates[name := result.fit.law.names[i]]
    panel.axhspan(best.value - best.error, best.value + best.error, color=GREY, alpha=0.2, lw=0)
    panel.axhline(best.value, color="black", lw=0.8)
    smallest = survey.variants[0].cut.smallest_L
    omega = survey.variants[0].fit.law.intervals[OMEGA]
    variants = [v for v in survey.variants if v.fit is v.base or v.cut.smallest_L == smallest]
    variants = [v for v in variants if v.fit.law.intervals[OMEGA] == omega]
    variants.sort(key=(kind := lambda v: (v.fit is not v.base, v.cut.smallest_L)))
    for n, ((corrected, L), members) in enumerate(groupby(variants, kind)):
        group = list(members)
        colour = ORANGE if corrected else BLUE if n == 0 else GREEN
        reach = [np.abs(v.fit.window).max() for v in group]
        x, y = np.array(reach) * 1.03**n, np.array([v.fit.p[i] for v in group])
        panel.errorbar(x, y, [v.fit.errors[i] for v in group], color=colour, lw=0.8)
        accepted = np.array([survey.accepts(v) for v in group])
        label = "corrected" if corrected else f"L ≥ {L:g}"
        panel.plot(x, y, MARKERS[n], color=colour, mfc="white", ms=5)
        panel.plot(x[accepted], y[accepted], MARKERS[n], color=colour, ms=5, label=label * legend)
    if legend and not all(map(survey.accepts, variants)):
        panel.plot([], [], "o", color=GREY, mfc="white", ms=5, label="rejected")
    if legend:  # room for it, above the points
        low, high = panel.get_ylim()
        panel.set_ylim(low, high + 0.6 * (high - low))
    panel.ticklabel_format(axis="y", useOffset=False)
    panel.tick_params(axis="y", labelsize="small")
    finish(panel, "largest |X| fitted", name)
