"""A table of any shape as cells.

Each column of values is a series, a slot of the day, a month of the year or a whole period; the rows give the rest.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from trafficast.errors import InputError, listed
from trafficast.flows.step import DAY
from trafficast.inputs import words
from trafficast.inputs.cells import SERIES, STAMP, VALUE, Cells, Origin
from trafficast.inputs.columns import Coded
from trafficast.inputs.header import UNNAMED, kind_of
from trafficast.inputs.known_ahead import covariate
from trafficast.inputs.layouts import Layout, detail, recognised
from trafficast.inputs.options import Reading, names_in
from trafficast.inputs.roles import Roles, chosen
from trafficast.inputs.spellings import date_of
from trafficast.inputs.tables import Table
from trafficast.inputs.times import times
from trafficast.numerics.arrays import Mask

_NUMBERED = re.compile(r"(?i)(?:v|t|h|hr|hour|slot)?[ _]?(\d{1,3})")
_SLOTS_A_DAY = (24, 48, 96, 144, 288)


@dataclass(frozen=True)
class Shape:
    """The role of each column that is read. `labels` say when each column of `values` is, unless it is a series."""

    date: list[str]
    clock: list[str]
    ids: list[str]
    values: list[str]
    covariates: list[str]
    labels: pl.Series | None = None  # named slot, month or period

    def describe(self, columns: list[str]) -> list[str]:
        if (self.date, self.ids, self.values) == (["ds"], ["unique_id"], ["y"]):
            return []
        parts = {"time": self.date + self.clock, "series": self.ids}
        said = [f"{role} from {' + '.join(names)}" for role, names in parts.items() if names]
        if self.labels is not None:
            said.append(f"a column for each {self.labels.name}, {self.values[0]} to {self.values[-1]}")
        else:
            said.append(f"values from {listed(self.values, 4)}")
        used = {*self.date, *self.clock, *self.ids, *self.values, *self.covariates}
        unused = [name for name in columns if name not in used and not UNNAMED.fullmatch(name)]
        return [f"Columns: {'; '.join(said)}" + (f"; not used: {listed(unused, 4)}" if unused else "")]


def cells_of(table: Table, reading: Reading, day_first: bool | None) -> Cells | None:
    """The cells of a table, or None if it has no rows."""
    if table.frame.is_empty():
        return None
    table, layout = recognised(table)
    if "file" in names_in(reading.id) and "file" not in table.frame.columns:
        stem = Path(table.scan.name).name.removesuffix(".gz").rpartition(".")[0]
        table = replace(table, frame=table.frame.with_columns(file=pl.lit(stem or table.scan.name)))
    shape = _shape(Roles(table), reading, layout)
    remarks = [f"Layout: {layout.name}"] * bool(layout.name) + shape.describe(table.frame.columns)
    if not shape.date:
        table = _chosen_rows(table, shape, reading)
    table, dates, clocks = table.with_times(shape.date, shape.clock)
    table, date, ids = _keys(table, shape, dates)
    if table.frame.is_empty():
        return None
    with table.locating(*filter(None, (dates, clocks))):
        clock = Coded.of(table.frame[clocks]) if clocks else None
        stamps, slot_ends = _stamps(table, shape, date, clock, layout.day_first if day_first is None else day_first)
    values, cleared = _values(table, shape, reading, layout)
    series = _series(table, shape, ids, layout)
    covariates = {name: covariate(table, name, reading.decimal) for name in shape.covariates}
    frame = {SERIES: series.codes, STAMP: stamps.codes, VALUE: values}
    measures = list(series.values) if not shape.date else [] if shape.labels is not None else shape.values
    ways = {"mean" if words.RATE.heads(name) else "last" if words.STOCK.heads(name) else "sum" for name in measures}
    return Cells(
        series.values,
        stamps.values.dt.truncate(layout.slot) if layout.slot else stamps.values,
        pl.DataFrame(frame | {name: pl.concat([column] * len(shape.values)) for name, column in covariates.items()}),
        (Origin(table.scan.name, len(values), table.rows),),
        (*remarks, *_order_remark(date, stamps), *table.remarks, *cleared),
        aggregate=None if len(ways) > 1 else next(iter(ways), "sum"),
        since_january=bool(shape.ids) and len(measures) == 1 and words.SINCE_JANUARY.within(measures[0]),
        slot_ends=slot_ends,
        zone=layout.zone,
    )


def _shape(roles: Roles, reading: Reading, layout: Layout) -> Shape:
    columns = list(roles.kinds)
    covariates = chosen(reading.covariates, columns, "covariate column")
    periods = [name for name in columns if date_of(name.lower()) or kind_of(name) == "date"]
    timed = reading.time or any(words.TIME.means(name) and roles.kinds[name] == "date" for name in columns)
    date, clock = (
        ([], []) if not timed and any(kind_of(name) == "date" for name in periods) else roles.time(reading.time)
    )
    if date and not timed and len(periods) > 1 and roles.kinds[date[0]] == "text":  # labels under a corner cell `Year`
        date = []
    if not date and not periods:
        raise InputError(
            f"{roles.table.scan.name} has no dates in its columns ({listed(columns, 12)}). Name the column with --time."
        )
    free = [name for name in columns if name not in date + clock + covariates]
    labelled = {"period": {name: name for name in periods}} if not date else {}
    if date and not clock and not reading.value:
        labelled = {"slot": _slots(free), "month": _months(free) if words.YEAR.means(date[-1]) else {}}
    label, across = next(((label, names) for label, names in labelled.items() if names), ("", {}))
    if label == "slot" and roles.has_clock(date[0]):
        across = {}
    values = list(across) or chosen(reading.value or roles.named(layout.value), free, "value column")
    free = [name for name in free if name not in values]
    ids = chosen(reading.id or roles.named(*layout.ids), columns, "id column")
    if not ids and not detail(roles.table, layout.id_above):
        ids = roles.ids(date + clock, free)
    if not date and not ids:
        ids = [name for name in free if roles.kinds[name] == "text"][:1]
    values = values or roles.values([name for name in free if name not in ids], long=bool(ids))
    return Shape(date, clock, ids, values, covariates, pl.Series(label, list(across.values())) if across else None)


def _slots(names: list[str]) -> dict[str, str]:
    """The columns named for slots of the day, as `07:00`, `7-8` or `V00` to `V95`, with the time of each."""
    clocks = {name: name for name in names if kind_of(name) == "clock"}
    numbered = {name: int(match[1]) for name in names if (match := _NUMBERED.fullmatch(name))}
    first, count = min(numbered.values(), default=0), len(numbered)
    if count not in _SLOTS_A_DAY or first > 1 or set(numbered.values()) != set(range(first, first + count)):
        return clocks if len(clocks) > 1 else {}
    return {name: "{}:{:02}".format(*divmod((at - first) * DAY // count // 60, 60)) for name, at in numbered.items()}


def _months(names: list[str]) -> dict[str, str]:
    months = {name: name for name in names if date_of(f"2000-{name.lower()}")}
    return months if len(months) == 12 or not any(map(str.isdecimal, months)) else {}


def _chosen_rows(table: Table, shape: Shape, reading: Reading) -> Table:
    """Where periods run across, the measures run down, and --value chooses among the rows."""
    if not shape.ids:
        return table
    names = table.names(table.frame[shape.ids[-1]]).fill_null("")
    if reading.value:
        return table.without(~names.is_in(chosen(reading.value, list(names.unique()), "measure")).to_numpy())
    return table.without(np.array([words.GROWTH.heads(name) for name in names]), "growth rates")


def _keys(table: Table, shape: Shape, dates: str) -> tuple[Table, Coded | None, Coded | None]:
    """The rows that hold data, with their dates and their series' names."""
    date, ids = Coded.of(table.frame[dates]) if dates else None, table.series(shape.ids)
    totals = ids.where([words.is_total(name) for name in ids.values]) if ids and shape.ids != ["unique_id"] else None
    if totals is not None and not totals.all():
        return _keys(table.without(totals, "totals"), shape, dates)
    if date and (undated := date.where(_undated(date.values))) is not None:
        return _keys(_without_strays(table, undated, shape, dates, "a date"), shape, dates)
    if ids and (nameless := ids.where(ids.values == "")) is not None:
        return _keys(_without_strays(table, nameless, shape, shape.ids[0], "the name of a series"), shape, dates)
    return table, date, ids


def _undated(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_temporal():
        return cells.is_null()
    text = cells.cast(pl.String)
    return (
        ~text.str.contains(r"\d") | text.str.contains(r"(?i)total|[合总小]计|全年") | (text == cells.name)
    ).fill_null(True)


def _without_strays(table: Table, rows: Mask, shape: Shape, column: str, wanted: str) -> Table:
    """Rows without a date or a name may be totals, notes or a repeated header. Any other would lose a count."""
    for index, row in zip(np.flatnonzero(rows), table.frame.filter(rows).iter_rows(named=True), strict=True):
        cells = {name: str(cell).strip() for name, cell in row.items() if cell is not None}
        counted = any(kind_of(cells.get(name, "")) == "number" and cells[name] != name for name in shape.values)
        if counted and not any(words.is_total(re.sub(r"[\d年月]", "", cell)) for cell in cells.values()):
            found = repr(cells[column]) if cells.get(column) else "nothing"
            raise InputError(
                f"{table.place(int(index))}: the column {column} holds {found} where {wanted} belongs. "
                "Correct it, or delete the row."
            )
    return table.without(rows, "totals and notes")


def _stamps(
    table: Table, shape: Shape, date: Coded | None, clock: Coded | None, day_first: bool | None
) -> tuple[Coded, bool]:
    """Each cell's stamp, and whether stamps mark the ends of slots."""
    height, width = len(table.frame), len(shape.values)
    across = None if shape.labels is None else Coded(shape.labels, np.arange(width, dtype=np.uint32).repeat(height))
    if not date:
        assert across
        return Coded(times(across.values, day_first), across.codes), False
    beside = clock or across
    dates, clocks, codes = (
        (date.tiled(width) if across else date).pairs(beside) if beside else (date.values, None, date.codes)
    )
    if clocks is not None and clocks.name == "month":
        dates, clocks = table.names(dates) + "-" + clocks, None
    stamps = Coded(times(dates, day_first, clocks), codes)
    within_days = (stamps.values.dt.truncate("1d") != stamps.values).any()  # a week "ending" on a date includes it
    marked = bool(within_days) and _mark_ends(dates if clocks is None else clocks)
    return stamps if across else stamps.tiled(width), marked


def _mark_ends(cells: pl.Series) -> bool:
    """Stamps mark the ends of slots if the column's name says so, or if the hours run from 1 to 24."""
    if words.END.within(cells.name):
        return True
    if cells.dtype.is_temporal():
        return False
    hours = set(
        cells.cast(pl.String).str.extract(r"(?:^|[ T])(\d\d?)(?::00(?::00)?|时|\.0)?$").drop_nulls().cast(pl.Int8)
    )
    return {1, 24} <= hours and not {0, 25} & hours


def _order_remark(date: Coded | None, stamps: Coded) -> list[str]:
    """Say how the first date was taken if its spelling leaves room for doubt."""
    cell = date.values[int(date.codes[0])] if date else None
    if not isinstance(cell, str) or not re.match(r"\s*\d\d?[./-]\d\d?[./-]\d", cell):
        return []
    return [f"Dates: {cell.split()[0]} is {stamps.values[int(stamps.codes[0])]:%d %B %Y}"]


def _values(table: Table, shape: Shape, reading: Reading, layout: Layout) -> tuple[pl.Series, list[str]]:
    columns = [table.frame[name] for name in shape.values]
    if len(columns) > 1:  # as one column, so that all of them settle the decimal mark
        numeric = all(column.dtype.is_numeric() or column.dtype == pl.Boolean for column in columns)
        columns = [column.cast(pl.Float64 if numeric else pl.String) for column in columns]
    with table.locating(*shape.values):
        values = table.numbers(pl.concat(columns), reading.decimal)
    faults = {"negative fault codes": values < 0} if layout.negative_is_fault else {}
    for name in Roles(table).named(layout.observed) if layout.observed else ():
        with table.locating(name):
            faults["values that the agency imputed"] = pl.concat([table.numbers(table.frame[name]) == 0] * len(columns))
    remarks = []
    for what, cells in faults.items():
        if count := cells.sum():
            values = values.set(cells.fill_null(False), None)
            remarks.append(f"Taken as missing: {count:,} {what}")
    return values, remarks


def _series(table: Table, shape: Shape, ids: Coded | None, layout: Layout) -> Coded:
    """Each cell's series: by its row, its column or both."""
    height, width = len(table.frame), len(shape.values)
    by_column = shape.labels is None and width > 1
    if ids and not by_column:
        return ids.tiled(width)
    lone = detail(table, layout.id_above) or (shape.values[0] if shape.labels is None else "y")
    names = Coded(
        pl.Series(shape.values if by_column else [lone] * width), np.arange(width, dtype=np.uint32).repeat(height)
    )
    return ids.tiled(width).named(names) if ids else names
