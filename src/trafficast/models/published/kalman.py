"""A Kalman filter whose state is the weights of a regression on lags."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from trafficast.models.model import State
from trafficast.models.per_series import Series
from trafficast.models.published.cycles import end_of, row_at
from trafficast.models.published.lagged import LagModel, Stepper, Strategy, without_closed
from trafficast.models.published.sources import Source
from trafficast.models.settings import setting
from trafficast.numerics.arrays import Floats, Ints
from trafficast.numerics.samples import Samples

_MOST_SCALED = 3.0  # drifting weights can be explosive when forecasts are fed back


@dataclass(frozen=True)
class Kalman(LagModel):
    """A regression on own lags whose weights drift, tracked by a Kalman filter."""

    name: ClassVar[str] = "kalman"
    drift: float = setting(1e-4, "The variance of a weight's change in one slot, over that of the noise.", 0, 1)

    @property
    def strategies(self) -> tuple[Strategy, ...]:
        return ("rolling",)  # the filter only runs forward, so it cannot try others on its training rows

    def learn_rows(self, samples: Samples, series: Series, rng: np.random.Generator) -> State:
        inputs, targets = _with_constant(samples.inputs), samples.targets[:, 0]
        noise = max(float(np.var(targets - inputs @ np.linalg.lstsq(inputs, targets)[0])), 1e-12)
        size = inputs.shape[1]
        path, covariance = self._filter(np.zeros(size), 1000 * np.eye(size), noise, inputs, targets)
        return {"weights": path[-1].copy(), "covariance": covariance, "noise": noise, "until": end_of(series.flows)}

    def steppers(self, state: State, series: Series, origins: Ints) -> list[Stepper]:
        rows = np.arange(row_at(series.flows, state["until"]), origins[-1])
        targets = Source(**state["sources"][0]).scaled(without_closed(series, state["closed"]))
        inputs, level = self.inputs(state, series, rows)
        learned = _with_constant(inputs), targets[rows] - level[:, 0]
        path = self._filter(state["weights"], state["covariance"], state["noise"], *learned)[0]
        weights = path[np.searchsorted(rows, origins)]
        ceiling = np.maximum(np.fmax.accumulate(np.nan_to_num(targets))[origins - 1, None], 1) * _MOST_SCALED
        return [lambda inputs: np.minimum((_with_constant(inputs) * weights).sum(1, keepdims=True), ceiling)]

    def _filter(
        self, weights: Floats, covariance: Floats, noise: float, inputs: Floats, targets: Floats
    ) -> tuple[Floats, Floats]:
        """The weights before each row and after the last, and their final covariance."""
        identity, path = np.eye(len(weights)), [weights]
        for u, y in zip(inputs, targets, strict=True):
            covariance = covariance + self.drift * noise * identity
            if not np.isnan(y):
                spread = covariance @ u
                gain = spread / (u @ spread + noise)
                weights = weights + gain * (y - u @ weights)
                kept = identity - gain[:, None] * u
                covariance = kept @ covariance @ kept.T + noise * gain[:, None] * gain
            path.append(weights)
        return np.array(path), covariance


def _with_constant(inputs: Floats) -> Floats:
    return np.column_stack([inputs, np.ones(len(inputs))])
