"""The Julia engine, through the real juliacall and solver packages."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal, localcontext
from pathlib import Path

import mpmath
import numpy as np
import pytest

import holohybrid
from holohybrid.engines import builtin, choose
from holohybrid.engines.branes import Outcome
from holohybrid.engines.julia import installation, process, setup
from holohybrid.engines.julia.reference import reference_table
from holohybrid.errors import InputError
from holohybrid.files.runs import load_potential, save_potential
from holohybrid.potentials.approximation import approximate
from holohybrid.potentials.family import family
from holohybrid.potentials.formula import formula
from holohybrid.thermo.curve import trace

HOME = installation.home()
GUBSER_NELLORE = "-3*cosh(1.212*phi) + 2.06*phi**2"

pytestmark = pytest.mark.skipif(
    not installation.is_ready(), reason="Julia is not set up; run `holohybrid setup-julia`"
)
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and fork")


@pytest.fixture(scope="module", autouse=True)
def _stop_worker():
    yield
    process.stop()


@pytest.fixture
def julia(monkeypatch):
    monkeypatch.setenv(installation.HOME_VARIABLE, str(HOME))
    return choose("auto")


def table(name):
    return np.genfromtxt(Path(__file__).parent / "reference" / name, delimiter=",", names=True)


def assert_same(ours, theirs, tolerance):
    np.testing.assert_array_equal(ours.outcome, theirs.outcome)
    np.testing.assert_allclose([ours.T, ours.S], [theirs.T, theirs.S], rtol=tolerance)


def test_status(julia):
    status = setup.status()
    assert julia.NAME == "julia"
    assert status.ready
    assert status.threads >= 1
    assert status.detail == julia.describe()
    assert setup.set_up() == status


@pytest.mark.parametrize("phi_M", [5, 1.08, 1, 0.8, 0.7, 0.6])
def test_reference_tables(julia, phi_M):
    known = table(f"phiM_{phi_M}.csv")
    assert known["gap"].min() == 1e-10
    branes = julia.branes(family(phi_M), known["phi_H"], gap=known["gap"])
    np.testing.assert_allclose([branes.T, branes.S], [known["T"], known["S"]], rtol=1e-11)


@pytest.mark.parametrize(
    ("name", "V"),
    [
        ("phiM_0.59", family(0.59)),
        ("phiM_0.55", family(0.55)),
        ("gubser_nellore", formula(GUBSER_NELLORE)),
    ],
)
def test_reference_tables_without_gaps(julia, name, V):
    known = table(f"{name}.csv")
    branes = julia.branes(V, known["phi_H"])
    np.testing.assert_array_equal(branes.ok, np.isfinite(known["T"]))
    # These tables round phi_H to 16 digits, which near the minimum is most of the gap's error.
    allowed = 1e-11 + 1e-15 / np.abs((V.phi_min or np.inf) - known["phi_H"])
    assert not (np.abs([branes.T / known["T"] - 1, branes.S / known["S"] - 1]) > allowed).any()


@pytest.mark.parametrize("seed", range(20))
def test_random_potentials_match_the_builtin_engine(julia, seed):
    low, high = (2.2, -0.5, -1, 0.01), (3.9, 0.5, 0.3, 0.2)
    delta, c3, c4, c6 = np.random.default_rng(seed).uniform(low, high)
    V = formula(f"-3 + {delta * (delta - 4) / 2}*phi² + {c3}*phi³ + {c4}*phi⁴ + {c6}*phi**6")
    phi_H = np.linspace(0.01, 1.5, 60) * V.phi_min
    assert_same(julia.branes(V, phi_H), builtin.branes(V, phi_H, tolerance=1e-13), 1e-10)


def test_outcomes_match_the_builtin_engine(julia):
    seen = set()
    phi_H = [-1, np.nan, 1e-120, *np.linspace(0, 6, 90), 99]
    for V in (family(1), family(0.55), formula("-3 - 1.9*phi² - 5*phi³ + phi**6")):
        ours = julia.branes(V, phi_H)
        assert_same(ours, builtin.branes(V, phi_H), 1e-8)
        seen |= set(ours.outcome)
    assert seen == set(Outcome) - {Outcome.STEP_LIMIT}
    assert julia.branes(formula("-3 - 1e-5*phi²"), 0.1).outcome == Outcome.STEP_LIMIT
    assert julia.branes(family(1), []).T.shape == (0,)
    with pytest.raises(InputError, match="tolerance"):
        julia.branes(family(1), 1, tolerance=0)


def test_a_network_is_solved_from_its_folder(julia, tmp_path):
    import torch

    from holohybrid.reconstruct.pinn.potential import FastPotential

    form = FastPotential(localize=True, delta=3.0, phi_range=1.5)
    weights = form.random(torch.Generator().manual_seed(0))

    def network(phi):
        return form(weights, torch.from_numpy(phi.astype(float))).numpy()

    save_potential(tmp_path, approximate(network, 1.7, 3.0))
    V, phi = load_potential(tmp_path), np.linspace(0.01, 1.5, 200)
    np.testing.assert_allclose(V(phi), network(phi), rtol=1e-12)
    assert_same(julia.branes(V, phi), builtin.branes(V, phi), 1e-10)


def test_a_curve_matches_the_builtin_engine(julia):
    ours, theirs = trace(family(0.7), engine=julia), trace(family(0.7))
    np.testing.assert_allclose(ours.cs2(ours.grid()), theirs.cs2(ours.grid()), atol=1e-7, rtol=1e-5)


@pytest.mark.parametrize(("V", "phi_H"), [(family(1), 1.5), (formula(GUBSER_NELLORE), 8)])
def test_profiles_match_the_builtin_engine(julia, V, phi_H):
    ours, theirs = julia.profile(V, phi_H), builtin.profile(V, phi_H)
    for name in ("u", "A", "Sigma", "phi"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-8, atol=1e-10)
    with pytest.raises(InputError, match="no profile at phi_H = 99: phi_H lies outside"):
        julia.profile(V, 99)


def decimal_brane(phi_M, phi_H):
    """T and S to about 28 digits, by extrapolated midpoint steps in the plain variables."""

    def potential(phi):
        W = -(6 + 2 * phi**2 + phi**4 / phi_M**2) / 4 + phi**6 / 10
        dW = -phi - phi**3 / phi_M**2 + 6 * phi**5 / 10
        d2W = -1 - 3 * phi**2 / phi_M**2 + 3 * phi**4
        return dW**2 / 2 - 4 * W**2 / 3, dW * (d2W - 8 * W / 3)

    def rates(state):
        phi, X, q, _ = state
        V, dV = potential(phi)
        return np.array([X, (dV + 4 * V * X / 3) / q, -(4 * V + q * (12 + 2 * X * X)) / 3, X * X])

    (V_H, dV), a = potential(phi_H), Decimal("1e-16")
    X = -3 * dV / (4 * V_H)
    state = np.array([phi_H + a * X, X, -4 * V_H * a / 3, a * X * X])
    while a < 35:
        h, rows = min(a / 6, Decimal("0.1")), []
        for n in range(1, 13):
            before, now = state, state + rates(state) * (h / (2 * n))
            for _ in range(2 * n - 1):
                before, now = now, before + rates(now) * (h / n)
            rows.append(now)
        for k in range(1, 12):
            for i in range(11, k - 1, -1):
                ratio = Decimal(i + 1) / (i + 1 - k)
                rows[i] = rows[i] + (rows[i] - rows[i - 1]) / (ratio**2 - 1)
        state, a = rows[-1], a + h
    source, pi = state[0] * a.exp(), Decimal(mpmath.nstr(mpmath.pi(dps=50), 50))
    return -V_H * (-2 * state[3] / 3).exp() / (3 * pi * source), pi / source**3


def test_25_digits_against_an_independent_integration(julia):
    W, dW = "(-3/2 - phi²/2 - phi⁴/(4*1.08²) + 0.1*phi**6)", "(-phi - phi³/1.08² + 0.6*phi**5)"
    with localcontext(prec=50):
        exact = decimal_brane(Decimal("1.08"), Decimal("1.3"))
        for V in (family(1.08), formula(f"{dW}²/2 - 4*{W}²/3")):
            columns = reference_table(V, [1.3, "99"])
            assert columns["outcome"] == ["OK", "OUTSIDE_POTENTIAL"]
            assert columns["T"][1] == "nan"
            assert float(columns["error"][0]) <= 1e-25
            for name, value in zip("TS", exact, strict=True):
                assert Decimal(columns[name][0]) == Decimal(f"{value:.24e}")


def test_25_digits_without_a_minimum(julia):
    known = table("gubser_nellore.csv")[::13]
    columns = reference_table(formula(GUBSER_NELLORE), known["phi_H"])
    assert max(map(float, columns["error"])) <= 1e-25
    for name in "TS":
        np.testing.assert_allclose(np.array(columns[name], float), known[name], rtol=1e-14)


def test_a_formula_that_is_not_exact_enough_is_refused(julia):
    with pytest.raises(InputError, match=r"V\(0\) = -3"):
        reference_table(formula("-3.000000000001*cosh(phi)"), [1])
    with pytest.raises(InputError, match="digits"):
        reference_table(family(1), [1], digits=51)


def test_calls_from_several_threads(julia):
    V, grids = family(1), np.linspace(0.1, 1.5, 16 * 500).reshape(16, -1)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda grid: julia.branes(V, grid).S, grids))
    np.testing.assert_array_equal(np.ravel(together), julia.branes(V, grids).S)


PRELUDE = """
from holohybrid.engines import choose
from holohybrid.engines.julia import process
from holohybrid.potentials.family import family
julia, V = choose("julia"), family(1)
def solve(): print(f"{julia.branes(V, [1.2] * 100).T[-1]:.10f}", flush=True)
"""
T_AT_1_2 = "0.3996612001"


def python(code, **options):
    variables = os.environ | {"JULIA_NUM_THREADS": "2"}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", code], env=variables, **streams, **options)


@pytest.mark.parametrize(
    "code",
    [
        f"import torch, ssl, numba\n{PRELUDE}\nsolve(); torch.ones(9).sum(); solve()",
        f"{PRELUDE}\nsolve(); import torch, ssl, numba; torch.ones(9).sum(); solve()",
        f"{PRELUDE}\nimport sys; solve(); assert 'numba' not in sys.modules; solve()",
        pytest.param(
            f"{PRELUDE}\nimport os\nif os.fork(): os.wait()\nsolve()", marks=posix, id="fork"
        ),
    ],
    ids=["torch first", "torch last", "no numba", None],
)
def test_start_up(julia, code):
    with python(code) as child:
        assert child.communicate(timeout=120) == (f"{T_AT_1_2}\n" * 2, "")
    assert child.returncode == 0


LONG_SOLVE = "solve(); print(process.start().pid, flush=True); julia.branes(V, [1.5] * 3_000_000)"


@posix
def test_ctrl_c_stops_a_solve_and_the_next_one_works(julia):
    handler = "except KeyboardInterrupt: print('stop', flush=True); solve()"
    code = f"{PRELUDE}\ntry: {LONG_SOLVE}\n{handler}"
    with python(code, start_new_session=True) as child:
        child.stdout.readline()
        worker = int(child.stdout.readline())
        time.sleep(2)
        os.killpg(child.pid, signal.SIGINT)  # as a terminal does
        sent = time.monotonic()
        assert child.stdout.readline() == "stop\n"
        assert time.monotonic() - sent < 2
        assert child.communicate(timeout=120) == (f"{T_AT_1_2}\n", "")
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_the_worker_does_not_outlive_a_killed_caller(julia):
    with python(f"{PRELUDE}\n{LONG_SOLVE}") as child:
        assert child.stdout.readline() == f"{T_AT_1_2}\n"
        time.sleep(2)
        child.kill()
        child.communicate(timeout=5)  # the worker shares stderr, which closes only when it ends


def test_julia_serves_the_jobs_and_validates_a_run_made_without_it(julia, tmp_path):
    holohybrid.inverse("phiM=5", method="shoot", engine="builtin", out=tmp_path)
    verdict = holohybrid.validate(tmp_path)
    assert verdict.engine.startswith("Julia")
    assert verdict.curve_error_max < 1e-7
    result = holohybrid.direct("phiM=0.55", phi_H=["0.5"], digits=25)
    assert result.summary()["engine"] == "julia"
    assert result.transitions[0].T_c == pytest.approx(0.512653, abs=1e-6)
    assert float(result.reference["T"][0]) == pytest.approx(result.states.T[0], rel=1e-11)
