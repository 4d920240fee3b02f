"""A fitted model, and the one boundary that every forecast crosses."""

from dataclasses import dataclass, replace

import numpy as np

from trafficast.errors import InputError
from trafficast.flows.flows import Flows
from trafficast.flows.screen import Fault, Screen, Verdicts, without_faults
from trafficast.flows.service import Service, day_start
from trafficast.flows.step import DAY, HOUR
from trafficast.models.baselines import SeasonalNaive
from trafficast.models.calibration import Calibration
from trafficast.models.forecast import Forecast, Note
from trafficast.models.memory import continued, remembered
from trafficast.models.model import Model, State, Task
from trafficast.models.remarks import health_remarks, misfit_remarks, rehearsal_errors, warn_if_unknown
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
        recorded = (history.values >= 0).any(0)
        if not recorded.any():
            raise InputError(
                "There are no counts to learn from before the first forecast, only gaps or negative values. "
                "Give a longer history, or another column with --value."
            )
        history = history.select([history.ids[at] for at in np.flatnonzero(recorded)])
        history = replace(history, calendar=replace(history.calendar, day_start=day_start(history)))
        screen = Screen.learn(history)
        verdicts = screen.verdicts(history)
        clean = _cleaned(history, verdicts)
        state, rehearsal = model.learn_and_rehearse(clean, task)
        calibration = Calibration.learn(rehearsal, clean, task.horizon, task.seed)
        sample = clean.select(clean.ids[:: len(clean.ids) // 50 + 1])
        fallback = Calibration.learn(_FALLBACK.learn_and_rehearse(sample, task)[1], sample, task.horizon, task.seed)
        checked = rehearsal_errors(rehearsal, clean, task.horizon) if rehearsal else {}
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
            (*health_remarks(history, verdicts), *model.remarks(state, history.ids), *misfit_remarks(model, checked)),
            checked,
        )

    def forecast(self, history: Flows, origins: Ints | None = None, workers: Workers | None = None) -> Forecast:
        """Forecast from the end of `history`, or from each of the ascending `origins` using the rows before it."""
        origins = np.array([len(history)]) if origins is None else origins
        check_size(len(origins), self.horizon, len(history.ids))
        past, added, trained = continued(self.memory, history.before(int(origins[-1])), int(origins[0]))
        warn_if_unknown(past, len(past) + self.horizon - 1)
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
            spare[2:] = np.fmax(spare[2:], _unseen_day(spare[0], unscreened, origins))
            cells[..., needy] = np.where(failed[..., needy], spare, cells[..., needy])

        targets = origins[:, None] + np.arange(self.horizon)
        reach = np.column_stack([origins - 1, targets])  # the slot before the origin tells if a feed is behind
        service = self.service.select(columns)
        closed, unrecorded = service.at(past, past.clock(self.horizon), origins, reach, trained)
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
        nothing = (notes == Note.CLOSED) | (notes == Note.STOPPED)
        strays = (closed & ~stated)[:, 1:] & (service.stray > 0) & ~failed  # these keep room above the zero
        np.add(cells[3], cells[0], out=cells[3], where=strays)
        np.copyto(cells[:3], 0, where=nothing)
        np.copyto(cells[3], 0, where=nothing & ~strays)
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


def _unseen_day(median: Floats, history: Flows, origins: Ints) -> Floats:
    """The least widths down and up. Before a series has shown one whole day, hours ahead may bring almost anything."""
    young = origins[:, None] - np.isnan(history.values).argmin(0) < history.step.per_day
    reach = np.minimum(np.arange(1, median.shape[1] + 1) / history.step.covering(3 * HOUR), 1)
    return np.asarray(np.stack([0.8 * median, 3 * median]) * young[:, None] * reach[:, None])


def _cleaned(history: Flows, verdicts: Verdicts) -> Flows:
    """Faulty cells, and those of planned closures, say nothing about demand."""
    if history.closures is not None:
        verdicts = verdicts.copy()
        rows = min(len(history), len(history.closures))
        verdicts[:rows] |= history.closures[:rows]
    return without_faults(history, verdicts)
