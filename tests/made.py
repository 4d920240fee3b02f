"""Small made-up counts whose right answers are known."""

from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

# Real data that the project may not carry. Tests that need them are skipped unless they lie beside the checkout.
_REAL = Path(__file__).parents[2] / "shared"
SAMPLES, DATA_SETS = _REAL / "inputs", _REAL / "bench" / "data"


def stamps(start, count, every="1h", zone=None):
    first = pl.Series("ds", [datetime.fromisoformat(start)]).dt.replace_time_zone(zone)
    size, unit = int(every.rstrip("mohdwy")), every.lstrip("0123456789")
    return first.gather([0] * count).dt.offset_by(pl.Series([f"{at * size}{unit}" for at in range(count)]))


def table(ds, **series):
    """A long table from arrays by id."""
    return pl.concat(
        pl.DataFrame({"unique_id": name, "ds": ds, "y": pl.Series(np.asarray(y, float), nan_to_null=True)})
        for name, y in series.items()
    )


def commute(ds, peak=600.0, night=20.0):
    """The expected counts of a road with two rush hours on weekdays and a midday hump at weekends."""
    hour = (ds.dt.hour() + ds.dt.minute() / 60).to_numpy()
    weekday = (
        np.exp(-((hour - 8) ** 2) / 3) + 0.8 * np.exp(-((hour - 17) ** 2) / 5) + 0.3 * np.exp(-((hour - 13) ** 2) / 20)
    )
    weekend = 0.45 * np.exp(-((hour - 13) ** 2) / 20)
    return night + peak * np.where(ds.dt.weekday().to_numpy() <= 5, weekday, weekend)


def noisy(expected, seed=0):
    return np.random.default_rng(seed).poisson(expected).astype(float)


def road(days=28, every="1h", series=2, start="2024-01-01"):
    """Poisson counts round `commute`, with ids s0, s1 and so on."""
    minutes = int(every[:-1]) * (60 if every.endswith("h") else 1)
    ds = stamps(start, days * 1440 // minutes, every)
    return table(ds, **{f"s{at}": noisy(commute(ds) * (1 + at / 4), at) for at in range(series)})
