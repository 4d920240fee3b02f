from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from trafficast.numerics import grey
from trafficast.numerics.nets import Bp, Elman, Wavelet
from trafficast.numerics.samples import Samples
from trafficast.numerics.search import ant_colony, genetic
from trafficast.numerics.trainers import levenberg_marquardt, momentum_descent, train

NETS = [kind(3, hidden, outputs) for kind in (Bp, Elman, Wavelet) for hidden, outputs in ((4, 1), (3, 2))]


def problem(net):
    rng = np.random.default_rng(0)
    targets = np.where(rng.random((30, net.outputs)) < 0.2, np.nan, rng.normal(size=(30, net.outputs)))
    samples = Samples(rng.normal(size=(30, net.inputs)), targets, np.isin(np.arange(30), [0, 11]))
    return rng.uniform(0.3, 1, net.size) * rng.choice([-1, 1], net.size), samples


def differences(function, weights):
    return np.array([function(weights + h) - function(weights - h) for h in 1e-6 * np.eye(len(weights))]).T / 2e-6


def test_the_reference_elman_net():
    net, weights, samples = Elman(1, 1), np.array([0.5, -0.3, 0.1, 2, -0.2]), Samples.of([1, 0.5, -1], [0, 0, 0])
    assert_allclose(net.predict(weights, samples)[:, 0], [0.874099, 0.173341, -1.053639], atol=1e-6)
    assert_allclose(net.jacobian(weights, samples)[-1], [-1.771348, 0.050983, 1.263154, -0.426819, 1], atol=1e-6)
    assert (Elman(19, 10).size, Bp(19, 10).size, Bp(2, 5).size) == (311, 211, 21)


@pytest.mark.parametrize("net", NETS, ids=str)
def test_derivatives_equal_finite_differences(net):
    weights, samples = problem(net)
    error, gradient = net.error_and_gradient(weights, samples)
    assert error == pytest.approx(net.error(weights, samples))
    assert_allclose(gradient, differences(lambda w: net.error(w, samples), weights), atol=1e-6)
    assert_allclose(
        net.jacobian(weights, samples), -differences(lambda w: net.residuals(w, samples), weights), atol=1e-6
    )


def test_the_compiled_recurrence_and_the_truncated_derivatives_equal_single_steps():
    net = Elman(3, 4, exact=False)
    weights, samples = problem(net)
    states = net.states(weights, samples)
    context = np.where(samples.breaks[:, None], 0, np.roll(states, 1, 0))
    assert_allclose(states, net.step(weights, samples.inputs, context), atol=1e-12)
    held = differences(lambda w: net.read(w, net.step(w, samples.inputs, context))[samples.seen], weights)
    assert_allclose(net.jacobian(weights, samples), held, atol=1e-6)
    gradient = -2 * held.T @ net.residuals(weights, samples) / len(held)
    assert_allclose(net.error_and_gradient(weights, samples)[1], gradient, atol=1e-6)
    assert not np.allclose(replace(net, exact=True).jacobian(weights, samples), held, atol=1e-2)


@pytest.mark.parametrize("net", NETS, ids=str)
@pytest.mark.parametrize("count", [1, 16, 37])
def test_a_populations_errors_equal_those_of_each_net(net, count):
    samples = problem(net)[1]
    population = net.from_genes(np.random.default_rng(1).uniform(-3, 3, (count, net.size)))
    assert_allclose(net.errors(population, samples), [net.error(w, samples) for w in population], rtol=1e-3)


@pytest.mark.parametrize("start", [(500, 1e-4), (250, 5e-4)])
def test_levenberg_marquardt_reaches_the_certified_values_of_nist_misra1a(start):
    x = np.array([77.6, 114.9, 141.1, 190.8, 239.9, 289.0, 332.8, 378.4, 434.8, 477.3, 536.8, 593.1, 689.1, 760.0])
    y = np.array([10.07, 14.73, 17.94, 23.93, 29.61, 35.18, 40.02, 44.82, 50.76, 55.05, 61.01, 66.40, 75.47, 81.78])

    def residuals(b):
        return y - b[0] * (1 - np.exp(-b[1] * x))

    def jacobian(b):
        return np.column_stack([1 - np.exp(-b[1] * x), b[0] * x * np.exp(-b[1] * x)])

    found = train(levenberg_marquardt(np.array(start), residuals, jacobian))
    assert_allclose([*found, np.sum(residuals(found) ** 2)], [238.94212918, 5.5015643181e-4, 0.12455138894], rtol=1e-6)


def test_momentum_descent_takes_the_steps_worked_by_hand_and_survives_a_rate_too_high():
    steps = momentum_descent(np.ones(1), lambda w: (w @ w, 2 * w))
    assert_allclose([next(steps)[0][0] for _ in range(3)], [1, 0.98, 0.98 - 0.018 - 0.1 * 0.0105 * 1.96])
    assert abs(train(momentum_descent(np.ones(1), lambda w: (1e4 * w @ w, 2e4 * w)))[0]) < 1e-3


def test_training_stops_at_the_goal_or_returns_the_best_validated_weights():
    def epochs():
        return ((np.array([at]), 1 / (at + 1)) for at in range(100))

    assert train(epochs(), epochs=0) == 0
    assert train(epochs(), goal=0.1) == 9
    counted = epochs()
    assert train(counted, validation=lambda w: abs(w[0] - 4)) == 4
    assert next(counted)[0] == 11


def test_a_validation_tail_shares_no_target_with_the_training_rows():
    training, validation = Samples.of(np.arange(20), np.arange(20)).split(0.25, lead=4)
    assert training.targets.max() == 14
    assert validation.targets[validation.seen].tolist() == [15, 16, 17, 18, 19]
    assert validation.inputs[0] == 11


@pytest.mark.parametrize("search", [genetic, ant_colony])
@pytest.mark.parametrize("seed", range(3))
def test_a_search_never_loses_its_best_and_beats_as_many_random_guesses(search, seed):
    tried = []

    def errors(vectors):
        tried.append(len(vectors))
        return ((vectors - 0.5) ** 2).mean(1)

    found = search(errors, 20, bound=1, seed=seed)
    guesses = np.random.default_rng(seed).uniform(-1, 1, (sum(tried), 20))
    assert (np.diff(found.progress) <= 0).all()
    assert np.abs(found.best).max() <= 1
    assert errors(found.best[None])[0] == found.progress[-1] < errors(guesses).min()


def test_the_grey_model_gives_the_textbook_values():
    x = np.array([71.1, 72.4, 72.4, 72.1, 71.4, 72.0, 71.6])
    a, b = grey.coefficients(x)
    assert (a, b) == (pytest.approx(0.00234379, abs=1e-8), pytest.approx(72.657270, abs=1e-6))
    assert_allclose(grey.curve(x, 1)[1:], [72.4057, 72.2362, 72.0671, 71.8984, 71.7301, 71.5622, 71.3946], atol=1e-4)
    checks = grey.Checks.of(x, grey.curve(x))
    assert (checks.c, checks.p) == pytest.approx((0.4807, 6 / 7), abs=1e-4)
    assert checks.ratios_pass and checks.grade == 2


def test_the_least_shift_just_passes_the_level_ratio_check():
    x = np.array([0.0, 5, 2, 9])
    shifted = x + grey.least_shift(x)
    assert np.abs(np.diff(np.log(shifted))).max() == pytest.approx(2 / 5)
    assert_allclose(grey.curve(np.full(4, 3.0), 2), 3)
