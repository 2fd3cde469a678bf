"""Tables for finite-size scaling in the shapes that people keep them, and the command."""

import json
import subprocess
import sys

import numpy as np
import pytest

from holohybrid import InputError
from holohybrid.files.sizes import read_observables

ROWS = [(L, T, L * T, 0.25) for L in (8, 16) for T in (1.5, 2.5, 3.5, 4.5)]


def write(path, header, row, rows=ROWS):
    path.parent.mkdir(exist_ok=True)
    lines = [row.format(L=L, T=T, A=A, dA=dA) for L, T, A, dA in rows]
    path.write_text("\n".join([header, *lines]), "utf-8")
    return path


def as_rows(data):
    return list(zip(data.L, data.T, data.A, data.dA, strict=True))


@pytest.mark.parametrize(
    ("header", "row", "columns"),
    [
        ("", "{L} {T} {A} {dA}", None),
        ("# from run 7\n# L 1/T <M^4>/<M^2>^2 Error", "{L} {T} {A} {dA}", None),
        ("beta,size,chi,chi_err", "{T},{L},{A},{dA}", None),
        ("L;dM;M;T", "{L};{dA};{A};{T}", "L,T,M,dM"),
        ("DM,m,t,l,remark", "{dA},{A},{T},{L},fine", None),
        ("L p P", "{L} {T} {A}±{dA}", None),
        ("", "{T} 0 {L} {A} {dA}", "T,-,L,A,dA"),
        ("L T E dE M dM", "{L} {T} 1 2 {A} {dA}", "L,T,M,dM"),
    ],
)
def test_one_file(tmp_path, header, row, columns):
    (data,) = read_observables([write(tmp_path / "a.dat", header, row)], columns)
    assert as_rows(data) == ROWS


@pytest.mark.parametrize(
    ("names", "sizes"),
    [(["M_L8.dat", "M_L016.dat"], None), (["L8/m", "L16/m"], None), (["a", "b"], [8, 16])],
)
def test_a_file_for_each_size(tmp_path, names, sizes):
    paths = [
        write(tmp_path / name, "# a comment", "{T} {A} {dA}", rows)
        for name, rows in zip(names, (ROWS[:4], ROWS[4:]), strict=True)
    ]
    (data,) = read_observables(paths, sizes=sizes)
    assert as_rows(data) == ROWS


def test_observables_stay_apart(tmp_path):
    paths = [
        write(tmp_path / f"{name}_L{rows[0][0]}.dat", "", "{T} {A}", rows)
        for name in ("M", "chi")
        for rows in (ROWS[:4], ROWS[4:])
    ]
    both = write(tmp_path / "both", "L T U C dU dC", "{L} {T} {A} 1 {dA} 2")
    M, chi, U, C = read_observables([*paths, both])
    assert (M.name, len(M), chi.name, chi.has_errors) == ("M_L*.dat", 8, "chi_L*.dat", False)
    assert (as_rows(U), C.name, set(C.dA)) == (ROWS, "C", {2})


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("L T M chi", "{L} {T} {A} {dA}", "unclear which"),
        ("", "{L} {T} {A} {dA} 1", "5 columns"),
        ("", "{T} {A}", "no column L"),
        ("", "{T} {L} {A} {dA}", "is the first column really L"),
        ("# title", "{L} {T} {A} 0", "line 2: the error is zero or negative"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(tmp_path, header, row, message):
    with pytest.raises(InputError, match=message):
        read_observables([write(tmp_path / "a.dat", header, row)])


def test_the_command_writes_its_files_without_torch_or_numba(tmp_path):
    L, X = np.repeat([8, 16, 32], 15), np.tile(np.linspace(-2, 2, 15), 3)
    A = np.tanh(X) + 0.01 * np.random.default_rng(0).standard_normal(45)
    np.savetxt(tmp_path / r"$\oops{$.dat", np.c_[L, 1 + X / L, A, 0.01 + 0 * A])
    command = [sys.executable, "-X", "importtime", "-m", "holohybrid", "scaling", r"$\oops{$.dat"]
    command += ["--fix", "c2=0", "--bound", "c1=0.2:", "--window", "-3:3", "--pdf", "--out", "run"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    assert not {"torch", "numba"} & set(done.stderr.split())
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    for name, truth in {"Tc": 1, "c1": 1, "c2": 0}.items():
        assert abs(summary[name]["value"] - truth) <= 3 * summary[name]["error"]
        assert summary[name]["error"] >= max(
            summary[name][k] for k in ("statistical", "systematic")
        )
    assert {path.suffix for path in tmp_path.glob("run/collapse.*")} == {".png", ".pdf", ".csv"}
    (again,) = read_observables([tmp_path / "run/collapse.csv"], "L,T,A,dA")
    assert again.A.tolist() == A.tolist()
