"""95% bands on V and on what follows from it, by linear propagation of the fit's covariance."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.interpolate import make_interp_spline

from holohybrid.arrays import Floats
from holohybrid.reconstruct.shooting.inference import Inferred
from holohybrid.reconstruct.shooting.jump import mean_temperature_moves
from holohybrid.text import abridged
from holohybrid.thermo.curve import Curve
from holohybrid.thermo.states import Thermodynamics
from holohybrid.thermo.transitions import Stretch, Transition

Z_95 = 1.96
DEEPEST_X = 13.0  # nearer to a fixed point, nothing changes any more
TEMPERATURES, DRAWS = 301, 2000
WIDEST = 30.0  # of a band on a logarithm; at a critical point it has no bound

Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Bands:
    """All in the units of the rows.

    `observables` has columns against T, for the stable states, each with its `_low` and `_high`.
    `transitions` has an entry for each of the theory's, with the intervals that apply to it.
    """

    observables: dict[str, Floats]
    transitions: list[dict[str, Interval]]
    Lambda: Interval
    N: Interval

    def __repr__(self) -> str:
        return abridged(self.observables)

    @classmethod
    def of(cls, fit: Inferred, found: Thermodynamics, T: Floats) -> "Bands":
        """The observables cover the temperatures `T`."""
        response, scale = _Response(fit, found.curves[0]), fit.theory.scale
        coldest = found.curves[0].log_T(found.phases.stable[-1].cold) + scale.log_Lambda
        log_T = np.linspace(max(np.log(T.min()), float(coldest)), np.log(T.max()), TEMPERATURES)
        x = np.full(TEMPERATURES, np.nan)
        for stretch in found.phases.stable:
            cold, hot = stretch.curve.log_T([stretch.cold, stretch.hot]) + scale.log_Lambda
            here = (log_T >= cold - 1e-9) & (log_T <= hot + 1e-9)
            x[here] = stretch.at_temperature(log_T[here] - scale.log_Lambda)
        columns = {"T": np.exp(log_T[~np.isnan(x)])}
        for name, (value, low, high) in response.observables(x[~np.isnan(x)]).items():
            columns |= {name: value, f"{name}_low": low, f"{name}_high": high}
        transitions = [response.transition(each, found.phases.stable) for each in found.transitions]
        Lambda, N = (_interval(*pair) for pair in zip(np.exp(scale), response.scale, strict=True))
        return cls(columns, transitions, Lambda, N)


def _interval(value: float, log_modes: Floats) -> Interval:
    width = min(Z_95 * float(np.linalg.norm(log_modes)), WIDEST)
    return float(value * np.exp(-width)), float(value * np.exp(width))


class _Response:
    """How ln T, ln S and phi_H change along the curve, with each independent mode of the errors.

    T and S are in the units of the rows. Each point is moved across the curve, since at a fixed
    horizon it would slide along it, and without bound near a minimum of V.
    """

    def __init__(self, fit: Inferred, curve: Curve) -> None:
        self.fit, self.curve, self.scale = fit, curve, fit.theory.by_scale @ fit.wary
        x = curve.grid(8)
        x = x[(x > -5) & (x < DEEPEST_X)]
        self._x = x = x[np.append(True, np.diff(x) > 1e-6)]
        tangents, moves = fit.theory.moves(curve.coordinate.phi_H(x))
        moves = moves @ fit.wary + self.scale
        slide = np.einsum("ro,rom->rm", tangents, moves) / np.sum(tangents**2, axis=1)[:, None]
        log_T, ratio = (moves - tangents[:, :, None] * slide[:, None]).transpose(1, 0, 2)
        self._spline = make_interp_spline(x, np.stack([log_T, ratio + 3 * log_T, -slide], 1), 5)

    def _moves(self, x: Floats | float, derivative: int = 0) -> Floats:
        inside = np.clip(x, self._x[0], self._x[-1])
        return np.moveaxis(self._spline(inside, derivative), -2, 0).swapaxes(1, -1)

    def _at_fixed_T(self, x: Floats | float) -> Floats:
        """The change in x that keeps the user's T."""
        return -self._moves(x)[0] / self.curve.log_T(x, 1)

    def _cs2(self, x: Floats | float) -> Floats:
        log_T, log_S, _ = self._moves(x, 1)
        return (log_T - self.curve.cs2(x) * log_S) / self.curve.log_S(x, 1)

    def observables(self, x: Floats) -> dict[str, Floats]:
        """Three rows for each: its value, and the ends of its band at fixed T."""
        curve, theory = self.curve, self.fit.theory
        (d_log_T, d_log_S, d_phi), (_, dd_log_S, dd_phi) = self._moves(x), self._moves(x, 1)
        phi_H, V = curve.coordinate.phi_H, theory.spline.potential

        def slope(x: Floats) -> Floats:
            return V(phi_H(x), 1) / V(phi_H(x))

        def drift(x: Floats) -> Floats:
            return curve.coordinate.speed(x) / curve.log_S(x, 1)

        def ratio(x: Floats) -> Floats:
            return curve.plane(x)[:, 1] + theory.scale.log_N

        phi, h = phi_H(x), 1e-5
        by_slope = (theory.spline.basis(phi + h) - theory.spline.basis(phi - h)) / (2 * h)
        d_slope = (by_slope @ theory.by_coefficients @ self.fit.wary).T
        shift = self._at_fixed_T(x)

        def band(f: Callable[[Floats], Floats], change: Floats) -> Floats:
            width = Z_95 * np.linalg.norm(change + (f(x + h) - f(x - h)) / (2 * h) * shift, axis=0)
            return f(x) + np.outer([0, -1, 1], width)

        log_ratio = band(ratio, d_log_S - 3 * d_log_T)
        value, low, high = -band(drift, (dd_phi - drift(x) * dd_log_S) / curve.log_S(x, 1))
        return {
            "S_over_T3": np.exp(log_ratio.clip(log_ratio[0] - WIDEST, log_ratio[0] + WIDEST)),
            "phi_H": band(phi_H, d_phi),
            "dlogV_dphi": band(slope, d_slope + (V(phi, 2) / V(phi) - slope(x) ** 2) * d_phi),
            "cs2": band(curve.cs2, self._cs2(x)),
            "zeta_over_eta": 4 * np.array([value, np.maximum(high, 0), low]) ** 2,  # Eling and Oz
        }

    def transition(self, each: Transition, stable: list[Stretch]) -> dict[str, Interval]:
        curve, T_c, log_Lambda = self.curve, each.T_c, self.fit.theory.scale.log_Lambda
        log_T = np.log(T_c) - log_Lambda
        if not each.latent_heat:
            stretch = next(s for s in stable if curve.log_T(s.cold) <= log_T)
            low, high = np.exp(self._softest(stretch, log_T) + log_Lambda)
            return {"T_c": (min(float(low), T_c), max(float(high), T_c))}
        ends = [(a.cold, b.hot) for a, b in pairwise(stable)] + [(stable[-1].cold, curve.end)]
        hot, cold = min(ends, key=lambda pair: abs(curve.log_T(pair[0]) - log_T))
        d_log_T = mean_temperature_moves(self.fit.theory, curve, hot, cold) @ self.fit.wary
        d_log_T = d_log_T + self.scale[0]

        def entropy(x: float) -> Floats:
            shift = self._at_fixed_T(x) + d_log_T / curve.log_T(x, 1)
            return np.exp(curve.log_S(x)) * (self._moves(x)[1] + curve.log_S(x, 1) * shift)

        leap = entropy(hot) - (entropy(cold) if each.kind == "first_order" else 0)
        leap *= np.exp(log_T + np.array([4, 1]) @ self.fit.theory.scale) / each.latent_heat
        d_heat = d_log_T + leap
        return {"T_c": _interval(T_c, d_log_T), "latent_heat": _interval(each.latent_heat, d_heat)}

    def _softest(self, stretch: Stretch, log_T: float) -> Floats:
        """The 95% interval of the ln T at which c_s² is least.

        A flat minimum moves far from linearly, so the interval comes from random curves.
        """
        curve, here = self.curve, float(stretch.at_temperature(log_T))
        hot, cold = max(stretch.hot, self._x[0]), min(stretch.cold, self._x[-1])
        ramp = np.linspace(0, 1, 300) ** 2
        x = np.append(here + (hot - here) * ramp[:0:-1], here + (cold - here) * ramp)
        draws = np.random.default_rng(0).normal(size=(DRAWS, len(self.scale[0])))
        cs2 = curve.cs2(x) + draws @ self._cs2(x)
        rims = x[curve.cs2(x) > (curve.cs2(here) + 2 / 3) / 3]  # past them lie other minima
        basin = (x > rims[rims < here].max(initial=-np.inf)) & (
            x < rims[rims > here].min(initial=np.inf)
        )
        least = np.argmin(np.where(basin, cs2, np.inf), axis=1)
        shifts = np.sum(draws * self._moves(x)[0].T[least], axis=1)
        band = np.quantile(curve.log_T(x[least]) + shifts, [0.025, 0.975])
        return np.asarray(band.clip(log_T - WIDEST, log_T + WIDEST))
