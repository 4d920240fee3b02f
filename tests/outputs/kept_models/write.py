"""Writes a model file of each kind in the current format, and its forecasts. Run it when the format's version rises."""

from pathlib import Path

import numpy as np

import trafficast as tc
from trafficast.flows.calendar import Calendar
from trafficast.flows.grid import Grid
from trafficast.flows.step import Step
from trafficast.outputs.model_file import VERSION

KINDS = [("auto", "3h", 168, 8), ("auto", "1d", 70, 7), ("auto", "1mo", 48, 12), ("kalman", "3h", 168, 8)]

for model, step, rows, cycle in KINDS:
    expected = 200 + 120 * np.sin(2 * np.pi * np.arange(rows)[:, None] / cycle + [0, 1])
    grid = Grid(np.datetime64("2019-04-01", "s"), Step.parse(step))
    flows = tc.Flows(np.random.default_rng(0).poisson(expected).astype(float), ("a", "站"), grid, Calendar("CN"))
    path = Path(__file__).with_name(f"format{VERSION}-{model}-{step}.tcast")
    forecaster = tc.fit(flows, 3, model)
    forecaster.save(path)
    forecaster.forecast().to_polars().write_csv(path.with_suffix(".csv"), float_precision=3)
