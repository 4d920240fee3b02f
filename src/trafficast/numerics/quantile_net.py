"""A small ReLU net that gives a median, a mean and the distances to the 10% and 90% quantiles."""

from itertools import pairwise

import numpy as np

from trafficast.numerics.arrays import Floats, Ints

OUTPUTS = 4
_BATCH = 512
_CHUNK = 4096  # rows whose activations stay in the processor's cache
_RATE = 0.004
_DECAY = 0.1
_MEAN_WEIGHT = 0.1
_TAIL_WEIGHT = 0.5


def outputs(layers: list[Floats], inputs: Floats) -> Floats:
    """Median, mean, down and up for each row of `inputs`. A layer's last row is its bias."""
    result = np.empty((len(inputs), OUTPUTS), np.float32)
    for first in range(0, len(inputs), _CHUNK):
        result[first : first + _CHUNK] = _forward(layers, inputs[first : first + _CHUNK])[-1]
    result[:, 2:] = np.exp(np.clip(result[:, 2:], -6, 4))
    return result.T


class Trainer:
    """Adam on the pinball loss. What it yields is a running average of the weights, which generalises better."""

    def __init__(self, inputs: int, hidden: tuple[int, ...], rng: np.random.Generator) -> None:
        self._rng = rng
        self._shapes = [(before + 1, after) for before, after in pairwise((inputs, *hidden, OUTPUTS))]
        self._weights, self._gradient, self._first, self._second, self._average = np.zeros(
            (5, sum(rows * columns for rows, columns in self._shapes)), np.float32
        )
        for layer in self._split(self._weights)[:-1]:  # the last starts at zero: no correction
            layer[:-1] = rng.standard_normal(layer[:-1].shape) / np.sqrt(len(layer))
        self._steps = 0

    @property
    def layers(self) -> list[Floats]:
        return self._split(self._average.copy())

    def train(self, inputs: Floats, target: Floats, weight: Floats, rows: Ints, steps: int) -> None:
        """Take `steps` more steps on batches drawn from `rows`."""
        layers, gradients = self._split(self._weights), self._split(self._gradient)
        ones = np.ones(_BATCH, np.float32)
        order = np.resize(self._rng.permutation(rows), (steps, _BATCH)) if len(rows) else []
        for batch in order:
            activations = _forward(layers, inputs.take(batch, 0))
            slope = _loss_slope(activations.pop(), target[batch]) * weight[batch, None]
            for depth in reversed(range(len(layers))):
                np.matmul(activations[depth].T, slope, out=gradients[depth][:-1])
                np.matmul(ones, slope, out=gradients[depth][-1])
                if depth:
                    slope = slope @ layers[depth][:-1].T
                    slope *= activations[depth] > 0
            self._step()

    def _step(self) -> None:
        self._steps += 1
        self._first += 0.1 * (self._gradient - self._first)
        self._second += 0.01 * (self._gradient**2 - self._second)
        rate = _RATE * min(self._steps / 20, 1)
        self._weights -= rate * (self._first / (np.sqrt(self._second) + 1e-4) + _DECAY * self._weights)
        self._average += min(8 / self._steps, 1) * (self._weights - self._average)

    def _split(self, flat: Floats) -> list[Floats]:
        ends = np.cumsum([rows * columns for rows, columns in self._shapes])
        return [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), self._shapes, strict=True)]


def _forward(layers: list[Floats], inputs: Floats) -> list[Floats]:
    activations = [inputs]
    for depth, layer in enumerate(layers, 1):
        signal = activations[-1] @ layer[:-1]
        signal += layer[-1]
        activations.append(signal if depth == len(layers) else np.maximum(signal, 0, out=signal))
    return activations


def _loss_slope(output: Floats, target: Floats) -> Floats:
    """The loss's derivative by each output. The median's kink is rounded off, which steadies the steps."""
    error = target - output[:, 0]
    down, up = np.exp(np.clip(output[:, 2:], -6, 4)).T
    slope = np.empty_like(output)
    slope[:, 0] = np.clip(error * -2, -0.5, 0.5)
    slope[:, 1] = _MEAN_WEIGHT * np.clip(output[:, 1] - target, -8, 8)
    slope[:, 2] = _TAIL_WEIGHT * (0.1 - (error < -down)) * down
    slope[:, 3] = _TAIL_WEIGHT * (0.1 - (error > up)) * up
    return slope
