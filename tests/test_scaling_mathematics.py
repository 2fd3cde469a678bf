"""The parts of finite-size scaling, against finite differences and exact enumeration."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from holohybrid.collapse import gaussian, montecarlo, paper, training
from holohybrid.collapse.condense import condensed
from holohybrid.collapse.data import Observable
from holohybrid.collapse.law import Interval, Law
from holohybrid.collapse.network import Network

L, X = np.repeat([8.0, 16.0, 32.0], 12), np.tile(np.linspace(-2, 2, 12), 3)
COLUMNS = L, 1 + X / L, (2 + np.tanh(X)) / L**0.2, np.linspace(0.0002, 0.02, 36)
DATA = [Observable.of("A", *COLUMNS)]
START = np.array([1.001, 0.95, 1.0, 0.21])


def slope(function, x, direction, h=1e-6):
    return (function(x + h * direction) - function(x - h * direction)) / (2 * h)


@given(st.sampled_from([(-1, 3), (2, math.inf), (-math.inf, 0.5)]), st.floats(-3, 3))
def test_the_bijections_invert_and_differentiate(ends, theta):
    interval = Interval(*ends)
    value, derivative = interval.value(theta)
    assert ends[0] < value < ends[1]
    assert interval.theta(value) == pytest.approx(theta, abs=1e-9)
    assert derivative == pytest.approx(slope(lambda t: interval.value(t)[0], theta, 1), rel=1e-6)


@pytest.mark.parametrize("activation", ["gelu", "rational"])
def test_the_papers_gradient(activation):
    law, network = Law.of(1, {}, {"c1": (0, None)}, False), Network(activation)
    assert network.size == 481 + 14 * (activation == "rational")
    loss, rng = paper.Likelihood(DATA, law, network), np.random.default_rng(0)
    x = np.concatenate([[0.1, 0.4, 0.2], network.initial(rng)])
    for direction in [*np.eye(3, len(x)), rng.standard_normal(len(x))]:
        expected = slope(lambda x: loss(x)[0], x, direction)
        assert loss(x)[1] @ direction == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("columns", [3, 4])
def test_the_gaussian_process_gradient(columns):
    process = gaussian.Process([Observable.of("A", *COLUMNS[:columns])], Law.of(1, {}, {}, False))
    x = np.array([0.01, 0.95, 0.21, -0.2, -1, -3][: 9 - columns])
    expected = [slope(lambda x: process(x)[0], x, along, 1e-5) for along in np.eye(len(x))]
    assert process(x)[1] == pytest.approx(expected, rel=1e-4)


def test_the_jacobian_with_a_correction_and_its_damped_step():
    problem = training.Collapse(DATA, Law.of(1, {}, {}, True), START, Network(), seed=0)
    rng = np.random.default_rng(0)
    v = problem.begin()
    v[4:] += rng.standard_normal(len(v) - 4)
    linear = problem.linearize(v)
    for direction in [*np.eye(len(v))[[0, 1, 2, 3, -2, -1]], rng.standard_normal(len(v))]:
        expected = slope(problem.residuals, v, direction, 1e-7)
        assert linear.apply(direction) == pytest.approx(expected, abs=1e-5 * abs(expected).max())
    J = np.array([linear.apply(direction) for direction in np.eye(len(v))])
    step = linear.solver(2.0)(linear.residuals)
    pull = J @ linear.residuals
    assert J @ (step @ J) + 2 * step == pytest.approx(-pull, abs=1e-8 * abs(pull).max())


def test_condensing_keeps_the_weighted_moments():
    rng = np.random.default_rng(0)
    T, dA = rng.uniform(0, 1, 5000) ** 2, rng.uniform(0.5, 2, 5000)
    full = Observable.of("A", 8, T, rng.standard_normal(5000), dA)
    short = condensed(full, bins=10)
    assert len(short) <= 40

    def moments(d):
        return np.array([d.T**0, d.T, d.T**2, d.T**3, d.A, d.A * d.T]) @ d.dA**-2

    assert moments(short) == pytest.approx(moments(full))


def test_the_binder_ratio_of_a_small_lattice_matches_enumeration():
    spins = np.array(list(itertools.product([-1, 1], repeat=9))).reshape(-1, 3, 3)
    bonds = (spins * (np.roll(spins, 1, 1) + np.roll(spins, 1, 2))).sum(axis=(1, 2))
    _, K, U, dU = montecarlo.ising([3], points=12, sweeps=20_000)
    weights, M = np.exp(np.outer(K, bonds)), spins.sum(axis=(1, 2))
    exact = (weights @ M**4) * weights.sum(axis=1) / (weights @ M**2) ** 2
    assert 0.5 < np.sqrt(np.mean(((U - exact) / dU) ** 2)) < 1.6


def test_the_cluster_size_matches_scipys_connected_components():
    _, p, chi, error = (column[1] for column in montecarlo.percolation([12], 3, trials=20_000))
    sites, rng, samples = np.arange(144).reshape(12, 12), np.random.default_rng(1), []
    ends = np.array([[sites, sites], [np.roll(sites, 1, 0), np.roll(sites, 1, 1)]]).reshape(2, -1)
    for _ in range(2000):
        first, second = ends[:, rng.random(288) < p]
        graph = coo_array((np.ones(len(first)), (first, second)), shape=(144, 144))
        sizes = np.sort(np.bincount(connected_components(graph, directed=False)[1]))
        samples.append((sizes[:-1] ** 2).sum() / 144)
    assert np.mean(samples) == pytest.approx(chi, abs=3 * error * math.sqrt(11))
