"""Tables as lattice papers print them: physical units, ratios and error bars."""

import numpy as np
import pytest

from holohybrid import InputError
from holohybrid.files.numbers import read_number
from holohybrid.files.sources import read_source

T = np.arange(130.0, 400, 15)
RATIO = (17 - 2.3e5 / T**2).round(3)  # s/T³
FM = 197.3269804  # MeV


@pytest.fixture
def read(tmp_path):
    def read(head, row, *columns, tail="", **options):
        rows = "".join(row.format(*cells) + "\n" for cells in zip(*columns, strict=True))
        (tmp_path / "eos.dat").write_text(f"{head}\n{rows}{tail}", "utf-8")
        return read_source(tmp_path / "eos.dat", **options)

    return read


@pytest.mark.parametrize(
    ("cell", "value", "error"),
    [
        ("2.77(20)", 2.77, 0.2),
        ("2.77(-20)(+39)", 2.77, 0.295),
        ("16.5(-0.9)(+3.0)", 16.5, 1.95),
        ("2.77(3)(4)", 2.77, 0.05),
        ("1.25(5)e-3", 1.25e-3, 5e-5),
        ("2,77±0,2", 2.77, 0.2),
    ],
)
def test_errors_beside_a_value(cell, value, error):
    assert read_number(cell)[:2] == pytest.approx((value, error))


@pytest.mark.parametrize(
    ("head", "row", "options"),
    [
        ("#T/MeV s/T^3 ds/T^3", "{} {} 0.2", {}),
        ("# A title\n#T[MeV] s/T^3", "{} {:.3f}(-100)(+300)", {}),
        ("T (MeV),s/T³,error", "{},{},0.2", {}),
        ("T [MeV]   s / T^3", "{} {} +- 0.2", {}),
        ("T\ts/T**3\ts_err", "{}\t{}\t0.2", {"units": "MeV"}),
        ("T[MeV] s/T^3 ds_low ds_high", "{} {} 0.1 0.3", {}),
        ("T[MeV],s/T^3,err+,err-", "{},{},0.3,-0.1", {}),
        ("T[MeV] s/T^3 stat sys", "{} {} 0.12 0.16", {}),
        ("T[MeV],s/T^3,stat_err,sys_err", "{},{},0.12,0.16", {}),
        ("T[MeV],s/T^3,+/-", "{},{},0.2", {}),
        ("", "{} 7 {} 0.2", {"columns": "T[MeV],-,s/T^3,ds"}),
        ("", "{} 7 {} 0.2", {"columns": "T=1,s/T^3=3,ds=4", "units": "MeV"}),
    ],
)
def test_a_lattice_table_reads_the_same_however_it_is_headed(read, head, row, options):
    data = read(head, row, T, RATIO, **options)
    assert data.unit == "MeV"
    assert f"Read {len(T)} rows" in data.reading
    np.testing.assert_allclose([data.T, data.S, data.errors.log_S], [T, RATIO * T**3, 0.2 / RATIO])


@pytest.mark.parametrize(
    ("head", "units", "unit", "T_unit", "S_unit"),
    [
        ("T[GeV] s[GeV^3]", None, "GeV", 1000, 1000),
        ("T[MeV] s[fm^-3]", None, "MeV", 1, FM),
        ("T s", "GeV,fm^-3", "GeV", 1000, FM),
        ("T/Tc s/Tc^3", None, "T_c", 155, 155),
    ],
)
def test_densities_come_out_in_the_unit_of_T(read, head, units, unit, T_unit, S_unit):
    data = read(head, "{} {}", T / T_unit, RATIO * (T / S_unit) ** 3, units=units)
    assert (data.unit, data.errors) == (unit, None)
    np.testing.assert_allclose([data.T * T_unit, data.S / data.T**3], [T, RATIO])


def test_the_errors_of_the_speed_of_sound_are_those_of_the_slope(read):
    data = read("T[MeV] s/T^3 cs2", "{} {:.2f}(20) 0.25(1)", T, RATIO)
    np.testing.assert_allclose(data.errors.slope, 0.01 / 0.25**2)


def test_a_covariance_or_a_correlation_matrix_is_for_the_column_as_written(read, tmp_path):
    correlation = 0.9 ** np.abs(np.subtract.outer(T, T) / 15)
    np.savetxt(tmp_path / "matrix.txt", correlation)
    for matrix in (tmp_path / "matrix.txt", 0.04 * correlation):
        data = read("T[MeV] s/T^3 ds", "{} {} 0.2", T, RATIO, covariance=matrix)
        np.testing.assert_allclose(
            data.errors.covariance, 0.04 * correlation / np.outer(RATIO, RATIO)
        )


def test_one_pressure_in_its_column_anchors_the_trace_anomaly(read):
    """p/T⁴ = 4 - b/T² has I/T⁴ = 2b/T² and s/T³ = 16 - 2b/T²."""
    b = 6e4
    first = [4 - b / T[0] ** 2] + [""] * (len(T) - 1)
    data = read("T[MeV],I/T^4,p/T^4", "{},{},{}", T, 2 * b / T**2, first)
    np.testing.assert_allclose(data.S / T**3, 16 - 2 * b / T**2, rtol=1e-7)
    assert "p is that of line 2" in data.reading


def test_repeated_rows_count_once_and_are_named(read):
    data = read("T[MeV] s/T^3", "{} {}", T, RATIO, tail=f"{T[3]} {RATIO[3]}\n")
    assert len(data) == len(T)
    assert "repeated rows count once (line 20)" in data.reading


def test_arrays_take_errors_and_units():
    data = read_source((T, RATIO * T**3, 0.2 * T**3), units="MeV")
    assert data.unit == "MeV"
    np.testing.assert_allclose(data.errors.log_S, 0.2 / RATIO)


@pytest.mark.parametrize(
    ("head", "tail", "options", "cause"),
    [
        ("T s/T^3", "", {}, "no unit: give --units"),
        ("", "", {}, "--columns T,s/T"),
        ("T[MeV] s/T^3", "", {"units": "GeV"}, "contradicts the column"),
        ("T[MeV] s/T^3", "", {"units": "kelvin"}, "--units has 'kelvin'"),
        ("T[MeV] s/T^3", "", {"columns": "T,chi"}, "--columns has 'chi'"),
        ("T[MeV] s/T^3", "", {"pressure": "130:0.4"}, "only for a table that has e or I"),
        ("T[MeV] s/T^3", "", {"covariance": np.eye(3)}, "3 by 3, but the table has 18 rows"),
        ("T[MeV] s/T^3", "", {"covariance": 2 * np.eye(18) - 1}, "negative eigenvalue"),
        ("T[MeV] s/T^3", "400 15.5(2)", {}, "line 2: the error of s/T.3 must be positive"),
        ("T[MeV] s/T^3", "-0.18`32.3+0``33.1*I 2", {}, "line 20: .* is complex"),
        ("T[MeV] s/T^3", "(400+1j) 2", {}, "line 20: .* is complex"),
        ("phi V", "400 nan", {}, "line 20: phi or V has no finite value"),
    ],
)
def test_what_is_unclear_or_wrong_is_refused(read, head, tail, options, cause):
    with pytest.raises(InputError, match=cause):
        read(head, "{} {}", T, RATIO, tail=tail, **options)


def test_options_for_tables_are_not_ignored_with_a_model():
    with pytest.raises(InputError, match="--units applies only to a table"):
        read_source("phiM=1", units="MeV")
