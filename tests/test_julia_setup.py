"""Choosing an engine and setting Julia up, on a machine that has neither Julia nor a network."""

import socket
import subprocess
import sys
import time
from decimal import Decimal

import numpy as np
import pytest

from holohybrid.engines import choose
from holohybrid.engines.julia import installation, setup
from holohybrid.engines.julia.installation import Installation, JuliaError
from holohybrid.engines.julia.reference import reference_table
from holohybrid.errors import InputError
from holohybrid.files.runs import POTENTIAL, load_potential, save_potential
from holohybrid.potentials.callables import from_function
from holohybrid.potentials.family import family
from holohybrid.potentials.formula import formula


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv(installation.HOME_VARIABLE, str(tmp_path / "home"))
    return tmp_path / "home"


def test_auto_is_builtin_and_julia_never_falls_back():
    assert choose("auto").NAME == choose("builtin").NAME == "builtin"
    assert "Numba" in choose().describe()
    with pytest.raises(InputError, match="not set up; run `holohybrid setup-julia`"):
        choose("julia")
    with pytest.raises(InputError, match="auto, julia or builtin"):
        choose("Julia")
    assert not setup.status().ready


def test_deciding_loads_nothing_heavy(home):
    code = (
        "import sys, holohybrid.engines.julia.setup; holohybrid.engines.choose();"
        "print(*{'juliacall', 'juliapkg', 'numba', 'torch'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
    assert not home.exists()


@pytest.mark.parametrize(
    ("executable", "made_for", "problem"),
    [(sys.executable, ["0.0"], "another version"), ("missing", installation.identity(), "is gone")],
)
def test_a_stale_set_up_is_not_used(home, executable, made_for, problem):
    home.mkdir()
    Installation(executable, executable, None, {}, made_for).save()
    assert choose().NAME == "builtin"
    assert problem in setup.status().detail


@pytest.mark.parametrize("record", ["", "[]", '{"executable": 1}'])
def test_a_damaged_record_is_not_used(home, record):
    home.mkdir()
    (home / installation.RECORD).write_text(record)
    assert choose().NAME == "builtin"


def test_a_worker_that_cannot_start_is_reported(home):
    home.mkdir()
    (library := home / "libjulia").write_text("not a library")
    Installation(sys.executable, str(library), None, {}, installation.identity()).save()
    with pytest.raises(JuliaError, match="--engine builtin"):
        choose("julia").branes(family(1), np.ones(100_000))


@pytest.mark.parametrize("server", ["refuses", "never answers"])
def test_set_up_fails_fast_without_a_network(home, monkeypatch, server):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if server == "never answers":
            port.listen()
        monkeypatch.setenv("JULIA_PKG_SERVER", f"http://127.0.0.1:{port.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.delenv("JULIA_PKG_OFFLINE", raising=False)
        start = time.monotonic()
        with pytest.raises(JuliaError, match=r"cannot reach .* The built-in engine works"):
            setup.set_up()
    assert time.monotonic() - start < 8
    assert not home.exists()


def test_set_up_offline_without_julia(home, monkeypatch):
    monkeypatch.setenv("JULIA_PKG_OFFLINE", "true")
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("PYTHON_JULIAPKG_EXE", raising=False)
    with pytest.raises(JuliaError, match="could not find Julia"):
        setup.set_up()
    assert choose().NAME == "builtin"


def test_set_up_leaves_another_project_alone(home, monkeypatch):
    monkeypatch.setenv("JULIA_PKG_OFFLINE", "true")
    home.mkdir()
    (home / "Project.toml").write_text("[deps]\n")
    with pytest.raises(InputError, match="holds other files"):
        setup.set_up()
    assert (home / "Project.toml").read_text() == "[deps]\n"


def test_exact_models_keep_their_digits():
    long = "1.00000000000000000001"
    assert family(Decimal(long)).exact == ("family", long, "10.0")
    words = ("formula", "3", "negative", long, "phi", "2", "power", "multiply", "subtract")
    assert formula(f"-3 - {long}·φ²").exact == words


def test_a_rounded_potential_has_no_reference(tmp_path):
    save_potential(tmp_path, family(1))
    for V in (load_potential(tmp_path), from_function(lambda phi: -3 - phi**2, 2)):
        with pytest.raises(InputError, match="exact model"):
            reference_table(V, [1])
    for horizon in ("nan", "1 2", "exit()"):
        with pytest.raises(InputError, match="not a number"):
            reference_table(family(1), [horizon])


@pytest.mark.parametrize("V", [family(1), formula("-3*cosh(phi)")], ids=["minimum", "none"])
def test_the_potential_file_is_exact(tmp_path, V):
    save_potential(tmp_path, V)
    again = load_potential(tmp_path)
    assert again.phi_min == V.phi_min
    for name in ("breaks", "centres", "coefficients"):
        np.testing.assert_array_equal(getattr(again, name), getattr(V, name))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format_version = 1", "format_version = 2", "newer"),
        ("centres = [0.0, ", "centres = [", "damaged"),
        ("[[-3.0", "[[nan", "damaged"),
        ("phi_min = 1", "phi_min = 2", "damaged"),
        ("breaks", "[", "damaged"),
    ],
)
def test_a_changed_potential_file_is_refused(tmp_path, old, new, message):
    save_potential(tmp_path, family(1))
    path = tmp_path / POTENTIAL
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_potential(tmp_path)
