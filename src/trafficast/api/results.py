"""What the verbs return: thin views of the values inside, with ways to show and save them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from trafficast.evaluation import metrics, significance
from trafficast.evaluation.backtest import Run
from trafficast.evaluation.cells import scored_cells
from trafficast.flows.flows import Flows
from trafficast.models.fitted import Fitted
from trafficast.models.forecast import Forecast
from trafficast.outputs.files import Destination
from trafficast.outputs.report.page import Page, Section
from trafficast.outputs.tables import write_table
from trafficast.outputs.words import Words

if TYPE_CHECKING:
    import pandas as pd


class Result(ABC):
    """A result that is, above all, a table."""

    @abstractmethod
    def to_polars(self) -> pl.DataFrame: ...

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        table = self.to_polars()
        frame = pd.DataFrame({column.name: column.to_numpy() for column in table})
        for name, dtype in table.schema.items():
            if zone := getattr(dtype, "time_zone", None):
                frame[name] = frame[name].dt.tz_localize("UTC").dt.tz_convert(zone)
        return frame

    def save(self, path: Destination) -> None:
        """Write the table in the format that the name's ending says."""
        write_table(self.to_polars(), path)

    def page(self, lang: str = "en") -> Page:
        """What `report` writes. A result with more to show than its table gives its own."""
        return Page(type(self).__name__, [Section(Words(lang)("Table"), [self.to_polars()])], lang=lang)

    def report(self, path: Destination, lang: str = "en") -> None:
        """Write one self-contained HTML page, in English (`en`) or Chinese (`zh`)."""
        self.page(lang).save(path)

    def __repr__(self) -> str:
        return repr(self.to_polars())


@dataclass(frozen=True, repr=False)
class Outlook(Result):
    """A forecast from the end of `flows`."""

    flows: Flows
    fitted: Fitted
    forecast: Forecast
    level: float = 80

    @property
    def remarks(self) -> tuple[str, ...]:
        return self.fitted.remarks

    def to_polars(self, mean: bool = False) -> pl.DataFrame:
        """`forecast` is the median. `mean` adds the expected value, which is the one to sum."""
        table = self.forecast.table(self.level)
        return table.with_columns(mean=self.forecast.column(self.forecast.mean)) if mean else table


@dataclass(frozen=True, repr=False)
class Trial(Result):
    """Forecasts beside what happened."""

    flows: Flows
    table: pl.DataFrame
    level: float = 80
    runs: tuple[Run, ...] = ()
    remarks: tuple[str, ...] = ()

    @cached_property
    def cells(self) -> pl.DataFrame:
        """The rows that are scored."""
        return scored_cells(self.table, self.flows)

    def to_polars(self) -> pl.DataFrame:
        return self.table

    def scores(self, by: str | Sequence[str] = ()) -> pl.DataFrame:
        """Errors for each model: overall, or by `series`, `step`, `day_type`, `peak`, `hour` or `origin`."""
        return metrics.scores(self.cells, by, self.level)

    def compare(self) -> pl.DataFrame:
        """The best model's lead over each other one, and whether it is more than noise."""
        return significance.compare(self.cells)

    def __repr__(self) -> str:
        return repr(self.scores())
