"""A small ReLU net that gives a median, a mean and the distances to the 10% and 90% quantiles.

Besides a plain correction, its last layer gives a gain for each of the first few inputs. Learning how
far to trust a signal takes fewer rows than learning the signal's effect, and carries over to larger signals.
"""

from itertools import pairwise

import numpy as np

from trafficast.numerics.arrays import Floats, Ints

BATCH = 512
_HEADS = 4
_HIDDEN = (64, 64)
_CHUNK = 2048  # rows whose activations stay in the processor's cache
_RATE, _DECAY = 0.004, 0.1
_PLAIN, _GAIN = 0.25, 0.2
_MEAN_WEIGHT, _TAIL_WEIGHT = 0.1, 0.5


def outputs(layers: list[Floats], inputs: Floats) -> Floats:
    """Median, mean, down and up, by row of `inputs`. A layer's last row is its bias."""
    result = np.empty((_HEADS, len(inputs)), np.float32)
    for first in range(0, len(inputs), _CHUNK):
        chunk = inputs[first : first + _CHUNK]
        result[:, first : first + _CHUNK] = _heads(_forward(layers, chunk)[-1], chunk)
    return result


class Trainer:
    """Adam on the pinball loss. What it yields is a running average of the weights, which generalises better."""

    def __init__(self, inputs: int, signals: int, rng: np.random.Generator) -> None:
        """The first `signals` of the inputs get a gain."""
        self._rng, self._steps = rng, 0
        self._shapes = [(before + 1, after) for before, after in pairwise((inputs, *_HIDDEN, _HEADS + signals))]
        size = sum(rows * columns for rows, columns in self._shapes)
        self._weights, self._gradient, self._first, self._second, self._average = np.zeros((5, size), np.float32)
        for layer in self._split(self._weights)[:-1]:  # the last starts at zero: no correction
            layer[:-1] = rng.standard_normal(layer[:-1].shape) / np.sqrt(len(layer))

    @property
    def layers(self) -> list[Floats]:
        return self._split(self._average.copy())

    def train(self, inputs: Floats, target: Floats, weight: Floats, rows: Ints, steps: int) -> None:
        """Take `steps` more steps on batches drawn from `rows`."""
        if not len(rows):
            return
        layers, gradients = self._split(self._weights), self._split(self._gradient)
        ones = np.ones(BATCH, np.float32)
        for batch in np.resize(self._rng.permutation(rows), (steps, BATCH)):
            *activations, last = _forward(layers, inputs.take(batch, 0))
            slope = _slope(last, activations[0], target[batch], weight[batch])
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


def _heads(last: Floats, inputs: Floats) -> Floats:
    heads, gains = last[:, :_HEADS].T.copy(), last[:, _HEADS:]
    heads[0] = _PLAIN * heads[0] + _GAIN * np.einsum("ij,ij->i", gains, inputs[:, : gains.shape[1]])
    heads[1] += heads[0]
    heads[2:] = np.exp(heads[2:].clip(-6, 4))
    return heads


def _slope(last: Floats, inputs: Floats, target: Floats, weight: Floats) -> Floats:
    """The loss's derivative by the last layer. The mean and the quantiles follow the median, and do not pull it."""
    median, mean, down, up = _heads(last, inputs)
    error = target - median
    pull = (error * -2).clip(-0.5, 0.5) * weight  # the kink is rounded off, which steadies the steps
    slope = np.empty_like(last)
    slope[:, 0] = _PLAIN * pull
    slope[:, 1] = _MEAN_WEIGHT * (mean - target).clip(-8, 8) * weight
    slope[:, 2] = _TAIL_WEIGHT * (0.1 - (error < -down)) * down * weight
    slope[:, 3] = _TAIL_WEIGHT * (0.1 - (error > up)) * up * weight
    np.multiply(inputs[:, : last.shape[1] - _HEADS], _GAIN * pull[:, None], out=slope[:, _HEADS:])
    return slope
