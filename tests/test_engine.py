from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import make_interp_spline
from scipy.special import gamma

from holohybrid.engines import builtin, flows
from holohybrid.engines.branes import Outcome
from holohybrid.potentials.family import family
from holohybrid.potentials.formula import formula
from holohybrid.reconstruct.shooting.spline import TERMS, Spline
from holohybrid.thermo.curve import plane


@pytest.mark.parametrize("phi_M", [5, 1.08, 1, 0.8, 0.7, 0.6])
def test_branes_match_the_reference_down_to_tiny_gaps(reference, phi_M):
    table = reference(f"phiM_{phi_M}")
    assert table["gap"].min() <= 1e-10
    branes = builtin.branes(family(phi_M), table["phi_H"], gap=table["gap"])
    np.testing.assert_allclose([branes.T, branes.S], [table["T"], table["S"]], rtol=1e-10)


def test_a_nearly_marginal_flow_matches_the_reference(reference):
    table = reference("gubser_nellore")
    branes = builtin.branes(formula("-3*cosh(1.212*phi) + 2.06*phi**2"), table["phi_H"])
    np.testing.assert_allclose([branes.T, branes.S], [table["T"], table["S"]], rtol=1e-10)


def test_a_false_vacuum_has_states_just_where_the_reference_does(reference):
    table = reference("phiM_0.55")
    branes = builtin.branes(family(0.55), table["phi_H"])
    np.testing.assert_array_equal(branes.ok, ~np.isnan(table["T"]))
    np.testing.assert_allclose(branes.S, table["S"], rtol=1e-10)


@given(st.floats(2.2, 3.9))
def test_a_hot_brane_follows_the_linearised_scalar(delta):
    phi_H = 1e-6
    T = builtin.branes(formula(f"-3 + {delta * (delta - 4) / 2!r}*phi**2"), phi_H).T[0]
    expected = gamma(delta / 4) ** 2 / gamma(delta / 2 - 1) * (np.pi * T) ** (delta - 4)
    assert expected == pytest.approx(phi_H, rel=1e-9)


@pytest.mark.parametrize(
    ("phi_M", "phi_H", "outcome"),
    [
        (1, 0.0, Outcome.FIXED_POINT),
        (1, -0.1, Outcome.OUTSIDE_POTENTIAL),
        (1, 1e6, Outcome.OUTSIDE_POTENTIAL),
        (1, 1.9, Outcome.NO_HORIZON),
        (0.55, 1.5, Outcome.OTHER_FIXED_POINT),
        (1, 1e-200, Outcome.OUT_OF_RANGE),
    ],
)
def test_a_horizon_without_a_state_has_a_named_outcome(phi_M, phi_H, outcome):
    branes = builtin.branes(family(phi_M), phi_H)
    assert branes.outcome[0] == outcome
    assert np.isnan(branes.T[0])


def test_profiles_meet_the_boundary_conditions_and_an_einstein_equation():
    V = family(1)
    brane, fields = builtin.branes(V, 0.6), builtin.profile(V, 0.6)
    A, Sigma, phi = (
        make_interp_spline(fields.u, f, k=7) for f in (fields.A, fields.Sigma, fields.phi)
    )
    assert (A(0), Sigma(0), phi(0, 1)) == pytest.approx((1, 1, 1), abs=1e-5)
    horizon = A(1), -A(1, 1) / (4 * np.pi), np.pi * Sigma(1) ** 3, phi(1)
    assert horizon == pytest.approx((0, brane.T[0], brane.S[0], 0.6), abs=1e-5)
    u = np.linspace(0.1, 0.9, 9)
    np.testing.assert_allclose(Sigma(u, 2), -2 / 3 * Sigma(u) * phi(u, 1) ** 2, atol=1e-4)


def test_adjoint_derivatives_match_finite_differences():
    true, phi_H = family(0.8), np.array([0.1, 0.7, 1.3, 1.76])
    spline = Spline.through(lambda phi: np.log(true(phi) / -3), 3, 1.9, 0.04)
    change = Spline.through(lambda phi: phi**2 * np.cos(3 * phi) / 2, 3, 1.9, 0.04).coefficients

    def place(step, shift):
        moved = replace(spline, coefficients=spline.coefficients + step * change)
        branes = builtin.branes(moved.potential, phi_H + shift, tolerance=1e-13)
        return plane(branes.log_T, branes.log_S)

    V, h = spline.potential, 1e-6
    by_horizon, by_V = flows.sensitivities(V, phi_H, None, 1e-11, TERMS, by_delta=True)
    np.testing.assert_allclose(by_horizon, (place(0, h) - place(0, -h)) / (2 * h), rtol=1e-6)
    exact = np.column_stack([spline.pull_back(by_V[:, k], V.centres) @ change for k in (0, 1)])
    np.testing.assert_allclose(exact, (place(h, 0) - place(-h, 0)) / (2 * h), rtol=2e-5)
