"""Seeds train to the same result alone, in one batch, and across any interruption."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from holohybrid import InputError, inverse
from holohybrid.files.sources import read_source
from holohybrid.levenberg import descend, step_together
from holohybrid.progress import silent
from holohybrid.reconstruct import validation
from holohybrid.reconstruct.memory import Memory
from holohybrid.reconstruct.pinn import devices, fast, paper, recipes
from holohybrid.reconstruct.settings import Settings
from holohybrid.reconstruct.ultraviolet import Ultraviolet

TABLE = Path(__file__).parent / "reference" / "phiM_5.csv"
EPOCHS = {"fast": None, "paper": 12}
CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)


@pytest.fixture
def train(monkeypatch):
    """Both recipes in miniature, so that a few steps pass through every stage and restart."""
    stages = (fast.Stage(2, 4, 5, steps=4, stall=0.5), fast.Stage(3, 5, 5, steps=2, stall=0.9))
    for name, value in {"STAGES": stages, "CHECK_EVERY": 2, "ATTEMPTS": 2}.items():
        monkeypatch.setattr(fast, name, value)
    monkeypatch.setattr(fast, "NETWORK_CONVERGED", 0)
    monkeypatch.setattr(paper, "KEEP_EVERY", 1)
    monkeypatch.setattr(paper.Schedule, "PERIOD", 4)
    data = read_source(TABLE)[np.arange(12, 52, 3)]

    def run(preset, batch, memory, runs, progress=silent, device="cpu"):
        monkeypatch.setattr(devices, "batch_size", lambda device: batch)
        settings = Settings(preset=preset, epochs=EPOCHS[preset], runs=runs, device=device)
        return recipes.train(data, Ultraviolet(3.0), settings, progress, None, memory)

    return run


def assert_same(these, those, tolerance):
    assert list(these) == list(those)
    for seed, network in these.items():
        assert network.restarts == those[seed].restarts
        np.testing.assert_allclose(network.history, those[seed].history, rtol=tolerance)
        for name in ("solver_weights", "potential_weights"):
            ours, theirs = getattr(network, name), getattr(those[seed], name)
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)


def stop_after(calls):
    left = iter(range(calls - 1))

    def progress(*_):
        if next(left, None) is None:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_a_run_broken_after_every_step_equals_an_unbroken_one(train, preset):
    unbroken, memory = train(preset, 1, Memory(), runs=1), Memory()
    assert unbroken[0].restarts == (preset == "fast")
    for _ in range(unbroken[0].steps):
        with pytest.raises(KeyboardInterrupt):
            train(preset, 1, memory, runs=1, progress=stop_after(1))
    assert_same(train(preset, 1, memory, runs=1), unbroken, tolerance=0)


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_a_batch_equals_its_seeds_one_by_one_and_either_resumes_the_other(train, preset, device):
    alone = train(preset, 1, Memory(), runs=2)
    assert alone[0].history[0, 1] != alone[1].history[0, 1]
    assert_same(train(preset, 2, Memory(), runs=2, device=device), alone, 1e-6)
    memory = Memory()
    for batch, where in [(2, device), (1, "cpu")]:
        with pytest.raises(KeyboardInterrupt):
            train(preset, batch, memory, runs=2, progress=stop_after(3), device=where)
    assert_same(train(preset, 2, memory, runs=2, device=device), alone, 1e-6)


class Rosenbrock:
    """For one point or for rows of them."""

    def residuals(self, theta):
        return np.stack([10 * (theta[..., 1] - theta[..., 0] ** 3), 1 - theta[..., 0]], axis=-1)

    def linearize(self, theta):
        return Linear(self.residuals(theta), theta)


class Linear:
    def __init__(self, residuals, theta):
        self.residuals, self.J = (
            residuals,
            np.zeros((*theta.shape, 2)) + np.array([[0, 10], [-1, 0]]),
        )
        self.J[..., 0, 0] = -30 * theta[..., 0] ** 2

    def apply(self, step):
        return np.matvec(self.J, step)

    def solver(self, damping):
        inverted = np.linalg.inv(self.J.mT @ self.J + np.multiply.outer(damping, np.eye(2)))

        def solve(r):
            return -np.matvec(inverted @ self.J.mT, r)

        return (solve, damping > 0) if np.ndim(damping) else solve


def test_each_row_of_a_batch_takes_the_step_that_it_would_take_alone():
    random = np.random.default_rng(0)
    thetas, dampings = random.normal(0, 2, (40, 2)), 10 ** random.uniform(-6, 2, 40)
    thetas[0] = 1  # the minimum, from which there is no step
    together = step_together(Rosenbrock(), thetas, dampings)
    assert together[0] is None
    for theta, damping, taken in zip(thetas[1:], dampings[1:], together[1:], strict=True):
        alone = next(descend(Rosenbrock(), theta, damping))
        np.testing.assert_allclose(np.hstack(taken), np.hstack(alone), rtol=1e-9, atol=1e-12)


def test_the_least_curve_error_is_kept_and_the_spread_is_told(tmp_path, monkeypatch):
    monkeypatch.setattr(validation, "NETWORK_CONVERGED", 10)  # so that two steps are enough
    result = inverse(TABLE, refine=False, epochs=2, seed=4, runs=3, out=tmp_path)
    ensemble = json.loads((tmp_path / "summary.json").read_text())["ensemble"]
    errors = {run["seed"]: run["curve_error"] for run in ensemble["runs"]}
    assert list(errors) == [4, 5, 6]
    assert result.best.validation.rms == errors[ensemble["kept_seed"]] == min(errors.values())
    table = np.genfromtxt(tmp_path / "ensemble.csv", delimiter=",", names=True)
    kept = table[f"V_{ensemble['kept_seed']}"]
    np.testing.assert_allclose(kept, result.V, rtol=1e-10)
    deviation = np.std([table[f"V_{seed}"] for seed in errors], axis=0, ddof=1)
    np.testing.assert_allclose(table["spread"], deviation / -kept)
    assert ensemble["spread"]["max"] == table["spread"].max() > 0
    assert f"3 of 3 converged; kept seed {ensemble['kept_seed']}" in str(result)
    assert (tmp_path / "ensemble.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "options",
    [{"runs": 0}, {"runs": 101}, {"runs": 2, "method": "shoot"}, {"runs": 2, "start_from": "."}],
)
def test_runs_that_make_no_ensemble_are_refused(options):
    with pytest.raises(InputError, match="--runs"):
        inverse(TABLE, **options)
