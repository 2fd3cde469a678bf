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
    tables = {n: synthetic("peak", 0, points=-(-n // 3)) for n in (100, 300, 1000, 10**4, 10**5)}
    # The commands come first, since a child's peak memory starts from its parent's.
    for points, columns in tables.items():
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(file := str(Path(folder, "data.dat")), np.transpose(columns), "%.12g")
            print(
                "{:6} points, the whole command: {:.2f} s, {:.0f} MB".format(points, *command(file))
            )
    law = Law.of(1, {}, {}, corrections=False)
    methods = {"network": (training, 10**4), "paper": (paper, 1000), "gp": (gaussian, 1000)}
    for points, columns in list(tables.items())[:-1]:
        data = [Observable.of("A", *columns)]
        start = starting_values(data, law)
        cells = [
            f"{name} {seconds(partial(method.train, data, law, start)):.3f} s"
            for name, (method, most) in methods.items()
            if points <= most
        ]
        print(f"{points:6} points, one fit with none condensed:", ", ".join(cells), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?")
    parser.add_argument("--fix-c2", action="store_true", help="at 0")
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    one_table(args.file, args.fix_c2, args.seeds) if args.file else against_points()
