"""The example files give what they were made from, and ordinary mistakes get a useful answer."""

from pathlib import Path

import numpy as np
import pytest

import holohybrid
from holohybrid.files.sources import read_source

EXAMPLES = Path(__file__).parents[1] / "examples"
TRUTH = "V=-3-1.5*phi^2-0.2*phi^4+0.01*phi^6"


@pytest.fixture(scope="module")
def rows():
    data = read_source(EXAMPLES / "eos.csv")
    return data.T, data.S, data.S * data.errors.log_S


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return folder, holohybrid.inverse(EXAMPLES / "eos.csv", method="shoot", out=folder)


def test_the_bands_of_the_example_hold_its_theory(run):
    _, result = run
    V, (low, high) = read_source(TRUTH)(result.phi), result.V_band
    assert ((low - 1e-12 <= V) & (high + 1e-12 >= V)).all()
    bands = result.bands
    for true, (low, high) in (
        (1095.9, bands.Lambda),
        (0.2, bands.N),
        (155, bands.transitions[0]["T_c"]),
    ):
        assert low < true < high
    assert "--units" not in str(result)


def test_an_export_says_how_poorly_its_scale_is_known(run):
    folder, result = run
    low, high = result.bands.Lambda
    assert f"Lambda in [{low:.4g}, {high:.4g}]" in holohybrid.export(folder, format="c").text


def test_a_validation_and_the_tables_show_themselves(run):
    folder, result = run
    verdict = holohybrid.validate(folder)
    assert "converged       yes" in repr(verdict)
    errors = verdict.plot().axes[0].lines[0].get_ydata()
    assert errors.max() == pytest.approx(verdict.curve_error_max)
    for table in result.states, result.bands, holohybrid.direct(TRUTH).profile(1.0):
        assert 10 < len(repr(table).splitlines()) < 13


def test_the_ising_example_gives_onsager_s_exponents_and_says_whose_they_are():
    result = holohybrid.scaling(EXAMPLES / "ising.csv")
    for name, exact in {"Tc": 2.269185, "nu": 1, "beta": 0.125, "gamma_2": 1.75}.items():
        assert abs(result.estimates[name].value - exact) < 2 * result.estimates[name].error
    assert "if chi is a susceptibility" in str(result)
    assert [note[-12:] for note in result.notes if "--fix" in note] == ["--fix c2_3=0"]


def test_a_spreadsheet_s_windows_encoding_is_refused_with_the_remedy(tmp_path):
    text = (EXAMPLES / "eos.csv").read_text("utf-8").replace("\n", "\r\n")
    (tmp_path / "eos.csv").write_bytes(text.encode("cp1252"))
    with pytest.raises(holohybrid.InputError, match="save the table as CSV"):
        read_source(tmp_path / "eos.csv")


def test_a_forgotten_unit_is_asked_for(rows):
    T, S, dS = rows
    with pytest.raises(holohybrid.InputError, match="give --units"):
        holohybrid.inverse((T / 1e3, S / 1e9, dS / 1e9), method="shoot")


def test_errors_in_another_unit_are_set_aside(rows):
    T, S, dS = rows
    right, wrong = (
        holohybrid.inverse((T, S, e), units="MeV", method="shoot") for e in (dS, dS / T**3)
    )
    assert "far too small" in str(wrong)
    assert np.allclose(wrong.bands.observables["cs2"], right.bands.observables["cs2"], atol=0.01)


def test_the_pressure_in_place_of_the_entropy_gets_a_message():
    states = holohybrid.direct("phiM=5", points=60).states
    cool = states.T < 2
    with pytest.raises(holohybrid.SolverError, match="check how the columns were read"):
        holohybrid.inverse((states.T[cool], states.P[cool]), method="shoot")


def test_a_slipped_decimal_point_is_named(rows):
    T, S, dS = rows
    S = S * np.where(np.arange(len(S)) == 20, 10, 1)
    result = holohybrid.inverse((T, S, dS), units="MeV", method="shoot")
    assert result.outlier_lines == [21] or "Line 21 " in str(result)


def test_a_formula_takes_values_for_its_names():
    named = read_source("V = -3 - 1.5*phi^2 - a*phi^4 + b*phi^6 a=0.2, b = 1e-2")
    assert named(2.0) == read_source(TRUTH)(2.0)
    for values, cause in ("g=1:2:3", "sweep"), ("g=1 g=2", "two values"), ("h=1", "no parameter"):
        with pytest.raises(holohybrid.InputError, match=cause):
            read_source(f"V=-3*cosh(g*phi) {values}")


def test_a_theory_without_a_transition_says_so():
    assert "transition      none found" in str(holohybrid.direct("V=-3*cosh(phi)"))


def test_an_error_column_is_used_or_asked_about(rows, tmp_path):
    T, S, dS = rows
    np.savetxt(
        tmp_path / "a.csv",
        np.c_[T, S, dS],
        delimiter=",",
        header="T[MeV],S,± error",
        encoding="utf-8",
    )
    assert np.allclose(read_source(tmp_path / "a.csv").errors.log_S, dS / S)
    np.savetxt(tmp_path / "b.csv", np.c_[dS, S, T], delimiter=",", header="error,S,T[MeV]")
    with pytest.raises(holohybrid.InputError, match="'error' follows no known quantity"):
        read_source(tmp_path / "b.csv")
