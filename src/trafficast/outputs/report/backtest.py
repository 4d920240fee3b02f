"""The report of a backtest, or of forecasts that were issued earlier."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import polars as pl

from trafficast.evaluation.backtest import Run
from trafficast.flows.flows import Flows
from trafficast.flows.health import Health
from trafficast.outputs import charts, facts
from trafficast.outputs.headings import day_types, readable
from trafficast.outputs.report import sections, series
from trafficast.outputs.report.page import Answer, Beside, Block, Entry, Figure, Page, Section, Table
from trafficast.outputs.report.replay import Replay
from trafficast.outputs.words import Words

_COVERAGE_SLACK = 7  # percentage points either side of the level
_BIAS = 3  # percent


class Backtested(Protocol):
    """Forecasts beside what happened, with scores that are computed once."""

    @property
    def flows(self) -> Flows: ...
    @property
    def cells(self) -> pl.DataFrame: ...
    @property
    def level(self) -> float: ...
    @property
    def runs(self) -> tuple[Run, ...]: ...
    @property
    def remarks(self) -> tuple[str, ...]: ...
    def scores(self, by: str | Sequence[str] = ()) -> pl.DataFrame: ...
    def compare(self) -> pl.DataFrame: ...


def backtest_page(trial: Backtested, health: Health, lang: str = "en", concerns: Sequence[str] = ()) -> Page:
    """How good the forecasts were. `concerns` are the caller's own sentences for "What needs attention"."""
    say = Words(lang)
    found, title = Findings(trial, say), say("Backtest") if trial.runs else say("Forecasts against what happened")
    closing = [
        sections.health_section(trial.flows, health, say),
        sections.about(backtest_facts(trial, say), [*trial.flows.remarks, *trial.remarks], say),
    ]
    if not len(trial.cells):
        nothing = say("No forecast has a count to be scored against.")
        return Page(title, closing, answers=[sections.attention([nothing, *concerns], say)], lang=lang)
    trust, figures = found.trust(found.best["model"])
    return Page(
        title,
        [*found.sections(), Section(say("Each series"), found.browser()), *closing],
        say("{n} series · {period}", n=trial.cells["unique_id"].n_unique(), period=found.period),
        [
            Figure(say("Most accurate") if len(found.ranked) > 1 else say("Model"), found.best["model"]),
            *figures,
            *found.figures(),
        ],
        [found.verdict(), trust, sections.attention([*concerns, *found.concerns()], say)],
        lang,
    )


def backtest_facts(trial: Backtested, say: Words) -> dict[str, str]:
    known = facts.of_flows(trial.flows, say) | {say("Range"): f"{trial.level:g}%"}
    if len(trial.cells):
        found = Findings(trial, say)
        known |= {say("Test period"): found.period, say("Horizon"): found.span, say("Origins"): f"{found.origins:,}"}
        for name, run in zip(trial.scores()["model"], trial.runs, strict=False):
            known[say("Settings of {model}", model=name)] = facts.of_model(run.model, say)
    return known


@dataclass(frozen=True)
class Findings:
    trial: Backtested
    say: Words

    @cached_property
    def ranked(self) -> pl.DataFrame:
        return self.trial.scores().sort("mae", maintain_order=True)

    @property
    def best(self) -> dict[str, Any]:
        return self.ranked.row(0, named=True)

    @property
    def origins(self) -> int:
        return self.trial.cells["origin"].n_unique()

    @property
    def span(self) -> str:
        return self.say.length(self.trial.flows.step, self.trial.cells.select(pl.max("step")).item())

    @property
    def period(self) -> str:
        grid, stamps = self.trial.flows.grid, self.trial.cells["ds"].unique()
        rows = grid.rows(stamps)
        return self.say.period(grid, int(rows.min()), int(rows.max()) + 1)

    def verdict(self) -> Answer:
        say, model = self.say, self.best["model"]
        sentences = [
            say("Each forecast looked up to {span} ahead, and was set against what then happened.", span=self.span)
        ]
        if len(self.ranked) > 1:
            sentences.append(say("Of the {n} models, {model} was the most accurate.", n=len(self.ranked), model=model))
        for row in self.trial.compare().head(1).to_dicts():
            lead = say("The error of {model} was {gain:.1f}% below that of {against}.", **row)
            sure = say("That is more than noise.") if row["significant"] else say("That could be luck.")
            sentences.append(
                say.join(lead, say("The origins are too few to rule out luck.") if row["p_value"] is None else sure)
            )
        steps = self.trial.scores("step").filter(model=model)["wape"].drop_nulls()
        if len(steps) > 1:
            sentences.append(
                say(
                    "The error was {near:.1f}% at the first step and {far:.1f}% at the last.",
                    near=steps[0],
                    far=steps[-1],
                )
            )
        return Answer(say("What the test found"), sentences)

    def trust(self, model: str) -> tuple[Answer, list[Figure]]:
        say, level = self.say, self.trial.level
        rows = self.ranked.filter(model=model).drop_nulls("wape").to_dicts()
        if not rows:
            return Answer(
                say("How far to trust it"), [say("The test holds no flow to judge {model} by.", model=model)], "warn"
            ), []
        (row,) = rows
        wape, skill, coverage = row["wape"], row["skill"], row.get("coverage")
        sentences = [
            say(
                "In {n:trial forecast|trial forecasts} of past counts, the typical error was {wape:.1f}% of the flow.",
                n=self.origins,
                wape=wape,
            )
        ]
        if skill is not None and skill < 100:
            sentences.append(sections.against_naive(wape, wape / (1 - skill / 100), self.trial.flows.step, say))
        if coverage is not None:
            sentences.append(
                say("The {level:g}% ranges held {coverage:.0f}% of the outcomes.", level=level, coverage=coverage)
            )
        sound = (skill or 0) >= 0 and (coverage is None or coverage >= level - _COVERAGE_SLACK)
        return Answer(say("How far to trust it"), sentences, "good" if sound else "warn"), [
            sections.error_figure(wape, say)
        ]

    def figures(self) -> list[Figure]:
        say, skill, coverage = self.say, self.best["skill"], self.best.get("coverage")
        figures = []
        if skill is not None:
            note = (
                say("less error than repeating the past") if skill >= 0 else say("more error than repeating the past")
            )
            figures.append(Figure(say("Against the naive forecast"), f"{abs(skill):.0f}%", note))
        if coverage is not None:
            figures.append(
                Figure(say("Ranges held"), f"{coverage:.0f}%", say("the aim is {level:g}%", level=self.trial.level))
            )
        return figures

    def concerns(self) -> list[str]:
        say, best, level = self.say, self.best, self.trial.level
        sentences = []
        if (best["skill"] or 0) < -0.05:
            sentences.append(say("Repeating earlier counts would have been more accurate."))
        if abs(bias := best["bias"] or 0) >= _BIAS:
            high, low = (
                say("Forecasts ran {bias:.1f}% too high.", bias=bias),
                say("Forecasts ran {bias:.1f}% too low.", bias=-bias),
            )
            sentences.append(high if bias > 0 else low)
        if (coverage := best.get("coverage")) is not None and abs(coverage - level) > _COVERAGE_SLACK:
            narrow, wide = say("The ranges were too narrow."), say("The ranges were wider than they need be.")
            sentences.append(narrow if coverage < level else wide)
        if poor := self._poor:
            sentences.append(say("The error was over twice the overall one at {names}.", names=say.names(poor)))
        days = self.trial.scores("day_type").filter(pl.col("wape") > 1.5 * (best["wape"] or 0), model=best["model"])
        for kind, wape in days.select("day_type", "wape").iter_rows():
            sentences.append(say("{kind}: the error rose to {wape:.1f}%.", kind=day_types(say)[kind], wape=wape))
        return sentences

    def sections(self) -> list[Section]:
        say, ranked = self.say, self.ranked
        shown = ["model", "wape", "mae", "rmse", "mape", "mase", "bias", "skill", "coverage", "cells"]
        comparison: list[Block] = [
            say(
                "WAPE is the total error as a share of the flow. The naive forecast repeats the last week or year."
            ),
            readable(ranked.select(name for name in shown if name in ranked.columns), say),
        ]
        lead = Table(readable(self.trial.compare(), say), say("Is the lead more than noise?"))
        title = say("Error (WAPE, %)")
        if len(ranked) > 1:
            bars = charts.bars(ranked["model"].to_list(), {title: ranked["wape"]}, horizontal=True, title=title)
            comparison.append(Beside([bars, lead]))
        elif len(lead.rows):
            comparison.append(lead)
        errors = self._charts(
            "wape",
            {
                "step": say("By step ahead"),
                "hour": say("By hour of the day"),
                "day_type": say("By day type"),
                "origin": say("By origin"),
            },
            title,
        )
        held = []
        if self.best.get("coverage") is not None:
            held = self._charts(
                "coverage",
                {"step": say("By step ahead"), "hour": say("By hour of the day"), "origin": say("By origin")},
                say("Outcomes inside the range (%)"),
            )
        return [
            Section(say("Model comparison"), comparison),
            Section(say("Where the errors fall"), [Beside(errors)] if errors else []),
            Section(say("Do the ranges hold?"), [Beside(held[:2])] if held else []),
        ]

    def browser(self) -> list[Block]:
        say, flows, model = self.say, self.trial.flows, self.best["model"]
        replay = Replay(self.trial.cells.filter(model=model), flows, self.trial.level, say)
        shown = [
            name
            for name in ("unique_id", "model", "wape", "mae", "bias", "skill", "coverage")
            if name in self.trial.scores("series")
        ]
        scores = readable(self.trial.scores("series").select(shown), say)
        tables = scores.partition_by(say("Series"), as_dict=True, include_key=False)
        folding = series.Folding.of(flows, series.budget(flows), say)

        def panel(at: int) -> list[Block]:
            table = tables.get((flows.ids[at],), say("No forecast has a count to be scored against."))
            return [replay.chart(at), table, *([folding.chart(flows.values[:, at])] if folding else [])]

        wapes = dict(
            self.trial.scores("series").filter(model=model).drop_nulls("wape").select("unique_id", "wape").iter_rows()
        )
        flags = dict.fromkeys(self._poor, say("large error"))
        entries = [
            Entry(name, f"{wapes[name]:.1f}%" if name in wapes else "", flags.get(name, "")) for name in flows.ids
        ]
        how = say("The latest forecasts are laid end to end, each from its origin to its horizon.")
        return [how, *series.browser(entries, series.usual_flow(flows), panel, say("Error"), say)]

    @cached_property
    def _poor(self) -> list[str]:
        """The series with over twice the overall error, costliest first."""
        own = self.trial.scores("series").filter(
            pl.col("wape") > 2 * (self.best["wape"] or 0), model=self.best["model"]
        )
        return own.sort("mae", descending=True)["unique_id"].to_list()

    def _charts(self, measure: str, titles: dict[str, str], label: str) -> list[Block]:
        """One measure of each model, for each grouping that has more than one group."""
        say, level, drawn = self.say, self.trial.level, list[Block]()
        for by, title in titles.items():
            wide = self.trial.scores(by).pivot("model", index=by, values=measure)
            if len(wide) < 2:
                continue
            lines = {model: wide[model].cast(pl.Float64) for model in self.ranked["model"]}
            limits = {say("aim {level:g}%", level=level): level} if measure == "coverage" else {}
            style: dict[str, Any] = {
                "title": title,
                "y_label": label,
                "limits": limits,
                "height": 170,
                "lang": say.lang,
            }
            if by == "day_type":
                drawn.append(charts.bars(wide[by].replace(day_types(say)).to_list(), lines, **style))
            else:
                points = wide[by].dt.replace_time_zone(None) if by == "origin" else wide[by]
                drawn.append(charts.lines(np.asarray(points), lines, **style))
        return drawn
