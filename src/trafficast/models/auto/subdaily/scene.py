"""A history folded into days, and what its profiles lead us to expect of each row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trafficast.flows.flows import Flows
from trafficast.models.auto.effects import covariate_factor, covariate_regressors
from trafficast.models.auto.likeness import FIRST_REST, HOLIDAY, LAST_REST, Likeness
from trafficast.models.auto.subdaily.profiles import Norms, Profiles, References
from trafficast.models.model import State
from trafficast.numerics.arrays import Floats, Ints


class Scene:
    """Arrays are series x row, in units of each series' mean and free of the covariates. `unit` undoes both."""

    def __init__(self, history: Flows, horizon: int, state: State) -> None:
        """The norms of the reference days are learned here if `state` has none yet."""
        self.clock = history.clock(horizon + 7 * history.step.per_day)
        self.likeness = Likeness(self.clock.days)
        shares = np.empty(history.values.shape, np.float32)
        np.divide(history.values, state["scale"], out=shares)  # rounded after dividing, so the unit leaves no trace
        self.values: Floats = shares.T.copy()
        self.unit = np.broadcast_to((state["scale"] * state["alive"])[:, None], (len(history.ids), len(self.clock.day)))
        if state["covariates"]:  # taken out first, or a wet week would pass for a shift of level
            factor = covariate_factor(history, len(self.clock.day), state["covariates"], state["effects"]).T
            self.values /= factor[:, : len(history)]
            self.unit = self.unit * factor
        covariates = covariate_regressors(history, len(self.clock.day), state["covariates"], unknown=np.nan)
        self.references = References(
            self.clock.fold(self.values, 1),
            [self.clock.fold(covariate.T.astype(np.float32), 1) for covariate in covariates.swapaxes(0, 1)],
            self.likeness,
            Norms(**state["norms"]) if "norms" in state else None,
        )

    def places(self, rows: Ints) -> tuple[Ints, Ints]:
        """The days that hold these rows, and each row's place in those days x slots."""
        days, which = np.unique(self.clock.day[rows], return_inverse=True)
        return days, which * self.clock.per_day + self.clock.slot[rows]

    def profiles(self, rows: Ints, lead: int, in_training: bool = False) -> Profiles:
        days, places = self.places(rows)
        return self.references.profiles(days, lead, in_training).at(places)

    def leads(self, origins: Ints, targets: Ints) -> Ints:
        """How many days after its origin's day each target lies."""
        return np.asarray(np.maximum(self.clock.day[targets] - self.clock.day[origins], 0))

    @cached_property
    def calendar(self) -> Floats:
        """Row x feature: the time of day and the kind of day."""
        like, turn = self.likeness, 2 * np.pi * self.clock.slot / self.clock.per_day
        kinds = [like.group == group for group in (FIRST_REST, LAST_REST, HOLIDAY)]
        flags = [flag[self.clock.day] for flag in (*kinds, like.rests_next, like.rested_last, like.occasion != "")]
        return np.stack([np.sin(turn), np.cos(turn), np.sin(2 * turn), np.cos(2 * turn), *flags], 1, dtype=np.float32)


@dataclass(frozen=True)
class Expected:
    """Series x row: the blended profile, and the noise round it."""

    profiles: Profiles
    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, profiles: Profiles, blend: Floats, state: State) -> "Expected":
        """`blend` is the weighted sum of the views."""
        centre = np.maximum(profiles.base + blend[:, 0], 0.3 * profiles.base)
        return cls(profiles, centre, state["size"][:, None] * noise_shape(profiles, state["floor"]))


def noise_shape(profiles: Profiles, floor: Floats) -> Floats:
    """Noise grows with flow: faster than for pure counting, slower than in proportion. No unit enters."""
    return np.asarray((np.maximum(profiles.base + profiles.views[:, 0], 0) + floor[:, None]) ** 0.7)
