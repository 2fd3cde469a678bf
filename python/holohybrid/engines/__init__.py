"""V -> black branes: one integration from the horizon to the boundary for each phi_H."""

from typing import TYPE_CHECKING

from holohybrid.errors import InputError

if TYPE_CHECKING:
    from holohybrid.engines.branes import Engine


def choose(name: str = "auto") -> "Engine":
    """The engine for "julia", "builtin" or "auto", which means Julia once it is set up.

    Julia starts to load in the background, so choose early. "julia" never falls back.
    """
    if name not in ("auto", "julia", "builtin"):
        raise InputError(f"the engine must be auto, julia or builtin, not {name!r}")
    from holohybrid.engines.julia import installation, process

    if name == "julia" or (name == "auto" and installation.is_ready()):
        installation.require()
        process.start()
        from holohybrid.engines.julia import engine

        return engine
    from holohybrid.engines import builtin

    return builtin
