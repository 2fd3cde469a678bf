"""One look for every picture. Users' words are drawn as plain text, and never read as markup."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from holohybrid.plots import PDF_VARIABLE

# From Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#666666"

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Report(Figure):
    """A figure that shows itself in a notebook, and puts a PDF beside its PNG if that is asked."""

    def savefig(self, fname: Any, **options: Any) -> None:
        with rc_context({"pdf.fonttype": 42}):  # journals refuse the default, Type 3
            super().savefig(fname, **options)
            asked = os.environ.get(PDF_VARIABLE, "") not in ("", "0")
            if asked and isinstance(fname, str | Path) and Path(fname).suffix == ".png":
                super().savefig(Path(fname).with_suffix(".pdf"))

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def six_panels(title: str) -> tuple[Figure, list[Axes]]:
    figure = Report(figsize=(13.5, 8), dpi=100)
    margins = {"left": 0.06, "right": 0.985, "bottom": 0.075, "top": 0.92}
    panels = figure.subplots(2, 3, gridspec_kw=margins | {"wspace": 0.27, "hspace": 0.22})
    figure.suptitle(title if len(title) < 130 else title[:127] + "...", parse_math=False)
    return figure, list(panels.flat)


def finish(panel: Axes, x: str, y: str, log: str = "") -> None:
    """Label a drawn panel, make the axes named in `log` logarithmic, and add its legend."""
    panel.set(xlabel=x, ylabel=y)
    for name in log if panel.dataLim.minposy < np.inf else "":
        panel.set(**{f"{name}scale": "log"})
        _plain_log_ticks(getattr(panel, f"{name}axis"))
    panel.grid(alpha=0.25)
    if panel.get_legend_handles_labels()[0]:
        panel.legend(fontsize="small")


def _plain_log_ticks(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    few_decades = high < 300 * low
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if few_decades else (1,), numticks=8))
    axis.set_minor_locator(NullLocator())

    def label(value: float, _: int) -> str:
        if few_decades or 1e-2 <= low < high <= 1e4:
            return f"{value:g}"
        return "10" + str(round(np.log10(value))).translate(_SUPERSCRIPTS)

    axis.set_major_formatter(FuncFormatter(label))
