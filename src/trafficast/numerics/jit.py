"""The one way in which loops are compiled."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, which lets them vectorise; NaN keeps its meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}


def kernel(function: F) -> F:
    """Compile a function with Numba at its first call, so that importing it costs nothing.

    A kernel calls no other kernel: Numba's cache would not notice a change in the callee.
    """

    @cache
    def compiled() -> Any:
        from numba import njit

        try:
            return njit(function, cache=True, **_OPTIONS)
        except RuntimeError:  # no cache folder is writable, so each process compiles for itself
            return njit(function, **_OPTIONS)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return compiled()(*arguments)

    return cast(F, call)
