"""Place a long table's rows in time x series arrays."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from trafficast.errors import InputError, unknown
from trafficast.flows.flows import MAX_CELLS
from trafficast.flows.grid import Grid
from trafficast.numerics.arrays import Floats, Ints

MAX_SLOTS = 20_000_000
_MERGES = {"sum": pl.Expr.sum, "mean": pl.Expr.mean, "first": pl.Expr.first, "last": pl.Expr.last}


@dataclass(frozen=True)
class Places:
    """Each table row's place in an array of `shape`."""

    rows: Ints
    columns: Ints
    shape: tuple[int, int]

    @classmethod
    def of(cls, table: pl.DataFrame, grid: Grid, ids: list[str]) -> "Places":
        rows = grid.rows(table["ds"])
        slots = int(rows.max()) + 1
        if slots > MAX_SLOTS or slots * len(ids) > MAX_CELLS:
            far = int(np.abs(rows - np.median(rows)).argmax())
            raise InputError(
                f"Row {far + 1} is dated {table['ds'][far]}, which makes {slots:,} slots x {len(ids):,} series; "
                f"the limit is {MAX_SLOTS:,} slots and {MAX_CELLS:,} cells. Correct the date, or read less at once."
            )
        return cls(rows, table["unique_id"].cast(pl.Enum(ids)).to_physical().to_numpy(), (slots, len(ids)))

    def array(self, values: pl.Series) -> Floats:
        """The values in their places. Of a place given twice, the last that is not null."""
        array = np.full(self.shape, np.nan)
        given = values.is_not_null().to_numpy() if values.null_count() else slice(None)
        array[self.rows[given], self.columns[given]] = values.to_numpy()[given]
        return array

    def counts(self, table: pl.DataFrame, duplicates: str | None) -> Floats:
        """The `y` column in its places. Equal repeats collapse; different ones need `duplicates`."""
        if duplicates and duplicates not in _MERGES:
            raise unknown("way to merge duplicates", duplicates, _MERGES)
        array = self.array(table["y"])
        if np.count_nonzero(~np.isnan(array)) == table["y"].count():
            return array
        placed = table.with_columns(slot=self.rows, column=self.columns).with_row_index("line", 1).drop_nulls("y")
        slots = placed.filter(pl.struct("slot", "column").is_duplicated()).group_by(
            "slot", "column", maintain_order=True
        )
        if duplicates:
            merged = slots.agg(_MERGES[duplicates](pl.col("y")))
            array[merged["slot"], merged["column"]] = merged["y"]
            return array
        clashes = slots.agg("line", "y", pl.first("unique_id", "ds")).filter(pl.col("y").list.n_unique() > 1)
        if len(clashes):
            first = clashes.row(0, named=True)
            raise InputError(
                f"Rows {' and '.join(map(str, first['line'][:4]))} give {first['unique_id']} at {first['ds']} "
                f"different values ({', '.join(f'{y:g}' for y in first['y'][:4])}); {len(clashes):,} slots clash in all. "
                "Give --duplicates sum, mean, first or last, or --timezone if the clocks went back then."
            )
        return array
