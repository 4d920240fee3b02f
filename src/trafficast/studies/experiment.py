"""A paper's split of the data, and the runs of its variants."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from trafficast.errors import InputError
from trafficast.evaluation.backtest import Plan, run_backtest
from trafficast.flows.flows import Flows
from trafficast.models import registry
from trafficast.models.model import Model, State, Task
from trafficast.models.per_series import CannotFitError, Series, SeriesModel
from trafficast.models.published.cycles import places
from trafficast.models.published.lagged import closed_slots, without_closed
from trafficast.models.published.lstm import MissingExtraError
from trafficast.numerics.arrays import Floats, Ints
from trafficast.progress import tracked

YARDSTICKS = ("auto", "seasonal-naive")


@dataclass(frozen=True)
class Variant:
    """One row of a study's scores."""

    label: str
    model: Model
    forecasts: Floats  # run x test slot
    actual: Floats
    states: Sequence[State] = ()
    sees_future: bool = False


@dataclass
class Experiment:
    """The last cycle of `series` is the test. `variants` and `remarks` grow as it runs."""

    series: Series
    first: int  # row of the test
    horizon: int
    names: Sequence[str]  # of the models that `settings` may address
    settings: Mapping[str, Any]
    runs: int
    seed: int
    variants: dict[str, Variant] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    @property
    def flows(self) -> Flows:
        return self.series.flows

    @property
    def training(self) -> Series:
        return self.series.before(self.first)

    @property
    def rows(self) -> Ints:
        return np.arange(self.first, len(self.flows))

    @property
    def origins(self) -> Ints:
        return self.rows[:: self.horizon]

    @property
    def actual(self) -> Floats:
        """What is scored: the test values as recorded, without closed hours."""
        return without_closed(self.series, closed_slots(self.training))[self.first :]

    def run(self, name: str, detail: str = "", *, once: bool = False, **published: Any) -> str:
        """Add a variant with these settings, unless it cannot run. Returns its label."""
        label = f"{name} ({detail})" if detail else name
        model = registry.build([registry.model(name, **published), *self.names], self.settings)[0]
        assert isinstance(model, SeriesModel)
        try:
            self.variants[label] = self.repeated(label, model, self.series, 1 if once else self.runs)
        except (MissingExtraError, CannotFitError) as error:
            self.remarks.append(f"Skipped {label}: {error}")
        else:
            said = (state.get("remark") for state in self.variants[label].states)
            self.remarks += [f"{label}: {remark}" for remark in dict.fromkeys(said) if remark]
        return label

    def repeated(self, label: str, model: SeriesModel, series: Series, runs: int) -> Variant:
        """The method on the target alone, with no fallback to hide behind. All variants share their seeds."""
        states, forecasts = [], []
        for run in tracked(range(runs), f"Running {label}", runs):
            state = model.learn_series(series.before(self.first), self.horizon, np.random.default_rng([self.seed, run]))
            past = series.before(int(self.origins[-1]))
            states.append(state)
            forecasts.append(model.predict_series(state, past, self.origins, self.horizon).ravel())
        return Variant(label, model, np.maximum(forecasts, 0), self.actual, states)

    def needed(self, label: str) -> Variant:
        """A variant without which the study has no point."""
        if label not in self.variants:
            reason = next(remark for remark in self.remarks if remark.startswith(f"Skipped {label}:"))
            raise InputError(f"The study cannot run on {self.series.id}. {reason}. Give another --target or --end.")
        return self.variants[label]

    def run_yardsticks(self) -> None:
        plan = Plan(self.origins, self.horizon, None, chosen=False)
        for model in registry.build(YARDSTICKS):
            (forecast,) = run_backtest(model, self.flows, plan, Task(self.horizon, self.seed)).forecasts
            medians = forecast.median[..., self.series.column].reshape(1, -1)
            self.variants[model.name] = Variant(model.name, model, medians, self.actual)


def latest_cycles(series: Series, cycles: int | None, least: int) -> tuple[Series, int]:
    """The series cut to its last whole cycles that hold values, and the row at which the last of them begins."""
    cycle = places(series.flows, 1)[0]
    recorded = np.unique(cycle[:-1][~np.isnan(series.y) & (cycle[:-1] < cycle[-1])])
    if len(recorded) < least:
        unit = "days" if series.flows.step.per_day > 1 else "weeks" if series.flows.step.per_day else "years"
        raise InputError(
            f"The study needs values of {series.id} in {least} whole {unit}, and there are {len(recorded)}. "
            "Give more data, a later --end or another --target."
        )
    last = recorded[-1]
    start, first, end = np.searchsorted(cycle, [last + 1 - (cycles or last + 1), last, last + 1]).tolist()
    return replace(series, flows=series.flows.before(end).since(start)), first - start
