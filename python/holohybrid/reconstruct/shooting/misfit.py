"""How far a trial theory lies from the rows, and how that distance changes with the theory."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from holohybrid.arrays import Floats
from holohybrid.engines import builtin, flows
from holohybrid.reconstruct.projection import Feet, curve_over, project
from holohybrid.reconstruct.shooting.spline import TERMS, Spline
from holohybrid.thermo.branches import later_branches
from holohybrid.thermo.curve import Curve, plane
from holohybrid.thermo.estimates import DELTA_RANGE

SKETCH = 1e-6  # the tolerance of the curves that serve to find each row's foot
DEEPEST_X = 18.0  # nearer than this to a fixed point, derivatives by V are lost in rounding
STEEPEST = 2.0  # a larger step in ln(-V) between neighbouring coefficients is no theory


@dataclass(frozen=True, eq=False)
class Theory:
    """A potential, and ln N for data whose S/T³ tends to N pi⁴ in the UV."""

    spline: Spline
    log_N: float = 0.0
    fit_delta: bool = False
    fit_N: bool = False
    false_vacuum: bool = False  # whether to look for branches beyond the first

    @cached_property
    def directions(self) -> Floats:
        """The map from the free parameters to the spline's coefficients, followed by ln N."""
        return np.asarray(
            block_diag(self.spline.directions(not self.fit_delta), np.ones((1, int(self.fit_N))))
        )

    def moved(self, step: Floats) -> "Theory":
        change = self.directions @ step
        spline = replace(self.spline, coefficients=self.spline.coefficients + change[:-1])
        return replace(self, spline=spline, log_N=self.log_N + change[-1])

    @property
    def is_plausible(self) -> bool:
        c = self.spline.coefficients
        low, high = (delta * (4 - delta) / 6 for delta in DELTA_RANGE[::-1])
        relevant = low < self.spline.uv_conditions[2] @ c < high or not self.fit_delta
        return bool(relevant and np.abs(np.diff(c)).max() < STEEPEST)

    def curves(self, log_T: Floats) -> list[Curve]:
        first = curve_over(self.spline.potential, log_T, builtin, SKETCH)
        return [first, *later_branches(first, builtin, SKETCH)] if self.false_vacuum else [first]


@dataclass(frozen=True, eq=False)
class Misfit:
    """The signed distance of each point from the theory's curves."""

    theory: Theory
    feet: Feet
    normals: Floats
    residuals: Floats

    @classmethod
    def of(cls, theory: Theory, points: Floats, curves: list[Curve], tolerance: float) -> "Misfit":
        """Below the tolerance of the curves, the brane at each foot is solved for afresh."""
        points = points.copy()
        points[:, 1] -= theory.log_N
        feet, points = project(curves, points), points[:, :2]
        normals, offsets = np.empty_like(points), feet.offsets.copy()
        for curve, here in feet.by_curve():
            normals[here] = _normal(curve.plane(feet.x[here], 1))
            if tolerance < SKETCH / 10:
                branes = replace(curve.branes, tolerance=tolerance)(feet.x[here])
                exact = plane(branes.log_T, branes.log_S) - points[here]
                offsets[here] = np.where(np.isnan(exact), offsets[here], exact)
        return cls(theory, feet, normals, np.sum(normals * offsets, axis=1))

    @property
    def tangents(self) -> Floats:
        """Unit vectors along the curve, toward the IR."""
        return np.asarray(self.normals[:, ::-1] * [-1, 1])

    def jacobian(self, tolerance: float) -> Floats:
        """The derivatives of the residuals by the free parameters. A foot may slide freely."""
        spline = self.theory.spline
        J = np.empty((len(self.residuals), len(spline.coefficients) + 1))
        for curve, here in self.feet.by_curve():
            x = np.minimum(self.feet.x[here], DEEPEST_X)
            phi_H, gap = curve.coordinate.phi_H(x), curve.coordinate.gap(x)
            tangents, by_V = flows.sensitivities(
                curve.potential, phi_H, gap, tolerance, TERMS, self.theory.fit_delta
            )
            across = np.einsum("ro,ropt->rpt", _normal(tangents), by_V)
            J[here, :-1] = spline.pull_back(across, curve.potential.centres)
        J[:, -1] = self.normals[:, 1]
        return J @ self.theory.directions


def _normal(tangents: Floats) -> Floats:
    return np.asarray(tangents[:, ::-1] * [1, -1] / (np.hypot(*tangents.T)[:, None] + 1e-300))
