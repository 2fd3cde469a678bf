"""The nearest point of a theory's curves to each row, in the plane (ln T, ln(S/T³))."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from holohybrid.arrays import Flags, Floats, Integers
from holohybrid.engines.branes import Engine
from holohybrid.potentials.piecewise import Potential
from holohybrid.reconstruct.guesses.estimates import scatter
from holohybrid.thermo.curve import Curve, trace

WRONG_WAY = 0.3  # the distance that a foot is worth if the curve runs the other way there


@dataclass(frozen=True, eq=False)
class Feet:
    """For each point: its curve, the x of its foot there, and the vector from it to that foot."""

    curves: list[Curve]
    branch: Integers
    x: Floats
    offsets: Floats

    @property
    def distance(self) -> Floats:
        return np.asarray(np.hypot(*self.offsets.T))

    def by_curve(self) -> Iterator[tuple[Curve, Flags]]:
        for number, curve in enumerate(self.curves):
            if (here := self.branch == number).any():
                yield curve, here

    @property
    def phi_H(self) -> Floats:
        phi_H = np.empty_like(self.x)
        for curve, here in self.by_curve():
            phi_H[here] = curve.coordinate.phi_H(self.x[here])
        return phi_H

    @property
    def normals(self) -> Floats:
        normals = np.empty_like(self.offsets)
        for curve, here in self.by_curve():
            normals[here] = normal(curve.plane(self.x[here], 1))
        return normals


def normal(tangents: Floats) -> Floats:
    return np.asarray(tangents[:, ::-1] * [1, -1] / (np.hypot(*tangents.T)[:, None] + 1e-300))


def curve_over(potential: Potential, log_T: Floats, engine: Engine, tolerance: float) -> Curve:
    """The first branch, carried far enough along its conformal ends to pass every temperature."""
    curve, further = trace(potential, (), engine, tolerance), []
    if (hotter := log_T.max() - curve.log_T(curve.start)) > 0:
        further.append(curve.start - (4 - potential.delta) * hotter)
    fixed_point = potential.ir_fixed_point
    if fixed_point and (colder := curve.log_T(curve.end) - log_T.min()) > 0:
        further.append(curve.end + (fixed_point["delta"] - 4) * colder)
    return trace(potential, further, engine, tolerance) if further else curve


def with_headings(points: Floats) -> Floats:
    """Ordered points, each followed by the curve's direction there, or zeros where that is unclear.

    The two sides of a hairpin may be closer to each other than a trial curve is to either, and
    only their directions tell them apart.
    """
    chords = np.diff(points, axis=0)
    lengths = np.hypot(*chords.T)[:, None]
    directions = np.where(lengths > 5 * scatter(points)[1:, None], chords / (lengths + 1e-300), 0)
    before, after = (
        np.vstack([directions[:1], directions]),
        np.vstack([directions, directions[-1:]]),
    )
    steady = np.sum(before * after, axis=1, keepdims=True) > 0.7
    return np.hstack([points, steady * (before + after) / 2])


def project(curves: list[Curve], points: Floats) -> Feet:
    """`points` have two columns, or four if they come `with_headings`."""
    x = np.array([nearest(curve, points) for curve in curves])
    offsets = np.array(
        [curve.plane(at) - points[:, :2] for curve, at in zip(curves, x, strict=True)]
    )
    best = np.argmin(np.linalg.norm(offsets, axis=2), axis=0), np.arange(len(points))
    return Feet(curves, best[0], x[best], offsets[best])


def nearest(curve: Curve, points: Floats) -> Floats:
    """The x of the foot of the perpendicular from each point."""
    grid = curve.grid(64)
    places, (points, headings) = curve.plane(grid), np.hsplit(points, [2])
    index = KDTree(places).query(points)[1]
    if headings.size:
        tangents = curve.plane(grid, 1)
        tangents /= np.hypot(*tangents.T)[:, None]
        for row in np.flatnonzero(np.sum(tangents[index] * headings, axis=1) < 0):
            against = tangents @ headings[row] < 0
            index[row] = np.argmin(np.hypot(*(places - points[row]).T) + WRONG_WAY * against)
    x, low, high = (grid[np.clip(index + step, 0, len(grid) - 1)] for step in (0, -1, 1))
    for _ in range(4):
        tangent = curve.plane(x, 1)
        step = np.sum((points - curve.plane(x)) * tangent, axis=1) / np.sum(tangent**2, axis=1)
        x = np.clip(x + step, low, high)
    return np.asarray(x)
