"""Where the Julia set-up lives, and the record that it leaves when it is complete."""

import json
import os
import sys
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

import holohybrid
from holohybrid.errors import InputError, SolverError

HOME_VARIABLE = "HOLOHYBRID_JULIA_HOME"
RECORD = "holohybrid.json"


class JuliaError(SolverError):
    """Julia could not be set up, or stopped. The message says what to do."""


@dataclass(frozen=True)
class Installation:
    """What juliacall needs to start without asking juliapkg, which could begin a download."""

    executable: str
    library: str
    depot: str | None
    versions: dict[str, str]
    made_for: list[str]

    def save(self) -> None:
        (home() / RECORD).write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")

    def __str__(self) -> str:
        return ", ".join(f"{name} {version}" for name, version in self.versions.items())


def home() -> Path:
    """The folder of the Julia project: one for each Python environment."""
    if chosen := os.environ.get(HOME_VARIABLE):
        return Path(chosen).expanduser().absolute()
    if sys.prefix != sys.base_prefix and os.access(sys.prefix, os.W_OK):
        return Path(sys.prefix, "holohybrid-julia")
    name = f"holohybrid-{zlib.crc32(os.fsencode(sys.prefix)):08x}"
    return Path(os.path.expanduser("~"), ".julia", "environments", name)


def package() -> Path:
    """HoloDirect's folder: beside this file in a wheel, and under julia/ in a checkout."""
    here = Path(__file__).resolve().parent
    shipped = here / "HoloDirect"
    return shipped if shipped.is_dir() else here.parents[3] / "julia" / "HoloDirect"


def juliacall_version() -> str:
    from importlib.metadata import version  # slow to import, and rarely needed

    return version("juliacall")


def identity() -> list[str]:
    """What a set-up depends on. If any of it changes, the set-up must be made again."""
    requirements = zlib.crc32((package() / "Project.toml").read_bytes())
    return [holohybrid.__version__, juliacall_version(), str(package()), f"{requirements:08x}"]


def require() -> Installation:
    """The set-up, or an InputError that names the remedy."""
    try:
        found = Installation(**json.loads((home() / RECORD).read_bytes()))
        if found.made_for != identity():
            problem = "Julia was set up for another version or copy of HoloHybrid or juliacall"
        elif not (os.path.isfile(found.executable) and os.path.isfile(found.library)):
            problem = f"the Julia that was set up, {found.executable}, is gone"
        else:
            return found
    except (OSError, ValueError, TypeError, ImportError):
        problem = "Julia is not set up"
    raise InputError(f"{problem}; run `holohybrid setup-julia`")


def is_ready() -> bool:
    try:
        require()
    except InputError:
        return False
    return True
