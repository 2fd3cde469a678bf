"""Time finite-size scaling.

    python benchmarks/scaling_speed.py FILE [--fix-c2] [--seeds 5]   # one table, by every method
    python benchmarks/scaling_speed.py                               # cost against the points

Peak memory is read on Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from scaling_errors import synthetic

import holohybrid
from holohybrid.collapse import gaussian, paper, training
from holohybrid.collapse.data import Observable
from holohybrid.collapse.law import Law
from holohybrid.collapse.start import starting_values


def command(*arguments):
    """The seconds and megabytes of a whole command, with its plot."""
    with tempfile.TemporaryDirectory() as out:
        line = [sys.executable, "-m", "holohybrid", "scaling", *arguments, "--out", out]
        began = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(line, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        return time.perf_counter() - began, usage.ru_maxrss / 2**10


def seconds(function, repeat=1):
    return np.median(timeit.repeat(function, number=1, repeat=repeat))


def one_table(file, fix_c2, seeds):
    run = partial(holohybrid.scaling, file, fix={"c2": 0} if fix_c2 else {})
    for label, options in (
        ("plain", {"plain": True}),
        ("gp", {"plain": True, "method": "gp"}),
        ("default", {}),
    ):
        result, taken = run(**options), seconds(partial(run, **options), 9)
        print(f"{label}: Tc {result.Tc}, c1 {result.c1}, c2 {result.c2}, {1000 * taken:.0f} ms")
    taken = np.median([command(file, *["--fix", "c2=0"] * fix_c2)[0] for _ in range(3)])
    print(f"the whole default command: {taken:.2f} s")
    began = time.perf_counter()
    p = [run(preset="paper", plain=True, seed=seed).fit.p[[0, 1, 3]] for seed in range(seeds)]
    ranges = zip(("Tc", "c1", "c2"), *np.quantile(p, [0.5, 0, 1], axis=0), strict=True)
    print(
        f"the paper's preset, median [range] of {seeds} seeds:",
        *(f"{name} {mid:.6f} [{low:.6f}, {high:.6f}]," for name, mid, low, high in ranges),
        f"{(time.perf_counter() - began) / seeds:.1f} s each",
    )


def against_points():
    print("Seconds for one fit of every point, none condensed; then the whole default command.")
    print(f"{'points':>8}{'network':>10}{'paper':>10}{'gp':>10}{'command':>10}{'MB':>6}")
    law = Law.of(1, {}, {}, corrections=False)
    for points in (100, 300, 1000, 3000, 10_000, 30_000, 100_000):
        columns = synthetic("peak", 0, points=-(-points // 3))
        data = [Observable.of("A", *columns)]
        start = starting_values(data, law)
        fitters = [(training.train, 30_000), (paper.train, 1000), (gaussian.train, 3000)]
        times = [seconds(partial(f, data, law, start)) if points <= n else None for f, n in fitters]
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(file := str(Path(folder, "data.dat")), np.transpose(columns), "%.12g")
            taken, memory = command(file)
        cells = "".join(f"{t:10.3f}" if t else f"{'-':>10}" for t in [*times, taken])
        print(f"{points:8}{cells}{memory:6.0f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?")
    parser.add_argument("--fix-c2", action="store_true", help="at 0")
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    one_table(args.file, args.fix_c2, args.seeds) if args.file else against_points()
