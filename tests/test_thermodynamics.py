import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from holohybrid import direct
from holohybrid.potentials.formula import formula
from holohybrid.reconstruct.guesses.estimates import first_branch, uv_delta
from holohybrid.reconstruct.guesses.sampling import sample
from holohybrid.thermo.data import EquationOfState
from holohybrid.thermo.energy import energy_difference


def test_transitions_match_the_reference(reference):
    for row in reference("transitions"):
        (found,) = direct(f"phiM={row['phiM']}").transitions
        assert found.kind == "first_order"
        for name in ("T_c", "latent_heat", "T_spinodal_low", "T_spinodal_high"):
            assert getattr(found, name) == pytest.approx(row[name], rel=1e-8)


@pytest.mark.parametrize("phi_M", [5, 1, 0.7])
def test_pressure_and_sound_speed_match_the_reference(reference, phi_M):
    table = reference(f"phiM_{phi_M}")
    states = direct(f"phiM={phi_M}", gap=table["gap"]).states
    np.testing.assert_allclose(states.P, table["P"], rtol=1e-8)
    np.testing.assert_allclose(states.cs2, table["cs2"], rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        ("phiM=5", "crossover"),
        ("phiM=1.087843", "second_order"),
        ("V=-3*cosh(1.7*phi)+2.835*phi**2", "hawking_page"),
    ],
)
def test_the_kind_of_transition(model, kind):
    assert [each.kind for each in direct(model).transitions] == [kind]


def test_the_stable_state_has_the_highest_pressure():
    result = direct("phiM=0.8")
    states, stable = result.states, result.states.stable == 1
    assert np.all(np.diff(states.T[stable]) < 0)
    highest = np.interp(states.T, states.T[stable][::-1], states.P[stable][::-1])
    assert np.all(states.P[~stable] < highest[~stable])
    assert np.all((states.metastable == 1) == (~stable & (states.cs2 > 0)))


def test_an_exponential_tail_has_the_exact_sound_speed_and_viscosity():
    states = direct("V=-3*cosh(phi)", phi_H=[14.0]).states
    assert states.cs2[0] == pytest.approx(1 / 3 - 1 / 8, abs=1e-6)
    assert states.zeta_over_eta[0] == pytest.approx(2 * (1 / 3 - states.cs2[0]), abs=1e-6)


def test_a_false_vacuum_puts_both_branches_on_one_scale():
    result = direct("phiM=0.55")
    (transition,) = result.transitions
    assert transition.T_c == pytest.approx(0.512653, abs=1e-6)
    assert transition.latent_heat == pytest.approx(5.9353, abs=1e-4)
    states = result.states
    assert set(states.branch) == {1, 2}
    stable = states.stable == 1
    assert np.all((states.branch[stable] == 1) == (states.T[stable] > transition.T_c))
    assert direct("phiM=0.55", phi_H=[0.5, 2.1]).states.branch.tolist() == [1, 2]


@settings(max_examples=6)
@given(st.floats(2.3, 3.8), st.floats(-0.3, 0.1))
def test_the_boundary_energy_obeys_the_first_law(delta, cubic):
    V = formula(f"-3 + {delta * (delta - 4) / 2!r}*phi**2 + {cubic!r}*phi**3 - phi**4 + 0.3*phi**6")
    E = direct(V, phi_H=[0.6, 1.2]).states.E
    assert energy_difference(V, 0.6, 1.2) == pytest.approx(E[1] - E[0], rel=1e-7)


def test_a_potential_cut_short_in_the_unstable_phase_claims_no_transition():
    result = direct(direct("phiM=0.8").potential.up_to(1.3))
    assert result.transitions == []
    assert "not determined" in result.notes[0]


@pytest.mark.parametrize("delta", [2.3, 3.0, 3.9])
def test_delta_is_read_off_the_uv(rows_of, delta):
    rows = rows_of(f"V=-3*cosh(phi) + {delta * (delta - 4) / 2 + 1.5}*phi**2 - 0.2*phi**3")
    assert uv_delta(EquationOfState.of(*rows))[0] == pytest.approx(delta, abs=1e-5)


def test_sampling_ignores_the_order_of_rows_and_crowds_the_transition(rows_of):
    T, S = rows_of("phiM=1", points=2000)
    shuffle = np.random.default_rng(0).permutation(len(T))
    chosen = T[sample(EquationOfState.of(T, S), 3)]
    np.testing.assert_array_equal(
        chosen, T[shuffle][sample(EquationOfState.of(T[shuffle], S[shuffle]), 3)]
    )
    assert len(chosen) == 70
    assert np.mean(np.abs(chosen / 0.396 - 1) < 0.1) > 0.3


@pytest.mark.parametrize("phi_M", [0.55, 0.59, 1])
def test_a_second_branch_is_told_from_a_slow_flow(phi_M):
    states = direct(f"phiM={phi_M}").states
    on_first = first_branch(EquationOfState.of(states.T, states.S))
    np.testing.assert_array_equal(on_first, states.branch == 1)
