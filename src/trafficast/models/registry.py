"""Models by name."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, TypeVar

from trafficast.errors import InputError, unknown
from trafficast.models.model import Model
from trafficast.models.settings import settings_of

M = TypeVar("M", bound=type[Model])

# Modules are imported on first use, so the default path pays for no other model's libraries.
_MODELS: dict[str, str | type[Model]] = {
    "auto": "auto.model:Auto",
    "seasonal-naive": "baselines:SeasonalNaive",
    "historical-average": "baselines:HistoricalAverage",
    "wavelet-ga-elman": "published.neural:WaveletGaElman",
    "ga-elman": "published.neural:GaElman",
    "elman": "published.neural:Elman",
    "aco-bp": "published.neural:AcoBp",
    "bp": "published.neural:Bp",
    "lrsd-bpmf": "published.matrix:LrsdBpmf",
    "bpmf": "published.matrix:Bpmf",
    "st-elman": "published.neural:StElman",
    "grey": "published.grey:Grey",
    "arima": "published.statistical:Arima",
    "ets": "published.statistical:Ets",
    "kalman": "published.kalman:Kalman",
    "wnn": "published.neural:Wnn",
    "lstm": "published.lstm:Lstm",
    "chronos": "chronos:Chronos",
    "ensemble": "ensemble:Ensemble",
}


def names() -> list[str]:
    return list(_MODELS)


def register(model: M) -> M:
    """Make a model class of your own known by its `name`. Works as a decorator."""
    if isinstance(_MODELS.get(model.name), str):
        raise InputError(f"{model.name!r} is a built-in model. Give yours another name.")
    _MODELS[model.name] = model
    return model


def model_class(name: str) -> type[Model]:
    if name not in _MODELS:
        raise unknown("model", name, _MODELS)
    entry = _MODELS[name]
    if not isinstance(entry, str):
        return entry
    module, _, attribute = entry.partition(":")
    found: type[Model] = getattr(import_module(f"trafficast.models.{module}"), attribute)
    return found


def model(name: str, /, **settings: Any) -> Model:
    """The model with this name and these settings."""
    return build([name], settings)[0]


def build(models: Sequence[str | Model], settings: Mapping[str, Any] | None = None) -> list[Model]:
    """Models from names. A setting goes to each model that has it; `elman.hidden` goes to `elman` alone."""
    classes = [type(entry) if isinstance(entry, Model) else model_class(str(entry)) for entry in models]
    valid = [key for kind in classes for name in settings_of(kind) for key in (name, f"{kind.name}.{name}")]
    given = {_spelled(key): value for key, value in (settings or {}).items()}
    for key in given:
        if key not in valid:
            raise unknown(f"setting of {' or '.join(kind.name for kind in classes)}", key, dict.fromkeys(valid[::2]))
    built = []
    for entry, kind in zip(models, classes, strict=True):
        values = {} if isinstance(entry, str) else {name: getattr(entry, name) for name in settings_of(kind)}
        for prefix in ("", f"{kind.name}."):
            values |= {name: given[prefix + name] for name in settings_of(kind) if prefix + name in given}
        built.append(kind(**values))
    return built


def _spelled(key: str) -> str:
    owner, dot, name = key.rpartition(".")
    return owner + dot + name.replace("-", "_")
