"""Reconstructions from noisy or incomplete rows, and the bands that come with them."""

import json
import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import holohybrid
from holohybrid.potentials.family import family
from holohybrid.thermo import correlations

ROOT = Path(__file__).parents[1]
LAMBDA, N = 400.0, 0.2

shoot = partial(holohybrid.inverse, method="shoot")


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def share_inside(truth, low, high):
    return np.mean((low <= truth) & (truth <= high))


def width(result, name):
    columns = result.bands.observables
    return columns[f"{name}_high"] - columns[f"{name}_low"]


@pytest.fixture(scope="module")
def in_MeV():
    """Exact rows of a crossover over a limited range, as (T, S)."""
    curve = holohybrid.direct("phiM=5").thermodynamics.curves[0]

    def rows(count=50):
        x = np.linspace(-1.3, 1.8, count)
        return LAMBDA * np.exp(curve.log_T(x)), N * LAMBDA**3 * np.exp(curve.log_S(x))

    return rows


def test_precise_rows_in_MeV_give_the_scale_and_V(rows_of):
    T, S = rows_of("phiM=1")
    result = shoot((LAMBDA * T, N * LAMBDA**3 * S), units="MeV")
    assert (result.Lambda, result.N) == pytest.approx((LAMBDA, N), rel=1e-5)
    assert np.abs(result.V / family(1)(result.phi) - 1).max() < 1e-6
    (found,), (true,) = result.transitions, holohybrid.direct("phiM=1").transitions
    assert found.T_c == pytest.approx(LAMBDA * true.T_c, rel=1e-6)
    assert found.latent_heat == pytest.approx(N * LAMBDA**4 * true.latent_heat, rel=1e-5)
    assert result.states.S.max() / result.states.T.max() ** 3 == pytest.approx(N * np.pi**4, 1e-2)
    assert result.bands is None


def test_the_unit_changes_nothing_but_the_scale(in_MeV):
    T, S = in_MeV()
    S = S * (1 + 0.005 * noise(len(S)))
    MeV = shoot((T, S, 0.005 * S), units="MeV")
    GeV = shoot((T / 1e3, S / 1e9, 0.005 * S / 1e9), units="GeV")
    assert GeV.Lambda == pytest.approx(MeV.Lambda / 1e3, rel=1e-3)
    assert np.allclose(GeV.V, MeV.V, rtol=1e-3)
    assert np.allclose(width(GeV, "cs2"), width(MeV, "cs2"), rtol=0.02)


def test_a_run_in_MeV_is_written_validated_and_loaded(in_MeV, tmp_path):
    T, S = in_MeV()
    table = np.column_stack([T, S / T**3 * (1 + 0.01 * noise(len(S))), 0.01 * S / T**3])
    np.savetxt(tmp_path / "eos.dat", table, header="T[MeV] s/T^3 ds/T^3")
    result = shoot(tmp_path / "eos.dat", out=(run := tmp_path / "run"))
    summary = json.loads((run / "summary.json").read_text("utf-8"))
    assert summary["units"]["T"] == "MeV"
    assert share_inside(LAMBDA, *summary["units"]["Lambda_band"])
    assert share_inside(N, *summary["units"]["N_band"])
    true_T_c = LAMBDA * holohybrid.direct("phiM=5").transitions[0].T_c
    assert share_inside(true_T_c, *summary["transitions"][0]["T_c_band"])
    assert 0.7 < summary["refined"]["pull"]["rms"] < 1.2
    assert "3 (assumed)" in str(result)
    assert holohybrid.validate(run).curve_error_rms == pytest.approx(result.best.validation.rms)
    V = holohybrid.load(run)
    assert share_inside(family(5)(result.phi), *V.band(result.phi)) > 0.95
    assert V.units.Lambda == result.Lambda
    columns = np.genfromtxt(run / "observables.csv", delimiter=",", names=True)
    assert (columns["T"][0], columns["T"][-1]) == pytest.approx((T.min(), T.max()), rel=0.01)


def test_bands_match_the_scatter_of_repeated_fits(rows_of):
    """Linear propagation, checked on quantities that the rows fix far better than the prior."""
    T, S = rows_of("phiM=0.8", points=150)
    fits = [shoot((T, S * (1 + 1e-3 * noise(len(S), seed)), 1e-3 * S)) for seed in range(8)]
    true = holohybrid.direct("phiM=0.8").transitions[0]
    for name in ("T_c", "latent_heat"):
        errors = [np.ptp(fit.bands.transitions[0][name]) / 3.92 for fit in fits]
        misses = [getattr(fit.transitions[0], name) - getattr(true, name) for fit in fits]
        assert 0.4 < np.sqrt(np.mean((np.array(misses) / errors) ** 2)) < 1.7


def test_more_rows_narrow_independent_errors_but_not_a_band(in_MeV):
    def half_width(count, scatter):
        T, S = in_MeV(count)
        result = shoot((T, S * (1 + scatter * noise(count)), 0.02 * S), units="MeV")
        assert any("correlated band" in note for note in result.notes) == (scatter == 0)
        return np.median(width(result, "S_over_T3") / result.bands.observables["S_over_T3"]) / 2

    assert half_width(240, 0.02) < 0.7 * half_width(60, 0.02)
    assert half_width(240, 0) == pytest.approx(half_width(30, 0), rel=0.1)
    assert half_width(240, 0) == pytest.approx(1.96 * 0.02, rel=0.2)


def test_a_common_normalisation_error_reaches_N_and_spares_the_speed_of_sound(in_MeV):
    T, S = in_MeV()
    rows, own = (T, S * (1 + 1e-3 * noise(len(S)))), np.diag((1e-3 * S) ** 2)
    plain = shoot(rows, units="MeV", covariance=own)
    common = shoot(rows, units="MeV", covariance=own + np.outer(0.05 * S, 0.05 * S))
    assert np.ptp(np.log(common.bands.N)) == pytest.approx(3.92 * 0.05, rel=0.1)
    assert np.median(width(common, "cs2") / width(plain, "cs2")) == pytest.approx(1, abs=0.2)


def test_rows_count_by_their_errors(rows_of):
    T, S = rows_of("phiM=5", points=120)
    errors = np.where(np.arange(len(S)) % 2, 1e-4, 3e-2)
    result = shoot((T, S * (1 + errors * noise(len(S))), errors * S))
    assert np.abs(result.V / family(5)(result.phi) - 1).max() < 3e-4
    assert result.outlier_lines == []


def test_understated_errors_are_enlarged(rows_of):
    T, S = rows_of("phiM=5", points=120)
    result = shoot((T, S * (1 + 3e-3 * noise(len(S))), 1e-3 * S))
    assert result.best.inferred.noise.factor == pytest.approx(3, rel=0.2)
    assert any("multiplied" in note for note in result.notes)


def test_stable_states_alone_give_the_transition_and_a_band_that_widens_in_the_gap():
    true = holohybrid.direct("phiM=0.8")
    states = true.states
    T, S = states.T[states.stable == 1], states.S[states.stable == 1]
    result = shoot((T, S * (1 + 1e-3 * noise(len(S)))))
    (band,), (transition,) = result.bands.transitions, true.transitions
    assert share_inside(transition.T_c, *band["T_c"])
    assert share_inside(transition.latent_heat, *band["latent_heat"])
    assert np.ptp(band["T_c"]) < 1.5 * np.diff(
        np.sort(T)[np.searchsorted(np.sort(T), transition.T_c) + np.array([-1, 0])]
    )
    (_, hot), (cold, _) = result.constrained
    relative = result.V_band[0] / result.V - 1
    gap = (result.phi > hot) & (result.phi < cold)
    miss = np.abs(result.V / true.potential(result.phi) - 1)
    assert np.sqrt(np.mean((miss[gap] / relative[gap]) ** 2)) < 1
    assert relative[gap].max() > 5 * relative[result.phi < hot].max()


def test_impossible_rows_are_diagnosed(in_MeV):
    T, S = in_MeV()
    with pytest.raises(holohybrid.InputError, match="above its UV limit 15"):
        shoot((T, S, 0.01 * S), units="MeV", uv_limit=15)
    with pytest.raises(holohybrid.InputError, match=r"c_s\^2 > 1/3"):
        shoot((T, T**3 * (10 + 500 / T)), units="MeV")
    assert pytest.approx(19.5 / np.pi**4) == shoot((T, S, 0.01 * S), units="MeV", uv_limit=19.5).N


def test_the_network_works_in_MeV(in_MeV):
    T, S = in_MeV()
    result = holohybrid.inverse((T, S * (1 + 0.02 * noise(len(S))), 0.02 * S), units="MeV")
    assert result.fits["network"].converged
    assert share_inside(family(5)(result.phi), *result.V_band) > 0.9


@given(st.floats(0.003, 0.1), st.floats(-1, 1), st.floats(0.5, 8))
def test_a_band_has_the_stated_errors_and_no_larger_ones_in_its_slope(size, tilt, rate):
    x = np.linspace(0, 1.5, 200)
    errors, slope_errors = size * np.exp(tilt * x), size * np.exp(tilt * x) * rate
    free = correlations.covariance(x, np.sin(x), errors)
    assert np.allclose(np.sqrt(np.diag(free)), errors, rtol=1e-3)
    assert np.linalg.eigvalsh(free).min() > 0
    tied, slope = correlations.covariance(x, np.sin(x), errors, slope_errors), np.eye(200)[::20]
    slope = np.diff(slope, axis=0) / x[20]
    assert (np.sqrt(np.diag(slope @ tied @ slope.T)) < 1.05 * slope_errors[10:-20:20]).all()


def test_a_slice_of_the_coverage_benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from band_coverage import coverage

    assert np.mean([coverage(seed)["V"] for seed in range(2000, 2012)]) > 0.8


def test_the_two_lattice_formulas_agree_within_their_bands(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    hotqcd, other = (
        r.bands.observables for r in runpy.run_path(ROOT / "examples/lattice.py")["results"]
    )
    warm = hotqcd["T"] > 150
    for name in ("cs2", "zeta_over_eta", "dlogV_dphi"):
        assert (hotqcd[f"{name}_low"] < other[f"{name}_high"])[warm].all()
        assert (other[f"{name}_low"] < hotqcd[f"{name}_high"])[warm].all()
    assert np.interp(200, hotqcd["T"], hotqcd["cs2"]) == pytest.approx(0.218, abs=0.005)
    assert (tmp_path / "lattice.png").exists()


def test_missing_rows_are_not_taken_for_a_first_order_transition(in_MeV):
    T, S = (np.delete(column, range(22, 32)) for column in in_MeV())
    result = shoot((T, S * (1 + 1e-3 * noise(len(S))), 1e-3 * S), units="MeV")
    assert [each.kind for each in result.transitions] == ["crossover"]
    assert any("No rows lie" in note for note in result.notes)
