"""Progress of long work. The library reports it; whoever runs the library may show it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

T = TypeVar("T")
Display = Callable[[Iterable[Any], str, int], Iterable[Any]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def tracked(items: Iterable[T], label: str, total: int) -> Iterable[T]:
    """The same items, counted on the display if there is one."""
    display = _display.get()
    return cast(Iterable[T], display(items, label, total)) if display and total > 1 else items


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
