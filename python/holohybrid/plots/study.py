"""The gravitational paper's figures, drawn from the records of `study.experiments`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.interpolate import make_interp_spline

from holohybrid.plots.style import BLUE, GREEN, GREY, ORANGE, Report, finish
from holohybrid.study.comparison import NEAR_UV, rms_by_run, squared_errors
from holohybrid.study.plan import Experiment, Record

Given = Sequence[tuple[Experiment, Record]]  # in the order of `plan.FIGURES`

COLOURS = (BLUE, ORANGE, GREEN, "#CC79A7", "black")
LINES = ("-", "--", "-.", ":", "-")
FIELDS = ("uΣ", "u²A", "φ")
DELTA_V, FREEDOM = "|δV|, Eq. (20)", "S/T³"
HOTTEST = 0.7


def _model(experiment: Experiment) -> str:
    return f"φ_M = {experiment.phi_M:g}"


def _style(i: int, label: str | None = None) -> dict[str, Any]:
    return {"color": COLOURS[i], "linestyle": LINES[i], "label": label}


def _panels(figure: Figure, rows: int, columns: int) -> list[Axes]:
    figure.set_size_inches(max(4.5 * columns, 7), 0.6 + (4 if rows == 1 else 3.1) * rows)
    return list(figure.subplots(rows, columns, squeeze=False).flat)


def _entropies(figure: Figure, given: Given) -> str:
    entropy, freedom = _panels(figure, 1, 2)
    for i, (each, record) in enumerate(given):
        T, S = (record[name][record["T_true"] < HOTTEST] for name in ("T_true", "S_true"))
        for panel, y in ((entropy, S), (freedom, S / T**3)):
            panel.plot(T, y, **_style(i, _model(each)))
            if record["latent_heat"]:
                panel.axvline(float(record["T_c"]), color=COLOURS[i], lw=0.7)
    finish(entropy, "T/Λ", "S/Λ³")
    finish(freedom, "T/Λ", FREEDOM)
    return "Equations of state; vertical lines mark T_c"


def _potentials(figure: Figure, given: Given) -> str:
    (panel,) = _panels(figure, 1, 1)
    for i, (each, record) in enumerate(given):
        panel.plot(record["phi"], record["V_true"], **_style(i, _model(each)))
        panel.axvline(record["phi"][-1], color=COLOURS[i], lw=0.7)
    finish(panel, "φ", "V")
    return "Potentials; vertical lines mark their minima"


def _samples(figure: Figure, given: Given) -> str:
    for panel, (each, record) in zip(_panels(figure, 1, 3), given, strict=True):
        T, S, first = record["T_sampled"], record["S_sampled"], int(record["first_stage"])
        panel.plot(record["T_true"], record["S_true"], color=GREY, lw=0.8)
        panel.plot(T[:first], S[:first], "o", color=BLUE, ms=4, label=f"the first {first} rows")
        panel.plot(T[first:], S[first:], "x", color=ORANGE, ms=4, label="added in the second stage")
        title = f"{_model(each)}: {np.sum(T < HOTTEST)} of {len(T)} rows in view"
        panel.set(xlim=(0, HOTTEST), ylim=(-1, 32), title=title)
        finish(panel, "T/Λ", "S/Λ³")
    return "The rows that the networks train on"


def _by_run(panel: Axes, x: np.ndarray, curves: np.ndarray, kept: np.ndarray) -> None:
    others = panel.plot(x, np.delete(curves, kept, axis=0).T, color=GREY, lw=0.7, alpha=0.7)
    others[0].set_label(f"{len(others)} other runs")
    panel.plot(x, curves[kept], color=ORANGE, lw=2, label="kept run")


def _steps(record: Record) -> np.ndarray:
    return 1 + np.arange(record["losses"].shape[1])


def _loss(figure: Figure, given: Given) -> str:
    (panel,), ((each, record),) = _panels(figure, 1, 1), given
    _by_run(panel, _steps(record), record["losses"], record["kept"])
    finish(panel, "Levenberg-Marquardt step", "loss, with the fast recipe's weights", "y")
    return f"The loss for {_model(each)}"


def _true_V(panel: Axes, record: Record) -> None:
    panel.plot(record["phi"], record["V_true"], color="black", dashes=(3, 4), label="theory")
    finish(panel, "φ", "V")


def _true_freedom(panel: Axes, record: Record) -> None:
    T, S = record["T_true"], record["S_true"]
    panel.plot(T, S / T**3, color="black", dashes=(3, 4), label="theory")
    panel.set_xlim(0, 1)
    finish(panel, "T/Λ", FREEDOM)


def _finish_errors(panel: Axes, x: str, y: str, log: str = "y", decades: int = 5) -> None:
    """An error dips without bound where it changes sign, so only its top decades are shown."""
    if (top := panel.dataLim.y1) > 0:
        panel.set_ylim(top / 10**decades, 10 * top)
    finish(panel, x, y, log)


def _recovery(figure: Figure, given: Given) -> str:
    (V, freedom, error), ((each, record),) = _panels(figure, 1, 3), given
    _by_run(V, record["phi"], record["V"], record["kept"])
    _true_V(V, record)
    freedom.plot(record["T"], record["S"] / record["T"] ** 3, color=ORANGE, lw=2, label="kept run")
    _true_freedom(freedom, record)
    _by_run(error, record["phi"], record["delta_V"], record["kept"])
    _finish_errors(error, "φ", DELTA_V)
    return f"The recovered potential and equation of state for {_model(each)}"


def _errors(figure: Figure, given: Given) -> str:
    in_V, in_T = _panels(figure, 1, 2)
    for i, (each, record) in enumerate(given):
        label = f"{_model(each)}, rms {rms_by_run(record)[record['kept']]:.1e}"
        in_V.plot(record["phi"], record["delta_V"][record["kept"]], **_style(i, label))
        if (known := ~np.isnan(record["delta_T"])).any():
            delta_T = record["delta_T"][known]
            label = f"{_model(each)}, rms {np.sqrt(np.mean(delta_T**2)):.1e}"
            in_T.plot(record["S_true"][known], delta_T, **_style(i, label))
    _finish_errors(in_V, "φ", DELTA_V)
    _finish_errors(in_T, "S/Λ³", "|δT|, Eq. (21)", "xy")
    return "Relative errors of the kept runs"


def _profile_errors(panel: Axes, record: Record, field: int) -> None:
    for i, errors in enumerate(squared_errors(record)[:, field]):
        label = f"T = {record['T_probed'][i]:.2f}, MSE {errors.mean():.0e}"
        panel.plot(record["u"][1:-1], errors[1:-1], **_style(i, label))  # the ends are imposed
    _finish_errors(panel, "u", f"squared error in {FIELDS[field]}", decades=9)


def _profiles(figure: Figure, given: Given) -> str:
    panels, ((each, record),) = _panels(figure, 2, 3), given
    for field, (values, errors) in enumerate(zip(panels[:3], panels[3:], strict=True)):
        for i, T in enumerate(record["T_probed"]):
            curve = record["profiles"][i, field]
            values.plot(record["u"], curve, **_style(i, f"network, T = {T:.2f}"))
        true = record["profiles_true"][:, field, ::5].T
        values.plot(record["u"][::5], true, "k.", ms=4)[0].set_label("direct solver")
        finish(values, "u", FIELDS[field])
        _profile_errors(errors, record, field)
    return f"Three black branes of the kept run for {_model(each)}"


def _solver(figure: Figure, given: Given) -> str:
    panels = iter(_panels(figure, 2, 3))
    for each, record in given:
        for field, panel in zip(range(3), panels, strict=False):
            panel.set_title(_model(each))
            _profile_errors(panel, record, field)
    return "The solver networks alone, given V, against the direct solver"


def _free(figure: Figure, given: Given) -> str:
    V, curvature, freedom, error = _panels(figure, 2, 2)
    (each, record), (_, free) = given[:2]
    phi, near = record["phi"], np.linspace(0, NEAR_UV, 200)
    for i, (label, run) in enumerate({"with Eq. (10)": record, "without": free}.items()):
        found, style = run["V"][run["kept"]], _style(i, label)
        V.plot(phi, found, lw=4 - 2 * i, **style)
        excess = make_interp_spline(phi, found - run["V_true"], k=5)
        curvature.plot(near, excess(near, 2), **style)
        freedom.plot(run["T"], run["S"] / run["T"] ** 3, lw=4 - 2 * i, **style)
        error.plot(phi, run["delta_V"][run["kept"]], **style)
    _true_V(V, record)
    finish(curvature, "φ", "V'' less its true value")
    _true_freedom(freedom, record)
    _finish_errors(error, "φ", DELTA_V)
    return f"Training with and without the conditions at φ = 0, for {_model(each)}"


def _curvatures(figure: Figure, given: Given) -> str:
    (panel,) = _panels(figure, 1, 1)
    for i, (each, record) in enumerate(given):
        gaps = 1 + np.flatnonzero(np.diff(record["branch"]))
        phi_H, ratio = (np.insert(record[name], gaps, np.nan) for name in ("phi_H", "curvature"))
        panel.plot(phi_H, ratio, **_style(i, _model(each)))
        panel.plot(record["phi_H_at_T_c"], record["curvature_at_T_c"], "o", color=COLOURS[i], ms=4)
        panel.hlines(ratio[-1], phi_H[-1] - 0.08, phi_H[-1] + 0.08, color=COLOURS[i], lw=1)
    finish(panel, "φ_H", "R(horizon)/R(boundary)", "y")
    return "Curvature; circles mark T = T_c, and bars the ground state"


def _strip(panel: Axes, groups: dict[str, np.ndarray], x: str, y: str) -> None:
    """Every run as a point, and each group's median as a bar."""
    for i, values in enumerate(groups.values()):
        panel.plot(i + np.linspace(-0.1, 0.1, len(values)), values, "o", color=COLOURS[i])
        panel.hlines(np.median(values), i - 0.25, i + 0.25, color="black")
    panel.set_xticks(range(len(groups)), groups)
    panel.margins(0.15)
    finish(panel, x, f"{y}: runs and their median", "y")


def _localization(figure: Figure, given: Given) -> str:
    V, error, runs = _panels(figure, 1, 3)
    pair = dict(zip(("localized (GL)", "plain (FCNN)"), (r for _, r in given), strict=True))
    for i, (label, record) in enumerate(pair.items()):
        V.plot(record["phi"], record["V"][record["kept"]], lw=4 - 2 * i, **_style(i, label))
        error.plot(record["phi"], record["delta_V"][record["kept"]], **_style(i, label))
    _true_V(V, given[0][1])
    _finish_errors(error, "φ", f"{DELTA_V}, of the kept run")
    _strip(runs, {label: rms_by_run(record) for label, record in pair.items()}, "NN-V", "rms δV")
    return f"With and without Gaussian localization, for {_model(given[0][0])}"


def _nodes(figure: Figure, given: Given) -> str:
    training, loss, near = _panels(figure, 1, 3)
    named = {
        f"{each.nodes}\n{'noisy' if each.kind == 'noisy' else 'Cheb.'}": record
        for each, record in given
    }
    for i, (label, record) in enumerate(named.items()):
        lines = training.plot(_steps(record), record["losses"].T, lw=1, **_style(i))
        lines[0].set_label(label.replace("\n", " "))
    finish(training, "Levenberg-Marquardt step", "loss on the run's own nodes", "y")
    _strip(loss, {name: r["published_loss"] for name, r in named.items()}, "nodes", "Eq. (17)")
    errors = {name: rms_by_run(record, NEAR_UV) for name, record in named.items()}
    _strip(near, errors, "nodes", f"rms δV for φ < {NEAR_UV}")
    return f"Chebyshev nodes against noisy equal spacing, for {_model(given[0][0])}"


_DRAWINGS: dict[str, Callable[[Figure, Given], str]] = {
    "1": _entropies,
    "2": _potentials,
    "4": _samples,
    "5": _loss,
    **dict.fromkeys(["6", "7", "8", "15"], _recovery),
    "9": _errors,
    **dict.fromkeys(["10", "11"], _profiles),
    "12": _free,
    "13": _curvatures,
    "14": _localization,
    "solver": _solver,
    "nodes": _nodes,
}


def draw(name: str, given: Given) -> Figure:
    figure = Report(dpi=100, layout="constrained")
    title = _DRAWINGS[name](figure, given)
    figure.suptitle(f"{f'Figure {name}' if name.isdigit() else 'Section 4.5'}. {title}")
    return figure
