"""The one reader behind every command."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from trafficast.errors import InputError, listed
from trafficast.flows.calendar import Calendar
from trafficast.flows.flows import Flows
from trafficast.flows.hours import Hours, time_of_day
from trafficast.flows.step import Step
from trafficast.inputs.gridding import grid_of, localised
from trafficast.inputs.known_ahead import covariate_columns, special_days, with_future
from trafficast.inputs.options import Reading, names_in
from trafficast.inputs.placing import Places
from trafficast.inputs.tables import load_table, numbers, times


def read_flows(source: Any, reading: Reading, usual_step: Step | None = None) -> Flows:
    """Flows from a file, several files, a frame or other Flows.

    `usual_step` serves when the rows are too few to show their own.
    """
    flows = source if isinstance(source, Flows) else _gridded(_long_table(source, reading), reading, usual_step)
    calendar = Calendar(
        reading.country or flows.calendar.country,
        flows.calendar.special + special_days(reading.special_days),
        time_of_day(reading.day_start) if reading.day_start else flows.calendar.day_start,
    )
    flows = replace(flows, calendar=calendar, hours=Hours(reading.hours) if reading.hours else flows.hours)
    return flows if reading.future is None else with_future(flows, reading.future)


def _long_table(source: Any, reading: Reading) -> pl.DataFrame:
    tables = []
    for part in source if isinstance(source, list | tuple) else [source]:
        table = load_table(part)
        if not {"unique_id", "ds", "y"} <= set(table.columns):
            raise InputError(f"The table has the columns {listed(table.columns, 12)}; it needs unique_id, ds and y.")
        tables.append(table.with_columns(table["unique_id"].cast(pl.String), times(table["ds"]), numbers(table["y"])))
    return pl.concat(tables, how="diagonal_relaxed")


def _gridded(table: pl.DataFrame, reading: Reading, usual_step: Step | None) -> Flows:
    if not table["y"].count():
        raise InputError("The table holds no values.")
    table, zone_known = localised(table, reading.timezone)
    grid = grid_of(table["ds"].unique(), zone_known, usual_step)
    ids = sorted(table["unique_id"].unique())
    places = Places.of(table, grid, ids)
    values = places.counts(table, reading.duplicates)
    covariates = covariate_columns(table, names_in(reading.covariates))
    flows = Flows(values, tuple(ids), grid, covariates={name: places.array(c) for name, c in covariates.items()})
    # Blank rows at either end are as if absent, though their covariates are still known.
    recorded = np.flatnonzero(~np.isnan(values).all(1))
    return flows.before(int(recorded[-1]) + 1).since(int(recorded[0]))
