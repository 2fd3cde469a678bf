"""Reconstructions by the shooting fit. They are given arrays of T and S, and so cannot see V."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

import holohybrid
from holohybrid.files.sources import read_source
from holohybrid.potentials.family import family
from holohybrid.potentials.formula import formula
from holohybrid.reconstruct.ultraviolet import Ultraviolet

shoot = partial(holohybrid.inverse, method="shoot")


def worst_error(result, true, end=None):
    phi = np.linspace(0, end or true.phi_min, 400)
    return np.abs(result.best.V(phi) / true(phi) - 1).max()


@pytest.mark.parametrize(("phi_M", "target"), [(5, 1e-6), (0.8, 1e-6), (0.6, 1e-5), (0.59, 1e-4)])
def test_the_reference_tables_give_back_their_potentials(reference, phi_M, target):
    table = reference(f"phiM_{phi_M}")
    result = shoot((table["T"], table["S"]))
    assert result.converged
    assert worst_error(result, family(phi_M)) < target
    assert result.best.validation.curve_error.max() < 1e-7
    true_T_c = holohybrid.direct(f"phiM={phi_M}").transitions[-1].T_c
    assert result.transitions[-1].T_c == pytest.approx(true_T_c, rel=1e-6)
    assert result.undetermined == []


def test_rows_that_miss_the_uv_still_fix_V(rows_of):
    result = shoot(rows_of("phiM=0.8", phi_H=np.linspace(0.3, 1.77, 150)))
    assert worst_error(result, family(0.8)) < 1e-5
    assert any("hottest row" in note for note in result.notes)


def test_faulty_rows_are_named_and_do_not_bend_the_fit(rows_of):
    T, S = rows_of("phiM=1", points=150)
    T[[40, 90, 91, 92]] *= [1.01, 0.98, 1.004, 1.02]
    result = shoot((T, S))
    assert result.converged
    assert result.outlier_lines == [41, 91, 92, 93]
    assert any("41, 91-93" in note for note in result.notes)
    assert worst_error(result, family(1)) < 1e-6


def test_noise_is_averaged_and_explains_the_misfit(rows_of):
    T, S = rows_of("phiM=1")
    result = shoot((T, S * (1 + 1e-3 * np.random.default_rng(0).normal(size=len(S)))))
    assert result.converged
    assert not result.delta_was_fitted
    assert worst_error(result, family(1)) < 1e-3


@pytest.mark.parametrize(
    ("delta", "option"), [(2.3, None), (3.0, "fit"), (3.9, None), (3.002, None)]
)
def test_delta_is_found(rows_of, delta, option):
    true = formula(f"-3 + {delta * (delta - 4) / 2}*phi**2 - 0.1*phi**3 - 0.7*phi**4 + 0.2*phi**6")
    result = shoot(rows_of(true), delta=option)
    assert result.delta_was_fitted
    assert result.delta == pytest.approx(delta, abs=1e-4)
    assert worst_error(result, true) < 1e-4
    assert any("contradict" in note for note in result.notes) == (option is None)


def test_a_wrong_delta_from_the_user_is_pointed_out(rows_of):
    result = shoot(rows_of("phiM=5"), delta=3.02)
    assert any("suggest Delta = 3." in note for note in result.notes)


def test_the_uv_degrees_of_freedom_are_found(rows_of):
    T, S = rows_of("phiM=1")
    result = shoot((T, 2.5 * S), free_uv=True)
    assert result.summary()["uv_degrees_of_freedom"] == pytest.approx(2.5, rel=1e-6)
    assert result.delta == pytest.approx(3, abs=1e-4)
    assert result.transitions[0].latent_heat == pytest.approx(2.5 * 0.92110505838, rel=1e-5)
    with pytest.raises(holohybrid.InputError, match="UV"):
        shoot((T, 2.5 * S))


def test_both_branches_of_a_false_vacuum_are_fitted_and_the_gap_is_marked(rows_of, tmp_path):
    true = family(0.55)
    result = shoot(rows_of(true), out=tmp_path)
    assert result.converged
    assert worst_error(result, true) < 1e-5
    assert result.best.validation.curve_error.max() < 1e-3
    ((low, high),) = result.undetermined
    assert low == pytest.approx(true.phi_min, abs=0.01)
    assert high > 1.8
    assert holohybrid.validate(tmp_path).converged


def test_rows_that_no_theory_gives_do_not_converge():
    T = np.geomspace(0.2, 3, 60)
    result = shoot((T, np.pi**4 * T**3 * np.exp(-0.3 / T - 0.1 * np.cos(9 * np.log(T)) / T)))
    assert not result.converged
    assert "Do not use" in result.notes[0]


@pytest.mark.parametrize("seed", range(300, 306))
def test_a_slice_of_the_round_trip_benchmark(monkeypatch, seed):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    from round_trip import round_trip

    trip = round_trip(seed, method="shoot")
    assert trip["converged"]
    assert trip["largest"] < 1e-4


@pytest.mark.parametrize("seed", [2005, 2120, 2131, 2176])
def test_stiff_middle_branches_and_extreme_temperatures_are_not_refused(monkeypatch, seed):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    from theories import random_theory

    theory = random_theory(seed)
    uv = Ultraviolet.of(read_source((theory.T, theory.S)), None, False)
    assert uv.delta == pytest.approx(theory.potential.delta, abs=0.1)
