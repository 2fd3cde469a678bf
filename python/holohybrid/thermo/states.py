"""A theory's thermodynamics: its branches, transitions and table of states."""

from dataclasses import dataclass, fields, replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Floats, Integers
from holohybrid.engines import builtin
from holohybrid.engines.branes import Branes, Engine, Outcome
from holohybrid.potentials.piecewise import Potential
from holohybrid.text import abridged
from holohybrid.thermo.branches import later_branches
from holohybrid.thermo.curve import Coordinate, Curve, NoBranchError, trace
from holohybrid.thermo.data import UNSCALED, Scale
from holohybrid.thermo.pressure import Pressure, on_one_scale
from holohybrid.thermo.transitions import Phases, Transition, find_phases

DEEPEST = 10.0  # without an IR fixed point, the grid ends when ln(S/T³) has fallen this far

# Of Lambda. The densities also grow with N.
_POWERS = dict.fromkeys(["T", "T_c", "T_spinodal_low", "T_spinodal_high"], 1)
_POWERS |= dict.fromkeys(["S", "heat_capacity"], 3)
_POWERS |= dict.fromkeys(["P", "E", "trace_anomaly", "latent_heat"], 4)

Record = TypeVar("Record", "States", Transition)


@dataclass(frozen=True, eq=False)
class States:
    """One entry a state. `stable` and `metastable` are 1 or 0; a state that is neither is unstable.

    `branch` counts from 1, the branch that starts in the UV.
    NaN means "not determined", and comes with a note that says why.
    """

    phi_H: Floats
    T: Floats
    S: Floats
    P: Floats
    E: Floats
    cs2: Floats
    trace_anomaly: Floats
    heat_capacity: Floats
    zeta_over_eta: Floats
    ricci_horizon: Floats
    stable: Floats
    metastable: Floats
    branch: Integers

    def columns(self) -> dict[str, Floats | Integers]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        return abridged(self.columns())


@dataclass(frozen=True, eq=False)
class Thermodynamics:
    """`phases` describes the curves alone. It is the whole story only if `complete` is true."""

    states: States
    failed: list[tuple[float, Outcome]]
    curves: list[Curve]
    phases: Phases
    complete: bool
    notes: list[str]

    @property
    def transitions(self) -> list[Transition]:
        """Hottest first; none are claimed unless every phase is known."""
        return self.phases.transitions if self.complete else []


def thermodynamics(
    potential: Potential,
    points: int,
    phi_H: ArrayLike | None = None,
    gap: ArrayLike | None = None,
    engine: Engine = builtin,
    scale: Scale = UNSCALED,
) -> Thermodynamics:
    """The states at the given horizons, or else at `points` well-spread ones.

    `scale` applies to the states, the transitions and the notes, and not to the curves.
    """
    given = phi_H is not None or gap is not None
    x = np.empty(0)
    if given:
        branes = engine.branes(potential, phi_H, gap=gap)
        x = Coordinate(potential.phi_min).of(branes.phi_H, None if gap is None else np.ravel(gap))
        x = x[branes.ok]
    first = trace(potential, x[~np.isnan(x)], engine)
    curves = [first, *later_branches(first, engine)]
    pressures = on_one_scale(curves)
    phases = find_phases(pressures)
    if given:
        places = np.array([x, *(c.coordinate.of(branes.phi_H[branes.ok]) for c in curves[1:])])
    else:
        branes, places = _chosen_states(curves, phases, points)
    places[([c.start for c in curves] > places.T).T | ([c.end for c in curves] < places.T).T] = (
        np.nan
    )
    failed = [
        (float(phi), Outcome(outcome))
        for phi, outcome in zip(branes.phi_H[~branes.ok], branes.outcome[~branes.ok], strict=True)
    ]
    gaps = [reason for pressure in pressures if (reason := _unfinished(pressure, len(curves) > 1))]
    states = _states(potential, branes, places, pressures, None if gaps else phases)
    notes = gaps + _caveats(states, pressures, scale)
    phases = replace(phases, transitions=[_scaled(each, scale) for each in phases.transitions])
    return Thermodynamics(_scaled(states, scale), failed, curves, phases, not gaps, notes)


def _scaled(record: Record, scale: Scale) -> Record:
    changes = {
        name: value * scale.Lambda ** _POWERS[name] * (scale.N if _POWERS[name] > 1 else 1)
        for name, value in vars(record).items()
        if name in _POWERS and value is not None
    }
    return replace(record, **changes)


def _chosen_states(curves: list[Curve], phases: Phases, points: int) -> tuple[Branes, Floats]:
    """Well-spread branes, and their x on each curve: NaN on all but their own."""
    counts = [len(share) for share in np.array_split(range(points), len(curves))]
    grids = [spread(c, *_window(c, phases), n) for c, n in zip(curves, counts, strict=True)]
    parts = [vars(curve.branes(x)).values() for curve, x in zip(curves, grids, strict=True)]
    branes = Branes(*map(np.concatenate, zip(*parts, strict=True)))
    own = np.repeat(range(len(curves)), counts) == np.arange(len(curves))[:, None]
    return branes, np.where(own, np.concatenate(grids), np.nan)[:, branes.ok]


def spread(curve: Curve, hot: float, cold: float, points: int) -> Floats:
    """Values of x that share out the changes in phi_H, ln T, ln(S/T³) and the curve's direction."""
    x = curve.grid()
    x = np.concatenate([[hot], x[(x > hot) & (x < cold)], [cold]])
    along, across = curve.plane(x, 1).T
    features = [curve.coordinate.phi_H(x), *curve.plane(x).T, np.unwrap(np.arctan2(across, along))]
    changes = np.abs(np.diff(features))
    measure = np.array([1, 0.6, 1, 0.4]) / np.maximum(changes.sum(axis=1), 1e-6) @ changes
    length = np.append(0, np.cumsum(measure))
    return np.asarray(np.interp(np.linspace(0, length[-1], points), length, x))


def _window(curve: Curve, phases: Phases) -> tuple[float, float]:
    """The range of x worth listing: from the UV plateau to well past the last transition."""
    x = curve.grid()
    log_T, freedom = curve.plane(x).T
    phi_H = curve.coordinate.phi_H(x)
    warm = log_T > np.log(min((each.T_c for each in phases.transitions), default=np.inf) / 8)
    if curve.potential.phi_min is not None:
        wanted = warm | (x < 8)
    else:
        # Keep the last stable phase, and with it any small black branes that follow it.
        last = phases.stable[-1]
        settled = freedom[np.searchsorted(x, last.hot) if last.curve is curve else 0]
        wanted = freedom > settled - DEEPEST
    low = curve.coordinate.low
    wanted &= phi_H - low >= (0.003 if low else 0.03) * min(1, phi_H[-1] - low)
    wanted &= curve.representable(x)
    if np.count_nonzero(wanted) < 2:
        raise NoBranchError(f"no state can be listed: {Outcome.OUT_OF_RANGE.message}")
    return float(x[wanted][0]), float(x[wanted][-1])


def _states(
    potential: Potential,
    branes: Branes,
    places: Floats,
    pressures: list[Pressure],
    phases: Phases | None,
) -> States:
    phi_H, T, S = branes.phi_H[branes.ok], branes.T[branes.ok], branes.S[branes.ok]
    P, cs2, dphi_dlog_S, stable = np.full((4, len(T)), np.nan)
    branch = np.zeros(len(T), dtype=np.int64)
    for number, (pressure, place) in enumerate(zip(pressures, places, strict=True), start=1):
        curve, here = pressure.curve, ~np.isnan(place)
        x = place[here]
        branch[here], cs2[here] = number, curve.cs2(x)
        dphi_dlog_S[here] = curve.coordinate.speed(x) / curve.log_S(x, 1)
        if any(each.anchored for each in pressures):
            P[here] = pressure(x)
        stable[here] = phases.is_stable(curve, x) if phases else np.where(cs2[here] < 0, 0, np.nan)
    return States(
        phi_H,
        T,
        S,
        P,
        E=T * S - P,
        cs2=cs2,
        trace_anomaly=T * S - 4 * P,  # E - 3P
        heat_capacity=S / cs2,  # dE/dT
        zeta_over_eta=4 * dphi_dlog_S**2,  # Eling and Oz
        ricci_horizon=20 / 3 * potential(phi_H),  # R = 2 (grad phi)² + 20 V/3
        stable=stable,
        metastable=np.where(cs2 < 0, 0.0, 1 - stable),
        branch=branch,
    )


def _unfinished(pressure: Pressure, one_of_several: bool) -> str | None:
    """Why this branch may hide a phase of the theory, if it may."""
    curve = pressure.curve
    ends = f"a branch ends at phi_H = {curve.coordinate.phi_H(curve.end):.4g}"
    natural_end = curve.broken_by in (Outcome.NEGATIVE_SOURCE, Outcome.OTHER_FIXED_POINT)
    if one_of_several and natural_end:
        return None
    if not pressure.anchored:
        cause = f"; past it, {curve.broken_by.message}" if curve.broken_by else ""
        return (
            "The zero of pressure, stability and transitions are not determined: "
            f"{ends} before S falls to 0{cause}."
        )
    if _ends_while_heating(curve):
        return (
            f"Stability and transitions are not determined: {ends}, in its unstable part, "
            "and a colder phase may follow."
        )
    return None


def _ends_while_heating(curve: Curve) -> bool:
    """Whether T is rising at the end, with S not yet far below its value at the lowest T."""
    x = curve.grid()
    fallen = curve.log_S(x[np.argmin(curve.log_T(x))]) - curve.log_S(curve.end)
    return bool(curve.log_T(curve.end, 1) > 0 and fallen < DEEPEST)


def _caveats(states: States, pressures: list[Pressure], scale: Scale) -> list[str]:
    notes = []
    if (states.branch == 0).any():
        notes.append(
            "Some horizons lie at the very end of a branch, or on one too short to follow. They "
            "have branch 0, and only T and S."
        )
    for number, pressure in enumerate(pressures, start=1):
        curve, here = pressure.curve, states.branch == number
        if pressure.anchored and np.any(pressure.error > 1e-4 * (states.T * states.S)[here]):
            error = pressure.error * scale.N * scale.Lambda**4
            notes.append(
                f"P and E are uncertain by about {error:.1e}, since S(T) is extrapolated "
                f"from phi_H = {curve.coordinate.phi_H(curve.end):.4g} down to S = 0."
            )
    curve = pressures[0].curve
    if curve.error > 1e-7:
        notes.append(f"The curve is resolved only to {curve.error:.0e}; cs2 is less accurate.")
    if (error := curve.potential.delta_error / (4 - curve.potential.delta) ** 2) > 1e-8:
        notes.append(
            f"The table fixes Delta to about {curve.potential.delta_error:.0e}, which leaves T and "
            f"S uncertain by about {10 * error:.0e} (relative)."
        )
    return notes
