"""The names of `import trafficast as tc`."""

from trafficast.api.forecasting import Forecaster, backtest, example, fit, forecast, load, read
from trafficast.api.results import Outlook, Trial
from trafficast.errors import DataWarning, InputError
from trafficast.flows.flows import Flows
from trafficast.models.model import Model, Prediction, Task
from trafficast.models.per_series import CannotFitError, Series, SeriesModel
from trafficast.models.registry import model, register
from trafficast.models.settings import setting

__all__ = [
    "CannotFitError", "DataWarning", "Flows", "Forecaster", "InputError", "Model", "Outlook", "Prediction", "Series",
    "SeriesModel", "Task", "Trial", "backtest", "example", "fit", "forecast", "load", "model", "read", "register",
    "setting",
]  # fmt: skip
