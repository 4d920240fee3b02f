"""The figures that more than one paper draws."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from trafficast.numerics.arrays import Floats, Times
from trafficast.outputs import charts
from trafficast.outputs.charts import Chart
from trafficast.outputs.drawing import INK, PALETTE
from trafficast.studies.experiment import Experiment, Variant

ACTUAL_FIRST = (INK, *PALETTE)


def times(experiment: Experiment) -> Times:
    return experiment.flows.grid.wall(experiment.rows)


def against_actual(experiment: Experiment, shown: Sequence[Variant]) -> Chart:
    lines = {"actual": experiment.actual} | {variant.label: variant.forecasts.mean(0) for variant in shown}
    return charts.lines(times(experiment), lines, title="Forecast against actual", colours=ACTUAL_FIRST)


def errors_by_slot(experiment: Experiment, slots: pl.DataFrame, shown: Sequence[Variant], measure: str) -> Chart:
    def line(label: str) -> Floats:
        own, values = slots.filter(model=label), np.full(len(experiment.rows), np.nan)
        values[experiment.flows.grid.rows(own["ds"]) - experiment.first] = own[measure].to_numpy()
        return values

    titles = {"mape": "Relative error by slot, in percent", "rmse": "RMSE by slot", "std": "Deviation between runs"}
    return charts.lines(times(experiment), {each.label: line(each.label) for each in shown}, title=titles[measure])


def spread(experiment: Experiment, shown: Sequence[Variant]) -> Chart:
    return charts.lines(
        times(experiment),
        {"actual": experiment.actual} | {variant.label: variant.forecasts.mean(0) for variant in shown},
        bands={variant.label: (variant.forecasts.min(0), variant.forecasts.max(0)) for variant in shown},
        title=f"The spread of {experiment.runs} runs: their mean, least and most",
        colours=ACTUAL_FIRST,
        zero=False,
    )


def convergence(searches: dict[str, Floats], title: str, x_label: str) -> Chart:
    longest = max(*map(len, searches.values()), 2)
    lines = {name: np.pad(found, (0, longest - len(found)), constant_values=np.nan) for name, found in searches.items()}
    y_label = "Least mean squared error so far, scaled"
    return charts.lines(np.arange(1, longest + 1), lines, title=title, x_label=x_label, y_label=y_label)
