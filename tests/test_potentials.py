import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from holohybrid import InputError
from holohybrid.files.sources import read_model
from holohybrid.potentials.family import family
from holohybrid.potentials.formula import formula
from holohybrid.potentials.minima import about_next_minimum
from holohybrid.potentials.tabulated import from_table


@given(st.floats(0.6, 8), st.floats(5, 30))
def test_the_family_follows_from_its_superpotential(phi_M, phi_Q):
    V = family(phi_M, phi_Q)
    phi = np.linspace(0, V.phi_min, 50)
    W = -1.5 - phi**2 / 2 - phi**4 / (4 * phi_M**2) + phi**6 / phi_Q
    dW = -phi - phi**3 / phi_M**2 + 6 * phi**5 / phi_Q
    np.testing.assert_allclose(V(phi), dW**2 / 2 - 4 * W**2 / 3, rtol=1e-12)
    assert V(V.phi_min, 1) == 0
    assert V.delta == 3


@given(st.floats(2.05, 3.95))
def test_delta_comes_from_the_mass(delta):
    V = formula(f"-3*cosh(phi) + {delta * (delta - 4) / 2 + 1.5!r}*phi**2")
    assert V.delta == pytest.approx(delta, abs=1e-11)


def test_minima_match_the_reference(reference):
    for row in reference("transitions"):
        point = family(row["phiM"]).ir_fixed_point
        assert (point["phi"], point["V"]) == pytest.approx((row["phi_min"], row["V_min"]), rel=1e-9)


def test_the_true_vacuum_past_a_false_one_is_the_extremum_of_W():
    true_vacuum = about_next_minimum(family(0.55), 1.0).phi_min
    assert 1 + true_vacuum**2 / 0.55**2 - 0.6 * true_vacuum**4 == pytest.approx(0, abs=1e-10)


@pytest.mark.parametrize(
    "model",
    ["V=-3*cosh(phi)", "V(φ) = \N{MINUS SIGN}3·cosh(φ)", "V=-1.5*(e^phi + exp(-phi))", math.cosh],
)
def test_ways_to_give_one_potential_agree(model):
    V = read_model((lambda phi: -3 * model(phi)) if callable(model) else model)
    phi = np.linspace(0, 5, 21)
    np.testing.assert_allclose(V(phi), -3 * np.cosh(phi), rtol=1e-13)


def test_a_rounded_table_gives_delta_within_its_stated_error():
    phi = np.linspace(0, 1.6, 200)
    V = from_table(phi, family(1)(phi).round(6))
    assert 0 < V.delta_error < 1e-3
    assert abs(V.delta - 3) < 4 * V.delta_error


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("V=-3*cosh(phi", "cannot read the formula"),
        ("V=-3 cosh(phi)", "write products with"),
        ("V=__import__('os').getcwd()", "cannot use"),
        ("V=phi.real", "cannot use"),
        ("V=-3-x**2", "'x'"),
        ("V=-3+phi**2", "AdS maximum"),
        ("V=-3-3*phi**2", "AdS maximum"),
        ("V=-3-phi-phi**2", r"V'\(0\)"),
        ("V=-12*cosh(0.6*phi)", "Gubser"),
        ("V=log(phi)", "not finite"),
        ("V=" + "1+" * 2000 + "1", "limit"),
        ("phiM=0", "positive"),
        ("phiM=-1", "positive"),
        ("phiM=nan", "not a number"),
        ("phiM=one", "cannot read the model"),
        ("phiQ=3", "cannot read the model"),
        ("nowhere.csv", "no file"),
    ],
)
def test_bad_models_are_refused_with_the_cause(model, cause):
    with pytest.raises(InputError, match=cause):
        read_model(model)
