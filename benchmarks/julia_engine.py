"""Time the Julia engine from Python: python benchmarks/julia_engine.py [FOLDER OF A PINN RUN]"""

import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
from peers import scipy_brane

from holohybrid.engines import choose
from holohybrid.engines.julia.reference import reference_table
from holohybrid.engines.julia.setup import status
from holohybrid.files.runs import load_potential
from holohybrid.potentials.family import family
from holohybrid.potentials.piecewise import Potential

BRANES, TOLERANCE, REPEATS = 10_000, 1e-10, 5


def median_time(job: Callable[[], object]) -> float:
    job()
    return float(np.median(timeit.repeat(job, number=1, repeat=REPEATS)))


def dense_grid(name: str, V: Potential) -> float:
    """Report, and return, the time for an even grid of horizons."""
    julia = choose("julia")
    phi_H = np.linspace(0, V.phi_min or V.phi_max, BRANES + 2)[1:-1]
    seconds = median_time(lambda: julia.branes(V, phi_H, tolerance=TOLERANCE))
    error = np.abs(julia.branes(V, phi_H, tolerance=TOLERANCE).S / julia.branes(V, phi_H).S - 1)
    print(f"{BRANES} branes of {name}: {seconds:.3f} s, worst error in S {np.nanmax(error):.1e}")
    return seconds


def whole_process() -> None:
    program = shutil.which("holohybrid", path=Path(sys.executable).parent) or "holohybrid"
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "direct", "phiM=1", "--engine", "julia", "--out", f"{folder}/run"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    ready = status()
    print(f"{ready.detail}; {ready.threads} threads; medians of {REPEATS} warm runs")
    V = family(1)
    seconds = dense_grid("phiM=1", V)

    sample = np.linspace(0, V.phi_min or V.phi_max, 102)[1:-1]
    start = time.perf_counter()
    S = np.array([scipy_brane(1.0, phi_H, TOLERANCE)[1] for phi_H in sample])
    each = (time.perf_counter() - start) / len(sample)
    error = np.abs(S / choose("julia").branes(V, sample).S - 1).max()
    print(
        f"SciPy's DOP853 on one core: {each * 1e3:.1f} ms a brane, worst error in S {error:.1e}; "
        f"Julia is {each * BRANES / seconds:.0f} times as fast"
    )
    for folder in sys.argv[1:]:
        dense_grid(folder, load_potential(Path(folder)))

    one = median_time(lambda: reference_table(V, [1.2]))
    many = median_time(lambda: reference_table(V, sample)) / len(sample)
    print(f"25 digits and their error: {one * 1e3:.1f} ms alone, {many * 1e3:.1f} ms in a table")
    print(f"holohybrid direct phiM=1 --engine julia: {median_time(whole_process):.2f} s")


if __name__ == "__main__":
    main()
