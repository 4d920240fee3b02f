"""Daily data: day-type factors times a level, which is a learned mix of moving averages. Arrays are time x series."""

import numpy as np

from trafficast.flows.calendar import HOLIDAY, KINDS
from trafficast.flows.flows import Flows, rows_of
from trafficast.models.auto.effects import covariate_ranges, covariate_regressors
from trafficast.models.auto.likeness import Likeness
from trafficast.models.model import State, spread_over
from trafficast.numerics import gaps
from trafficast.numerics.arrays import Floats, Ints
from trafficast.numerics.regression import median_regression, pooled_ridge

WINDOWS = (1, 2, 3, 14, 28, 60, 200)
PRIOR = [0.05, 0.0, 0.1, 0.2, 0.2, 0.1, 0.05, 0.1, 0.1, 0.2, 0.0]
STRENGTH = 100.0
SAT = 2.0
KFADE = 365
SPAN = 1500


def learn(history: Flows, horizon: int) -> State:
    y = history.values
    clock = history.clock(7)
    likeness = Likeness(clock.days)
    rows = np.arange(len(y))
    kind, occasion = clock.kind[rows], likeness.occasion[rows]
    scale = gaps.mean(y)
    state: State = {"scale": np.where(scale > 0, scale, 1), "covariates": covariate_ranges(history)}
    y = y / state["scale"]
    recency = np.exp((rows - len(y)) / KFADE)[:, None]
    factor = np.ones(y.shape)
    for _ in range(2):
        ordinary = np.where((kind == HOLIDAY)[:, None] | np.isnan(y), 0, factor)
        level = gaps.ratio(_centred(gaps.zero_filled(y) * (ordinary > 0), 10), _centred(ordinary, 10))
        kinds = _factors(y, level, np.eye(KINDS)[kind], recency)
        unseen = ~(kind == HOLIDAY).any()
        kinds[HOLIDAY] = kinds[6] if unseen else kinds[HOLIDAY]
        factor = kinds[kind]
    names = [str(name) for name in np.unique(occasion) if name]
    special = _factors(y, level * factor, occasion[:, None] == np.array(names, str), np.ones((len(y), 1)), True)
    state |= {"kinds": kinds, "occasions": names, "special": special, "effects": np.zeros((len(history.ids), len(state["covariates"])))}
    if state["covariates"]:
        expected = level * _factor(state, history, len(y))
        surprise = np.clip(gaps.ratio(y - expected, expected + 0.02), -1, 2)
        inputs = covariate_regressors(history, len(y), state["covariates"])
        inputs = inputs - _centred(inputs, 10) / _centred(np.ones_like(inputs), 10)
        inputs = (inputs * ~np.isnan(surprise)[:, None]).T
        state["effects"] = pooled_ridge(inputs, gaps.zero_filled(surprise).T[:, None], np.array([0, len(y)]), 100, 10)[-1, ..., 0]

    origins = spread_over(max(len(y) - SPAN, min(14, len(y))), len(y), max(8000 // len(history.ids), 60))
    prior = np.concatenate([PRIOR, np.zeros(len(PRIOR))])
    if not len(origins):
        return state | {"weights": prior}
    steps = np.unique(np.round(np.geomspace(1, horizon, 5)).astype(int)) - 1
    factor = _factor(state, history, len(y) + horizon)
    base, views, noise = _views(y, factor, origins, steps)
    targets = origins[:, None] + steps
    target = (rows_of(y, targets) / factor[targets] - base) / noise
    usable = ~np.isnan(target)
    size = noise * factor[targets] * np.clip(state["scale"] / np.median(state["scale"]), 0.2, 5)
    return state | {"weights": median_regression(views[usable], target[usable], size[usable], prior, STRENGTH)}


def predict(state: State, history: Flows, origins: Ints, horizon: int) -> Floats:
    steps = np.arange(horizon)
    factor = _factor(state, history, len(history) + horizon)
    base, views, noise = _views(history.values / state["scale"], factor, origins, steps)
    factor = factor[origins[:, None] + steps] * state["scale"]
    median = (base + noise * (views @ state["weights"])) * factor
    spread = 1.3 * noise * factor
    return np.stack([median, median, spread, spread])


def _centred(values: Floats, radius: int) -> Floats:
    total, rows = gaps.running_total(values), np.arange(len(values))
    return total[np.minimum(rows + radius + 1, len(values))] - total[np.maximum(rows - radius, 0)]


def _factors(y: Floats, expected: Floats, members: Floats, recency: Floats, each: bool = False) -> Floats:
    """Group x series: actual over expected flow, drawn toward 1 as far as noise could explain it."""
    seen = ~np.isnan(y + expected)
    weight = np.where(seen, expected, 0) * recency
    ratio = np.clip(gaps.ratio(gaps.zero_filled(y), gaps.zero_filled(expected), 1), 0, 10)
    members = members.astype(float)
    total = members.T @ weight
    effect = gaps.ratio(members.T @ (weight * (ratio - 1)), total, 0)
    variance = gaps.ratio((weight * (ratio - 1 - members @ effect) ** 2).sum(0), weight.sum(0), 0)
    doubt = variance * gaps.ratio(members.T @ weight**2, total**2, 1) + 1e-12
    signal = np.maximum(effect**2 - 2 * doubt, 0) if each else np.maximum((effect[:7] ** 2 - doubt[:7]).mean(0), 0) + np.maximum(effect**2 - 4 * doubt, 0)
    return np.maximum(1 + effect * signal / (signal + doubt), 0.001)


def _factor(state: State, history: Flows, rows: int) -> Floats:
    clock = history.clock(rows - len(history) + 7)
    place = {name: at for at, name in enumerate(state["occasions"])}
    names, which = np.unique(Likeness(clock.days).occasion[:rows], return_inverse=True)
    special = np.vstack([state["special"], np.ones(len(history.ids))])[[place.get(name, -1) for name in names]][which]
    covariates = np.einsum("tkn,nk->tn", covariate_regressors(history, rows, state["covariates"]), state["effects"])
    return state["kinds"][clock.kind[:rows]] * special * np.maximum(1 + covariates, 0.05)


def _views(y: Floats, factor: Floats, origins: Ints, steps: Ints) -> tuple[Floats, Floats, Floats]:
    """For origin x step x series: last week's level, other views as differences from it, and their unit."""
    seen = ~np.isnan(y)
    flow, exposure = gaps.running_total(gaps.zero_filled(y)), gaps.running_total(seen * factor[: len(y)])

    def level(ends: Ints, days: int) -> Floats:
        ends = np.clip(ends, 0, len(y))
        starts = np.maximum(ends - days, 0)
        present = exposure[ends] - exposure[starts]
        return gaps.ratio(flow[ends] - flow[starts], np.where(present > 0.05, present, 0))

    weekly = gaps.carried_forward(level(np.arange(len(y) + 1), 7))
    base = weekly[origins][:, None]
    surprise = y - weekly[:-1] * factor[: len(y)]
    sizes = gaps.running_total(gaps.zero_filled(np.abs(surprise)))
    weights = gaps.running_total(~np.isnan(surprise) * factor[: len(y)])
    noise = 0
    for days in (14, 120):
        starts = np.maximum(origins - days, 0)
        weight = weights[origins] - weights[starts]
        noise = noise + (sizes[origins] - sizes[starts] + 0.15 * base[:, 0] * (weight < 7)) / (weight + (weight < 7)) / 2
    noise = noise[:, None] + 1e-9

    targets = origins[:, None] + steps
    views = [level(origins, days)[:, None] - base for days in WINDOWS]
    detrended = y / factor[: len(y)] - weekly[1:]
    same_days = rows_of(detrended, (targets - 7 * (steps // 7))[..., None] - 7 * np.arange(1, 13))
    views += [gaps.mean(same_days[:, :, :weeks], 2) for weeks in (3, 12)]
    years = 364 * np.arange(1, 4)[:, None, None] + np.array([0, 0, 7])[:, None, None] * 0
    ends = targets - years + 8
    then = np.where((ends <= origins[:, None])[..., None], level(ends, 15), np.nan)
    views.append(base * gaps.mean(np.clip(gaps.ratio(then, level(origins[:, None] - years, 28)) - 1, -0.5, 1)))
    views.append(gaps.median(rows_of(y / factor[: len(y)], origins[:, None] - np.arange(1, 8)), 1)[:, None] - base)
    stacked = gaps.zero_filled(np.stack(np.broadcast_arrays(np.empty(targets.shape)[..., None], *views)[1:], -1)) / noise[..., None]
    stacked[..., 3:7] = SAT * np.tanh(stacked[..., 3:7] / SAT)  # after a break, the old level says little
    nearness = 1 / np.sqrt(1 + steps[:, None, None]) - 0.5
    shape = stacked.shape[:-1]
    return np.broadcast_to(base, shape), np.concatenate([stacked, stacked * nearness], -1), np.broadcast_to(noise, shape)
