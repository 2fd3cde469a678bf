"""Time every feature through each interface, beside its peer, and print a Markdown table.

    python benchmarks/everything.py [FEATURE...] [--only WORD] [--jaxfss PYTHON]
    python benchmarks/everything.py network --source phiM=1 --seeds 5 [-- options of inverse]

A command is timed whole, with its files and its picture. "Cold" is the first after installing,
with Numba's and Matplotlib's caches empty. A call from Python or Julia is the best of a few in one
process, and writes nothing. Memory counts workers too, and Julia. It runs on Linux and macOS.
"""

# A child's peak memory starts from its parent's, so this file imports nothing heavy.
import argparse
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import psutil
from features import FEATURES, PREPARATIONS, SETUP, THEORY

from holohybrid.engines.julia import installation, process

HERE = Path(__file__).resolve().parent
JULIA = installation.require() if installation.is_ready() else None
HOLOHYBRID = [sys.executable, "-m", "holohybrid"]


@dataclass(frozen=True)
class Row:
    interface: str
    line: list[str]
    timer: bool = False  # the program prints its own time
    absent: str | None = None
    cold: bool = False


class FailedError(Exception):
    pass


def run(line: list[str], folder: Path, **variables: str) -> tuple[float, float, str]:
    """The seconds, the megabytes and the output of a program."""
    paths = [str(HERE), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths))
    variables["PYTHONDONTWRITEBYTECODE"] = ""  # an installed package has its bytecode
    environment = process.julia_environment(JULIA.depot if JULIA else None)
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        child = subprocess.Popen(
            line, cwd=folder, env=environment | variables, stdout=log, stderr=log
        )
        ended = threading.Event()
        with ThreadPoolExecutor(1) as watcher:
            together = watcher.submit(peak_of_family, psutil.Process(child.pid), ended)
            try:
                _, child.returncode, usage = os.wait4(child.pid, 0)
                seconds = time.perf_counter() - began
            finally:
                ended.set()
        log.seek(0)
        output = log.read()
    if child.returncode:
        raise FailedError(f"{' '.join(line)}\n{output}")
    largest = usage.ru_maxrss * (1 if sys.platform == "darwin" else 2**10)
    return seconds, max(largest, together.result()) / 2**20, output


def peak_of_family(parent: psutil.Process, ended: threading.Event) -> int:
    """The most bytes that a process and its workers held at once, sampled ten times a second."""
    peak = 0
    while not ended.wait(0.1):
        with suppress(psutil.Error):  # one of them has just ended
            family = [parent, *parent.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
    return peak


def in_python(call: str, repeats: int) -> list[str]:
    setup = [SETUP, *(code for word, code in PREPARATIONS.items() if word in call)]
    return [sys.executable, "-m", "timeit", "-n1", f"-r{repeats}", "-s", "; ".join(setup), call]


def rows(name: str, jaxfss: str | None) -> Iterator[Row]:
    feature, no_julia = FEATURES[name], None if JULIA else "Julia is not set up"
    for engine in feature.engines:
        by, absent = (", Julia engine", no_julia) if engine == "julia" else ("", None)
        if feature.command:
            line = [*HOLOHYBRID, *feature.command.replace("{engine}", engine).split()]
            if feature.cold and not by:
                yield Row("Command, cold", line, cold=True)
            yield Row(f"Command{by}", line, absent=absent)
        if feature.python:
            line = in_python(feature.python.replace("{engine}", engine), feature.repeats)
            yield Row(f"Python{by}", line, timer=True, absent=absent)
    if feature.julia:
        program = JULIA.executable if JULIA else ""
        line = [program, f"--project={installation.home()}", "--startup-file=no", "-tauto", "-e"]
        best = f"minimum(@elapsed({feature.julia}) for _ in 1:{feature.repeats})"
        line.append(f'using HoloDirect; println("best: ", {best}, " sec per loop")')
        yield Row("Julia", line, timer=True, absent=no_julia)
    for package, call in feature.peers.items():
        absent = None if importlib.util.find_spec(package) else f"{package} is not installed"
        line = in_python(call, 1 if name == "branes" else feature.repeats)
        yield Row(f"Peer: {package}", line, timer=True, absent=absent)
    if name == "scaling":
        line = [jaxfss or "", str(HERE / "scaling_jaxfss.py"), "scaling{n}.dat", "--seeds", "1"]
        absent = None if jaxfss else "needs --jaxfss"
        yield Row("Peer: jaxfss, a script of one fit", line, absent=absent)


def measure(row: Row, size: int, folder: Path, model: str) -> list[float]:
    """Seconds and megabytes; for an inverse command, also the rms and the largest error in V."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    line = [word.replace("{n}", str(size)) for word in row.line]
    with tempfile.TemporaryDirectory() as empty:
        caches = {"NUMBA_CACHE_DIR": empty, "MPLCONFIGDIR": empty} if row.cold else {}
        seconds, megabytes, output = run(line, folder, **caches)
    if row.timer:
        *_, number, unit = output.rpartition(" per loop")[0].split()
        seconds = float(number) * {"sec": 1, "msec": 1e-3, "usec": 1e-6}[unit]
    if "inverse" not in line:
        return [seconds, megabytes]
    errors = run([sys.executable, "-m", "workloads", "out", model], folder)[2]
    return [seconds, megabytes, *map(float, errors.split())]


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def tell(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def everything(names: list[str], only: str, jaxfss: str | None, folder: Path) -> bool:
    """Whether every row that could run succeeded."""
    run([sys.executable, "-m", "workloads"], folder)
    small, large = FEATURES["shoot"].sizes
    for size in (small, large) if "validate" in names else (small,):  # this warms the caches too
        options = ["--method", "shoot", "--engine", "builtin", "--out", f"run{size}"]
        run([*HOLOHYBRID, "inverse", f"clean{size}.csv", *options], folder)
    tell("Feature", "Interface", "Small", "Ten times larger", "Peak MB", "rms δV")
    tell(*["---"] * 6)
    succeeded = True
    for name in names:
        feature = FEATURES[name]
        title = feature.title.format(f"{feature.small:,}")
        for row in (row for row in rows(name, jaxfss) if only.lower() in row.interface.lower()):
            cells = [f"Not run: {row.absent}", "", "", ""]
            try:
                if not row.absent:
                    sizes = feature.sizes[: 1 if row.cold else 2]
                    found = [measure(row, size, folder, THEORY) for size in sizes]
                    cells[: len(found)] = [duration(each[0]) for each in found]
                    cells[2] = ", ".join(f"{each[1]:.0f}" for each in found)
                    cells[3] = ", ".join(f"{each[2]:.0e}" for each in found if each[2:])
            except FailedError as error:
                print(error, file=sys.stderr)
                cells[0], succeeded = "FAILED", False
            tell(title, row.interface, *cells)
            title = ""
    return succeeded


def own_sources(
    name: str, sources: list[str], seeds: int, options: list[str], folder: Path
) -> None:
    """The whole command for other inputs: medians over the seeds, with the worst in brackets."""
    command = next(row for row in rows(name, None) if row.interface == "Command")
    tell("Source", "Seconds", "Peak MB", "rms δV", "Largest δV")
    tell(*["---"] * 5)
    for given in sources:
        source, _, model = given.partition("@")
        line = [absolute(source) if word.endswith("{n}.csv") else word for word in command.line]
        lines = ([*line, "--seed", str(seed), *map(absolute, options)] for seed in range(seeds))
        found = [measure(replace(command, line=x), 0, folder, model or source) for x in lines]
        cells = (
            f"{median(values):.3g}" + (f" ({max(values):.3g})" if seeds > 1 else "")
            for values in zip(*found, strict=True)
        )
        tell(source, *cells)


def absolute(word: str) -> str:
    return os.path.abspath(word) if os.path.exists(word) else word


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("features", nargs="*", metavar="FEATURE", help=", ".join(FEATURES))
    parser.add_argument("--only", default="", metavar="WORD", help="the interfaces named with it")
    parser.add_argument("--jaxfss", type=absolute, metavar="PYTHON", help="one that has jaxfss")
    parser.add_argument(
        "--source", action="append", help="a model, or TABLE@TRUE_MODEL; may be repeated"
    )
    parser.add_argument("--seeds", type=int, default=1, help="for each --source")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args, options = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    if unknown := set(args.features) - set(FEATURES):
        parser.error(f"there is no feature {unknown.pop()!r}; choose from {', '.join(FEATURES)}")
    if args.source and args.features not in (["shoot"], ["network"]):
        parser.error("--source goes with one feature: shoot or network")
    if not args.source and (options or args.seeds != 1):
        parser.error("--seeds and the options of inverse need --source")
    with tempfile.TemporaryDirectory() as folder:
        try:
            if args.source:
                own_sources(*args.features, args.source, args.seeds, options, Path(folder))
            elif not everything(args.features or [*FEATURES], args.only, args.jaxfss, Path(folder)):
                sys.exit(1)
        except FailedError as error:
            sys.exit(f"failed: {error}")


if __name__ == "__main__":
    main()
