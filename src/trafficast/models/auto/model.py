"""The default model: it picks a recipe by the step of the data."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from trafficast.flows.flows import Flows
from trafficast.models.auto import daily, monthly, within_day
from trafficast.models.model import Model, Prediction, Rehearsal, State, Task, spread_over
from trafficast.numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class Auto(Model):
    """The default: reference days, recent deviations and neighbours; for coarser data, season, level and growth."""

    name: ClassVar[str] = "auto"

    def learn(self, history: Flows, task: Task) -> State:
        if history.step.per_day > 1:
            return self.learn_and_rehearse(history, task)[0]
        return (daily if history.step.per_day else monthly).learn(history, task.horizon)

    def learn_and_rehearse(self, history: Flows, task: Task) -> tuple[State, Rehearsal | None]:
        if history.step.per_day <= 1:
            return super().learn_and_rehearse(history, task)
        if len(history) < 1.5 * history.step.per_day + 4:
            return {}, None
        origins = self.rehearsal_origins(history, task, 0.2)
        origins = spread_over(origins[0], origins[-1] + 1, max(200_000 // (task.horizon * len(history.ids)), 16))
        return within_day.learn(history, task.horizon, task.seed, origins[:: len(origins) // 1000 + 1])

    def predict(self, state: State, history: Flows, origins: Ints, task: Task) -> Prediction:
        if not state:
            return Prediction(np.full((len(origins), task.horizon, len(history.ids)), np.nan))
        per_day = history.step.per_day
        recipe = within_day if per_day > 1 else daily if per_day else monthly
        return Prediction(*recipe.predict(state, history, origins, task.horizon))

    def explain(self, state: State, history: Flows, task: Task) -> dict[str, Floats]:
        raise NotImplementedError
