"""The road paper: {raw, fixed, heuristic threshold} x {Elman, GA-Elman}, one step ahead on the 28th day."""

from dataclasses import replace
from typing import Any

import numpy as np

from trafficast.models.per_series import Series
from trafficast.models.published.cycles import Profile
from trafficast.models.published.neural import NetModel
from trafficast.numerics.arrays import Floats
from trafficast.numerics.wavelets import Denoiser
from trafficast.outputs import charts
from trafficast.studies import figures
from trafficast.studies.experiment import Experiment, Variant
from trafficast.studies.paper import Outcome, Paper
from trafficast.studies.scoring import ranked

_NET: dict[str, Any] = {"lags": (1, 2, 3, 4), "upstream_lags": 5, "neighbours": 3, "hidden": 10}
_PUBLISHED: dict[str, Any] = _NET | {"goal": 1e-2}
_RULES = ("heuristic", "fixed")


def _conduct(experiment: Experiment) -> Outcome:
    started = [experiment.run("wavelet-ga-elman", f"{rule} threshold", denoiser=rule, **_PUBLISHED) for rule in _RULES]
    method = experiment.needed(started[0])
    started.append(experiment.run("ga-elman", **_PUBLISHED))
    plain = [experiment.run("elman", f"{rule} threshold", denoiser=rule, **_PUBLISHED) for rule in _RULES]
    plain.append(experiment.run("elman", **_PUBLISHED))
    for name in ROAD.models:
        experiment.run(name, "no goal", **_NET)
    experiment.remarks.append(
        "The rows with no goal are not the paper's. They train until the validation error stops falling, "
        "since the published goal can be met before a net has learned much."
    )
    columns = [source["column"] for source in method.states[0]["sources"]]
    upstream = ", ".join(experiment.flows.ids[column] for column in columns[1:]) or "none"
    experiment.remarks.append(f"Upstream series: {upstream}")

    filled = _filled(experiment.series)
    whole = _add_whole_series_protocol(experiment, method, columns)
    lines = {
        "raw": experiment.actual,
        "causal: the last value of each window": Denoiser().causal(filled, experiment.rows + 1)[:, 0],
        "whole series: sees the future": whole,
    }
    searches = {label: experiment.variants[label].states[0]["search"] for label in started}
    return Outcome(
        method.label,
        [*ranked(*zip(started)), *ranked(*zip(plain)), *zip(started, plain, strict=True)],
        [method.label, plain[-1], "auto"],
        {
            "denoising": charts.lines(
                figures.times(experiment), lines, title="Raw against denoised", colours=figures.ACTUAL_FIRST
            ),
            "convergence": figures.convergence(searches, "GA convergence", "Generation"),
        },
    )


def _add_whole_series_protocol(experiment: Experiment, method: Variant, columns: list[int]) -> Floats:
    """Denoise training and test days as one series, as the paper shows. Returns the denoised test values."""
    flows, model = experiment.flows, method.model
    assert isinstance(model, NetModel)
    values = flows.values.copy()
    for column in columns:
        denoised = Denoiser().whole(_filled(Series(flows, column)))
        values[:, column] = np.where(np.isnan(values[:, column]), np.nan, denoised)
    series = replace(experiment.series, flows=replace(flows, values=values))
    net = replace(model, denoiser="none", upstream=tuple(flows.ids[column] for column in columns[1:]))
    run = experiment.repeated("the whole-series protocol", net, series, experiment.runs)
    denoised = np.where(np.isnan(run.actual), np.nan, series.y[experiment.first :])
    for against, actual in (("raw", run.actual), ("denoised", denoised)):
        label = f"{model.name} (sees the future, against {against})"
        experiment.variants[label] = replace(run, label=label, actual=actual, sees_future=True)
    experiment.remarks.append(
        "The rows that see the future denoise all days as one series, so their inputs contain the value to be "
        "forecast. They show what that protocol would score; no real forecast can."
    )
    return denoised


def _filled(series: Series) -> Floats:
    return Profile.learn(series).filled(series)


ROAD = Paper(
    "The road study: wavelet denoising and GA-Elman",
    ("wavelet-ga-elman", "ga-elman", "elman"),
    _conduct,
    measure="mape",
    cycles=28,
    least_cycles=3,
)
