import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from holohybrid import cli


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["holohybrid", *arguments])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or 0, *capsys.readouterr()

    return run


def test_direct_writes_the_public_files(command, tmp_path):
    status, out, _ = command("direct", "phiM=1", "phiQ=10", "--phi-h", "0.5,1.0", "--out", "run")
    assert status == 0
    assert "first order at T_c = 0.395894414" in out
    table = np.genfromtxt(tmp_path / "run/eos.csv", delimiter=",", names=True)
    assert table.dtype.names[:6] == ("phi_H", "T", "S", "P", "E", "cs2")
    assert table["phi_H"].tolist() == [0.5, 1.0]
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert (summary["engine"], summary["transitions"][0]["kind"]) == ("builtin", "first_order")
    assert len(np.genfromtxt(tmp_path / "run/profiles.csv", delimiter=",", names=True)) == 202


def test_a_horizon_without_a_state_is_named_and_fails_the_command(command, tmp_path):
    status, out, _ = command("direct", "phiM=1", "--phi-h", "0.5,1.9")
    assert status == 1
    assert "phi_H = 1.9: V(phi_H) >= 0" in out
    assert len((tmp_path / "runs/direct-phiM1/eos.csv").read_text().splitlines()) == 2


def test_direct_output_feeds_inverse_and_markup_in_its_name_stays_text(command, tmp_path):
    assert command("direct", "phiM=5", "--out", r"$\oops{$")[0] == 0
    status, out, _ = command("inverse", r"$\oops{$/eos.csv", "--method", "shoot", "--out", "back")
    assert status == 0
    assert "yes" in out
    assert command("validate", "back")[0] == 0
    assert (tmp_path / "back/validation_builtin.json").exists()


def test_a_failed_validation_exits_with_1_and_keeps_its_files(command, tmp_path):
    status, out, _ = command(
        "inverse", "phiM=1", "--no-refine", "--preset", "paper", "--epochs", "4", "--out", "run"
    )
    assert status == 1
    assert "Do not use" in out
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert (summary["converged"], summary["network"]["parameters"]) == (False, 14_519)
    assert (tmp_path / "run/report.png").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        "direct V=-3*cosh(phi",
        "direct phiM=0",
        "direct V=-3+phi**2",
        "direct phiM=1 --phi-h a,b",
        "direct phiM=1 --phi-h nan",
        "direct phiM=1 --phi-h 0.5 --points 9",
        "direct phiM=1 --points 1",
        "direct phiM=1 --points many",
        "direct phiM=1 --engine julia",
        "direct phiM=1 --digits 25",
        "direct phiM=1 --colour",
        "direct",
        "direct short.csv",
        "inverse short.csv",
        "inverse phiM=1 --delta 5",
        "inverse phiM=1 --method guess",
        "inverse phiM=1 --method shoot --no-refine",
        "inverse phiM=1 --from nowhere",
        "inverse phiM=1 --out .",
        "validate .",
        pytest.param(
            "inverse phiM=1 --device cuda",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="has a GPU"),
        ),
    ],
)
def test_bad_input_gets_one_line_and_status_2(command, tmp_path, arguments):
    (tmp_path / "short.csv").write_text("1,90\n2,770\n")
    status, out, err = command(*arguments.split())
    assert (status, out) == (2, "")
    assert err.startswith("error: ")
    assert err.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["short.csv"]


def test_doctor_says_what_is_ready(command):
    status, out, _ = command("doctor")
    assert status == 0
    assert "holohybrid setup-julia" in out


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import holohybrid.cli", "numpy"),
        ("import holohybrid; holohybrid.inverse('phiM=5', method='shoot')", "torch"),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, absent):
    check = f"{code}; import sys; sys.exit({absent!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
