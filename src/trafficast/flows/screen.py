"""Cells that are plainly faulty, and so kept from the models.

Norms are learned from a history. Given those, a cell's verdict depends on that cell and the ones
before it, so no later value can change it.
"""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from trafficast.flows.calendar import HOLIDAY, KINDS
from trafficast.flows.clock import Clock
from trafficast.flows.flows import Flows, rows_of
from trafficast.flows.service import tally
from trafficast.numerics import gaps
from trafficast.numerics.arrays import Floats, Mask

_DAYS = 364
_MANY = 11.9  # counts: at this mean, chance gives a zero once in 150,000 slots
_REPEATS = 6
_SPIKE = 10.0

Verdicts = NDArray[np.uint8]


class Fault(IntEnum):
    NONE = 0
    NEGATIVE = 1
    SPIKE = 2
    STUCK = 3
    OUTAGE = 4  # zero at a busy time
    STOPPED = 5  # zero for so long that forecasts follow it down


@dataclass(frozen=True)
class Screen:
    busy: Mask  # day kind x slot x series: where a zero is not to be believed
    ceiling: Floats  # above it, a sudden value is impossible
    restless: Floats  # above it, a value does not repeat by chance

    @classmethod
    def learn(cls, history: Flows) -> "Screen":
        per_day, series = history.step.per_day, len(history.ids)
        if not per_day or len(history) < 2 * per_day + 5:
            never = np.full(series, np.inf)
            return cls(np.zeros((KINDS, max(per_day, 1), series), bool), never, never)
        recent = history.since(max(len(history) - _DAYS * per_day, 0))
        values, clock = recent.values, recent.clock()
        positive = values > 0
        change = np.diff(values, axis=0)
        np.abs(change, out=change)
        many = _MANY * np.minimum(
            values.min(0, initial=np.inf, where=positive), change.min(0, initial=np.inf, where=change > 0)
        )

        peaks = np.fmax.reduceat(values, np.arange(0, len(values), per_day), 0)
        third_peak = np.sort(gaps.zero_filled(peaks), 0)[-3]  # what has happened three times can happen
        ceiling = np.where(third_peak > 0, _SPIKE * np.maximum(third_peak, many), np.inf)

        large = values[1:] >= many
        repeat = large & (change == 0)
        repeat[1:] &= ~repeat[:-1]  # one long run counts once
        varies = (large & (change > 0)).sum(0) > 10 * repeat.sum(0) + 10

        sane = positive & (values <= ceiling)
        usual = gaps.ratio(tally(clock, np.where(sane, values, 0)), tally(clock, sane))
        busy = usual >= np.fmax(many, 0.25 * gaps.mean(usual, (0, 1)))
        busy[HOLIDAY] = False
        chances = busy[clock.kind[1:], clock.slot[1:]] & positive[:-1]
        steady = (chances & (values[1:] == 0)).sum(0) <= 1 + 0.02 * chances.sum(0)
        return cls(busy & steady, ceiling, np.where(varies, many, np.inf))

    def verdicts(self, flows: Flows) -> Verdicts:
        """Time x series: each cell's `Fault`."""
        values = flows.values
        verdicts = np.zeros(values.shape, np.uint8)
        if not len(values):
            return verdicts
        lowest = np.fmin.reduce(values, 0)
        series = np.flatnonzero(lowest < 0)
        verdicts[:, series] = np.where(values[:, series] < 0, Fault.NEGATIVE, Fault.NONE)
        verdicts[self._stuck(values)] = Fault.STUCK
        series = np.flatnonzero(np.fmax.reduce(values, 0) > self.ceiling)
        verdicts[:, series] = np.where(
            _spikes(values[:, series], self.ceiling[series]), Fault.SPIKE, verdicts[:, series]
        )
        if self.busy.any() and (lowest <= 0).any():
            self._mark_zeros(values, flows.clock(), verdicts)
        return verdicts

    def _stuck(self, values: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        same = values[1:] == values[:-1]
        run = same[_REPEATS - 2 :].copy()
        for back in range(1, _REPEATS - 1):
            run &= same[_REPEATS - 2 - back : len(same) - back] if len(run) else False
        rows, series = np.divmod(np.flatnonzero(run), values.shape[1])
        rows += _REPEATS - 1
        large = values[rows, series] >= self.restless[series]
        return rows[large], series[large]

    def _mark_zeros(self, values: Floats, clock: Clock, verdicts: Verdicts) -> None:
        """Mark each run of zeros from its first unbelievable one on."""
        series = np.flatnonzero(((values == 0) & self.busy[clock.kind, clock.slot]).any(0))
        part, rows = values[:, series], np.arange(len(values))
        zero = part == 0

        def habit(days: int) -> Mask:
            once, twice = (rows_of(part, clock.earlier(rows, back)) == 0 for back in (days, 2 * days))
            return np.asarray(once & twice)

        odd = zero & self.busy[:, :, series][clock.kind, clock.slot] & ~habit(1) & ~habit(7)
        flowing = gaps.last_true(part > 0)
        outage = zero & (gaps.last_true(odd) > flowing)
        count = gaps.running_total(outage)
        length = count[1:] - np.take_along_axis(count, flowing + 1, 0)
        marks = np.where(length >= max(clock.per_day, 3), Fault.STOPPED, Fault.OUTAGE)
        verdicts[:, series] = np.where(outage, marks, verdicts[:, series])


def without_faults(flows: Flows, verdicts: Verdicts) -> Flows:
    """The flows with their faulty cells missing."""
    return replace(flows, values=np.where(verdicts, np.nan, flows.values)) if verdicts.any() else flows


def _spikes(values: Floats, ceiling: Floats) -> Mask:
    """Values above the ceiling that came from nowhere, or repeat exactly. A crowd builds up, and varies."""
    previous = rows_of(values, np.arange(len(values)) - 1)
    return np.asarray((values > ceiling) & (~(previous > ceiling / 4) | (previous == values)))
