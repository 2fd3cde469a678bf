"""How far a trial theory lies from the rows, and how that distance changes with the theory."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from holohybrid.arrays import Floats
from holohybrid.engines import builtin, flows
from holohybrid.reconstruct.guesses.estimates import DELTA_RANGE
from holohybrid.reconstruct.projection import Feet, curve_over, normal, project
from holohybrid.reconstruct.shooting.spline import TERMS, Spline, mass_term
from holohybrid.thermo.branches import later_branches
from holohybrid.thermo.curve import Curve, plane
from holohybrid.thermo.data import UNSCALED, Scale

SKETCH = 1e-6  # the tolerance of the curves that serve to find each row's foot
DEEPEST_X = 18.0  # nearer than this to a fixed point, derivatives by V are lost in rounding
STEEPEST = 2.0  # a larger step in ln(-V) between neighbouring coefficients is no theory


@dataclass(frozen=True, eq=False)
class Theory:
    """A potential, and the scale that takes its equation of state to the units of the rows."""

    spline: Spline
    scale: Scale = UNSCALED
    fit_delta: bool = False
    fit_N: bool = False
    fit_Lambda: bool = False
    false_vacuum: bool = False  # whether to look for branches beyond the first

    @cached_property
    def directions(self) -> Floats:
        """The map from the free parameters to the spline's coefficients, followed by the scale."""
        of_scale = np.eye(2)[:, [self.fit_Lambda, self.fit_N]]
        return np.asarray(block_diag(self.spline.directions(not self.fit_delta), of_scale))

    @property
    def by_coefficients(self) -> Floats:
        return self.directions[:-2]

    @property
    def by_scale(self) -> Floats:
        return self.directions[-2:]

    def moved(self, step: Floats) -> "Theory":
        coefficients = self.spline.coefficients + self.by_coefficients @ step
        scale = Scale(*(self.scale + self.by_scale @ step).tolist())
        return replace(self, spline=replace(self.spline, coefficients=coefficients), scale=scale)

    def moves(self, phi_H: Floats) -> tuple[Floats, Floats]:
        """How branes move in the plane, in the paper's units: with phi_H, (branes, 2), and with
        the free parameters, (branes, 2, parameters)."""
        potential = self.spline.potential
        tangents, by_V = flows.sensitivities(potential, phi_H, None, 1e-10, TERMS, self.fit_delta)
        by_c = self.spline.pull_back(by_V.reshape(-1, *by_V.shape[2:]), potential.centres)
        return tangents, (by_c @ self.by_coefficients).reshape(len(phi_H), 2, -1)

    @property
    def is_plausible(self) -> bool:
        c = self.spline.coefficients
        low, high = map(mass_term, DELTA_RANGE[::-1])
        relevant = low < self.spline.uv_conditions[2] @ c < high or not self.fit_delta
        return bool(relevant and np.abs(np.diff(c)).max() < STEEPEST)

    def curves(self, log_T: Floats) -> list[Curve]:
        first = curve_over(self.spline.potential, log_T - self.scale.log_Lambda, builtin, SKETCH)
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
        points[:, :2] -= theory.scale
        feet, points = project(curves, points), points[:, :2]
        normals, offsets = feet.normals, feet.offsets.copy()
        for curve, here in feet.by_curve():
            if tolerance < SKETCH / 10:
                branes = replace(curve.branes, tolerance=tolerance)(feet.x[here])
                exact = plane(branes.log_T, branes.log_S) - points[here]
                offsets[here] = np.where(np.isnan(exact), offsets[here], exact)
        return cls(theory, feet, normals, np.sum(normals * offsets, axis=1))

    def size(self, weights: Floats | None = None) -> float:
        """The weighted rms of the residuals."""
        squares = None if weights is None else weights**2
        return float(np.sqrt(np.average(self.residuals**2, weights=squares)))

    @property
    def tangents(self) -> Floats:
        """Unit vectors along the curve, toward the IR."""
        return np.asarray(self.normals[:, ::-1] * [-1, 1])

    def jacobian(self, tolerance: float) -> Floats:
        """The derivatives of the residuals by the free parameters. A foot may slide freely."""
        spline = self.theory.spline
        J = np.empty((len(self.residuals), len(spline.coefficients) + 2))
        for curve, here in self.feet.by_curve():
            x = np.minimum(self.feet.x[here], DEEPEST_X)
            phi_H, gap = curve.coordinate.phi_H(x), curve.coordinate.gap(x)
            tangents, by_V = flows.sensitivities(
                curve.potential, phi_H, gap, tolerance, TERMS, self.theory.fit_delta
            )
            across = np.einsum("ro,ropt->rpt", normal(tangents), by_V)
            J[here, :-2] = spline.pull_back(across, curve.potential.centres)
        J[:, -2:] = self.normals
        return J @ self.theory.directions
