"""The paper's study: the mathematics of its experiments, and the whole of it in miniature."""

import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from holohybrid import InputError, reproduce
from holohybrid.engines import builtin
from holohybrid.progress import silent
from holohybrid.reconstruct.pinn import fast
from holohybrid.reconstruct.pinn.bundle import Bundle, TrainingSet
from holohybrid.reconstruct.pinn.least_squares import Loss
from holohybrid.reconstruct.pinn.potential import FastPotential
from holohybrid.study import experiments, gauge, plan, variations
from holohybrid.study.comparison import compare
from holohybrid.study.plan import Experiment

MINIATURE = plan.Effort(runs=2, steps=3, varied_runs=2, varied_steps=12)


@pytest.fixture(scope="module")
def theory():
    return experiments.Theory(5, builtin)


@pytest.fixture(scope="module")
def branes(theory):
    return TrainingSet.choose(theory.data, 3.0)


def test_any_weights_obey_the_papers_conditions_in_its_coordinate(branes):
    network = variations.train(branes, FastPotential(True, 3.0, 1.2), 0, 1, silent, count=2)
    u = np.array([0, 0.4 - 1e-6, 0.4, 0.4 + 1e-6, 1])
    values, slopes = gauge.tilded_fields(network, u).numpy().swapaxes(0, 1)
    np.testing.assert_allclose(slopes[..., 2], (values[..., 3] - values[..., 1]) / 2e-6, atol=1e-6)
    _, nu_A, nu_phi, Sigma, A, phi = values
    at_boundary = [A[:, 0], Sigma[:, 0], nu_phi[:, 0], 1 + phi[:, 0], 1 + A[:, -1]]
    np.testing.assert_allclose(at_boundary, 1, atol=1e-5)
    np.testing.assert_allclose(nu_A[:, -1], -4 * np.pi * branes.rows.T, rtol=1e-9)
    np.testing.assert_allclose(np.pi * Sigma[:, -1] ** 3, branes.rows.S, rtol=1e-9)


def test_the_solver_alone_finds_the_direct_solvers_branes(theory, branes):
    form = variations.GivenPotential(True, 3.0, 1.2, theory.potential)
    network = variations.train(branes, form, 0, 30, silent, count=3)
    u = np.linspace(0, 1, 11)
    fields = gauge.tilded_fields(network, u)[3:, 0]
    for i, S in enumerate(branes.rows.S[:3]):
        true = builtin.profile(theory.potential, theory.states.phi_H[theory.states.S == S][0], u)
        np.testing.assert_allclose(fields[:, i], [true.Sigma, true.A, true.phi], atol=1e-3)
    assert gauge.published_loss(network, 3) < 1e-5 < gauge.published_loss(network, 70)


@pytest.mark.parametrize("kind", ["given", "free"])
def test_the_jacobian_is_exact_for_the_other_forms_of_V(theory, branes, kind):
    form = {
        "given": variations.GivenPotential(True, 3.0, 1.2, theory.potential),
        "free": variations.FreePotential(True, 3.0, 1.2),
    }[kind]
    generator, nodes = torch.Generator().manual_seed(0), np.array([0.1, 0.5, 1])
    width, theta = fast.starting_weights(3, form, generator, None)
    loss = Loss(Bundle(branes, 4, nodes, gauge.CPU), fast.solver_stack(width), form)
    step = 1e-6 * torch.randn(1, len(theta), generator=generator, dtype=theta.dtype)
    change = (loss.residuals(theta + step) - loss.residuals(theta - step)) / 2
    torch.testing.assert_close(loss.linearize(theta[None]).apply(step), change, atol=1e-12, rtol=0)


@given(st.floats(-0.1, 0.1), st.floats(0.5, 2), st.floats(2.5, 3.5))
def test_the_uv_fixed_point_is_read_from_any_maximum(top, L, delta):
    def V(phi):
        x = phi - top
        return (-3 + delta * (delta - 4) * x**2 / 2 - 0.3 * x**3) / L**2

    potential, N = variations.theory_of(V, 1.0)
    np.testing.assert_allclose([potential.delta, N], [delta, L**3], rtol=1e-8)


def test_noisy_nodes_move_at_each_step_and_stay_inside():
    random, nodes = np.random.default_rng(0), variations.noisy(32)
    draws = np.array([nodes(random) for _ in range(500)])
    assert 0 < draws.min() < draws.max() <= 1
    np.testing.assert_allclose(draws[:, :-1].mean(0), np.arange(1, 32) / 32, atol=2e-3)
    np.testing.assert_allclose(draws[:, :-1].std(0), 1 / 128, rtol=0.2)


@pytest.mark.parametrize("localize", [True, False])
def test_neither_network_starts_with_units_that_are_all_alike(localize):
    """Such a start stalls the plain one, and would pass for a gain from localization."""
    form = FastPotential(localize, 3.0, 1.5)
    weights = form.random(torch.Generator().manual_seed(0))
    jet = form.input_jet(torch.linspace(0, 1.5, 50, dtype=weights.dtype)[None])
    for layer, part in zip(
        form.stack.layers[: 2 + localize], form.stack.split(weights), strict=False
    ):
        jet, _ = layer(part, jet)
    strongest, second, *_ = torch.linalg.svdvals(jet[0, :, 0])
    assert second > 0.1 * strongest


@pytest.mark.parametrize(
    ("factor", "finding"), [(3, "helps"), (1.05, "no clear effect"), (0.3, "harms")]
)
def test_the_finding_on_localization_follows_from_the_runs(factor, finding):
    def record(errors):
        ones = np.ones(10)
        scores = {"phi": np.zeros(1), "delta_V": errors[:, None], "kept": np.array(0)}
        return scores | {"steps": ones, "converged": ones, "curve_error": ones}

    errors = np.linspace(1e-4, 2e-4, 10)
    runs = {"runs": record(errors), "plain": record(factor * errors)}
    row = compare({Experiment(kind, 0.8): each for kind, each in runs.items()})[-1]
    assert (row.ours.split(":")[0], row.value) == (finding, pytest.approx(factor))
    assert (row.verdict == "agrees") == (finding == "helps")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, stage = tmp_path_factory.mktemp("study"), fast.Stage(3, 8, 6, steps=3, stall=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "QUICK", MINIATURE)
        patch.setattr(fast, "STAGES", (stage,))
        patch.setattr(variations, "STAGE", stage)
        patch.setattr(experiments, "BRANES_FOR_NODES", 2)
        yield folder, reproduce(quick=True, out=folder)


def test_the_study_writes_every_figure_and_one_table(study, reference):
    folder, result = study
    names = [*(f"{n:02}" for n in (1, 2, *range(4, 16))), "solver", "nodes"]
    files = {f"figure_{name}.{kind}" for name in names for kind in ("png", "pdf")}
    assert {path.name for path in folder.glob("figure*")} == files
    rows = json.loads((folder / "summary.json").read_text())["comparison"]
    assert len(rows) == len((folder / "comparison.csv").read_text().splitlines()) - 1
    table = {row["quantity"]: (row["value"], row["verdict"]) for row in rows}
    assert len(table) == len(result.table)
    assert table["phiM=1: coefficient of T in S"] == (pytest.approx(-4.50988, 1e-5), "differs")
    assert table["phiM=1.08: transition"] == (pytest.approx(0.2475, 1e-3), "differs")
    assert table["phiM=1: rms dV"][1] == "not smaller"  # after three steps

    first_order, rows = result.records[Experiment("direct", 1)], reference("phiM_1")
    T = np.interp(first_order["phi_H_at_T_c"], rows["phi_H"], rows["T"])
    np.testing.assert_allclose(T, [first_order["T_c"]] * 3, rtol=1e-3)


def test_a_rerun_does_only_what_is_missing(study, tmp_path):
    def times():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.*") if path.is_file()}

    folder, first = study
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    gone = {"records/runs-1.npz", "records/solver-5.npz", "figure_05.pdf"}
    for name in gone:
        (tmp_path / name).unlink()
    before, trained = times(), set()
    again = reproduce(
        "5,solver", quick=True, out=tmp_path, progress=lambda name, *_: trained.add(name.split()[0])
    )
    assert trained == {"solver-5"}  # the other has its own run folder
    changed = {path for path, time in times().items() if before.get(path) != time}
    written = {*gone, "figure_05.png", "comparison.csv", "summary.json"}
    assert {p for p in changed if p.name != ".lock"} == {tmp_path / name for name in written}
    assert [row for row in again.table if "time" not in row.quantity] == [
        row for row in first.table if "time" not in row.quantity
    ]

    (tmp_path / "records/direct-1.npz").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"direct-1\.npz is damaged; if you delete it"):
        reproduce(1, quick=True, out=tmp_path)


def test_other_figures_settings_and_folders_are_refused(study, tmp_path):
    with pytest.raises(InputError, match="no figure '3'"):
        reproduce([2, 3], out=tmp_path)
    with pytest.raises(InputError, match="another setting"):
        reproduce(2, out=study[0])
    (tmp_path / "mine.txt").write_text("keep")
    with pytest.raises(InputError, match="not empty"):
        reproduce(2, out=tmp_path)
    with pytest.raises(InputError, match="figure 9 was not computed"):
        reproduce(2).plot(9)
