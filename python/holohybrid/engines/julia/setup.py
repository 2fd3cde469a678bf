"""Installing HoloDirect once, and reporting whether it works. Only this module downloads."""

import json
import os
import ssl
import subprocess
import sys
import threading
import tomllib
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from holohybrid.engines.julia import installation, process
from holohybrid.engines.julia.installation import Installation, JuliaError
from holohybrid.errors import InputError

Progress = Callable[[str], None]

PATIENCE = 5.0  # seconds, for the package server to answer

# juliapkg.resolve would also do the rest. But it holds Julia back to match the OpenSSL of a Python
# that the worker never loads, and draws in the Julia packages of every other Python package.
_FIND_JULIA = """
import sys
from juliapkg.compat import Compat
from juliapkg.find_julia import find_julia
try:
    print(find_julia(Compat.parse("^1.10.3"), prefix=sys.argv[1], install=True)[0])
except Exception as error:
    sys.exit(str(error))
"""
_LOCATE = """
import Libdl
println(joinpath(Sys.BINDIR, Base.julia_exename()), "\\n", abspath(Libdl.dlpath("libjulia")))
"""


@dataclass(frozen=True)
class Status:
    """`detail` holds the versions if Julia is ready, and otherwise the problem and its remedy."""

    ready: bool
    detail: str
    home: Path
    threads: int | None = None


def status() -> Status:
    """Whether the Julia engine works. If it is set up, this loads it, which takes seconds."""
    try:
        detail, threads = str(installation.require()), int(process.call("threads", b""))
    except (InputError, JuliaError) as error:
        return Status(False, str(error), installation.home())
    return Status(True, detail, installation.home(), threads)


def set_up(progress: Progress = lambda line: None) -> Status:
    """Find or install Julia, then install and precompile HoloDirect, unless it already works."""
    if (before := status()).ready:
        return before
    home, depot = installation.home(), os.environ.get("JULIA_DEPOT_PATH")
    variables = process.julia_environment(depot) | {"JULIA_PKG_PRECOMPILE_AUTO": "0"}
    if variables.get("JULIA_PKG_OFFLINE", "").lower() in ("true", "t", "yes", "y", "1"):
        variables["PYTHON_JULIAPKG_OFFLINE"] = "yes"
    else:
        _require_network(variables.get("JULIA_PKG_SERVER"))
    _new_project(home)

    progress("Looking for Julia 1.10 or later")
    *_, found = _run(
        [sys.executable, "-uPc", _FIND_JULIA, str(home / "julia")], variables, progress
    )
    julia = [found, f"--project={home}", "--startup-file=no", "--color=no"]
    *_, executable, library = _run([*julia, "-e", _LOCATE], variables, lambda line: None)

    progress("Installing and precompiling HoloDirect, which takes several minutes")
    script, bridge = Path(__file__).with_name("install.jl"), installation.juliacall_version()
    _run([*julia, str(script), str(installation.package()), bridge], variables, progress)
    manifest = tomllib.loads((home / "Manifest.toml").read_text(encoding="utf-8"))
    versions = {"Julia": manifest["julia_version"]}
    for name in ("HoloDirect", "OrdinaryDiffEqVerner"):
        versions[name] = manifest["deps"][name][0]["version"]
    versions["juliacall"] = bridge
    Installation(executable, library, depot, versions, installation.identity()).save()

    progress("Starting Julia from Python")
    if not (after := status()).ready:
        (home / installation.RECORD).unlink()
        raise JuliaError(
            "Julia is installed, but did not start from Python; see its messages above"
        )
    return after


def _new_project(home: Path) -> None:
    """Clear what an earlier set-up left, and never a project that is somebody else's."""
    preferences, mark = home / "LocalPreferences.toml", "# Written by holohybrid setup-julia\n"
    try:
        ours = preferences.is_file() and preferences.read_bytes().startswith(mark.strip().encode())
        if not ours and home.exists() and any(home.iterdir()):
            raise InputError(
                f"{home} holds other files; set {installation.HOME_VARIABLE} elsewhere"
            )
        home.mkdir(parents=True, exist_ok=True)
        for name in (installation.RECORD, "Project.toml", "Manifest.toml"):
            (home / name).unlink(missing_ok=True)
        # With a Python named here, PythonCall neither loads CondaPkg nor installs one of its own.
        python = json.dumps(sys.executable, ensure_ascii=False)
        preferences.write_text(f"{mark}[PythonCall]\nexe = {python}\n", encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"cannot write to {home}: {error.strerror}; set {installation.HOME_VARIABLE} elsewhere"
        ) from None


def _require_network(server: str | None) -> None:
    """Fail fast: Pkg and juliapkg would wait without limit."""
    if server == "":  # Pkg then clones the registry
        url = "https://github.com/JuliaRegistries/General"
    else:
        url = (server or "pkg.julialang.org").rstrip("/") + "/registries"
        url = url if "://" in url else f"https://{url}"
    answered = threading.Event()

    def ask() -> None:
        try:
            urllib.request.urlopen(url, timeout=PATIENCE).close()
        except Exception as error:  # Julia has its own certificates, so let it judge those
            if not isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError):
                return
        answered.set()

    attempt = threading.Thread(target=ask, daemon=True)  # a name look-up ignores the timeout
    attempt.start()
    attempt.join(PATIENCE)
    if not answered.is_set():
        raise JuliaError(
            f"cannot reach Julia's packages at {url}. Run this again with a network (on a cluster, "
            "on the login node), or set JULIA_PKG_SERVER to a mirror, or JULIA_PKG_OFFLINE=true if "
            "they are installed already. The built-in engine works without them."
        )


def _run(command: list[str], variables: dict[str, str], progress: Progress) -> list[str]:
    """The lines that a command prints, each reported as it comes."""
    lines = []
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=variables,
        encoding="utf-8",
        errors="replace",
    ) as running:
        try:
            for line in filter(None, map(str.strip, running.stdout or ())):
                lines.append(line)
                progress(line)
        except BaseException:
            running.kill()
            raise
    if running.returncode:
        causes = [line for line in lines if line.startswith("ERROR")] or lines[-1:]
        raise JuliaError(
            f"setting up Julia failed: {causes[0] if causes else 'no message'}. "
            "The built-in engine works without it."
        )
    return lines
