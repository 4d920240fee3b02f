"""A model's settings: declared as dataclass fields, checked and documented from their types."""

import math
from dataclasses import dataclass, field, fields
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from trafficast.errors import InputError

T = TypeVar("T")

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Setting:
    name: str
    default: Any
    kind: Any
    help: str
    least: float
    most: float

    @property
    def accepts(self) -> str:
        bounds = [
            f"{word} {bound:g}" for word, bound in (("from", self.least), ("to", self.most)) if math.isfinite(bound)
        ]
        return " ".join([_describe(self.kind), *bounds])


def setting(default: T, help: str, least: float = -math.inf, most: float = math.inf) -> T:
    """A field with its help text and, for numbers, its range."""
    return field(default=default, metadata={"help": help, "least": least, "most": most})


@cache
def settings_of(model: Any) -> dict[str, Setting]:
    """The settings of a model class. One that a subclass gives a new default keeps its help and range."""
    kinds = get_type_hints(model)
    declared: dict[str, Any] = {}
    for base in reversed(model.__mro__):
        declared |= {name: f.metadata for name, f in vars(base).get("__dataclass_fields__", {}).items() if f.metadata}
    blank = {"help": "", "least": -math.inf, "most": math.inf}
    return {f.name: Setting(f.name, f.default, kinds[f.name], **declared.get(f.name, blank)) for f in fields(model)}


def check_settings(model: Any) -> None:
    """Turn each value, which may be command-line text or JSON, into its declared type."""
    for name, spec in settings_of(model.__class__).items():
        given = getattr(model, name)
        try:
            value = _convert(given, spec.kind)
            for number in value if isinstance(value, tuple) else [value]:
                if isinstance(number, int | float) and not spec.least <= number <= spec.most:
                    raise ValueError
        except (ValueError, TypeError, KeyError):
            raise InputError(f"The setting {name} of {model.name} takes {spec.accepts}, not {given!r}.") from None
        object.__setattr__(model, name, value)


def _convert(value: Any, kind: Any) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        if NoneType in parts and str(value).lower() == "none":
            return None
        return _convert(value, parts[0])
    if origin is Literal:
        return {str(choice): choice for choice in parts}[str(value)]
    if origin is tuple:
        items = value if isinstance(value, list | tuple | range) else filter(None, str(value).split(","))
        return tuple(_convert(item.strip() if isinstance(item, str) else item, parts[0]) for item in items)
    if kind is bool:
        return _TRUTH[str(value).lower()]
    return kind(str(value))


def _describe(kind: Any) -> str:
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return f"none or {_describe(parts[0])}"
    if origin is Literal:
        return " | ".join(map(str, parts))
    if origin is tuple:
        return f"a comma-separated list, each {_describe(parts[0])}"
    return {bool: "true | false", int: "a whole number", float: "a number"}.get(kind, "text")
