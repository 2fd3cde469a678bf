"""The paper's published numbers, each beside what the experiments measured."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.stats import mannwhitneyu

from holohybrid.arrays import Floats, rms
from holohybrid.study.plan import (
    FALSE_VACUUM,
    HARD,
    SAMPLINGS,
    THEORIES,
    Experiment,
    Record,
    Records,
    needed,
)

SIGNIFICANT = 0.05
MUCH = 3  # the least ratio that counts as "much larger"
NEAR_UV = 0.2  # in phi

Verdict = Literal["agrees", "differs", "smaller", "not smaller", ""]


@dataclass(frozen=True)
class Row:
    """`value` is the main number of `ours`. An error's verdict says whether ours is the smaller."""

    where: str
    quantity: str
    paper: str
    ours: str
    verdict: Verdict
    value: float | None


def rms_by_run(record: Record, up_to: float = np.inf) -> Floats:
    """Of Eq. (20)."""
    return np.sqrt(np.mean(record["delta_V"][:, record["phi"] <= up_to] ** 2, axis=1))


def squared_errors(record: Record) -> Floats:
    return (record["profiles"] - record["profiles_true"]) ** 2


def compare(records: Records) -> list[Row]:
    """The rows for which there are records."""
    parts = {"direct": _direct, "solver": _solver, "runs": _runs, "free": _free}
    rows = [
        row
        for kind, part in parts.items()
        for each in sorted(records, reverse=True)
        if each.kind == kind
        for row in part(each.phi_M, records[each])
    ]
    for figure, whole in (("nodes", _nodes), ("14", _localization)):
        if records.keys() >= {*needed([figure])}:
            rows += whole(records)
    if records.keys() >= {*needed(["8", "15"])}:
        rows += _dispersion(records)
    return rows


def _error(where: str, quantity: str, paper: str, bound: float | None, value: float) -> Row:
    if not np.isfinite(value):
        return Row(where, quantity, paper, "undefined", "", None)
    verdict: Verdict = "" if bound is None else "smaller" if value < bound else "not smaller"
    return Row(where, quantity, paper, f"{value:.1e}", verdict, float(value))


def _claim(where: str, quantity: str, paper: str, ours: str, holds: object, value: float) -> Row:
    return Row(where, quantity, paper, ours, "agrees" if holds else "differs", float(value))


def _range(where: str, quantity: str, paper: str, values: Floats) -> Row:
    median = float(np.median(values))
    ours = f"{median:.1e} ({values.min():.1e} to {values.max():.1e})"
    return Row(where, quantity, paper, ours, "", median)


def _direct(phi_M: float, record: Record) -> Iterator[Row]:
    of, kind = f"phiM={phi_M:g}:", str(record["kind"]).replace("_", " ")
    T_c, heat = float(record["T_c"]), float(record["latent_heat"])
    if phi_M in THEORIES:
        paper = ("crossover", "second order", "first order")[THEORIES.index(phi_M)]
        ours = kind + (f", latent heat {heat:.4g}" if heat else "")
        yield _claim("Fig. 1", f"{of} transition", paper, ours, kind == paper, heat)
        yield _claim("Sec. 4.4", f"{of} T_c", "about 0.4", f"{T_c:.6f}", round(T_c, 1) == 0.4, T_c)
    if phi_M == 1:
        term, published = float(record["linear_term"]), 3 * np.pi**4 / 64
        close = abs(term / published - 1) < 1e-3
        quantity = f"{of} coefficient of T in S"
        yield _claim("Eq. 9", quantity, f"{published:+.4f}", f"{term:+.4f}", close, term)
    ratio = float(record["V_true"][-1] / -3)
    yield Row("Fig. 13", f"{of} R_IR/R_UV", "plotted", f"{ratio:.4g}", "", ratio)
    if phi_M == FALSE_VACUUM:
        phi_H, ends = record["phi_H"], np.flatnonzero(np.diff(record["branch"]))
        ours = ", ".join(f"{phi_H[i]:.3f} to {phi_H[i + 1]:.3f}" for i in ends) or "none"
        yield _claim("Fig. 13", f"{of} phi_H with no state", "a gap", ours, ends.size, ends.size)


def _solver(phi_M: float, record: Record) -> Iterator[Row]:
    early, late = {5: (1.4e-4, 7e-6), 1: (1e-3, 2.5e-4)}[int(phi_M)]
    of, errors = f"phiM={phi_M:g}: given V,", squared_errors(record).max(axis=(1, 2))
    paper = f"{early:.1e}, later {late:.1e}"
    yield _error("Sec. 4.5", f"{of} largest squared error", paper, late, errors.max())
    T, coldest = float(record["T_probed"][errors.argmax()]), errors.argmax() == len(errors) - 1
    yield _claim("Sec. 4.5", f"{of} worst of three T", "about 0.25", f"{T:.2f}", coldest, T)


def _runs(phi_M: float, record: Record) -> Iterator[Row]:
    of, kept, errors = f"phiM={phi_M:g}:", int(record["kept"]), rms_by_run(record)
    figure = {5: "Fig. 6", 1.08: "Fig. 7", 1: "Fig. 8", HARD: "Fig. 15"}[phi_M]
    good = int(record["converged"].sum())
    yield Row(figure, f"{of} runs converged", "", f"{good} of {len(errors)}", "", good)
    yield _range(figure, f"{of} rms dV, all runs", "plotted", errors)
    yield _error(figure, f"{of} rms curve error", "plotted", None, record["curve_error"][kept])
    if phi_M == HARD:
        return
    yield _error("Fig. 9", f"{of} rms dV", "below 5e-3", 5e-3, errors[kept])
    yield _error("Fig. 9", f"{of} largest dV", "below 1e-2", 1e-2, record["delta_V"][kept].max())
    known = ~np.isnan(record["delta_T"])
    delta_T = record["delta_T"][known] if known.any() else np.array([np.nan])  # hottest first
    paper = "below 1e-2" if phi_M == 5 else "about 1e-2"
    yield _error("Fig. 9", f"{of} rms dT", paper, 1e-2, rms(delta_T))
    paper = "about 5e-2" if phi_M == 1.08 else "below 5e-2"
    yield _error("Fig. 9", f"{of} largest dT", paper, 5e-2, delta_T.max())
    yield _error("Fig. 9", f"{of} dT at the least S", "about 2e-3", 2e-3, delta_T[-1])
    if phi_M != 1.08:
        where, error = "Fig. 10" if phi_M == 1 else "Fig. 11", squared_errors(record).mean(2).max()
        yield _error(where, f"{of} largest MSE of a profile", "1e-6 to 1e-5", 1e-6, error)
    if phi_M == 1:
        loss, steps = record["published_loss"][kept], int(record["steps"][kept])
        yield _error("Fig. 5", f"{of} loss of Eq. 17", "7.4e-7", 7.4e-7, loss)
        yield Row("Fig. 5", f"{of} steps", "3,500,000 of Adam", f"{steps} of LM", "", steps)
        size, seconds = int(record["parameters"]), float(record["seconds"]) / len(errors)
        yield Row("Sec. 4.6", f"{of} parameters", "14,519", f"{size:,}", "", size)
        ours = f"{seconds:.0f} s on a CPU"
        yield Row("Sec. 4.6", f"{of} time of a run", "8 to 16 h on an A40", ours, "", seconds)


def _free(phi_M: float, record: Record) -> Iterator[Row]:
    of = f"phiM={phi_M:g}: without Eq. 10,"
    N, delta = abs(float(record["N_UV"]) - 1), abs(float(record["Delta"]) / 3 - 1)
    yield _error("Eq. 22", f"{of} error in N_UV", "1e-6 to 1e-5", 1e-6, N)
    yield _error("Eq. 22", f"{of} error in Delta", "1e-3 to 1e-2", 1e-3, delta)
    error = float(record["kept_curve_error"])
    yield _error("Fig. 12", f"{of} rms curve error", "larger than with it", None, error)


def _nodes(records: Records) -> Iterator[Row]:
    for each, paper in zip(SAMPLINGS, ("8.18e-8", "1.16e-7", *["about 1e-6"] * 2), strict=True):
        of, record = f"{each.nodes} {each.kind} nodes:", records[each]
        yield _range("Sec. 4.5", f"{of} loss of Eq. 17", paper, record["published_loss"])
        claim = "less with 48" if each.kind == "chebyshev" else ""
        yield _range("Sec. 4.5", f"{of} rms dV near the UV", claim, rms_by_run(record, NEAR_UV))


def _localization(records: Records) -> Iterator[Row]:
    pair = {"localized": Experiment("runs", HARD), "plain": Experiment("plain", HARD)}
    errors = {name: rms_by_run(records[each]) for name, each in pair.items()}
    for name, each in pair.items():
        of, steps = f"phiM={HARD:g}: {name},", float(np.median(records[each]["steps"]))
        kept = float(errors[name][records[each]["kept"]])
        yield Row("Fig. 14", f"{of} rms dV", "plotted", f"{kept:.1e}", "", kept)
        yield _range("Fig. 14", f"{of} rms dV, all runs", "", errors[name])
        yield Row("Fig. 14", f"{of} median steps", "", f"{steps:g}", "", steps)
    ratio, p = _contrast(errors["plain"], errors["localized"])
    effect = "no clear effect" if p >= SIGNIFICANT else "helps" if ratio > 1 else "harms"
    ours = f"{effect}: plain/localized {ratio:.2g}, p = {p:.1g}"
    yield _claim("Fig. 14", "Gaussian localization", "helps", ours, effect == "helps", ratio)


def _dispersion(records: Records) -> Iterator[Row]:
    ratio, p = _contrast(*(rms_by_run(records[Experiment("runs", M)]) for M in (HARD, 1)))
    quantity, ours = f"rms dV of the runs, phiM={HARD:g} over 1", f"{ratio:.2g}, p = {p:.1g}"
    yield _claim("Fig. 15", quantity, "much larger", ours, ratio > MUCH and p < SIGNIFICANT, ratio)


def _contrast(these: Floats, those: Floats) -> tuple[float, float]:
    """The ratio of medians, and the two-sided p of Mann and Whitney's rank test."""
    return float(np.median(these) / np.median(those)), float(mannwhitneyu(these, those).pvalue)
