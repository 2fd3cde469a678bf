"""From a holographic equation of state S(T) to the scalar potential V(phi), and back."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from holohybrid.errors import InputError, SolverError

if TYPE_CHECKING:
    from holohybrid.jobs.direct import direct
    from holohybrid.jobs.doctor import doctor
    from holohybrid.jobs.export import export
    from holohybrid.jobs.inverse import inverse
    from holohybrid.jobs.load import load
    from holohybrid.jobs.reproduce import reproduce
    from holohybrid.jobs.scaling import scaling
    from holohybrid.jobs.sweep import sweep
    from holohybrid.jobs.validate import validate

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "SolverError",
    "direct",
    "doctor",
    "export",
    "inverse",
    "load",
    "reproduce",
    "scaling",
    "sweep",
    "validate",
]


def __getattr__(name: str) -> Any:
    """Load a job on first use, so that importing the package costs nothing."""
    if name in __all__:
        return getattr(import_module(f"holohybrid.jobs.{name}"), name)
    raise AttributeError(f"module 'holohybrid' has no attribute {name!r}")
