"""The one Julia worker of this process: starting it, calling it and stopping it."""

import atexit
import contextlib
import os
import subprocess
import sys
import threading

from holohybrid.engines.julia import installation, worker
from holohybrid.engines.julia.installation import Installation, JuliaError
from holohybrid.errors import InputError

_lock = threading.RLock()
_worker: subprocess.Popen[bytes] | None = None


def julia_environment(depot: str | None) -> dict[str, str]:
    """The variables under which Julia sees the set-up's project, and none of the user's."""
    variables = {k: v for k, v in os.environ.items() if k != "JULIA_DEPOT_PATH"}
    variables["JULIA_LOAD_PATH"] = os.pathsep.join(["@", "@stdlib"])
    return variables if depot is None else variables | {"JULIA_DEPOT_PATH": depot}


def _worker_environment(found: Installation) -> dict[str, str]:
    options = {
        "EXE": found.executable,  # with PROJECT, this keeps juliapkg out
        "PROJECT": str(installation.home()),
        "LIB": found.library,  # with BINDIR, this saves juliacall a run of Julia
        "BINDIR": os.path.dirname(found.executable),
        "THREADS": os.environ.get("JULIA_NUM_THREADS") or "auto",
        "HANDLE_SIGNALS": "yes",  # Julia's threads stop for the collector through SIGSEGV
        "STARTUP_FILE": "no",
    }
    inherited = julia_environment(found.depot)
    return (
        {k: v for k, v in inherited.items() if not k.startswith("PYTHON_JULIACALL_")}
        | {f"PYTHON_JULIACALL_{name}": value for name, value in options.items()}
        | {"OPENBLAS_NUM_THREADS": "1"}
    )


def start() -> subprocess.Popen[bytes]:
    """Start the worker unless it is running. This does not wait for Julia to load."""
    global _worker
    with _lock:
        if _worker is None or _worker.poll() is not None:
            stop()
            _worker = subprocess.Popen(
                [sys.executable, "-P", worker.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=_worker_environment(installation.require()),
                start_new_session=True,  # Ctrl-C goes to the caller alone
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        return _worker


@atexit.register
def stop() -> None:
    """End the worker, and free its memory. The next call starts another."""
    global _worker
    ending, _worker = _worker, None
    if ending is not None:
        with contextlib.suppress(OSError), ending:
            ending.kill()


def call(name: str, request: bytes) -> bytes:
    """The result of a function of HoloDirect.Bridge. Calls from several threads take turns."""
    with _lock:
        running = start()
        assert running.stdin is not None
        assert running.stdout is not None
        try:
            worker.send(running.stdin, name.encode())
            worker.send(running.stdin, request)
            reply = worker.receive(running.stdout)
        except BaseException as error:  # above all Ctrl-C, after which the reply is not wanted
            stop()
            if not isinstance(error, EOFError | BrokenPipeError):
                raise
            raise JuliaError(
                "Julia stopped unexpectedly; run `holohybrid setup-julia`, or use --engine builtin"
            ) from None
    if reply[0]:
        raise InputError(reply[1:].decode())
    return reply[1:]


def _forget() -> None:
    """A forked child must not talk to its parent's worker, nor end it."""
    global _lock, _worker
    if _worker is not None:
        _worker.returncode = 0
    _lock, _worker = threading.RLock(), None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
