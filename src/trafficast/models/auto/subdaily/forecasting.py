"""Forecasts from a fitted state."""

import numpy as np

from trafficast.flows.flows import Flows
from trafficast.models.auto.subdaily.cases import Situation
from trafficast.models.auto.subdaily.deviations import FROM_OTHERS, Deviations, reach
from trafficast.models.auto.subdaily.scene import Expected, Scene
from trafficast.models.model import State
from trafficast.numerics.arrays import Floats, Ints

_CASES = 50_000  # at a time
_CELLS = 2_000_000  # the most series x rows between the first and last origin of one pass


def predict(state: State, history: Flows, origins: Ints, horizon: int) -> Floats:
    """Median, mean, down and up, as origin x step x series."""
    spell = (origins - origins[0]) // max(_CELLS // len(history.ids), 1)
    passes = np.split(origins, np.flatnonzero(np.diff(spell)) + 1)
    return np.concatenate([_Pass(state, history, part, horizon).forecasts() for part in passes], 1)


def explain(state: State, history: Flows, horizon: int) -> tuple[Floats, Floats, Floats]:
    """Step x series: the profile of any day, that of these days, and the forecast without the other series."""
    work = _Pass(state, history, np.array([len(history)]), horizon)
    targets = work.origins[0] + np.arange(horizon)
    leads = work.scene.leads(work.origins, targets)
    usual, typed = np.empty((2, len(history.ids), horizon))
    for lead in np.unique(leads):
        rows = targets[leads == lead]
        days, places = work.scene.places(rows)
        usual[:, leads == lead] = work.scene.references.any_day(days, int(lead)).reshape(len(usual), -1)[:, places]
        typed[:, leads == lead] = work.expected(rows, int(lead)).centre
    return usual.T * state["scale"], (typed * work.scene.unit[:, targets]).T, work.forecasts(alone=True)[0, 0]


class _Pass:
    def __init__(self, state: State, history: Flows, origins: Ints, horizon: int) -> None:
        # An analogous day's own references may lie a second lookback away. Nothing older counts.
        start = max(int(origins[0]) - (2 * state["norms"]["lookback"] + 8) * history.step.per_day, 0)
        self._state, self._horizon, self.origins = state, horizon, origins - start
        self.scene = Scene(history.before(int(origins[-1])).since(start), horizon, state)

    def expected(self, rows: Ints, lead: int) -> Expected:
        profiles = self.scene.profiles(rows, lead)
        return Expected.of(profiles, self._state["blend"].mT @ profiles.views, self._state)

    def forecasts(self, alone: bool = False) -> Floats:
        situation, count = self._situation(alone), len(self.scene.values)
        targets = self.origins[:, None] + np.arange(self._horizon)
        leads = self.scene.leads(self.origins[:, None], targets)
        cells = np.empty((4, *targets.shape, count))
        for lead in np.unique(leads):
            which, step = np.nonzero(leads == lead)
            rows, places = np.unique(targets[which, step], return_inverse=True)
            expected = self.expected(rows, int(lead))
            for part in np.array_split(np.arange(len(which)), len(which) * count // _CASES + 1):
                series, each = np.arange(count).repeat(len(part)), np.tile(part, count)
                cases = situation.cases(self._state, expected, places[each], series, which[each], step[each])
                cells[:, which[each], step[each], series] = cases.forecasts(self._state, "nets")
        return cells

    def _situation(self, alone: bool) -> Situation:
        scene, state = self.scene, self._state
        first = max(int(self.origins[0]) - reach(scene.clock.per_day), 0)
        past = self.expected(np.arange(first, self.origins[-1]), 0)
        deviations = Deviations(scene.values[:, first:], past, state["size"], scene.clock.per_day)
        links = state["links"][None].astype(np.float32)
        signals = deviations.signals(self.origins - first, links, np.array([0, len(self.origins)]))
        if alone and len(signals) > 1:
            signals[:, -FROM_OTHERS:] = 0
        return Situation(scene, deviations, first, self.origins, signals, state["ridge"].mT @ signals)
