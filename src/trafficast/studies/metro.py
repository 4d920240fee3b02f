"""The metro report: an Elman net on selected own lags, with and without other stations, on the last of 12 days."""

import numpy as np
import polars as pl

from trafficast.models.published.lagged import closed_slots, without_closed
from trafficast.models.published.neural import NetModel
from trafficast.outputs import charts
from trafficast.studies.experiment import Experiment
from trafficast.studies.paper import Outcome, Paper

_DRAWN_SERIES = 15


def _conduct(experiment: Experiment) -> Outcome:
    ids, training = experiment.flows.ids, experiment.training
    station = training.id.removesuffix(":out")
    entries = [name for name in ids if name.endswith(":in") and name != f"{station}:in"]
    candidates = entries if entries and station != training.id else ["*"]
    method = experiment.needed(
        experiment.run("st-elman", "with other stations", candidates=candidates, neighbours=len(ids), validation=0)
    )
    alone = experiment.run("st-elman", "own history", neighbours=0, validation=0)
    for label in (method.label, alone):
        shape = "-".join(map(str, experiment.needed(label).states[0]["shape"]))
        experiment.remarks.append(f"{label}: a {shape} net")

    model = method.model
    assert isinstance(model, NetModel)
    columns, found = model.correlations(training, without_closed(training, closed_slots(training)))
    order = np.argsort(-np.abs(found.spatial))
    names, table = [ids[column] for column in columns[order]], np.column_stack([found.spatial, found.temporal])[order]
    chosen = {(ids[source["column"]], lag) for source in method.states[0]["sources"] for lag in source["lags"]}
    cells = [(training.id, int(lag), value) for lag, value in zip(found.own_lags, found.own, strict=True)]
    cells += [(name, lag, value) for name, row in zip(names, table, strict=True) for lag, value in enumerate(row)]
    schema = {"unique_id": str, "lag": int, "correlation": float, "chosen": bool}
    correlations = pl.DataFrame([(*cell, cell[:2] in chosen) for cell in cells], schema, orient="row").fill_nan(None)

    drawn = {
        "own_correlations": charts.bars(
            found.own_lags,
            {"correlation": found.own},
            limits={"threshold": model.own_threshold},
            title="Correlation with its own past",
            x_label="Lag",
        )
    }
    if names:
        drawn["other_correlations"] = charts.heat_map(
            table[:_DRAWN_SERIES],
            names[:_DRAWN_SERIES],
            np.arange(table.shape[1]),
            title="Correlation with the closest other series",
            x_label="Lag",
        )
    tables = {"inputs": correlations.filter("chosen").drop("chosen"), "correlations": correlations}
    return Outcome(method.label, [(method.label, alone)], [method.label, alone, "auto"], drawn, tables)


METRO = Paper(
    "The metro study: correlation selection and an Elman net",
    ("st-elman",),
    _conduct,
    measure="mse",
    cycles=12,
    least_cycles=3,
    target_suffix=":out",
)
