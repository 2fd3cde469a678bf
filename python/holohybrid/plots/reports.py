"""The report of each job."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from holohybrid.arrays import Floats
from holohybrid.plots.ensemble import draw_spread
from holohybrid.plots.style import BLUE, GREEN, GREY, ORANGE, Report, finish, six_panels
from holohybrid.thermo.states import States
from holohybrid.thermo.transitions import Transition

if TYPE_CHECKING:
    from holohybrid.jobs.direct import DirectResult
    from holohybrid.jobs.inverse_result import InverseResult
    from holohybrid.jobs.validate import ValidateResult

FEW = 30  # this many states or fewer are drawn as points
_VERDICTS = {True: "converged", False: "NOT CONVERGED"}


def direct_report(result: "DirectResult") -> Figure:
    figure, (V, entropy, pressure, sound, viscosity, fields) = six_panels(result.source)
    states, transitions = result.states, result.transitions
    last = max(states.phi_H.max(initial=0), result.potential.phi_min or 0) or 1
    phi = np.linspace(0, min(1.03 * last, result.potential.phi_max), 300)
    V.plot(phi, result.potential(phi), color=BLUE)
    finish(V, "φ", "V")

    _along(entropy, states, _per_T(states.S, states.T, 3), BLUE, name_phases=True)
    _against_T(entropy, "S/T³", transitions)
    _along(pressure, states, _per_T(states.P, states.T, 4), BLUE, "P/T⁴")
    _along(pressure, states, _per_T(states.trace_anomaly, states.T, 4), ORANGE, "(E - 3P)/T⁴")
    _against_T(pressure, "pressure and trace anomaly", transitions)
    _sound_panel(sound, states, transitions)
    _along(viscosity, states, np.where(states.cs2 > 0, states.zeta_over_eta, np.nan), BLUE)
    _against_T(viscosity, "ζ/η", transitions)

    if profiles := result.profiles():
        brane = profiles[len(profiles) // 2]
        fields.plot(brane.u, brane.A, "-", color=BLUE, label="Ã")
        fields.plot(brane.u, brane.Sigma, "--", color=ORANGE, label="Σ\N{COMBINING TILDE}")
        fields.plot(brane.u, brane.phi, "-.", color=GREEN, label="φ")
        finish(fields, "u", f"the brane with φ_H = {brane.phi_H:.4g}")
    return figure


def inverse_report(result: "InverseResult") -> Figure:
    figure, (V, entropy, sound, V_error, curve_error, loss) = six_panels(
        f"{_VERDICTS[result.converged]}: {result.source}"
    )
    data, phi, truth = result.data, result.phi, result.truth
    V.plot(phi, result.potential(phi), color=BLUE, lw=2.5, label="recovered")
    if truth is not None:
        V.plot(phi, truth(phi), "--", color=ORANGE, label="true")
    for number, (low, high) in enumerate(result.undetermined):
        label = None if number else "not determined to 0.1%"
        V.axvspan(low, high, color=GREY, alpha=0.15, lw=0, label=label)
    finish(V, "φ", "V")

    entropy.plot(data.T, _per_T(data.S, data.T, 3), "o", color=ORANGE, ms=3, label="input")
    if (states := result.states) is not None:
        _along(entropy, states, _per_T(states.S, states.T, 3), BLUE, "recovered")
        _sound_panel(sound, states, result.transitions, result.T_label)
    _against_T(entropy, "S/T³", result.transitions, result.T_label)

    for name, fit in result.fits.items():
        colour = ORANGE if name == "network" else BLUE
        if truth is None:
            V_error.plot(phi, np.gradient(fit.V(phi), phi) / fit.V(phi), color=colour, label=name)
        else:
            error = np.abs(fit.V(phi) / truth(phi) - 1)
            V_error.plot(phi, np.where(error > 1e-12, error, np.nan), color=colour, label=name)
        if (check := fit.validation) is not None:
            label = f"{name}, rms {check.rms:.1e}"
            curve_error.plot(check.phi_H, check.curve_error + 1e-16, ".", color=colour, label=label)
        loss.plot(*fit.history.T, color=colour, label=name)
    if truth is not None and result.ensemble is not None:
        draw_spread(V_error, result.ensemble)
    finish(V_error, "φ", *(("V'/V", "") if truth is None else ("relative error in V", "y")))
    finish(curve_error, "φ_H", "curve error of each input row", "y")
    losses = {"network": "loss (network)", "refined": "rms residual (refined)"}
    finish(loss, "step", ", ".join(losses[name] for name in result.fits), "y")
    return figure


def validation_report(result: "ValidateResult") -> Figure:
    figure, check = Report(figsize=(6.5, 4.3), dpi=100, layout="constrained"), result.check
    figure.suptitle(f"{_VERDICTS[result.converged]}: {result.engine}", parse_math=False)
    panel = figure.subplots()
    panel.plot(check.phi_H, check.curve_error + 1e-16, ".", color=BLUE, label="curve error")
    if check.row_errors is not None:
        panel.plot(check.phi_H, check.row_errors, "_", color=ORANGE, label="stated error")
    finish(panel, "φ_H", "distance of each input row from the curve", "y")
    return figure


def _per_T(values: Floats, T: Floats, power: int) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray((values / T**2) / T ** (power - 2))


def _along(
    panel: Axes,
    states: States,
    values: Floats,
    colour: str,
    label: str | None = None,
    name_phases: bool = False,
) -> None:
    """Solid where the states are stable, dashed where metastable, and dotted where unstable."""
    unstable = (states.stable == 0) & (states.metastable == 0)
    metastable = states.metastable == 1
    styles = [
        ("stable", ~unstable & ~metastable, "-", "o"),
        ("metastable", metastable, "--", "s"),
        ("unstable", unstable, ":", "x"),
    ]
    for name, chosen, line, marker in styles:
        if chosen.any():
            shown = chosen if len(chosen) <= FEW else chosen | np.append(False, chosen[:-1])
            breaks = np.flatnonzero(np.diff(states.branch)) + 1
            panel.plot(
                np.insert(states.T, breaks, np.nan),
                np.insert(np.where(shown, values, np.nan), breaks, np.nan),
                marker if len(chosen) <= FEW else line,
                color=colour,
                label=name if name_phases and not np.isnan(states.stable).any() else label,
            )
            label = None


def _against_T(
    panel: Axes, quantity: str, transitions: list[Transition], T_label: str = "T/Λ"
) -> None:
    for number, transition in enumerate(transitions):
        label = "T_c" if quantity == "S/T³" and not number else None
        panel.axvline(transition.T_c, color=GREY, lw=0.8, label=label)
    finish(panel, T_label, quantity, "x")


def _sound_panel(
    panel: Axes, states: States, transitions: list[Transition], T_label: str = "T/Λ"
) -> None:
    _along(panel, states, np.where(np.abs(states.cs2 - 0.2) < 0.7, states.cs2, np.nan), BLUE)
    _against_T(panel, "speed of sound squared", transitions, T_label)
