"""A fitted model, and the one boundary that every forecast crosses."""

from dataclasses import dataclass, replace

import numpy as np

from trafficast.errors import InputError, listed
from trafficast.flows.flows import Flows
from trafficast.flows.screen import Fault, Screen, Verdicts, without_faults
from trafficast.flows.service import Service, day_start
from trafficast.flows.step import DAY
from trafficast.models.baselines import SeasonalNaive, seasonal_naive
from trafficast.models.calibration import Calibration
from trafficast.models.forecast import Forecast, Note
from trafficast.models.memory import continued, remembered
from trafficast.models.model import Model, Rehearsal, State, Task
from trafficast.models.workers import Workers
from trafficast.numerics import gaps
from trafficast.numerics.arrays import Floats, Ints

MAX_FORECAST_CELLS = 200_000_000
MAX_HORIZON = 100_000

_FALLBACK = SeasonalNaive()


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    horizon: int
    seed: int
    state: State
    memory: Flows  # the end of the training data, with its ids, grid and calendar
    screen: Screen
    service: Service
    calibration: Calibration
    fallback: Calibration
    remarks: tuple[str, ...]
    checked: dict[str, float]  # `wape` and `naive_wape` over the rehearsal's `origins`; empty if there was none

    @classmethod
    def fit(cls, model: Model, history: Flows, task: Task) -> "Fitted":
        """Fit a model. Whatever is inferred, faults and service hours included, comes from `history` alone."""
        check_size(1, task.horizon, len(history.ids))
        recorded = ~np.isnan(history.values).all(0)
        if not recorded.any():
            raise InputError("There are no values to learn from before the first forecast. Give a longer history.")
        history = history.select([history.ids[at] for at in np.flatnonzero(recorded)])
        history = replace(history, calendar=replace(history.calendar, day_start=day_start(history)))
        screen = Screen.learn(history)
        verdicts = screen.verdicts(history)
        clean = _cleaned(history, verdicts)
        state, rehearsal = model.learn_and_rehearse(clean, task)
        calibration = Calibration.learn(rehearsal, clean, task.horizon, task.seed)
        sample = clean.select(clean.ids[:: len(clean.ids) // 50 + 1])
        fallback = Calibration.learn(_FALLBACK.learn_and_rehearse(sample, task)[1], sample, task.horizon, task.seed)
        return cls(
            model,
            task.horizon,
            task.seed,
            state,
            remembered(history),
            screen,
            Service.infer(history),
            calibration,
            replace(fallback, errors=fallback.errors[:0]),
            (*_health_remarks(history, verdicts), *model.remarks(state, history.ids)),
            _checked(rehearsal, clean, task.horizon) if rehearsal else {},
        )

    def forecast(self, history: Flows, origins: Ints | None = None, workers: Workers | None = None) -> Forecast:
        """Forecast from the end of `history`, or from each of the ascending `origins` using the rows before it."""
        origins = np.array([len(history)]) if origins is None else origins
        check_size(len(origins), self.horizon, len(history.ids))
        past, added, trained = continued(self.memory, history.before(int(origins[-1])), int(origins[0]))
        if past.step.per_day:
            past.calendar.warn_if_unknown(past.grid.wall(np.array([len(past) + self.horizon - 1]))[0])
        task = Task(self.horizon, self.seed, workers or Workers())
        place = {name: at for at, name in enumerate(self.memory.ids)}
        columns = np.array([place.get(name, -1) for name in past.ids])
        cells, notes = self._cells(past, origins + added, trained, columns, task)
        return Forecast(
            self.model.name,
            past.ids,
            history.grid,
            past.calendar,
            origins,
            median=cells[0],
            mean=cells[1],
            down=cells[2],
            up=cells[3],
            notes=notes,
            shape=self.calibration.shape,
            errors=self.calibration.errors[:, :, columns],  # a new series borrows the last one's
        )

    def model_input(self, past: Flows) -> tuple[Flows, Verdicts]:
        """`past` as the model sees it: the fitted series with faulty cells missing; and their verdicts."""
        known = past.select(self.memory.ids)
        verdicts = self.screen.verdicts(known)
        return _cleaned(known, verdicts), verdicts

    def _cells(self, past: Flows, origins: Ints, trained: int, columns: Ints, task: Task) -> tuple[Floats, Verdicts]:
        """Median, mean, down and up, stacked; and the notes."""
        clean, verdicts = self.model_input(past)
        known = columns >= 0
        cells = _calibrated(self.model, self.state, self.calibration, clean, origins, task)[..., columns]
        failed = ~np.isfinite(cells).all(0) | ~known
        if len(needy := np.flatnonzero(failed.any((0, 1)))):
            ids = [past.ids[at] for at in needy]
            unscreened = past.select(ids)
            values = np.where(known[needy], clean.select(ids).values, np.abs(unscreened.values))
            values[unscreened.values < 0] = np.nan
            spare = _calibrated(_FALLBACK, {}, self.fallback, replace(unscreened, values=values), origins, task, True)
            cells[..., needy] = np.where(failed[..., needy], spare, cells[..., needy])

        targets = origins[:, None] + np.arange(self.horizon)
        reach = np.column_stack([origins - 1, targets])  # the slot before the origin tells if a feed is behind
        closed, unrecorded = (
            mask[..., columns] & known
            for mask in self.service.at(clean, past.clock(self.horizon), origins, reach, trained)
        )
        stated = past.stated_closed(reach)
        last = gaps.last_seen(past.values, origins)
        latest = np.where(known, verdicts[last, columns], Fault.NONE)
        silence = origins[:, None] - 1 - last
        expected = ~(closed | unrecorded | stated)[:, 0]
        notes = np.zeros(failed.shape, np.uint8)
        for note, where in {
            Note.BEHIND: (((silence > 0) & expected) | (latest > 0))[:, None],
            Note.FALLBACK: failed,
            Note.NEW: ~known,
            Note.RETIRED: (silence >= max(past.step.covering(14 * DAY), 6))[:, None],
            Note.STOPPED: (latest == Fault.STOPPED)[:, None],
            Note.UNRECORDED: unrecorded[:, 1:],
            Note.NO_DATA: np.isnan(cells[0]),
            Note.CLOSED: (closed | stated)[:, 1:],
        }.items():
            np.copyto(notes, np.uint8(note), where=where)
        np.copyto(cells, 0, where=(notes == Note.CLOSED) | (notes == Note.STOPPED))
        np.copyto(cells, np.nan, where=notes == Note.UNRECORDED)
        return cells, notes


def check_size(origins: int, horizon: int, series: int) -> None:
    if horizon > MAX_HORIZON or origins * horizon * series > MAX_FORECAST_CELLS:
        raise InputError(
            f"{origins:,} origins x {horizon:,} steps x {series:,} series is above the limit of "
            f"{MAX_FORECAST_CELLS:,} forecasts and {MAX_HORIZON:,} steps. "
            "Shorten --horizon, coarsen the data with --every, or in a backtest raise --step."
        )


def _calibrated(
    model: Model,
    state: State,
    calibration: Calibration,
    history: Flows,
    origins: Ints,
    task: Task,
    pooled: bool = False,
) -> Floats:
    prediction = model.predict(state, history, origins, task)
    series = len(history.ids)
    down, up = calibration.widths(prediction, history, origins, np.full(series, -1) if pooled else np.arange(series))
    mean = prediction.median if prediction.mean is None else prediction.mean
    return np.maximum(np.stack([prediction.median, mean, down, up], dtype=np.float64), 0)


def _checked(rehearsal: Rehearsal, history: Flows, horizon: int) -> dict[str, float]:
    actual = history.at(rehearsal.origins[:, None] + np.arange(horizon))
    forecasts = np.maximum(rehearsal.prediction.median, 0), seasonal_naive(history, rehearsal.origins, horizon)
    scored = np.isfinite(actual + sum(forecasts))
    if not (flow := actual[scored].sum()):
        return {}
    wape, naive_wape = (float(100 * np.abs(forecast - actual)[scored].sum() / flow) for forecast in forecasts)
    return {"wape": wape, "naive_wape": naive_wape, "origins": len(rehearsal.origins)}


def _cleaned(history: Flows, verdicts: Verdicts) -> Flows:
    """Faulty cells, and those of planned closures, say nothing about demand."""
    if history.closures is not None:
        verdicts = verdicts.copy()
        rows = min(len(history), len(history.closures))
        verdicts[:rows] |= history.closures[:rows]
    return without_faults(history, verdicts)


def _health_remarks(history: Flows, verdicts: Verdicts) -> list[str]:
    remarks = []
    if count := np.count_nonzero(verdicts):
        names = np.array(history.ids)[verdicts.any(0)]
        remarks.append(f"Ignored {count:,} plainly faulty cells in {listed(names)}; `trafficast check` lists them")
    lowest, highest = np.fmin.reduce(history.values, 0), np.fmax.reduce(history.values, 0)
    flat = (lowest == highest) & (len(history) >= 12)
    for which, verdict in (
        (highest == 0, "Always zero, so possibly dead"),
        (highest > 0, "Constant, so possibly stuck"),
    ):
        if (flat & which).any():
            remarks.append(f"{verdict}: {listed(np.array(history.ids)[flat & which])}")
    return remarks
