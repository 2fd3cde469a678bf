"""The networks' mathematics: derivatives, equations, boundary conditions and the paper's recipe."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.interpolate import make_interp_spline

from holohybrid.engines import builtin
from holohybrid.levenberg import step_together
from holohybrid.potentials.family import family
from holohybrid.reconstruct.pinn import equations, fast, jets, paper
from holohybrid.reconstruct.pinn.bundle import Bundle, TrainingSet
from holohybrid.reconstruct.pinn.least_squares import Loss
from holohybrid.reconstruct.pinn.networks import SiLU, Stack, Tanh
from holohybrid.reconstruct.pinn.potential import FastPotential
from holohybrid.thermo.data import EquationOfState

CPU = torch.device("cpu")
DEVICES = [
    "cpu",
    pytest.param(
        "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
    ),
]


@pytest.fixture(scope="module")
def data(rows_of):
    return EquationOfState.of(*rows_of("phiM=1"))


def small_loss(data, delta=3.0, device=CPU):
    branes = TrainingSet.choose(data, delta)
    form = FastPotential(True, delta, 1.5)
    width, theta = fast.starting_weights(3, form, torch.Generator().manual_seed(1), None)
    return (
        Loss(Bundle(branes, 5, 6, device), fast.solver_stack(width), form),
        theta[None].to(device),
        branes,
    )


@pytest.mark.parametrize("activation", [Tanh(), SiLU()])
@pytest.mark.parametrize("sigma", [None, 0.5])
def test_slopes_and_the_reverse_pass_match_finite_differences(activation, sigma):
    stack = Stack.dense((1, 4, 3), activation, sigma)
    theta = stack.random(2, torch.Generator().manual_seed(0)).requires_grad_()
    x = torch.linspace(0, 2, 5, dtype=torch.float64, requires_grad=True)

    def outputs(theta, x):
        return stack(theta, jets.variable(x)[None, None].repeat(2, 1, 1, 1))

    assert torch.autograd.gradcheck(outputs, (theta, x))
    slope = (outputs(theta, x + 1e-6) - outputs(theta, x - 1e-6))[:, 0] / 2e-6
    torch.testing.assert_close(outputs(theta, x)[:, 1], slope, atol=1e-8, rtol=0)


def test_the_seven_residuals_vanish_on_a_true_brane():
    V = family(1)
    brane, u = builtin.profile(V, 0.9), np.linspace(0.1, 0.9, 9)
    splines = [make_interp_spline(brane.u, f, k=7) for f in (brane.Sigma, brane.A, brane.phi)]
    fields = np.array([[s(u, n), s(u, n + 1)] for n in (1, 0) for s in splines])
    potential = np.array([V(fields[5, 0]), V(fields[5, 0], 1)])
    assert equations.residuals(*map(torch.tensor, (u, fields, potential))).abs().max() < 1e-4
    assert equations.residuals(*map(torch.tensor, (u, fields, 1.01 * potential))).abs().max() > 0.01


@pytest.mark.parametrize("delta", [2.4, 3.0, 3.8])
def test_the_horizon_conditions_hold_for_any_weights(data, delta):
    loss, theta, branes = small_loss(data, delta)
    _, D_f, _, sigma, f, _ = loss.forward(10 * theta)[0][0, :6, 0].view(6, 5, 6)[..., -1].numpy()
    r_H = branes.r_c / branes.x_H[:5]
    np.testing.assert_allclose(f, 0, atol=1e-14)
    np.testing.assert_allclose(np.pi * (r_H * np.exp(sigma)) ** 3, branes.rows.S[:5], rtol=1e-12)
    np.testing.assert_allclose(
        -D_f * r_H * np.exp(2 * sigma) / (4 * np.pi), branes.rows.T[:5], rtol=1e-12
    )


@pytest.mark.parametrize("device", DEVICES)
def test_the_jacobian_and_the_damped_step_are_exact(data, device):
    loss, theta, _ = small_loss(data, device=torch.device(device))
    linear = loss.linearize(theta)
    J = torch.cat([linear.apply(unit[None]) for unit in torch.eye(theta.numel()).to(theta)]).T
    direction = torch.randn(theta.numel(), generator=torch.Generator().manual_seed(0)).to(theta)
    change = loss.residuals(theta + 1e-6 * direction) - loss.residuals(theta - 1e-6 * direction)
    torch.testing.assert_close(J @ direction, change[0] / 2e-6, atol=1e-6, rtol=1e-6)
    (step,) = linear.solver(np.array([0.1]))[0](linear.residuals)
    torch.testing.assert_close(J.T @ (J @ step) + 0.1 * step, -J.T @ linear.residuals[0])


def test_a_step_makes_no_tensor_on_the_default_device(data):
    """What a CUDA run needs, checked without one: mixing in a "meta" tensor would raise."""
    with torch.device("meta"):
        loss, theta, _ = small_loss(data)
        ((_, value, _),) = step_together(loss, theta, [1.0])
        model = paper.Model(paper.choose_rows(data), True, [0], CPU)
        model.step()
        assert torch.isfinite(model.loss)
    assert value < loss.residuals(theta).square().sum()


def test_widening_keeps_the_fields(data):
    loss, theta, _ = small_loss(data)
    width, wider = fast.starting_weights(
        5, loss.form, torch.Generator().manual_seed(2), loss.split(theta)
    )
    torch.testing.assert_close(
        Loss(loss.bundle, fast.solver_stack(width), loss.form).residuals(wider[None]),
        loss.residuals(theta),
    )


def test_the_paper_preset_has_the_published_size_and_conditions(data):
    rows = paper.choose_rows(data)
    model = paper.Model(rows, True, [0], CPU)
    assert [weights.numel() for weights in model.weights] == [13_638, 881]
    _, nu_A, nu_phi, Sigma, A, phi = model.fields().detach()[:, 0].view(6, len(rows), -1).numpy()
    np.testing.assert_allclose([A[:, 0], Sigma[:, 0], nu_phi[:, 0], 1 + phi[:, 0], 1 + A[:, -1]], 1)
    np.testing.assert_allclose(
        [-nu_A[:, -1] / 4, Sigma[:, -1] ** 3], [np.pi * rows.T, rows.S / np.pi]
    )


def test_the_learning_rate_decays_and_restarts_on_a_plateau():
    falling, flat = paper.Schedule(), paper.Schedule()
    for period in range(230):
        falling.end_period(0.9**period)
        flat.end_period(1.0)
    assert (falling.rate, falling.restarts) == (pytest.approx(1e-3 * 0.985**230), 0)
    assert flat.restarts == 1
    assert flat.rate > falling.rate


@pytest.mark.parametrize("device", DEVICES)
def test_the_paper_preset_follows_neurodiffeq_from_identical_weights(device):
    script = Path(__file__).parents[1] / "benchmarks" / "paper_preset.py"
    run = subprocess.run([sys.executable, script, "20", device], capture_output=True, check=True)
    assert json.loads(run.stdout.splitlines()[-1])["loss difference"] < 1e-8


def test_the_schedule_reaches_the_optimiser(data):
    model = paper.Model(paper.choose_rows(data), True, [0], CPU)
    before = model.weights[0].detach().clone()
    model.rate.fill_(1e-5)
    model.step()
    assert (model.weights[0].detach() - before).abs().max() == pytest.approx(1e-5, rel=1e-3)
