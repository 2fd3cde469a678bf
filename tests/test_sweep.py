import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import holohybrid
from holohybrid import InputError
from holohybrid.files.checkpoints import Checkpoint
from holohybrid.files.tables import write_table
from holohybrid.potentials.formula import formula, substitute
from holohybrid.sweeps import critical, store, worker
from holohybrid.sweeps.plan import plan
from holohybrid.sweeps.ranges import values_of

COSH = "-3*cosh(g*phi) + (1.5*g**2 - 1.5)*phi**2"  # Delta = 3; it confines for g² > 8/3


def theories(model):
    return lambda value: holohybrid.direct(model(value)).thermodynamics


def names(*words, command="inverse", seeds=None, **options):
    return [job.name for job in plan(command, words, {}, seeds, None, options).jobs]


@pytest.mark.parametrize(("low", "high"), [(1, 1.2), (0.55, 5), (1, 1.087843), (1.087844, 0.9)])
def test_the_critical_point_of_the_family(low, high):
    (point,) = critical.locate(theories(lambda value: f"phiM={value}"), *sorted([low, high]))
    assert point.value == pytest.approx(1.0878432, abs=1e-7)
    state = point.T, point.S
    assert state == pytest.approx((0.385679, 2.44360), rel=2e-6)


def test_the_same_critical_point_along_the_other_parameter():
    (point,) = critical.locate(theories(lambda value: f"phiM=1.087843 phiQ={value}"), 6, 15)
    assert point.value == pytest.approx(10, abs=2e-5)


def test_a_critical_point_is_told_from_the_onset_of_confinement():
    def model(g):
        return f"V={substitute(COSH, {'g': g})}"

    (point,) = critical.locate(theories(model), 1.3, 1.8)
    assert critical.locate(theories(model), 1.6, 1.7) == []
    # Whether T ever rises with phi_H, from the engine's branes alone.
    phi_H = point.phi_H + np.linspace(-0.05, 0.05, 101)
    below, above = (
        np.diff(holohybrid.direct(model(point.value + step), phi_H=phi_H).states.T).max()
        for step in (-1e-6, 1e-6)
    )
    assert below < 0 < above


@given(st.floats(-1, 1), st.floats(0, 1))
def test_a_parameter_enters_a_formula_as_one_number(a, b):
    text = "-3 - 1.5e0*φ² - lambda^2*phi^4 - e0*phi**6/1.e0 + 0*exp(e0)"
    V, phi = formula(substitute(text, {"lambda": a, "e0": b})), np.linspace(0, 1, 5)
    assert V(phi) == pytest.approx(-3 - 1.5 * phi**2 - a**2 * phi**4 - b * phi**6, rel=1e-12)


def test_ranges_hold_the_numbers_that_one_would_type():
    assert values_of("a", "-0.3:0.3:7") == [-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3]
    assert values_of("a", "5, 1:100:3:log, 10,") == [1, 5, 10, 100]
    assert values_of("a", np.array([2, 1])) == [1, 2]
    assert names("phi_m = 1, 2; PHIQ=12") == names("phiM=1:2:2", "phiQ=12.0")


@pytest.mark.parametrize(
    ("words", "keywords", "message"),
    [
        (["phiM=0.8:1.2:0.1"], {}, "whole number"),
        (["phiM=0.8:1.2"], {}, "FIRST:LAST:COUNT"),
        (["phiM=1,nan"], {}, "finite"),
        (["phiM=0:1:5:log"], {}, "cross 0"),
        (["phiM=1:2:1e12"], {}, "limit is 10,000"),
        (["phiM=1:2:101", "phiQ=5:9:100"], {}, "10,100 jobs"),
        (["phiM=1", "phi_M=2"], {}, "twice"),
        (["phiQ=1,2"], {}, "nothing to sweep"),
        (["a=1,2"], {}, "neither phiM nor phiQ"),
        (["absent.csv"], {}, "no file"),
        ([__file__, "phiM=1"], {}, "files take none"),
        ([f"V={COSH}"], {}, "g has no value"),
        ([f"V={COSH}", "g=1", "h=1,2"], {}, "no parameter h"),
        (["V=-3*cosh(e*phi)", "e=1,2"], {}, "another name"),
        (["V=-3*Cosh(g*phi)", "g=1,2"], {}, "cannot use"),
        (["V=-3*cosh(g phi)", "g=1,2"], {}, "cannot read the formula"),
        (["phiM=1,2"], {"method": "shoot"}, "direct has no option method"),
        (["phiM=1,2"], {"seeds": 2}, "no seeds"),
        (["phiM=1,2"], {"critical": "phiQ"}, "two or more values"),
        (["phiM=1,2"], {"workers": 0}, "number of workers"),
        (["phiM=1,2"], {"points": 1, "workers": 1}, "no job can run: the number of points"),
        (["phiM=1,2"], {"scheduler": ""}, "nor an address"),
    ],
)
def test_refusals(words, keywords, message, tmp_path):
    with pytest.raises(InputError, match=message):
        holohybrid.sweep("direct", *words, **keywords, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_job_is_named_by_all_that_its_result_depends_on(tmp_path, monkeypatch):
    table, run = tmp_path / "eos.csv", tmp_path / "run"
    run.mkdir()
    seen = []
    for rows, weights in [("1,2", "a"), ("1,3", "a"), ("1,3", "b")]:
        table.write_text(rows)
        (run / "weights.npz").write_text(weights)
        seen += names(table, start_from=str(run))
    seen += names(table, seeds=2) + names(table, delta=3.1) + names(table, method="shoot")
    assert names(table, method="pinn", seed=1) == names(table, seeds=[1]) == seen[4:5]
    monkeypatch.setattr(holohybrid, "__version__", "99")
    seen += names(table)
    assert len(set(seen)) == len(seen) == 8


def test_a_folder_of_other_things_is_left_alone(tmp_path):
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        holohybrid.sweep("direct", "phiM=1,2", out=tmp_path)
    assert (tmp_path / "summary.json").read_text() == "mine"


def test_the_command_finds_the_critical_point_and_a_rerun_does_what_is_missing(tmp_path, reference):
    def command(values):
        words = ["sweep", "direct", f"phiM={values}", "--points", "50", "--workers", "1"]
        done = subprocess.run(
            [sys.executable, "-m", "holohybrid", *words, "--out", tmp_path],
            capture_output=True,
            text=True,
        )
        with (tmp_path / "sweep.csv").open() as file:
            rows = {float(row["phiM"]): row for row in csv.DictReader(file)}
        return done, rows, json.loads((tmp_path / "summary.json").read_bytes())

    done, rows, summary = command("-1,0.8,1,5")
    assert (done.returncode, summary["jobs"]) == (1, {"failed": 1, "ok": 3})
    assert "phiM = -1 failed: phiM must be positive" in done.stdout
    assert "critical point  phiM = 1.0878432" in done.stdout
    for known in reference("transitions"):
        if (row := rows.get(known["phiM"])) and row["kind"] == "first_order":
            assert float(row["T_c"]) == pytest.approx(known["T_c"], rel=1e-8)
    assert [row["kind"] for row in rows.values()] == ["", *["first_order"] * 2, "crossover"]
    kept, cut = (tmp_path / rows[value]["folder"] / "eos.csv" for value in (1, 5))
    assert len(kept.read_text().splitlines()) == 51
    (again,) = holohybrid.direct(kept.parent).transitions
    assert again.T_c == pytest.approx(float(rows[1]["T_c"]), rel=1e-11)

    written, whole = kept.stat().st_mtime_ns, cut.read_bytes()
    cut.write_bytes(whole[:100])
    done, rows, summary = command("0.8,1,2,5")
    assert (done.returncode, summary["jobs"], summary["reused"]) == (0, {"ok": 4}, 2)
    assert (kept.stat().st_mtime_ns, cut.read_bytes()) == (written, whole)
    assert summary["critical_points"][0]["parameters"]["phiM"] == pytest.approx(1.087843, abs=1e-6)
    assert (tmp_path / "phase_diagram.png").stat().st_size > 10_000


def test_a_formula_in_two_parameters_has_a_critical_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    W, slope = "(-3/2 - phi²/2 - phi⁴/(4*m²) + phi^6/delta)", "(-phi - phi³/m² + 6*phi^5/delta)"
    result = holohybrid.sweep(
        "direct",
        f"V=-4*{W}²/3 + {slope}²/2",
        "delta=10,12",
        parameters={"m": np.array([1, 1.3])},
        critical="m",
        workers=1,
    )
    assert result.succeeded
    first, second = (point.parameters for point in result.critical_points)
    assert first == pytest.approx({"delta": 10, "m": 1.087843}, abs=1e-6)
    (transition,) = holohybrid.direct(f"phiM={second['m']} phiQ=12").transitions
    assert transition.kind == "second_order"
    assert result.table["parameter_delta"].tolist() == [10, 10, 12, 12]
    assert result.table["delta"] == pytest.approx(3)
    assert [panel.get_xlabel() for panel in result.plot().axes] == ["m"] * 3
    assert not list(tmp_path.iterdir())


def test_an_interrupted_network_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    def keep(self, states):
        original(self, states)
        kept.append(states)
        if len(kept) == 2:
            raise KeyboardInterrupt

    original, kept = Checkpoint.keep, []
    monkeypatch.setattr(Checkpoint, "keep", keep)
    monkeypatch.setattr(worker, "use_one_thread", lambda: None)
    (job,) = plan("inverse", ["phiM=2"], {}, None, None, {"epochs": 4, "refine": False}).jobs
    with store.opened(tmp_path) as folder:
        with pytest.raises(KeyboardInterrupt):
            worker.execute(job, folder)
        assert folder.finished(job) is None
        resumed = worker.execute(job, folder).summary
        assert folder.finished(job) == resumed
    steps = len(kept)
    assert worker.execute(job, None).summary["network"] == resumed["network"]
    assert steps - 2 < len(kept) - steps
    assert not (tmp_path / store.UNFINISHED).exists()


def test_files_are_fitted_and_a_changed_one_is_fitted_again(tmp_path, rows_of):
    def write(path, model):
        write_table(path, dict(zip("TS", rows_of(model, points=60), strict=True)))

    def run():
        return holohybrid.sweep("inverse", files, method="shoot", workers=1, out=tmp_path / "out")

    files = [tmp_path / name for name in (r"$\oops{$.csv", "b.csv")]
    write(files[0], "phiM=5")
    files[1].write_text("T,S\n1,2\n3,oops\n")
    table = run().table
    assert table["status"].tolist() == ["ok", "failed"]
    assert table["notes"][1].startswith(f"{files[1]}: line 3")
    folder = tmp_path / "out" / table["folder"][0]
    assert json.loads((folder / "summary.json").read_bytes())["source"] == str(files[0])
    assert holohybrid.validate(folder).converged

    write(files[0], "phiM=2")
    result = run()
    assert not result.reused
    true = [holohybrid.direct(f"phiM={value}").transitions[0].T_c for value in (5, 2)]
    assert [table["T_c"][0], result.table["T_c"][0]] == pytest.approx(true, rel=1e-4)
