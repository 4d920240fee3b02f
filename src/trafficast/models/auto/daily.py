"""Daily data: day-type factors times a tracked level. Arrays are time x series."""

import numpy as np

from trafficast.flows.calendar import HOLIDAY, KINDS, SUNDAY
from trafficast.flows.flows import Flows, rows_of
from trafficast.models.auto.effects import covariate_effects, covariate_factor, covariate_ranges
from trafficast.models.auto.level import Level
from trafficast.models.auto.likeness import Likeness
from trafficast.models.auto.views import Views
from trafficast.models.model import State, spread_over
from trafficast.numerics import gaps
from trafficast.numerics.arrays import Floats, Ints, Mask

# The views, in order, each with the weight that it has until the data say otherwise.
_SHORT = {1: 0.03, 2: 0.0, 3: 0.02, 7: 0.0}  # means of the last days
_LONG = {14: 0.02, 28: 0.02, 60: 0.02, 200: 0.02}
_OTHERS = {"weekday of 3 weeks": 0.03, "weekday of 12 weeks": 0.1, "past years": 0.2, "week's median": 0.02}
_PRIOR = [*_SHORT.values(), *_LONG.values(), *_OTHERS.values()]
_TRAINING_DAYS = 1500


def learn(history: Flows, horizon: int) -> State:
    scale = gaps.mean(history.values)
    state: State = {"scale": np.where(scale > 0, scale, 1), "covariates": covariate_ranges(history)}
    y = history.values / state["scale"]
    state["effects"] = covariate_effects(history, state["covariates"])
    _learn_factors(state, history, y / covariate_factor(history, len(y), state["covariates"], state["effects"]))
    first = max(len(y) - _TRAINING_DAYS, min(14, len(y)))
    origins = spread_over(first, len(y), max(8000 // len(history.ids), 60))
    steps = np.unique(np.round(np.geomspace(1, horizon, 5)).astype(int)) - 1
    factor, targets = _factor(state, history, len(y) + horizon), origins[:, None] + steps
    importance = factor[targets] * np.clip(gaps.ratio(scale, gaps.median(scale), 1), 0.2, 5)
    views = _views(y, factor, origins, steps)
    weights = views.weights(rows_of(y, targets) / factor[targets], importance, _PRIOR, firmness=3000, pooling=4000)
    return state | {"weights": weights}


def predict(state: State, history: Flows, origins: Ints, horizon: int) -> Floats:
    """Median, mean, down and up, as origin x step x series."""
    steps, factor = np.arange(horizon), _factor(state, history, len(history) + horizon)
    views = _views(history.values / state["scale"], factor, origins, steps)
    median, targets = views.mixed(state["weights"]), origins[:, None] + steps
    holiday = history.clock(horizon).kind[targets, None] == HOLIDAY  # few past ones tell what it will bring
    spread = np.hypot(1.3 * views.noise, 0.2 * median * holiday)
    return np.asarray(np.stack([median, median, spread, spread]) * factor[targets] * state["scale"])


def explain(state: State, history: Flows, horizon: int) -> tuple[Floats, Floats, Floats]:
    """Step x series: an average day of the last eight weeks, the same on these days, and the forecast."""
    end, factor = np.array([len(history)]), _factor(state, history, len(history) + horizon)
    usual, level = (gaps.trailing_mean(y, end, 56) for y in (history.values, history.values / factor[: len(history)]))
    return usual.repeat(horizon, 0), level * factor[len(history) :], predict(state, history, end, horizon)[0, 0]


def _learn_factors(state: State, history: Flows, y: Floats) -> None:
    """The effects of weekdays and holidays, and of named occasions."""
    clock, days = history.clock(7), len(y)
    kind, occasion = clock.kind[:days], Likeness(clock.days).occasion[:days]
    recency = np.exp((np.arange(days) - days) / 365)[:, None]
    ordinary = (kind != HOLIDAY)[:, None] & ~np.isnan(y)
    kinds: Floats = np.ones((KINDS, y.shape[1]))
    for _ in range(2):
        level = gaps.ratio(_centred(np.where(ordinary, y, 0)), _centred(ordinary * kinds[kind]))
        effect, doubt = _effects(y, level, kind[:, None] == np.arange(KINDS), recency)
        weekly = np.maximum((effect**2 - doubt)[:HOLIDAY].mean(0), 0)
        kinds = _shrunk(effect, doubt, weekly + np.maximum(effect**2 - 4 * doubt, 0))
    if HOLIDAY not in kind:
        kinds[HOLIDAY] = kinds[SUNDAY]
    names = [str(name) for name in np.unique(occasion) if name]
    effect, doubt = _effects(y, level * kinds[kind], occasion[:, None] == np.array(names, str), np.ones((days, 1)))
    state |= {
        "kinds": kinds,
        "occasions": names,
        "special": _shrunk(effect, doubt, np.maximum(effect**2 - 2 * doubt, 0)),
    }


def _centred(values: Floats) -> Floats:
    """Sums over the three weeks round each day."""
    total, rows = gaps.running_total(values), np.arange(len(values))
    return total[np.minimum(rows + 11, len(values))] - total[np.maximum(rows - 10, 0)]


def _effects(y: Floats, expected: Floats, members: Mask, recency: Floats) -> tuple[Floats, Floats]:
    """Group x series: the share by which flow exceeded what was expected, and the variance of that estimate."""
    weight = gaps.zero_filled(expected + 0 * y) * recency
    excess = gaps.zero_filled(gaps.ratio(y, expected) - 1).clip(-1, 9)
    groups = members.T.astype(float)
    total = groups @ weight
    effect = gaps.ratio(groups @ (weight * excess), total, 0)
    variance = gaps.ratio((weight * (excess - groups.T @ effect) ** 2).sum(0), weight.sum(0), 0)
    days = np.count_nonzero(weight, 0)
    spare = days - np.count_nonzero(total, 0)  # with one day in each group, the data show no noise at all
    variance = (variance * days + 0.15**2 * (spare < 14)) / (spare + (spare < 14))
    return effect, variance * gaps.ratio(groups @ weight**2, total**2, 1) + 1e-12


def _shrunk(effect: Floats, doubt: Floats, signal: Floats) -> Floats:
    """Factors, drawn toward 1 as far as noise could explain them."""
    return np.maximum(1 + effect * signal / (signal + doubt), 0.001)


def _factor(state: State, history: Flows, rows: int) -> Floats:
    clock = history.clock(rows - len(history) + 7)
    place = {name: at for at, name in enumerate(state["occasions"])}
    names, which = np.unique(Likeness(clock.days).occasion[:rows], return_inverse=True)
    special = np.vstack([state["special"], np.ones(len(history.ids))])[[place.get(name, -1) for name in names]]
    covariates = covariate_factor(history, rows, state["covariates"], state["effects"])
    return np.asarray(state["kinds"][clock.kind[:rows]] * special[which] * covariates)


def _views(y: Floats, factor: Floats, origins: Ints, steps: Ints) -> Views:
    factor, ends = factor[: len(y)], origins[:, None]
    level, targets = Level(y, factor), ends + steps
    base, noise = level.tracked(origins)[:, None], level.noise(ends)
    views: list[Floats] = [level.mean(ends, days) - base for days in _SHORT]
    limit = np.fmin(noise, 1.5 * level.calm_noise(ends) + 1e-9)  # after a break, long means are stale
    views += [limit * np.tanh((level.mean(ends, days) - base) / limit) for days in _LONG]
    same_weekday = rows_of(y / factor - level.weekly[1:], (ends + steps % 7)[..., None] - 7 * np.arange(1, 13))
    views += [gaps.mean(same_weekday[:, :, :weeks], 2) for weeks in (3, 12)]
    years = 364 * np.arange(1, 4)[:, None, None]
    then = np.where((targets - years + 8 <= ends)[..., None], level.mean(targets - years + 8, 15), np.nan)
    views.append(base * gaps.mean(np.clip(gaps.ratio(then, level.mean(ends - years, 28)) - 1, -0.5, 1)))
    views.append(gaps.median(rows_of(y / factor, ends - np.arange(1, 8)), 1)[:, None] - base)
    return Views.of(base, views, noise, steps)
