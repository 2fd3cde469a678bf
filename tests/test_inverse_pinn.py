"""Reconstructions by the network. They are given arrays of T and S, and so cannot see V."""

import json

import numpy as np
import pytest

from holohybrid import InputError, inverse, validate
from holohybrid.potentials.family import family


def rms_error(V, true):
    phi = np.linspace(0, true.phi_min, 400)
    return np.sqrt(np.mean((V(phi) / true(phi) - 1) ** 2))


@pytest.fixture(scope="module")
def run(rows_of, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pinn")
    return inverse(rows_of("phiM=1"), out=folder), folder


def test_the_network_alone_and_the_refined_fit_meet_their_targets(run):
    result, true = run[0], family(1)
    assert result.fits["network"].converged
    assert rms_error(result.fits["network"].V, true) < 2e-4
    assert result.converged
    np.testing.assert_allclose(result.V, true(result.phi), rtol=1e-6)
    assert result.transitions[0].T_c == pytest.approx(0.39589441448, rel=1e-6)
    assert result.potential.ir_fixed_point["degrees_of_freedom"] == pytest.approx(0.160872453)


def test_the_piecewise_form_matches_the_network(run):
    fit = run[0].fits["network"]
    phi = np.linspace(0, fit.whole.phi_max, 1000)
    np.testing.assert_allclose(fit.whole(phi), fit.V(phi), rtol=1e-12)


def test_the_run_folder_is_whole_and_validates(run):
    folder = run[1]
    summary = json.loads((folder / "summary.json").read_text())
    assert (summary["converged"], summary["delta"]) == (True, pytest.approx(3))
    assert summary["network"]["delta_T"]["rms"] < 1e-3
    assert summary["refined"]["delta_V"] is None
    assert summary["settings"]["seed"] == 0
    assert "torch" in summary["versions"]
    for name in ("potential.csv", "potential_pinn.csv"):
        table = np.genfromtxt(folder / name, delimiter=",", names=True)
        assert len(table) >= 400
        np.testing.assert_allclose(table["V"], family(1)(table["phi"]), rtol=1e-3)
    assert (folder / "report.png").read_bytes().startswith(b"\x89PNG")
    assert validate(folder).curve_error_rms < 1e-7


def test_starting_from_a_neighbouring_theory_beats_a_random_start(run, rows_of):
    options = {"source": rows_of("phiM=0.97"), "refine": False, "epochs": 10}
    warm, cold = inverse(start_from=run[1], **options), inverse(**options)
    assert warm.best.validation.rms < cold.best.validation.rms / 10
    with pytest.raises(InputError, match="same preset"):
        inverse(start_from=run[1], preset="paper", **options)


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_the_seed_decides_the_result(rows_of, preset):
    def V(seed, **options):
        result = inverse(
            rows_of("phiM=5"), preset=preset, refine=False, epochs=3, seed=seed, **options
        )
        return result.best.V(np.linspace(0, 1, 9)).tolist()

    assert V(1) == V(1)
    assert V(1) != V(2)
    assert V(1) != V(1, localize=False)


def test_another_delta_is_noticed_by_the_network_alone():
    result = inverse("V=-3-1.875*phi**2-phi**4+0.4*phi**6", refine=False, epochs=40)
    assert result.delta == pytest.approx(2.5, abs=1e-4)
    assert result.summary()["network"]["delta_V"]["rms"] < 1e-3
    assert any("contradict Delta = 3" in note for note in result.notes)
