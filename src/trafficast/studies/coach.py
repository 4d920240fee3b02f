"""The coach paper: an ACO-started BP net against BP and GM(1,1), a year ahead."""

from typing import Any

from trafficast.studies import figures
from trafficast.studies.experiment import Experiment
from trafficast.studies.paper import Outcome, Paper
from trafficast.studies.scoring import ranked

PUBLISHED_BP: dict[str, Any] = {
    "mode": "rolling",
    "trainer": "gdx",
    "epochs": 500,
    "validation": 0,
    "runs": 1,
    "relative": False,
}


def _conduct(experiment: Experiment) -> Outcome:
    year = experiment.flows.step.season
    started, plain = (experiment.run(name, lags=(year, 2 * year), **PUBLISHED_BP) for name in ("aco-bp", "bp"))
    method = experiment.needed(started)
    grey = experiment.run("grey", once=True, points=max(year, 4), shift=False)
    searches = {f"run {at + 1}": state["search"] for at, state in enumerate(method.states)}
    return Outcome(
        started,
        ranked([started], [plain], [grey]),
        [started, plain, grey, "auto"],
        {
            "convergence": figures.convergence(searches, "ACO convergence", "Cycle"),
            "spread": figures.spread(experiment, [method, experiment.needed(plain)]),
        },
    )


COACH = Paper(
    "The coach study: a BP net started by an ant colony",
    ("aco-bp", "bp", "grey"),
    _conduct,
    measure="mape",
    cycles=None,
    least_cycles=4,
    runs=10,
    cycle_ahead=True,
    needs="monthly or quarterly totals",
    suits=lambda step: bool(step.months) and step.season > 1,
)
