"""From a holographic equation of state S(T) to the scalar potential V(phi), and back."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from holohybrid.errors import InputError

if TYPE_CHECKING:
    from holohybrid.jobs.direct import direct
    from holohybrid.jobs.inverse import inverse

__version__ = "0.1.0"
__all__ = ["InputError", "direct", "inverse"]


def __getattr__(name: str) -> Any:
    """Load a job on first use, so that importing the package costs nothing."""
    if name in __all__:
        return getattr(import_module(f"holohybrid.jobs.{name}"), name)
    raise AttributeError(f"module 'holohybrid' has no attribute {name!r}")
