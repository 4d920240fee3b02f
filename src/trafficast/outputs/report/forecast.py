"""The report of a forecast."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from trafficast.flows.health import Health
from trafficast.flows.step import DAY
from trafficast.insights.capacity import AT_RISK, SAFE
from trafficast.insights.groups import SERIES
from trafficast.models.forecast import Note
from trafficast.numerics.arrays import Floats
from trafficast.outputs import charts, facts
from trafficast.outputs.drawing import BLUE, SLATE
from trafficast.outputs.headings import notes, readable
from trafficast.outputs.report import opening, sections, series
from trafficast.outputs.report.backtest import Backtested, Findings
from trafficast.outputs.report.outlook import Forecasted, Gist
from trafficast.outputs.report.page import Block, Entry, Page, Section, Table
from trafficast.outputs.words import Words, number

_FEW_SERIES = 12


def forecast_page(outlook: Forecasted, health: Health, lang: str = "en", trial: Backtested | None = None) -> Page:
    """What to expect. With a `trial` of the same counts, that says how far to trust it, and its sections follow."""
    say = Words(lang)
    view, flows = ForecastView(outlook, say), outlook.flows
    tested = trial and Findings(trial, say)
    expect, figures = opening.expectation(view)
    trust, error = tested.trust(outlook.forecast.model) if tested else opening.trust(view)
    return Page(
        say("Forecast for {period}", period=say.period(flows.grid, len(flows), len(flows) + outlook.forecast.horizon)),
        [
            Section(say("Outlook"), [view.overview()] if view.subject is None else []),
            Section(say("Each series"), view.browser()),
            Section(say("Capacity"), view.capacity()),
            Section(say("Totals and peaks") if flows.step.per_day > 1 else say("Totals"), view.totals()),
            *(tested.sections() if tested else []),
            sections.health_section(flows, health, say),
            sections.about(forecast_facts(outlook, say), [*flows.remarks, *outlook.fitted.remarks], say),
        ],
        say(
            "{n} series · {span} ahead in slots of {length} · model {model}",
            n=len(flows.ids),
            span=view.span,
            length=say.length(flows.step),
            model=outlook.forecast.model,
        ),
        figures + error,
        [expect, trust, sections.attention(opening.concerns(view, health), say)],
        lang,
    )


def forecast_facts(outlook: Forecasted, say: Words) -> dict[str, str]:
    flows, fitted = outlook.flows, outlook.fitted
    return facts.of_flows(flows, say) | {
        say("Forecast"): say.period(flows.grid, len(flows), len(flows) + outlook.forecast.horizon),
        say("Range"): f"{outlook.level:g}%",
        say("Model"): fitted.model.name,
        say("Model settings"): facts.of_model(fitted.model, say),
        say("Fitted on counts up to"): say.row(fitted.memory.grid, len(fitted.memory) - 1, year=True),
        say("Seed"): str(fitted.seed),
    }


@dataclass(frozen=True)
class ForecastView(Gist):
    """The charts and tables."""

    def overview(self) -> charts.Chart:
        """All series together, or the one that the opening speaks of."""
        if self.subject is not None:
            return self.chart(self.subject, self.subject_name)
        timeline = self._timeline(2200)
        first = max(int(timeline.blocks[0, 0]), 0)
        serving = ~self.noted(Note.RETIRED)
        past = series.together(self.flows.values[first:, serving], series.usual_flow(self.flows)[serving])
        ahead = self.of_subject(self.outlook.totals("slot")).select("forecast", *self.bounds).to_numpy().T
        return self._chart(timeline, timeline.points(past, first), ahead, self.subject_name, height=240)

    def chart(self, at: int, title: str = "") -> charts.Chart:
        limit = np.nan if self.outlook.limits is None else self.outlook.limits[at]
        past = self._shared_timeline.points(self.flows.values[:, at])
        return self._chart(self._shared_timeline, past, self._ahead[..., at], title, limit)

    def browser(self) -> list[Block]:
        say, flows, flags = self.say, self.flows, np.full(len(self.flows.ids), "", object)
        if self.outlook.limits is not None:
            risky = self.outlook.windows().filter(state="at risk")["unique_id"]
            flags[np.isin(flows.ids, risky.to_list())] = say("at risk")
        remarks: list[list[str]] = [[] for _ in flows.ids]
        for note, (label, sentence) in reversed(notes(say).items()):
            for at in np.flatnonzero(self.noted(note)):
                flags[at] = say("; ").join(filter(None, [label, flags[at]]))
                remarks[at].append(sentence.format(names=flows.ids[at]))
        folding, most = series.Folding.of(flows, series.budget(flows), say), series.budget(flows) // 57
        totals = self.outlook.totals().filter(pl.int_range(pl.len()).over("unique_id") < most, grouping=SERIES)
        rows, periods = self._totals_table(totals).drop(say("Series")), len(totals) // len(flows.ids)
        count = self.outlook.totals()["ds"].n_unique()

        def panel(at: int) -> list[Block]:
            heat = [folding.chart(flows.values[:, at])] if folding else []
            table = [Table(rows.slice(at * periods, periods), most=most, total=count)] if len(flows.ids) > 1 else []
            return [*remarks[at], self.chart(at, say("Counts and forecast")), *table, *heat]

        values = ["" if np.isnan(size) else number(size) for size in self.sizes]
        entries = [Entry(*entry) for entry in zip(flows.ids, values, flags, strict=True)]
        label = say("Next {span}", span=self.span) if flows.additive else say("Average")
        return series.browser(entries, self.sizes, panel, label, say)

    def totals(self) -> list[Block]:
        """All series, each group, and each series if they are few; those of many series are in their panels."""
        say, totals = self.say, self.outlook.totals()
        if len(self.flows.ids) > _FEW_SERIES:
            totals = totals.filter(pl.col("grouping") != SERIES)
        order = pl.col("grouping").cast(pl.Enum(totals["grouping"].unique(maintain_order=True).reverse()))
        table = self._totals_table(totals.sort(order, maintain_order=True).head(500))
        how = say("Totals add up, but their ranges do not: each range allows for errors that run together.")
        if not self.flows.additive:
            how = say("These counts do not add up over time, so each period shows their average.")
        return [how, Table(table, most=500, total=len(totals))]

    def capacity(self) -> list[Block]:
        if self.outlook.limits is None:
            return []
        say, windows = self.say, self.outlook.windows()
        blocks: list[Block] = [
            say(
                "A slot is at risk if its chance of exceeding capacity is {risk:.0%} or more, "
                "and safe if it is {safe:.0%} or less.",
                risk=AT_RISK,
                safe=SAFE,
            )
        ]
        risky = windows.filter(state="at risk").sort("p_window", "peak", descending=True)
        safe = windows.filter(state="safe").sort("slots", descending=True, maintain_order=True)
        blocks += [] if len(risky) else [say("No slot is at risk.")]
        for title, rows in {say("Windows at risk"): risky, say("Windows safely below capacity"): safe}.items():
            shown = rows.head(200).drop("state", "p_slot")
            times = [sections.in_words(shown[name], self.flows, say) for name in ("start", "end")]
            chances = pl.Series("p_window", [opening.chance(p) for p in shown["p_window"]], pl.String)
            table = readable(shown.with_columns(*times, chances), say)
            blocks += [Table(table, title, total=len(rows))] if len(rows) else []
        return blocks

    def _totals_table(self, totals: pl.DataFrame) -> pl.DataFrame:
        say, by = self.say, self.outlook.period
        names = {start: self.period_name(by, start) for start in totals["ds"].unique()}
        extra = {}
        if by == "day" and self.flows.step.per_day > 1:
            keys = ["grouping", "unique_id", "ds"]
            peaks = totals.select(keys).join(self.outlook.peaks(), keys, "left", maintain_order="left")
            extra = {
                say("Peak time"): pl.Series(
                    [opening.clock_span(row) or None for row in peaks.to_dicts()], dtype=pl.String
                ),
                say("Peak volume"): peaks["forecast"],
            }
        counted = pl.when(pl.col("counted") > 0, measure="total").then("counted")
        table = totals.with_columns(
            ds=pl.Series([names[start] for start in totals["ds"]], dtype=pl.String), counted=counted, **extra
        )
        table = readable(table, say).drop(say("Grouping"), say("Measure"))
        return table.select(pl.exclude(say("Note")), say("Note"))

    @cached_property
    def _ahead(self) -> Floats:
        """Median, low and high, as step x series."""
        return np.array([self.forecast.median, *self.forecast.interval(self.outlook.level)])[:, -1]

    @cached_property
    def _shared_timeline(self) -> series.Timeline:
        return self._timeline(series.budget(self.flows))

    def _timeline(self, values: int) -> series.Timeline:
        """The horizon and enough history to judge it by, in so many values. A forecast takes three a slot."""
        step, horizon, now = self.flows.step, self.forecast.horizon, len(self.flows)
        cycles = step.season if step.per_day > 1 else step.covering(91 * DAY) if step.per_day else 5 * step.season
        past = min(max(7 * horizon, 48), max(2 * horizon, cycles, 24), max(values - 3 * horizon, horizon), now)
        points = max(values * (past + horizon) // (past + 3 * horizon), 2)
        return series.Timeline.of(self.flows, now - past, now + horizon, points, self.say, turn=now)

    def _chart(
        self,
        timeline: series.Timeline,
        past: Floats,
        ahead: Floats,
        title: str,
        limit: float = np.nan,
        height: int = 260,
    ) -> charts.Chart:
        say, now = self.say, len(self.flows)
        middle, low, high = timeline.points(ahead.T, now).T
        name = say("Forecast, with its {level:g}% range", level=self.outlook.level)
        return charts.lines(
            timeline.axis,
            {say("Counted"): past, name: middle},
            bands={name: (low, high)},
            limits={} if np.isnan(limit) else {say("Capacity {limit}", limit=limit): limit},
            shade_from=int((timeline.blocks[:, 0] < now).sum()),
            title=title,
            y_label=timeline.unit,
            colours=[SLATE, BLUE],
            height=height,
            lang=say.lang,
        )
