"""Cases for the net: one for each series, origin and step ahead, built alike in training and in use."""

from dataclasses import dataclass

import numpy as np

from trafficast.flows.calendar import HOLIDAY
from trafficast.models.auto.subdaily.deviations import Deviations
from trafficast.models.auto.subdaily.scene import Expected, Scene
from trafficast.models.model import State
from trafficast.numerics import quantile_net
from trafficast.numerics.arrays import Floats, Ints, Mask


def knots(horizon: int) -> Ints:
    """The steps ahead, from 0, that get their own ridge. The others are interpolated."""
    return np.unique(np.round(np.geomspace(1, horizon, min(horizon, 8)) - 1).astype(int))


def averaged(nets: list[list[Floats]], inputs: Floats) -> Floats:
    """The nets' mean outputs."""
    return np.asarray(np.mean([quantile_net.outputs(layers, inputs) for layers in nets], 0))


@dataclass(frozen=True)
class Cases:
    inputs: Floats  # case x input; the first is the ridge's forecast of the residual
    signals: int  # how many of the inputs are signed hints at the residual; the rest are context
    centre: Floats
    spread: Floats
    unit: Floats
    holiday: Mask

    def forecasts(self, state: State, nets: str) -> Floats:
        """Median, mean, down and up, by case, in the data's unit.

        Widths always come from the nets that never saw the held-out days, since calibration measured those.
        """
        out = averaged(state[nets], self.inputs)
        if nets != "early_nets":
            out[2:] = averaged(state["early_nets"], self.inputs)[2:]
        out[:2] = self.inputs[:, 0] + np.where(self.holiday, state["holiday_trust"], state["trust"]) * out[:2]
        out *= self.spread
        out[:2] += self.centre
        return np.asarray(out * self.unit)


class Situation:
    """What is known at some origins. `first` is the row of the scene at which `deviations` begin."""

    def __init__(
        self, scene: Scene, deviations: Deviations, first: int, origins: Ints, signals: Floats, ridge: Floats
    ) -> None:
        """`signals` is series x signal x origin, and `ridge` its forecasts, series x knot x origin."""
        self._scene, self._deviations, self._first, self.origins = scene, deviations, first, origins
        self._signals, self._ridge = signals.shape[1], ridge
        self._known = np.concatenate([signals, deviations.unrest(origins - first)], 1).transpose(0, 2, 1).copy()

    def cases(self, state: State, expected: Expected, places: Ints, series: Ints, which: Ints, step: Ints) -> Cases:
        """For each series, origin number `which` and step, whose target is at `places` in `expected`."""
        origin = self.origins[which]
        centre, spread = expected.centre[series, places], expected.spread[series, places]
        level = np.log(centre + 0.03)
        then = np.log(self._deviations.centre[series, origin - 1 - self._first] + 0.03)
        views = expected.profiles.views[series, :, places] / spread[:, None]
        context = [
            np.log1p(np.minimum(step, state["reach"])) / 2 - 0.5,
            step == 0,
            level / 1.5,
            2 * np.clip(level - then, -2, 2),
            2 * np.log(expected.profiles.scatter[series, places] / spread + 0.2),
            np.log(spread) - level + 1.5,
        ]
        blocks = [
            self._ridge_at(state["horizon"], series, which, step)[:, None],
            views.clip(-6, 6),
            self._known[series, which],
            np.stack(context, 1, dtype=np.float32),
            self._scene.calendar.take(origin + step, 0),
            state["traits"].take(series, 0),
        ]
        inputs = np.concatenate(blocks, 1, dtype=np.float32)
        inputs[np.isnan(inputs)] = 0
        holiday = self._scene.clock.kind[origin + step] == HOLIDAY
        return Cases(
            inputs, 1 + views.shape[1] + self._signals, centre, spread, self._scene.unit[series, origin + step], holiday
        )

    def _ridge_at(self, horizon: int, series: Ints, which: Ints, step: Ints) -> Floats:
        steps = knots(horizon)
        position = np.interp(np.log1p(np.arange(horizon)), np.log1p(steps), np.arange(len(steps)))[step]
        lower = position.astype(int)
        low, high = (self._ridge[series, knot, which] for knot in (lower, np.minimum(lower + 1, len(steps) - 1)))
        return np.asarray(low + (position - lower) * (high - low))
