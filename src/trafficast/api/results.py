"""What the verbs return: thin views of the values inside, with ways to show and save them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from trafficast.errors import InputError, listed
from trafficast.evaluation import metrics, significance
from trafficast.evaluation.backtest import Run
from trafficast.evaluation.cells import scored_cells
from trafficast.flows.flows import Flows
from trafficast.flows.health import diagnose
from trafficast.insights import capacity as risks
from trafficast.insights import totals as sums
from trafficast.insights.groups import groupings
from trafficast.insights.periods import check_period
from trafficast.models.fitted import Fitted
from trafficast.models.forecast import Forecast
from trafficast.numerics.arrays import Floats
from trafficast.outputs import facts, workbook
from trafficast.outputs.charts import Chart
from trafficast.outputs.files import Destination
from trafficast.outputs.headings import readable
from trafficast.outputs.report.backtest import backtest_facts, backtest_page
from trafficast.outputs.report.findings import Findings
from trafficast.outputs.report.forecast import ForecastView, forecast_facts, forecast_page
from trafficast.outputs.report.outlook import has_peak_hours, usual_period
from trafficast.outputs.report.page import Page, Section
from trafficast.outputs.report.replay import Replay, end_to_end
from trafficast.outputs.report.series import history_chart, usual_flow
from trafficast.outputs.tables import is_workbook, write_table
from trafficast.outputs.words import Words
from trafficast.outputs.workbook import Sheet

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

    def save(self, path: Destination, lang: str = "en") -> None:
        """Write the table in the format that the name's ending says. A workbook has more sheets, in `lang`."""
        if is_workbook(path):
            workbook.write_workbook(self.sheets(lang), path)
        else:
            write_table(self.to_polars(), path)

    def sheets(self, lang: str = "en") -> dict[str, Sheet]:
        """A workbook's sheets by name: series by slot if the table has those, the table itself, and the settings."""
        say, table, flows = Words(lang), self.to_polars(), getattr(self, "flows", None)
        workbook.check_size(len(table))
        long = {"unique_id", "ds", "y"} <= set(table.columns)
        return {
            **({say("By slot"): workbook.by_slot(table, "y", say)} if long else {}),
            say("Table"): Sheet(table),
            say("Settings"): workbook.settings(
                facts.of_flows(flows, say) if flows else {}, flows.remarks if flows else (), say
            ),
        }

    def page(self, lang: str = "en") -> Page:
        """What `report` writes. A result with more to show than its table gives its own."""
        return Page(type(self).__name__, [Section(Words(lang)("Table"), [self.to_polars()])], lang=lang)

    def report(self, path: Destination, lang: str = "en") -> None:
        """Write one self-contained HTML page, in English (`en`) or Chinese (`zh`)."""
        self.page(lang).save(path)

    def plot(self, series: str | None = None, lang: str = "en") -> Chart:
        """A chart of one series, by default the largest. A notebook shows it, and `.save("chart.svg")` writes it."""
        flows = getattr(self, "flows", None)
        if flows is None:
            raise InputError(f"{type(self).__name__} has no series to plot. `.to_polars()` gives its table.")
        return history_chart(flows, _column(flows, series), Words(lang))

    def _repr_html_(self) -> str:
        return self.page().brief(self.to_polars())

    def __repr__(self) -> str:
        return repr(self.to_polars())

    def _once(self, key: object, compute: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        """A table that terminal, workbook and page all show is computed for the first of them."""
        tables: dict[object, pl.DataFrame] = vars(self).setdefault("_tables", {})
        if key not in tables:
            tables[key] = compute()
        return tables[key].clone()


@dataclass(frozen=True, repr=False)
class Outlook(Result):
    """A forecast from the end of `flows`."""

    flows: Flows
    fitted: Fitted
    forecast: Forecast
    level: float = 80
    limits: Floats | None = None  # each series' capacity
    by: str | None = None
    groups: Any = None

    @property
    def remarks(self) -> tuple[str, ...]:
        """Those of the fit, then where these counts and the fit do not meet."""
        memory, flows, remarks = self.fitted.memory, self.flows, list(self.fitted.remarks)
        counted = {flows.ids[at] for at in np.flatnonzero(~np.isnan(flows.values).all(0))}
        if new := sorted(counted - set(memory.ids)):
            remarks.append(f"Newer than the fit, so only roughly forecast until you fit again: {listed(new)}")
        if absent := sorted(set(memory.ids) - set(self.forecast.ids)):
            remarks.append(f"In the fit but not in these counts, so not forecast: {listed(absent)}")
        return tuple(remarks)

    @property
    def period(self) -> str:
        """Of the totals: the one chosen, else the day for sub-daily data, the week for daily, or the year."""
        return self.by or usual_period(self.flows.step)

    def with_capacity(self, capacity: Any) -> "Outlook":
        """The same forecast against a capacity per slot: one number, or a file, frame or dict by series."""
        return replace(self, limits=None if capacity is None else risks.capacities(capacity, self.forecast.ids))

    def with_totals(self, by: str | None = None, groups: Any = None) -> "Outlook":
        """The same forecast, with this period and these groups in its report and workbook."""
        check_outlook(self.flows, by, groups)
        return replace(self, by=by, groups=groups)

    def to_polars(self, mean: bool = False) -> pl.DataFrame:
        """`forecast` is the median. `mean` adds the expected value, which is the one to sum."""
        table = self._once("table", self._table)
        return table.with_columns(mean=self.forecast.column(self.forecast.mean)) if mean else table

    def totals(self, by: str | None = None, groups: Any = None) -> pl.DataFrame:
        """Totals with intervals by `hour`, `day`, `week`, `month` or `year`, for each series, each group and all.

        `groups` is a file, frame or dict that maps series to groups. A period already begun includes its counts.
        """
        if groups is not None:
            return self.with_totals(self.by, groups).totals(by)
        period = by or self.period
        return self._once(
            ("totals", period), lambda: sums.totals(self.forecast, self.flows, period, self.groups, self.level)
        )

    def peaks(self, groups: Any = None) -> pl.DataFrame:
        """Each day's peak hour and its volume, for each series, each group and all."""
        if groups is not None:
            return self.with_totals(self.by, groups).peaks()
        return self._once("peaks", lambda: sums.peaks(self.forecast, self.flows, self.groups, self.level))

    def windows(self) -> pl.DataFrame:
        """The runs of slots at risk of exceeding capacity, and those safely below it."""
        if self.limits is None:
            raise InputError("Windows need a capacity. Give --capacity, or `capacity=` in Python.")
        return self._once("windows", lambda: risks.windows(self.forecast, self._capacity, self.flows))

    def sheets(self, lang: str = "en") -> dict[str, Sheet]:
        say, table = Words(lang), self.to_polars()
        workbook.check_size(len(table))
        sheets = {say("By slot"): workbook.by_slot(table, "forecast", say), say("Table"): Sheet(table)}
        sheets[say("Totals")] = Sheet(readable(self.totals(), say))
        if has_peak_hours(self.flows.step):
            sheets[say("Peaks")] = Sheet(readable(self.peaks(), say))
        if self.limits is not None:
            sheets[say("Capacity")] = Sheet(readable(self.windows(), say))
        remarks = (*self.flows.remarks, *self.remarks)
        return sheets | {say("Settings"): workbook.settings(forecast_facts(self, say), remarks, say)}

    def page(self, lang: str = "en", trial: "Trial | None" = None) -> Page:
        return forecast_page(self, diagnose(self.flows), lang, trial)

    def report(self, path: Destination, lang: str = "en", trial: "Trial | None" = None) -> None:
        """Write one self-contained HTML page, in `en` or `zh`. A backtest given as `trial` joins it."""
        self.page(lang, trial).save(path)

    def plot(self, series: str | None = None, lang: str = "en") -> Chart:
        """Recent counts and the forecast with its interval: of one series, or by default of all together."""
        view = ForecastView(self, Words(lang))
        return view.overview() if series is None else view.chart(self.flows.column(series), series)

    def _repr_html_(self) -> str:
        return self.page().brief(self.to_polars(), self.plot())

    @property
    def _capacity(self) -> pl.DataFrame:
        return pl.DataFrame({"unique_id": self.forecast.ids, "capacity": self.limits}, nan_to_null=True)

    def _table(self) -> pl.DataFrame:
        table = self.forecast.table(self.level)
        if self.limits is None:
            return table
        return table.select(pl.exclude("note"), *risks.risk(self.forecast, self._capacity, self.flows), "note")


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
        names = (by,) if isinstance(by, str) else tuple(by)
        return self._once(names, lambda: metrics.scores(self.cells, names, self.level))

    def compare(self) -> pl.DataFrame:
        """The best model's lead over each other one, and whether it is more than noise."""
        return self._once("compare", lambda: significance.compare(self.cells))

    def sheets(self, lang: str = "en") -> dict[str, Sheet]:
        say = Words(lang)
        workbook.check_size(len(self.table))
        return {
            **({say("By slot"): workbook.by_slot(end_to_end(self._best), "forecast", say)} if len(self.cells) else {}),
            say("Table"): Sheet(self.table),
            say("Scores"): Sheet(readable(self.scores(), say)),
            say("Scores by series"): Sheet(readable(self.scores("series"), say)),
            say("Settings"): workbook.settings(backtest_facts(self, say), (*self.flows.remarks, *self.remarks), say),
        }

    def page(self, lang: str = "en") -> Page:
        return backtest_page(self, diagnose(self.flows), lang)

    def plot(self, series: str | None = None, lang: str = "en") -> Chart:
        """The best model's latest forecasts over what happened, for one series: by default the largest."""
        if not len(self.cells):
            return super().plot(series, lang)
        at = _column(self.flows, series)
        return Replay(self._best, self.flows, self.level, Words(lang)).chart(at, self.flows.ids[at])

    def _repr_html_(self) -> str:
        return self.page().brief(self.scores(), self.plot())

    def __repr__(self) -> str:
        return repr(self.scores())

    @property
    def _best(self) -> pl.DataFrame:
        return self.cells.filter(model=Findings(self, Words()).best["model"])


def check_outlook(flows: Flows, by: str | None, groups: Any, capacity: Any = None, peaks: bool = False) -> None:
    """Refuse, without a forecast, what could not be asked of one from these flows."""
    if capacity is not None:
        risks.capacities(capacity, flows.ids)
    if peaks and not has_peak_hours(flows.step):
        raise InputError(f"Counts every {flows.step} have no peak hour. Leave --peaks-out out.")
    check_period(by or "slot", flows.step)
    groupings(groups, flows.ids)


def _column(flows: Flows, series: str | None) -> int:
    return int(np.argmax(usual_flow(flows))) if series is None else flows.column(series)
