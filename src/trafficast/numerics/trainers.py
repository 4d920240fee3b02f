"""Full-batch trainers. Each yields (weights, mean squared error) once an epoch, and `train` says when to stop."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from trafficast.numerics.arrays import Floats

Epochs = Iterator[tuple[Floats, float]]


def train(
    trainer: Epochs,
    epochs: int = 1000,
    goal: float = 0,
    validation: Callable[[Floats], float] | None = None,
    patience: int = 6,
) -> Floats:
    """The last weights; or, given a `validation` error, the best by it, once `patience` epochs bring no better."""
    least, waited = np.inf, 0
    for epoch, (weights, error) in enumerate(islice(trainer, epochs + 1)):  # the first are the starting weights
        checked = validation(weights) if validation else -epoch
        waited += 1
        if checked < least or not epoch:
            best, least, waited = weights, checked, 0
        if error <= goal or waited >= patience:
            break
    return best


def levenberg_marquardt(
    weights: Floats, residuals: Callable[[Floats], Floats], jacobian: Callable[[Floats], Floats]
) -> Epochs:
    """`residuals` are target less output, and `jacobian` is the derivative of the output."""
    from scipy.linalg import lapack

    mu, miss = 1e-3, residuals(weights)
    while True:
        yield weights, float(miss @ miss) / len(miss)
        slopes = jacobian(weights)
        with np.errstate(all="ignore"):  # a recurrence can blow up; every such step is then refused
            downhill, curvature = slopes.T @ miss, slopes.T @ slopes
            if np.linalg.norm(downhill) < 1e-7:
                return
            while True:
                _, step, failed = lapack.dposv(curvature + mu * np.eye(len(weights)), downhill)
                if not failed and (tried := residuals(weights + step)) @ tried < miss @ miss:
                    break
                mu *= 10
                if mu > 1e10:
                    return
        weights, miss, mu = weights + step, tried, max(mu / 10, 1e-20)


def momentum_descent(weights: Floats, error_and_gradient: Callable[[Floats], tuple[float, Floats]]) -> Epochs:
    """Gradient descent with momentum and an adaptive rate, as in MATLAB's traingdx."""
    rate, momentum = 0.01, 0.9
    error, gradient = error_and_gradient(weights)
    step = -rate * gradient
    while True:
        yield weights, error
        with np.errstate(all="ignore"):
            if np.linalg.norm(gradient) < 1e-5:
                return
            step = momentum * step - (1 - momentum) * rate * gradient
            tried, slope = error_and_gradient(weights + step)
            if tried <= 1.04 * error:
                rate *= 1.05 if tried < error else 1
                weights, error, gradient = weights + step, tried, slope
            else:
                rate *= 0.7
                step = -rate * gradient
