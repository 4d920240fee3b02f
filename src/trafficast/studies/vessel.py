"""The vessel paper: LRSD-BPMF against six rivals, slot by slot on the last of 367 days."""

import numpy as np

from trafficast.models.published.cycles import places
from trafficast.models.published.matrix import LrsdBpmf
from trafficast.outputs import charts
from trafficast.outputs.charts import Chart
from trafficast.studies import figures
from trafficast.studies.coach import PUBLISHED_BP
from trafficast.studies.experiment import Experiment, Variant
from trafficast.studies.paper import Outcome, Paper
from trafficast.studies.scoring import ranked

_LAGS = tuple(range(1, 9))


def _conduct(experiment: Experiment) -> Outcome:
    method = experiment.needed(experiment.run("lrsd-bpmf", temporal=False))
    bpmf = experiment.run("bpmf", temporal=False)
    lstm, wnn = (experiment.run(name, lags=_LAGS) for name in ("lstm", "wnn"))
    bp = experiment.run("bp", lags=_LAGS, **PUBLISHED_BP)
    grey, arima = experiment.run("grey", once=True, shift=False), experiment.run("arima", once=True, seasonal=False)
    experiment.run("lrsd-bpmf", "temporal prior")
    return Outcome(
        method.label,
        ranked([method.label], [bpmf, lstm], [wnn, bp], [grey, arima]),
        [method.label, bpmf, lstm, wnn, bp, grey, arima],
        {"spread": figures.spread(experiment, [method, experiment.needed(bpmf)])} | _decomposition(experiment, method),
    )


def _decomposition(experiment: Experiment, method: Variant) -> dict[str, Chart]:
    model, state, training = method.model, method.states[0], experiment.training
    assert isinstance(model, LrsdBpmf)
    matrix = model.matrix(training)[:, state["varied"]]
    parts = model.parts(state, matrix)
    experiment.remarks.append(
        f"L has rank {parts.rank} of {min(matrix.shape)}, and {parts.sparse_share:.0%} of S is not zero"
    )
    named = {"M": matrix, "L": parts.low_rank, "S": parts.sparse}
    whole = ~np.isnan(matrix).any(1)
    singular = {name: np.linalg.svdvals(part[whole])[:20] for name, part in named.items()}
    drawn = {}
    if whole.any():
        order = np.arange(1, len(singular["M"]) + 1)
        drawn["singular_values"] = charts.bars(order, singular, title="Singular values, over the rows without gaps")
    cycle = places(training.flows)[0]
    last = cycle[~np.isnan(training.y)][-1]
    starts = training.flows.grid.wall(np.searchsorted(cycle, np.arange(last + 1 - len(matrix), last + 1)))
    slots = np.flatnonzero(state["varied"]) + 1
    titles = {"M": "M = L + S: the counts", "L": "L: the low-rank part", "S": "S: the sparse part"}
    for name, part in named.items():
        drawn[f"matrix_{name}"] = charts.heat_map(part.T, slots, starts, title=titles[name], y_label="Slot")
    return drawn


VESSEL = Paper(
    "The vessel study: low-rank plus sparse decomposition and BPMF",
    ("lrsd-bpmf", "bpmf", "lstm", "wnn", "bp", "grey", "arima"),
    _conduct,
    measure="run_rmse",
    cycles=367,
    least_cycles=5,
    runs=10,
    needs="daily or finer counts",
    suits=lambda step: step.per_day > 0,
)
