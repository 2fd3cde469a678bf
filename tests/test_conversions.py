"""S from the pressure, the energy density or the trace anomaly, and the honesty of its errors."""

import numpy as np
import pytest

import holohybrid
from holohybrid import InputError
from holohybrid.files.sources import read_source

T = np.geomspace(0.6, 3, 60)
P, S = 24 * T**4 - 2 * T**2 + T, 96 * T**3 - 4 * T + 1


def read(name, T, S, P, noise=0.0, stated=False, **options):
    values = {"p": P, "e": T * S - P, "I": T * S - 4 * P}[name]
    arrays = (T, values * (1 + noise), np.abs(values) * stated)[: 2 + bool(stated)]
    pressure = None if name == "p" else (T[0], P[0])
    columns = ["T", name, f"d{name}"][: len(arrays)]
    return read_source(arrays, columns=columns, **{"pressure": pressure} | options)


def pulls(data, S):
    return np.log(data.S / S[data.lines - 1]) / data.errors.log_S


@pytest.mark.parametrize("name", "peI")
def test_exact_rows_in_any_order_give_the_exact_entropy(name):
    order = np.random.default_rng(0).permutation(len(T))
    data = read(name, T[order], S[order], P[order])
    np.testing.assert_allclose(data.S, S[order], rtol=1e-9)
    assert data.errors.log_S.max() < 1e-7


@pytest.mark.parametrize("name", "peI")
@pytest.mark.parametrize("stated", [1e-3, False])
def test_the_errors_match_the_scatter_of_repeated_measurements(name, stated):
    noises = 1e-3 * np.random.default_rng(1).normal(size=(12, len(T)))
    found = [pulls(read(name, T, S, P, noise, stated), S) for noise in noises]
    assert 0.6 < np.sqrt(np.mean(np.square(found))) < 1.2


@pytest.mark.parametrize("name", "peI")
def test_an_error_of_normalisation_stays_one(name):
    values = {"p": P, "e": T * S - P, "I": T * S - 4 * P}[name]
    matrix = 1e-4 * np.outer(values, values) + np.diag(1e-20 * values**2)
    data = read(name, T, S, P, covariance=matrix)
    # The given pressure does not scale: it adds P/T at the first row to S for e, and T³ for I.
    fixed = {"p": 0, "e": P[0] / T[0], "I": 4 * P[0] * T**3 / T[0] ** 4}[name]
    shift = 0.01 * (1 - fixed / S)
    np.testing.assert_allclose(data.errors.covariance, np.outer(shift, shift), atol=1e-10)


def test_the_error_of_the_given_pressure_moves_all_rows_together():
    data = read("e", T, S, P, pressure=f"{T[0]}:{P[0]}±0.01")
    shift = 0.01 / T[0] / S
    np.testing.assert_allclose(data.errors.covariance, np.outer(shift, shift), rtol=1e-3)


@pytest.mark.parametrize("name", "peI")
def test_a_first_order_transition_is_not_smoothed_away(name):
    """Two bag models, whose pressures meet at T = 1.3."""
    a, bag = np.where(T > 1.3, 24, 8), np.where(T > 1.3, 16 * 1.3**4, 0)
    S, P = 4 * a * T**3 - 2 * T, a * T**4 - T**2 - bag
    data = read(name, T, S, P)
    assert "jump between row 29 and row 30" in data.reading
    assert np.abs(pulls(data, S)).max() < 2
    assert np.abs(data.S / S - 1).max() < {"p": 1e-8, "e": 0.02, "I": 0.05}[name]


@pytest.fixture(scope="module")
def swallowtail():
    states = holohybrid.direct("phiM=1", points=150).states
    return states.T[::-1], states.S[::-1], states.P[::-1]


@pytest.mark.parametrize("name", "peI")
def test_branches_are_followed_in_the_order_given(name, swallowtail):
    data = read(name, *swallowtail)
    assert "3 branches" in data.reading
    assert np.abs(pulls(data, swallowtail[1])).max() < 2
    assert np.median(np.abs(data.S / swallowtail[1] - 1)) < 1e-4


@pytest.mark.parametrize("name", "peI")
def test_shuffled_branches_are_refused(name, swallowtail):
    order = np.random.default_rng(2).permutation(len(swallowtail[0]))
    with pytest.raises(InputError, match=r"row \d+: .* list the branches in turn"):
        read(name, *(column[order] for column in swallowtail))


def test_the_pressure_must_belong_to_one_state(swallowtail):
    with pytest.raises(InputError, match="several branches"):
        read("e", *swallowtail, pressure="0.396:0.2")
    with pytest.raises(InputError, match=r"outside the rows' 0\.6 to 3"):
        read("e", T, S, P, pressure="0.3:0.2")
    with pytest.raises(InputError, match="--pressure T:P"):
        read("I", T, S, P, pressure=None)


def test_a_long_table_is_thinned_and_says_so():
    T = np.geomspace(0.6, 3, 1500)
    data = read("p", T, 96 * T**3 - 4 * T, 24 * T**4 - 2 * T**2)
    assert "only 1000 rows" in data.reading
    np.testing.assert_allclose(data.S, 96 * data.T**3 - 4 * data.T, rtol=1e-9)


@pytest.mark.parametrize("pair", ["ep", "Ip", "eI"])
def test_any_two_densities_give_the_entropy(pair):
    values = {"p": P, "e": T * S - P, "I": T * S - 4 * P}
    data = read_source((T, *(values[name] for name in pair)), columns=["T", *pair])
    np.testing.assert_allclose(data.S, S, rtol=1e-14)


def test_two_densities_must_obey_the_first_law():
    with pytest.raises(InputError, match="contradict dP = S dT"):
        read_source((T, T * S - P, 3 * P), columns="T,e,p")
