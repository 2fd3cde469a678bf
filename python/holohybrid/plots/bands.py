"""The report of a reconstruction from noisy rows: what they fix, each with its 95% band."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from holohybrid.arrays import Floats
from holohybrid.plots.style import BLUE, GREEN, GREY, ORANGE, finish, six_panels

if TYPE_CHECKING:
    from holohybrid.jobs.inverse_result import InverseResult

_AGAINST_T = {
    "S_over_T3": "S/T³",
    "cs2": "speed of sound squared",
    "dlogV_dphi": "V'/V at the horizon",
    "zeta_over_eta": "ζ/η",
}


def banded_report(result: "InverseResult") -> Figure:
    assert result.bands is not None
    figure, (V, V_error, *panels) = six_panels(f"converged: {result.source}")
    _potential(V, V_error, result)
    data, columns = result.data, result.bands.observables
    ratio = data.S / data.T**3
    bars = None if data.errors is None else ratio * data.errors.log_S
    panels[0].errorbar(data.T, ratio, bars, fmt="o", color=ORANGE, ms=2.5, lw=0.7, label="input")
    for panel, (name, label) in zip(panels, _AGAINST_T.items(), strict=True):
        _banded(panel, columns["T"], *(columns[name + end] for end in ("", "_low", "_high")))
        for number, each in enumerate(result.transitions):
            band, text = result.bands.transitions[number], None if number else "T_c and its band"
            panel.axvline(each.T_c, color=GREY, lw=0.8)
            panel.axvspan(*band["T_c"], color=GREY, alpha=0.12, lw=0, label=text)
        panel.set_xlim(data.T.min() / 1.03, data.T.max() * 1.03)
        finish(panel, result.T_label, label, "x" if data.T.max() > 10 * data.T.min() else "")
    return figure


def _potential(V: Axes, error: Axes, result: "InverseResult") -> None:
    phi, band = result.phi, result.V_band
    assert band is not None
    _banded(V, phi, result.V, *band)
    if (network := result.fits.get("network")) is not None:
        reach = phi[phi <= network.potential.phi_max]
        V.plot(reach, network.V(reach), "--", color=GREEN, lw=1, label="network alone")
    low, high = (100 * (edge / result.V - 1) for edge in band)
    error.fill_between(phi, low, high, color=BLUE, alpha=0.25, lw=0)
    for panel, label in (V, "V"), (error, "95% band on V, in percent"):
        for number, span in enumerate(result.constrained):
            name = None if number else "horizons of the data"
            panel.axvspan(*span, color=ORANGE, alpha=0.1, lw=0, label=name, zorder=0)
        finish(panel, "φ", label)


def _banded(panel: Axes, x: Floats, value: Floats, low: Floats, high: Floats) -> None:
    panel.plot(x, value, color=BLUE, label="recovered", zorder=3)
    panel.fill_between(x, low, high, color=BLUE, alpha=0.25, lw=0, label="95% band")
    spread = np.ptp(value)
    bottom, top = panel.get_ylim()
    panel.set_ylim(max(bottom, value.min() - spread), min(top, value.max() + spread))
