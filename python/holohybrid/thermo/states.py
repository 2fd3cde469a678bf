"""A theory's thermodynamics: its curve, transitions and table of states."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from holohybrid.arrays import Floats
from holohybrid.engines import builtin
from holohybrid.engines.branes import Branes, Engine, Outcome
from holohybrid.potentials.piecewise import Potential
from holohybrid.thermo.curve import Coordinate, Curve, NoBranchError, branes_at, trace
from holohybrid.thermo.pressure import Pressure
from holohybrid.thermo.transitions import Phases, find_phases

DEEPEST = 10.0  # without an IR fixed point, the grid ends when ln(S/T³) has fallen this far


@dataclass(frozen=True, eq=False)
class States:
    """One entry a state. `stable` and `metastable` are 1 or 0; a state that is neither is unstable.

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

    def columns(self) -> dict[str, Floats]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass(frozen=True, eq=False)
class Thermodynamics:
    """`phases` describes the curve alone. It is the whole story only if `complete` is true."""

    states: States
    failed: list[tuple[float, Outcome]]
    curve: Curve
    phases: Phases
    complete: bool
    notes: list[str]


def thermodynamics(
    potential: Potential,
    points: int,
    phi_H: ArrayLike | None = None,
    gap: ArrayLike | None = None,
    engine: Engine = builtin,
) -> Thermodynamics:
    """The states at the given horizons, or else at `points` well-spread ones."""
    chosen = phi_H is not None or gap is not None
    x = np.empty(0)
    if chosen:
        branes = engine.branes(potential, phi_H, gap=gap)
        x = Coordinate(potential.phi_min).of(branes.phi_H, None if gap is None else np.ravel(gap))
    curve = trace(potential, x[branes.ok & ~np.isnan(x)] if chosen else x, engine)
    pressure = Pressure(curve)
    phases = find_phases(curve, pressure)
    if not chosen:
        x = spread(curve, *_window(curve, phases), points)
        branes = branes_at(engine, potential, x)
    failed = [
        (float(phi), Outcome(outcome))
        for phi, outcome in zip(branes.phi_H[~branes.ok], branes.outcome[~branes.ok], strict=True)
    ]
    x = np.where(x <= curve.end, x, np.nan)[branes.ok]
    gaps = _missing_branches(engine, curve, pressure, off_curve=bool(np.isnan(x).any()))
    states = _states(branes, x, pressure, None if gaps else phases)
    return Thermodynamics(
        states, failed, curve, phases, not gaps, gaps + _caveats(states, pressure)
    )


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
        settled = freedom[np.searchsorted(x, phases.stable[-1][0])]
        wanted = freedom > settled - DEEPEST
    wanted &= phi_H >= 0.03 * min(1, phi_H[-1])
    wanted &= curve.representable(x)
    if np.count_nonzero(wanted) < 2:
        raise NoBranchError(f"no state can be listed: {Outcome.OUT_OF_RANGE.message}")
    return float(x[wanted][0]), float(x[wanted][-1])


def _states(branes: Branes, x: Floats, pressure: Pressure, phases: Phases | None) -> States:
    curve = pressure.curve
    phi_H, T, S = branes.phi_H[branes.ok], branes.T[branes.ok], branes.S[branes.ok]
    P = pressure(x) if pressure.anchored else np.full_like(x, np.nan)
    cs2 = curve.cs2(x)
    if phases is None:
        stable = np.where(cs2 < 0, 0.0, np.nan)
    else:
        stable = phases.is_stable(x).astype(float)
    return States(
        phi_H,
        T,
        S,
        P,
        E=T * S - P,
        cs2=cs2,
        trace_anomaly=T * S - 4 * P,  # E - 3P
        heat_capacity=S / cs2,  # dE/dT
        zeta_over_eta=4 * (curve.coordinate.speed(x) / curve.log_S(x, 1)) ** 2,  # Eling and Oz
        ricci_horizon=20 / 3 * curve.potential(phi_H),  # R = 2 (grad phi)² + 20 V/3
        stable=stable,
        metastable=np.where(cs2 < 0, 0.0, 1 - stable),
    )


def _missing_branches(
    engine: Engine, curve: Curve, pressure: Pressure, off_curve: bool
) -> list[str]:
    """Why the curve may not hold every phase of the theory."""
    potential, end = curve.potential, float(curve.coordinate.phi_H(curve.end))
    reasons = []
    if not pressure.anchored:
        cause = f"; past it, {curve.broken_by.message}" if curve.broken_by else ""
        reasons.append(
            f"P, E, stability and transitions are not determined: the branch ends "
            f"at phi_H = {end:.4g} before S falls to 0{cause}."
        )
    if off_curve or _has_second_branch(engine, potential, end):
        reasons.append(
            f"A second branch of black branes lies beyond phi_H = {end:.4g}. Its pressure is not "
            "computed, so stability and transitions are not determined."
        )
    return reasons


def _has_second_branch(engine: Engine, potential: Potential, end: float) -> bool:
    """Try horizons on each slope past `end` where V is negative and falling."""
    phi = np.linspace(potential.phi_min or end, potential.phi_max, 6000)[1:]
    falling = (potential(phi) < 0) & (potential(phi, 1) < 0)
    slopes = np.split(phi, np.flatnonzero(np.diff(falling)) + 1)[int(not falling[0]) :: 2]
    for slope in slopes:
        probes = slope[np.unique(np.linspace(0, len(slope) - 1, 48).astype(int))]
        ok = engine.branes(potential, probes, tolerance=1e-6).ok
        if slope[0] == phi[0] and potential.phi_min is None:  # the first branch's own last states
            ok &= ~np.logical_and.accumulate(ok)
        if ok.any():
            return True
    return False


def _caveats(states: States, pressure: Pressure) -> list[str]:
    curve, notes = pressure.curve, []
    if pressure.anchored and np.any(pressure.error > 1e-4 * states.T * states.S):
        notes.append(
            f"P and E are uncertain by about {pressure.error:.1e}, since S(T) is extrapolated "
            f"from phi_H = {curve.coordinate.phi_H(curve.end):.4g} down to S = 0."
        )
    if curve.error > 1e-7:
        notes.append(f"The curve is resolved only to {curve.error:.0e}; cs2 is less accurate.")
    if (error := curve.potential.delta_error / (4 - curve.potential.delta) ** 2) > 1e-8:
        notes.append(
            f"The table fixes Delta to about {curve.potential.delta_error:.0e}, which leaves T and "
            f"S uncertain by about {10 * error:.0e} (relative)."
        )
    return notes
