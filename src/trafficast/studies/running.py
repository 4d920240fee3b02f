"""From flows to a study's findings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from trafficast.errors import InputError, unknown
from trafficast.flows.flows import Flows
from trafficast.models.per_series import Series
from trafficast.numerics import gaps
from trafficast.outputs.charts import Chart
from trafficast.outputs.report.page import Answer, Page, Section, Table
from trafficast.studies import figures, scoring
from trafficast.studies.coach import COACH
from trafficast.studies.experiment import YARDSTICKS, Experiment, latest_cycles
from trafficast.studies.metro import METRO
from trafficast.studies.paper import Paper
from trafficast.studies.road import ROAD
from trafficast.studies.vessel import VESSEL

PAPERS = {"road": ROAD, "coach": COACH, "vessel": VESSEL, "metro": METRO}

_MEASURE_WORDS = {"mape": "MAPE", "mse": "MSE", "run_rmse": "RMSE over the runs"}


@dataclass(frozen=True)
class Findings:
    paper: Paper
    method: str
    setup: str
    tables: Mapping[str, pl.DataFrame]  # by the stem of the file's name, as are the figures
    figures: Mapping[str, Chart]
    remarks: tuple[str, ...]

    @property
    def headline_scores(self) -> pl.DataFrame:
        scores = self.tables["scores"]
        repeated = ["run_rmse", "run_mape", "run_std"] if (scores["runs"] > 1).any() else []
        return scores.select("model", "mape", "wape", "rmse", "mse", "r2", *repeated)

    @property
    def verdicts(self) -> list[str]:
        """How the paper's claims fared, and how its method stands beside the yardsticks."""
        held, measure = self.tables["rankings"]["held"].drop_nulls(), _MEASURE_WORDS[self.paper.measure]
        error = dict(self.tables["scores"].select("model", self.paper.measure).drop_nulls().iter_rows())
        sentences = [f"By {measure}, {held.sum()} of the paper's {len(held)} claimed rankings held."]
        for name in YARDSTICKS:
            if name in error and self.method in error:
                ours, theirs = error[self.method], error[name]
                verb = "beat" if ours < theirs else "lost to" if ours > theirs else "tied with"
                sentences.append(f"{self.method} {verb} {name}: {ours:,.2f} against {theirs:,.2f}.")
        cells = self.tables["scores"]["cells"][0]
        return [*sentences, f"The paper's test is short, here {cells:,} values, so a narrow lead may be chance."]

    def page(self) -> Page:
        rankings = self.tables["rankings"]
        extra = [name for name in self.tables if name not in ("scores", "rankings", "forecasts", "slots")]
        sections = [
            Section("Scores", [self.headline_scores]),
            Section("The paper's claimed rankings", [rankings]),
            Section("Figures", list(self.figures.values())),
            Section("Tables", [Table(self.tables[name], name.capitalize(), 60) for name in extra]),
            Section("Remarks", self.remarks),
        ]
        answer = Answer("Did the paper's claims hold?", self.verdicts, "good" if rankings["held"].all() else "warn")
        return Page(self.paper.title, sections, self.setup, answers=[answer])


def paper_named(name: str) -> Paper:
    if name not in PAPERS:
        raise unknown("study", name, PAPERS)
    return PAPERS[name]


def run_study(
    paper: Paper, flows: Flows, target: str | None, runs: int | None, settings: Mapping[str, Any], seed: int
) -> Findings:
    if not paper.suits(flows.step):
        raise InputError(f"This study needs {paper.needs}, but these come every {flows.step}. Try another study.")
    column = _busiest(flows, paper.target_suffix) if target is None else flows.column(target)
    series, first = latest_cycles(Series(flows, column), paper.cycles, paper.least_cycles)
    horizon = len(series.y) - first if paper.cycle_ahead else 1
    experiment = Experiment(series, first, horizon, paper.models, settings, runs or paper.runs, seed)
    if np.isnan(series.y[:first]).all() or np.isnan(experiment.actual).all():
        raise InputError(f"{series.id} has no values to train or to test on. Give another --target or --end.")
    if settings:
        experiment.remarks.append(f"Changed from the study's own settings: {', '.join(settings)}")
    outcome = paper.conduct(experiment)
    experiment.run_yardsticks()

    forecasts = scoring.forecasts(experiment)
    slots = scoring.by_slot(forecasts)
    scores = scoring.scores(slots)
    rankings = scoring.rankings(scores, outcome.claims, paper.measure)
    shown = [experiment.variants[label] for label in outcome.drawn if label in experiment.variants]
    drawn = {"forecasts": figures.against_actual(experiment, shown)}
    for measure in ("mape", "rmse", "std") if experiment.runs > 1 else ("mape",):
        drawn[f"{measure}_by_slot"] = figures.errors_by_slot(experiment, slots, shown, measure)
    start, test, end = (series.flows.grid.label(row) for row in (0, first, len(series.y) - 1))
    ahead = "from one origin" if paper.cycle_ahead else "one step ahead"
    return Findings(
        paper,
        outcome.method,
        f"{series.id}, every {flows.step}: trained from {start}, tested {ahead} from {test} to {end}",
        {"scores": scores, "rankings": rankings, "forecasts": forecasts, "slots": slots, **outcome.tables},
        drawn | dict(outcome.figures),
        tuple(experiment.remarks),
    )


def _busiest(flows: Flows, suffix: str) -> int:
    preferred = np.array([name.endswith(suffix) for name in flows.ids])
    return int(np.lexsort((np.nan_to_num(gaps.mean(flows.values), nan=-np.inf), preferred))[-1])
