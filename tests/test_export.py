"""Loading a run, and its exported functions, run by the real compilers."""

import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import holohybrid
from holohybrid import InputError
from holohybrid.files.tables import write_table

SAVED_RUN = Path(__file__).parent / "saved_run"
ORDERS = range(4)


@pytest.fixture(scope="module")
def cosh_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "run"
    holohybrid.direct("V=-3*cosh(1.212*phi)+2.06*phi**2", points=20, out=folder)
    return folder


@pytest.fixture
def edited(tmp_path):
    def edit(**changes):
        folder = shutil.copytree(SAVED_RUN, tmp_path / "run")
        summary = json.loads((folder / "summary.json").read_text())
        (folder / "summary.json").write_text(json.dumps(summary | changes))
        return folder

    return edit


def table(run, **options):
    lines = holohybrid.export(run, **options).text.splitlines()
    return np.genfromtxt(lines, delimiter=",", names=True)


def run_python(path, phi):
    code = runpy.run_path(path)
    return [code["V"](phi), code["dV"](phi), code["d2V"](phi), code["V"](phi, 3)]


def run_c(path, phi):
    main, program = path.with_name("main.c"), path.with_name("program")
    main.write_text(
        f'#include <stdio.h>\n#include "{path.name}"\nint main(void) {{ double x;\n'
        'while (scanf("%lf", &x) == 1)\n'
        'printf("%.17g %.17g %.17g %.17g\\n", V(x), dV(x), d2V(x), V_derivative(x, 3)); }\n'
    )
    flags = ["-std=c99", "-O2", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run([installed("gcc"), *flags, main, "-o", program], check=True)
    return piped([program], phi)


def run_julia(path, phi):
    row = "println(join((V(x), dV(x), d2V(x), V(x, 3)), ' '))"
    loop = f"for x in parse.(Float64, readlines()) {row} end"
    return piped([installed("julia"), "--startup-file=no", "-O0", "-L", path, "-e", loop], phi)


def installed(name):
    return shutil.which(name) or pytest.skip(f"there is no {name} on the PATH")


def piped(command, phi):
    text = "\n".join(map(str, phi.tolist()))
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    return np.loadtxt(done.stdout.splitlines()).T


@pytest.mark.parametrize(("suffix", "run"), [("py", run_python), ("c", run_c), ("jl", run_julia)])
@pytest.mark.parametrize(
    "options", [{}, {"normalisation": "gubser-nellore", "outside": "quadratic"}], ids=["ours", "GN"]
)
def test_an_exported_function_is_the_loaded_one(tmp_path, suffix, run, options):
    result = holohybrid.export(SAVED_RUN, out=tmp_path / f"V.{suffix}", **options)
    V = holohybrid.load(SAVED_RUN, **options)
    phi = np.concatenate([np.linspace(-0.5, 3.5, 201), V.function.breaks, V.domain, [np.nan]])
    expected = [V(phi, n) for n in ORDERS]
    np.testing.assert_allclose(run(result.path, phi), expected, rtol=1e-13, atol=1e-13)


def test_the_mathematica_file_has_every_digit():
    text = holohybrid.export(SAVED_RUN, format="mathematica").text
    numbers = [float(f"{a}e{b}") for a, b in re.findall(r"(-?[\d.]+)`\*\^(-?\d+)", text)]
    assert numbers == np.concatenate(holohybrid.load(SAVED_RUN).function.pieces, axis=None).tolist()


def test_gubser_and_nellores_normalisation_gives_their_formula(cosh_run):
    V = holohybrid.load(cosh_run, normalisation="gubser-nellore")
    phi, g = np.linspace(0, 20, 101), 0.606
    np.testing.assert_allclose(V(phi), -12 * np.cosh(g * phi) + 2.06 * phi**2, rtol=1e-13)
    np.testing.assert_allclose(V(phi, 1), -12 * g * np.sinh(g * phi) + 4.12 * phi, atol=1e-7)
    np.testing.assert_allclose(V(phi, 2), -12 * g**2 * np.cosh(g * phi) + 4.12, rtol=1e-9)
    assert V(0, 2) == pytest.approx(V.delta * (V.delta - 4))
    assert (V.converged, V.horizons, V.phi_min, V.has_band) == (None, None, None, False)


def test_the_solver_gets_the_same_theory_from_either_normalisation_or_the_table(tmp_path):
    V = holohybrid.load(SAVED_RUN, normalisation="gubser-nellore", outside="quadratic")
    written = holohybrid.export(SAVED_RUN, out=tmp_path / "V.csv").path
    for model in (V, written):
        T_c = holohybrid.direct(model).transitions[0].T_c
        assert T_c == pytest.approx(V.summary["transitions"][0]["T_c"], rel=1e-7)


def test_the_table_of_a_given_potential_goes_past_a_false_vacuum(tmp_path):
    holohybrid.direct("phiM=0.55", phi_H=[0.5], out=tmp_path)
    rows = table(tmp_path)
    assert (rows["V"] < 0).all()
    assert np.sum(np.diff(np.sign(rows["dV_dphi"][1:])) > 0) == 2


def test_outside_its_domain_V_is_nan_unless_it_is_continued():
    V, wide = (holohybrid.load(SAVED_RUN, outside=outside) for outside in ("nan", "quadratic"))
    end = V.domain[1]
    assert np.isnan(V([-1e-9, end + 1e-9])).all()
    assert isinstance(V(end), float)
    for n in range(3):
        assert wide([-1e-9, end + 1e-9], n) == pytest.approx(V([0, end], n), abs=1e-6)
    assert wide([-0.1, end + 0.1]) == pytest.approx([-3.015, V(end) + V(end, 2) * 0.005])


def test_the_band_range_and_scale_follow_the_normalisation(edited):
    run = edited(units={"T": "MeV", "Lambda": 400, "N": 0.25}, undetermined=[[1.0, 1.25]])
    ours = holohybrid.load(run)
    with pytest.raises(InputError, match="no band"):
        ours.band(1)
    phi = ours.grid(501)
    band = {"V_low": ours(phi) - 0.02 * phi, "V_high": ours(phi) + 0.01 * phi}
    write_table(run / "potential.csv", {"phi": phi, "V": ours(phi)} | band)

    V = holohybrid.load(run, normalisation="gubser-nellore")
    assert V.band(2) == pytest.approx((4 * ours(1) - 0.08, 4 * ours(1) + 0.04))
    assert np.isnan(V.band(4)).all()
    assert V.horizons == pytest.approx(2 * np.array(ours.horizons))
    assert "Lambda = 400 MeV, N = 0.25, so kappa^2 = 8" in str(V)
    assert "95% band" in V.plot().axes[0].get_legend_handles_labels()[1]
    rows = table(run, normalisation="gubser-nellore", points=50)
    np.testing.assert_allclose(rows["V_high"] - rows["V"], 0.02 * rows["phi"], atol=1e-13)
    np.testing.assert_array_equal(rows["undetermined"], (rows["phi"] > 2) & (rows["phi"] < 2.5))
    assert rows["within_data"].tolist() == [0] + [1] * 48 + [0]


def test_a_failed_fit_travels_only_on_request_and_is_marked(edited):
    run = edited(converged=False)
    for job in (holohybrid.load, holohybrid.export):
        with pytest.raises(InputError, match="did not converge"):
            job(run)
    assert "NOT converge" in holohybrid.export(run, format="c", allow_unconverged=True).text
    assert table(run, allow_unconverged=True)["undetermined"].all()


def test_no_words_of_a_run_reach_the_code(edited):
    result = holohybrid.export(edited(source="my data", notes=["my note"]), format="python")
    assert "my " not in result.text
    assert "my note" in str(result)


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({"horizons": [1]}, {}, "summary.json is damaged"),
        ({"units": {"T": "furlong", "Lambda": 1, "N": 1}}, {}, "summary.json is damaged"),
        ({}, {"format": "fortran"}, "give --format"),
        ({}, {"out": "V.txt"}, "give --format"),
        ({}, {"out": "V.c", "format": "julia"}, "contradicts the suffix"),
        ({}, {"out": "run/summary.json", "format": "c"}, "File exists"),
        ({}, {"points": 1}, "between 2 and"),
        ({}, {"format": "c", "points": 10}, "only for a table"),
        ({}, {"outside": "quadratic"}, "only for a function"),
        ({}, {"normalisation": "mine"}, "holohybrid or gubser-nellore"),
    ],
)
def test_bad_requests_are_refused(edited, tmp_path, monkeypatch, changes, options, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=cause):
        holohybrid.export(edited(**changes), **options)


def test_the_command_keeps_its_remarks_off_the_exported_text():
    command = [sys.executable, "-m", "holohybrid", "export", SAVED_RUN, "--format", "julia"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == holohybrid.export(SAVED_RUN, format="julia").text
    assert "elsewhere V is extrapolated" in done.stderr
