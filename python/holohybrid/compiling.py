"""Compile with Numba, and keep the machine code for later runs."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`njit` with a cache: in NUMBA_CACHE_DIR, beside the source, or in the user's cache folder."""

    def decorate(function: Function) -> Function:
        dispatcher = njit(**options)(function)
        with suppress(RuntimeError):  # none of the three can be written, so each run compiles
            dispatcher.enable_caching()
        return dispatcher

    return decorate
