"""The whole analysis, on data whose critical parameters are known."""

import numpy as np
import pytest

import holohybrid
from holohybrid import InputError
from holohybrid.collapse import montecarlo

TRUTH = {"Tc": 2.0, "c1": 0.8, "c2": 0.25}


def measured(seed=0, correction=0.0, points=25, noise=0.004, c2=0.25, sizes=(16, 32, 64)):
    """A different grid for each size."""
    rng = np.random.default_rng(seed)
    L = np.repeat(np.array(sizes, dtype=float), points)
    X = np.tile(np.linspace(-3, 3, points), len(sizes)) + rng.uniform(-0.1, 0.1, len(L))
    Y = (1.5 + np.tanh(X + correction / L)) * (1 + correction / L)
    Y += noise * rng.standard_normal(len(L))
    return L, 2 + X / L**0.8, Y / L**c2, noise / L**c2


def pulls(found, truth=TRUTH):
    return np.array(
        [abs(found[n].value - x) / found[n].error for n, x in truth.items() if found[n].error]
    )


def test_statistical_errors_cover_the_truth_two_times_in_three():
    found = [pulls(holohybrid.scaling(measured(seed), plain=True).estimates) for seed in range(150)]
    assert 0.62 <= np.mean(np.array(found) < 1) <= 0.75


def test_clean_data_keep_every_point_and_the_errors_add_in_quadrature():
    result = holohybrid.scaling(measured())
    assert result.converged
    assert result.fit is result.plain_fit
    assert result.c1.error == pytest.approx(np.hypot(result.c1.statistical, result.c1.systematic))
    assert result.c1.systematic == max(result.c1.sources.values()) > 0
    assert result.nu.error == pytest.approx(result.c1.error / result.c1.value**2)
    assert result.estimates["beta"].value == pytest.approx(0.25 / 0.8, rel=0.02)
    names, covariance = result.covariance
    assert names == ["Tc", "c1", "c2"]
    assert covariance[1, 1] == pytest.approx(result.c1.statistical**2)


@pytest.mark.parametrize("correction", [0.5, -2.0])
def test_the_systematic_error_covers_a_correction_that_misleads_the_plain_fit(correction):
    result = holohybrid.scaling(measured(1, correction))
    assert pulls(result.plain).max() > 5
    assert pulls(result.estimates).max() < 3
    assert result.c1.error < 0.05


def test_a_strong_correction_gives_up_its_exponent():
    L, T, A, dA = measured(2, noise=5e-4, sizes=(8, 12, 16, 32, 64, 128))
    A += 6 * L**-1.75 / np.cosh((T - 2) * L**0.8)
    result = holohybrid.scaling((L, T, A, dA), corrections=True)
    assert pulls(result.estimates, TRUTH | {"omega": 1.5}).max() < 3
    assert result.estimates["omega"].error < 0.2


def test_an_omega_that_the_data_leave_open_widens_the_errors():
    """On a straight F, a correction to the amplitude looks like a shift of Tc."""
    L, T, _, _ = measured()
    A = (8 + (T - 2) * L**0.8) * (1 + 2 / L) + 0.05 * np.random.default_rng(0).standard_normal(75)
    result = holohybrid.scaling((L, T, A, 0.05), fix={"c2": 0}, corrections=True)
    assert pulls(result.estimates, TRUTH | {"omega": 1}).max() < 3
    assert result.estimates["omega"].error > 0.2


def test_two_observables_share_Tc_and_c1():
    first, second = measured(3), measured(4, c2=-1.5)
    joint = holohybrid.scaling({"M": first, "chi": second}, plain=True)
    assert pulls(joint.estimates, TRUTH | {"c2_2": -1.5}).max() < 3
    alone = holohybrid.scaling(first, plain=True)
    assert joint.c1.error == pytest.approx(alone.c1.error / np.sqrt(2), rel=0.15)


def test_units_and_the_order_of_rows_do_not_matter():
    L, T, A, dA = measured()
    one = holohybrid.scaling((L, T, A, dA), plain=True)
    other = holohybrid.scaling((L[::-1], 5 - 1e-3 * T[::-1], -1e9 * A[::-1], 1e9 * dA[::-1]))
    assert other.c1.value == pytest.approx(one.c1.value, abs=0.3 * one.c1.error)
    assert other.Tc.statistical == pytest.approx(1e-3 * one.Tc.error, rel=0.1)
    inverted = holohybrid.scaling((L, 1 / T, A, dA), invert=True, plain=True)
    assert inverted.Tc.value == pytest.approx(one.Tc.value, abs=0.01 * one.Tc.error)


def test_fixed_values_bounds_and_cuts_are_obeyed():
    options = {"fix": {"Tc": 2}, "bounds": {"c1": (0.82, None)}, "window": (-1, 2)}
    result = holohybrid.scaling(measured(), smallest_L=32, plain=True, **options)
    assert (result.Tc.value, result.Tc.error) == (2, 0)
    assert 0.82 <= result.c1.value < 0.821
    assert any("c1 is within one error of a bound" in note for note in result.notes)
    table = result.table()
    inside = (table["L"] >= 32) & (table["X"] > -1) & (table["X"] < 2)
    assert (np.isfinite(table["fit"]) == inside).all()


def test_missing_or_small_error_bars_are_replaced_by_the_scatter():
    L, T, A, dA = measured(5)
    right = holohybrid.scaling((L, T, A, dA), plain=True).c1
    bare, small = holohybrid.scaling((L, T, A)), holohybrid.scaling((L, T, A, dA / 5))
    assert bare.converged
    assert bare.chi2_per_dof is None
    assert "the errors are too small" in small.failures[0]
    for result in (bare, small):
        assert result.c1.statistical == pytest.approx(right.error, rel=0.3)


def test_the_bootstrap_the_other_activation_and_a_gaussian_process_agree():
    result = holohybrid.scaling(measured(), plain=True, bootstrap=60)
    assert result.c1.bootstrap == pytest.approx(result.c1.error, rel=0.3)
    for options in ({"method": "gp"}, {"activation": "rational"}):
        other = holohybrid.scaling(measured(), plain=True, **options)
        assert other.c1.value == pytest.approx(result.c1.value, abs=0.5 * result.c1.error)
        assert other.c2.error == pytest.approx(result.c2.error, rel=0.15)


def test_dense_data_keep_their_precision():
    result = holohybrid.scaling(measured(points=10_000), plain=True)
    assert result.fit.points < 1000
    assert pulls(result.estimates).max() < 3
    sparse = holohybrid.scaling(measured(), plain=True)
    assert result.c1.error == pytest.approx(sparse.c1.error / 20, rel=0.15)


@pytest.mark.parametrize("columns", [3, 4])
def test_noise_does_not_pass_for_a_critical_point(columns):
    L, T, _, dA = measured()
    noise = 1 + dA * np.random.default_rng(0).standard_normal(len(L))
    assert not holohybrid.scaling((L, T, noise, dA)[:columns]).converged


def test_the_binder_experiment_with_the_default_and_with_the_papers_training():
    data = montecarlo.ising((8, 16, 32), sweeps=2000)
    result = holohybrid.scaling(data, fix={"c2": 0})
    assert pulls(result.estimates, montecarlo.ISING).max() < 3
    assert result.c1.error < 0.1
    paper = holohybrid.scaling(data, fix={"c2": 0}, preset="paper")
    assert len(paper.fit.history) == 10_000
    assert paper.c1.value == pytest.approx(result.c1.value, abs=0.05)
    assert paper.c1.systematic >= abs(paper.c1.value - result.c1.value)


def test_the_percolation_experiment():
    result = holohybrid.scaling(montecarlo.percolation((16, 32, 64), trials=500))
    assert pulls(result.estimates, montecarlo.PERCOLATION).max() < 3
    assert result.c1.error < 0.1


L, T, A, dA = measured()


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ((16 + 0 * L, T, A, dA), {}, "single size L = 16"),
        ((L, T + L, A, dA), {}, "do not overlap"),
        ((L, T + L, A, dA), {"fix": {"Tc": 0}}, "do not overlap"),
        ((L, T, A, dA * (np.arange(75) != 7)), {}, "index 7: the error is zero or negative"),
        ((L, T, A, -dA), {}, "zero or negative"),
        ((L, T, A[1:]), {}, "one shape"),
        ((L, T, 0 * A), {}, "does not vary"),
        ((L, T, A), {"fix": {"nu": 1}}, "no parameter 'nu'"),
        ((L, T, A), {"fix": TRUTH}, "nothing to fit"),
        ((L, T, A), {"bounds": {"c1": (2, 1)}}, "lower bound"),
        ((L, T, A), {"window": 0.1}, "inside the window"),
        ((L, T, A), {"smallest_L": 64}, "single size"),
        ((L, T, A), {"method": "gp", "corrections": True}, "without corrections"),
        (measured(points=700), {"method": "gp"}, "at most 2,000 points"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(InputError, match=message):
        holohybrid.scaling(data, **options)
