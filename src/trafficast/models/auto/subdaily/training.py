"""Fitting: the blend of profiles, then the ridge, then the nets.

The linear stages are cross-fitted, so the nets see them err as they will on new days.
"""

from dataclasses import dataclass

import numpy as np

from trafficast.flows.flows import Flows
from trafficast.models.auto.effects import covariate_effects, covariate_ranges
from trafficast.models.auto.subdaily.cases import Cases, Situation, averaged, knots
from trafficast.models.auto.subdaily.deviations import CLIP, Deviations
from trafficast.models.auto.subdaily.profiles import PRIOR, SLOW, YOUNG, Profiles
from trafficast.models.auto.subdaily.scene import Expected, Scene, noise_shape
from trafficast.models.model import State, spread_over
from trafficast.numerics import gaps, quantile_net
from trafficast.numerics.arrays import Floats, Ints, Mask
from trafficast.numerics.regression import applied, pooled_ridge

_FOLDS = 5
_RIDGE_CELLS = 500_000  # origins x series
_CASES = 250_000
_STEPS = 1200
_PASSES = 4
_NETS = 2  # and one more where the data are small


def held_out(rows: int, per_day: int, horizon: int) -> Mask:
    """Every fifth block of days, the last included. The nets are judged on these before they learn from them."""
    days = max(-(-horizon // per_day) * (2 if horizon > per_day / 4 else 1), rows // per_day // 100)
    row = np.arange(rows)
    return np.asarray(((rows - 1 - row) // (days * per_day) % 5 == 0) & (row > rows // 5))


def learn(history: Flows, horizon: int, seed: int, rehearsed: Ints) -> tuple[State, Floats]:
    """The state; and median, mean, down and up at the `rehearsed` origins, which lie in held-out days."""
    level = gaps.mean(history.values)
    state: State = {
        "horizon": horizon,
        "reach": min(horizon - 1, len(history) // 3),  # the furthest step that the history can teach
        "scale": np.where(level > 0, level, 1),
        "alive": level > 0,
        "covariates": covariate_ranges(history),
    }
    state["effects"] = covariate_effects(history, state["covariates"])
    scene = Scene(history, horizon, state)
    state["norms"] = vars(scene.references.norms)
    series, rows = scene.values.shape
    edges = np.linspace(0, rows, _FOLDS + 1).astype(int)
    expected = _fit_blend(state, scene, edges)

    live = np.flatnonzero(~np.isnan(scene.values[:, 1:]).all(0)) + 1
    origins = np.union1d(live[spread_over(0, len(live), _RIDGE_CELLS // series)], rehearsed)
    odds = _odds(scene, origins, horizon)
    lessons = _Lessons(state, scene, expected, _fit_ridge(state, scene, expected, origins, odds, edges))
    _fit_nets(state, lessons, odds, np.random.default_rng(seed))

    cells = np.empty((4, len(rehearsed), horizon, series))
    which, step, column = np.indices(cells.shape[1:]).reshape(3, -1)
    which, flat = np.searchsorted(origins, rehearsed)[which], cells.reshape(4, -1)
    for first in range(0, len(which), 50_000):
        part = slice(first, first + 50_000)
        flat[:, part] = lessons.cases(column[part], which[part], step[part]).forecasts(state, "early_nets")
    return state, cells


def _fit_blend(state: State, scene: Scene, edges: Ints) -> dict[int, Expected]:
    """What is expected of every row, at each lead that training uses."""
    rows, per_day = np.arange(edges[-1]), scene.clock.per_day
    profiles = scene.profiles(rows, 0, in_training=True)
    error = scene.values - profiles.base
    miss = gaps.mean(np.abs(error), 1)
    # Where counts are sparse, an empty slot is no surer than another.
    state["floor"] = 0.03 + gaps.zero_filled(miss) ** 2
    shape = noise_shape(profiles, state["floor"])
    typical = gaps.ratio(miss, gaps.mean(shape + 0 * error, 1))
    state["size"] = size = np.maximum(1.25 * np.nan_to_num(typical, nan=0.1), 1e-4)

    prior = np.zeros((profiles.views.shape[1], 1), np.float32)
    prior[: len(PRIOR), 0] = list(PRIOR.values())
    unit = shape * size[:, None]
    residual = (error - (prior.T @ profiles.views)[:, 0]) / unit
    root = gaps.zero_filled(np.sqrt(shape / np.maximum(np.abs(residual), 1)))  # least absolute error, nearly
    root *= np.sqrt(_maturity(rows, per_day))
    slow = np.isin(np.arange(len(prior)), SLOW)
    blends = prior + pooled_ridge(
        profiles.views * gaps.zero_filled(root / unit)[:, None],
        gaps.zero_filled(residual * root)[:, None],
        edges,
        pooling=1500,
        ridge=5,
        firmness=4 * per_day / len(size) ** 0.5 * np.where(slow, 10, 1),
    )
    state["blend"] = blends[-1]
    state["traits"] = _traits(profiles, gaps.zero_filled(residual).clip(-CLIP, CLIP), unit)

    furthest = -(-state["reach"] // per_day)
    leads = sorted({1, round(furthest**0.6), furthest}) if state["horizon"] > per_day / 4 and furthest else []
    by_lead = {0: profiles} | {lead: scene.profiles(rows, lead, in_training=True) for lead in leads}
    return {lead: Expected.of(found, applied(blends, found.views, edges), state) for lead, found in by_lead.items()}


def _traits(profiles: Profiles, residual: Floats, unit: Floats) -> Floats:
    """Series x trait: how long its deviations last, and how jagged its profile is."""
    lasting = gaps.ratio((residual[:, 1:] * residual[:, :-1]).sum(1), (residual**2).sum(1), 0)
    jagged = gaps.zero_filled(gaps.mean(np.abs(profiles.views[:, 0]) / unit, 1))
    return np.column_stack([3 * lasting - 0.5, 2 * jagged - 0.5])


def _odds(scene: Scene, origins: Ints, horizon: int) -> Floats:
    """How much each origin counts. A long forecast is usually issued at the time of day at which the history ends."""
    clock, day = scene.clock, scene.clock.per_day
    apart = (clock.slot[origins] - clock.slot[scene.values.shape[1]]) % day
    near = (np.minimum(apart, day - apart) <= day // 24) & (horizon >= day / 2)
    odds = (1 + 3 * near / max(near.mean(), 1e-9)) * _maturity(origins, day)
    return np.asarray(odds / odds.mean(), np.float32)


def _maturity(rows: Ints, per_day: int) -> Floats:
    """The first days count less, as their references lie after them and a real forecast's never do."""
    return np.minimum((rows / per_day + 1) / YOUNG, 1).astype(np.float32)


def _lead_number(scene: Scene, leads: list[int], origins: Ints, targets: Ints) -> Ints:
    return np.minimum(np.searchsorted(leads, scene.leads(origins, targets)), len(leads) - 1)


def _fit_ridge(
    state: State, scene: Scene, expected: dict[int, Expected], origins: Ints, odds: Floats, edges: Ints
) -> Situation:
    (series, rows), horizon, per_day = scene.values.shape, state["horizon"], scene.clock.per_day
    deviations = Deviations(scene.values, expected[0], state["size"], per_day)
    cuts = np.searchsorted(origins, edges)
    links = deviations.links(origins, cuts)
    signals = deviations.signals(origins, links, cuts)

    outcomes = np.stack([(scene.values - each.centre) / each.spread for each in expected.values()], 1)
    targets = origins + knots(horizon)[:, None]
    places = _lead_number(scene, list(expected), origins, targets) * rows + np.minimum(targets, rows - 1)
    goal = gaps.zero_filled(outcomes.reshape(series, -1).take(places, 1)).clip(-CLIP, CLIP) * (targets < rows)
    root = np.sqrt(odds)
    first = pooled_ridge(signals * root, goal * root, cuts[[0, -1]], pooling=1000, ridge=10)[-1]
    weight = odds / np.maximum(np.abs(goal - first.mT @ signals).mean(1, keepdims=True), 0.6)
    if short := horizon < per_day / 4:  # busy targets matter most
        busy = expected[0].spread.take(np.minimum(origins + horizon // 2, rows - 1), 1) / state["size"][:, None]
        weight *= gaps.zero_filled(busy)[:, None]
    root = np.sqrt(weight)
    ridges = pooled_ridge(
        signals * root, goal * root, cuts, pooling=2000, ridge=10 if short else 1000, firmness=per_day
    )
    state["links"], state["ridge"] = links[-1].astype(np.float16), ridges[-1]
    return Situation(scene, deviations, 0, origins, signals, applied(ridges, signals, cuts))


@dataclass(frozen=True)
class _Lessons:
    """Cases from inside the history."""

    state: State
    scene: Scene
    expected: dict[int, Expected]
    situation: Situation

    def cases(self, series: Ints, which: Ints, step: Ints) -> Cases:
        origins = self.situation.origins[which]
        targets = np.minimum(origins + step, self.scene.values.shape[1] - 1)
        number = _lead_number(self.scene, list(self.expected), origins, targets)
        groups = [np.flatnonzero(number == at) for at in range(len(self.expected))]
        parts = [
            self.situation.cases(self.state, expected, targets[at], series[at], which[at], step[at])
            for at, expected in zip(groups, self.expected.values(), strict=True)
        ]
        if len(parts) == 1:
            return parts[0]
        order = np.argsort(np.concatenate(groups), kind="stable")
        inputs, *rest = (
            np.concatenate([getattr(part, name) for part in parts])[order]
            for name in ("inputs", "centre", "spread", "unit", "holiday")
        )
        return Cases(inputs, parts[0].signals, *rest)

    def draw(self, odds: Floats, rng: np.random.Generator) -> tuple[Ints, Ints, Ints, Floats]:
        """Series, origin numbers, steps and loss weights. Cases whose errors are large are drawn more often."""
        (count, rows), horizon = self.scene.values.shape, self.state["horizon"]
        draws = min(2 * _CASES, 4 * count * len(odds) * horizon)
        chances = np.tile(odds.astype(float), count)
        pairs = np.arange(len(chances)).repeat(rng.multinomial(draws, chances / chances.sum()))
        (series, which), step = np.divmod(pairs, len(odds)), rng.integers(self.state["reach"] + 1, size=draws)
        targets = self.situation.origins[which] + step
        cell = series, np.minimum(targets, rows - 1)
        flow = self.state["scale"] * self.state["alive"]
        size = np.clip(gaps.ratio(flow * np.count_nonzero(flow), flow.sum(), 0), 0.1, 10) * (flow > 0)
        weight = gaps.zero_filled(self.expected[0].spread[cell] + 0 * self.scene.values[cell]) * size[series]
        weight *= targets < rows
        chance = np.minimum(gaps.ratio(np.sqrt(weight) * _CASES, np.sqrt(weight).sum(), 0), 1)
        kept = rng.random(draws) < chance
        return series[kept], which[kept], step[kept], weight[kept] / chance[kept]


def _fit_nets(state: State, lessons: _Lessons, odds: Floats, rng: np.random.Generator) -> None:
    """Train without the held-out days, measure on them how far to trust the nets, then train on everything."""
    values, origins = lessons.scene.values, lessons.situation.origins
    series, which, step, weight = lessons.draw(odds, rng)
    cases, targets = lessons.cases(series, which, step), origins[which] + step
    goal = gaps.zero_filled((values[series, targets] - cases.centre) / cases.spread - cases.inputs[:, 0])
    weight = gaps.ratio(weight * len(weight), weight.sum(), 0).astype(np.float32)
    held = held_out(values.shape[1], lessons.scene.clock.per_day, state["horizon"])

    seen = int(np.count_nonzero(~np.isnan(values)))
    distinct = min(len(goal), 2 * seen)
    steps = int(np.clip(distinct * _PASSES / quantile_net.BATCH, 60, _STEPS))
    nets = _NETS + (steps < _STEPS / 2)
    trainers = [quantile_net.Trainer(cases.inputs.shape[1], cases.signals, stream) for stream in rng.spawn(nets)]
    for name, rows, share in (("early_nets", ~held[targets], 0.6), ("nets", np.ones(len(goal), bool), 0.4)):
        for trainer in trainers:
            trainer.train(cases.inputs, goal, weight, np.flatnonzero(rows), int(steps * share))
        state[name] = [trainer.layers for trainer in trainers]

    test = np.flatnonzero(held[targets] & held[origins[which]])
    correction = averaged(state["early_nets"], cases.inputs[test])[0]
    trusts = np.linspace(0.3, 0.9, 7) * seen / (seen + 1000)  # on so few values, even the test says little
    state["trust"] = float(trusts[np.argmin(np.abs(goal[test] - trusts[:, None] * correction) @ weight[test])])
    clock = lessons.scene.clock
    holidays = np.count_nonzero(clock.days.holiday[: clock.day[values.shape[1] - 1] + 1])
    state["holiday_trust"] = state["trust"] * holidays / (holidays + 4)
