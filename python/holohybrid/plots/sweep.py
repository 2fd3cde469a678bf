"""A sweep's phase diagram."""

import os
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from holohybrid.plots.style import BLUE, GREEN, GREY, ORANGE, Report, finish

if TYPE_CHECKING:
    from holohybrid.jobs.sweep_result import SweepResult
    from holohybrid.sweeps.job import Job

MOST_LABELS = 8  # of lines, each at one value of a second parameter
MOST_NAMES = 30  # of sources, along an axis

_KINDS: dict[str, dict[str, Any]] = {
    "first_order": {"label": "first order", "color": BLUE, "marker": "o"},
    "hawking_page": {"label": "Hawking-Page", "color": GREEN, "marker": "s"},
    "second_order": {"label": "second order", "color": "black", "marker": "D"},
    "crossover": {"label": "crossover", "color": ORANGE, "marker": "o", "mfc": "white"},
}
_POINTS: dict[str, Any] = {"ls": "", "ms": 4.5}
_UNNAMED: dict[str, Any] = {"label": None}
_NONE: dict[str, Any] = {"label": "no transition found", "color": GREY, "marker": "."}
_NO_RESULT: dict[str, Any] = {"label": "no result", "color": "black", "marker": "x"}
_CRITICAL: dict[str, Any] = {"label": "critical point", "color": "black", "marker": "*", "ms": 13}
_SYMBOLS = {"phiM": "$φ_M$", "phiQ": "$φ_Q$"}


def phase_diagram(result: "SweepResult") -> Figure:
    plan = result.plan
    plane, errors = len(plan.swept) == 2, plan.command == "inverse"
    count = 2 + plane + errors
    figure = Report(figsize=(max(11, 4.6 * count), 5.2), dpi=100, layout="constrained")
    figure.suptitle(f"{plan.command} sweep: {plan.title}"[:120], parse_math=False)
    panels = list(figure.subplots(1, count))
    if plane:
        _plane(panels.pop(0), result)

    label, place, names = _abscissa(result)
    temperature, heat = panels[:2]
    lines = defaultdict(list)
    for job in plan.jobs:
        lines[(job.options.get("seed"), *(job.parameters[n] for n in plan.swept[1:]))].append(job)
    for line in lines.values():
        columns = sorted(
            [(place[job], result.transitions(job)) for job in line] + _ends(result, line[0]),
            key=lambda column: column[0],
        )
        x = [column[0] for column in columns]
        for kind in _KINDS:
            found = [[t for t in column[1] if t["kind"] == kind] for column in columns]
            _transitions(temperature, heat, x, kind, found, bool(plan.swept), len(lines) == 1)
        if plane and len(lines) <= MOST_LABELS:
            other = plan.swept[1]
            text = f"{_SYMBOLS.get(other, other)} = {line[0].parameters[other]:.4g}"
            for last in [(at, each[0]["T_c"]) for at, each in columns if each][-1:]:
                temperature.annotate(
                    text, last, (6, 0), textcoords="offset points", va="center", size="small"
                )
    if points := result.critical_points:
        x = [point.parameters[plan.swept[0]] for point in points]
        _draw(temperature, x, [point.T for point in points], _CRITICAL)
        _draw(heat, x, np.zeros(len(x)), _CRITICAL)
    if absent := [place[job] for job in plan.jobs if not _has_result(result, job)]:
        on_axis = _NO_RESULT | {"transform": temperature.get_xaxis_transform(), "clip_on": False}
        _draw(temperature, absent, np.zeros(len(absent)), on_axis)
    if errors:
        table = result.table
        for name, text, colour, marker in (
            ("curve_error", "curve error", "black", "+"),
            ("delta_V", "δV", ORANGE, "^"),
        ):
            style = {"label": text, "color": colour, "marker": marker}
            _draw(panels[2], list(place.values()), table[name], style)

    values = np.unique(list(place.values()))
    wide = "x" if plan.swept and _is_geometric(values) else ""
    units = {result.unit(job) for job in plan.jobs if _has_result(result, job)} or {"Lambda"}
    unit = "(each file's unit)" if len(units) > 1 else units.pop().replace("Lambda", "Λ")
    labels = f"$T_c$/{unit}", f"latent heat/{unit}⁴", "rms error"
    for panel, y in zip(panels, labels, strict=False):
        panel.update_datalim([(values[0], 0), (values[-1], 0)], updatey=False)
        panel.autoscale_view()
        if set(panel.get_legend_handles_labels()[1]) <= {_NO_RESULT["label"]}:
            panel.text(0.5, 0.5, "none", ha="center", color=GREY, transform=panel.transAxes)
            panel.set_yticks([])
        if 0 < len(names) <= MOST_NAMES:
            panel.set_xticks(
                range(1, len(names) + 1), names, rotation=30, ha="right", parse_math=False
            )
        elif not plan.swept:
            panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        finish(panel, label, y, log=wide + ("y" if y == "rms error" else ""))
    _scales(result, temperature, heat)
    if plane and temperature.texts:  # room for the names at the ends of the lines
        to_data = (temperature.transScale + temperature.transLimits).inverted()
        temperature.set_xlim(right=to_data.transform((1.22, 0))[0])
    _one_legend(figure)
    return figure


def _ends(result: "SweepResult", job: "Job") -> list[tuple[float, list[dict[str, Any]]]]:
    """The critical points on this job's line, where first order and crossover meet."""
    along, ends = result.plan.critical or "", []
    for point in result.critical_points:
        if point.parameters | {along: 0} == job.parameters | {along: 0}:
            meeting = dict.fromkeys(("T_c", "T_spinodal_low", "T_spinodal_high"), point.T)
            both = [{"kind": "first_order", "latent_heat": 0} | meeting]
            ends.append((point.parameters[along], [*both, {"kind": "crossover", "T_c": point.T}]))
    return ends


def _scales(result: "SweepResult", temperature: Axes, heat: Axes) -> None:
    """Keep a far spinodal, or one huge latent heat, from flattening the rest."""
    found = [each for job in result.plan.jobs for each in result.transitions(job)]
    if found and temperature.get_ylim()[1] > (top := 2 * max(each["T_c"] for each in found)):
        temperature.set_ylim(max(0, temperature.get_ylim()[0]), top)
    heats = [each["latent_heat"] for each in found if each["latent_heat"]]
    if heats:
        heat.update_datalim([(0, 0)], updatex=False)
    if heats and max(heats) > 100 * np.median(heats):
        heat.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(min(heats))))
    heat.autoscale(axis="y")


def _one_legend(figure: Figure) -> None:
    """Below the panels, where it hides no point."""
    entries: dict[str, Any] = {}
    for panel in figure.axes:
        handles, labels = panel.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
        if (legend := panel.get_legend()) is not None:
            legend.remove()
    if entries:
        figure.legend(entries.values(), [*entries], loc="outside lower center", ncols=len(entries))


def _abscissa(result: "SweepResult") -> tuple[str, dict["Job", float], list[str]]:
    """The axis's label, each job's place on it, and the names of the places if they have any."""
    plan = result.plan
    if plan.swept:
        name = plan.swept[0]
        return _SYMBOLS.get(name, name), {job: job.parameters[name] for job in plan.jobs}, []
    number = {model: i for i, model in enumerate(dict.fromkeys(j.model for j in plan.jobs), 1)}
    if plan.seeds and len(number) == 1:
        return "seed", {job: job.options["seed"] for job in plan.jobs}, []
    short = {os.path.basename(model): None for model in number if not model.startswith("V=")}
    names = [*(short if len(short) == len(number) else number)]
    names = [name if len(name) <= 24 else "…" + name[-23:] for name in names]
    return "source", {job: number[job.model] for job in plan.jobs}, names


def _transitions(
    temperature: Axes,
    heat: Axes,
    x: list[float],
    kind: str,
    found: list[list[dict[str, Any]]],
    joined: bool,
    spinodals: bool,
) -> None:
    """Draw each job's transitions of one kind. Lines break where a job lacks one."""
    style = _KINDS[kind] | {"ls": "" if not joined else ":" if kind == "crossover" else "-"}
    for rank in range(max(map(len, found))):
        T_c, latent_heat, low, high = (
            np.array(
                [each[rank].get(name) if rank < len(each) else None for each in found], dtype=float
            )
            for name in ("T_c", "latent_heat", "T_spinodal_low", "T_spinodal_high")
        )
        _draw(temperature, x, T_c, style)
        _draw(heat, x, latent_heat, style)
        limit = {"label": "spinodal", "color": GREY, "marker": "_", "ls": "--" if joined else ""}
        for T in (low, high) if spinodals else ():
            _draw(temperature, x, T, limit | {"lw": 1, "zorder": 1})


def _plane(panel: Axes, result: "SweepResult") -> None:
    """The sharpest transition of each theory, against both parameters."""
    names, places = result.plan.swept, defaultdict(list)
    styles = _KINDS | {"none": _NONE, "no result": _NO_RESULT}
    for job in result.plan.jobs:
        kinds = {each["kind"] for each in result.transitions(job)}
        kinds.add("none" if _has_result(result, job) else "no result")
        places[next(kind for kind in styles if kind in kinds)].append(job.parameters)
    styles["critical"] = _CRITICAL
    places["critical"] = [point.parameters for point in result.critical_points]
    for kind, points in places.items():
        x, y = ([point[name] for point in points] for name in names)
        _draw(panel, x, y, styles[kind])
    log = "".join(a for a, n in zip("xy", names, strict=True) if _is_geometric(result.plan.axes[n]))
    finish(panel, _SYMBOLS.get(names[0], names[0]), _SYMBOLS.get(names[1], names[1]), log)


def _has_result(result: "SweepResult", job: "Job") -> bool:
    decided = result.summary_of(job).get("complete", True)
    return decided and result.status(job) in ("ok", "failed_horizons")


def _is_geometric(values: Any) -> bool:
    """Whether they are positive, span decades, and would crowd at the start of an even axis."""
    return bool(
        values[0] > 0 and values[-1] > 30 * values[0] and np.median(values) < values[-1] / 4
    )


def _draw(panel: Axes, x: Any, y: Any, style: dict[str, Any]) -> None:
    """Draw whatever is known, and name each style once in the legend."""
    if np.isfinite(y).any():
        named = style["label"] in panel.get_legend_handles_labels()[1]
        panel.plot(x, y, **_POINTS | style | (_UNNAMED if named else {}))
