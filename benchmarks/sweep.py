"""Time a whole `holohybrid sweep` command with one worker and with two.

    python benchmarks/sweep.py [--jobs 40] [--direct]

The jobs are shooting fits of the paper's family, or with --direct 20 times as many direct jobs.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def run(words: list[str], workers: int) -> tuple[float, bytes]:
    """The seconds taken, and the table."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "holohybrid", "sweep", *words, "--engine", "builtin"]
        began = time.perf_counter()
        subprocess.run([*command, "--workers", str(workers), "--out", out], capture_output=True)
        seconds = time.perf_counter() - began
        summary = json.loads(Path(out, "summary.json").read_bytes())
        if not summary["succeeded"]:
            sys.exit(f"the sweep did not succeed: {summary['jobs']} {summary['notes']}")
        return seconds, Path(out, "sweep.csv").read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=40)
    parser.add_argument("--direct", action="store_true")
    args = parser.parse_args()
    job = ["direct"] if args.direct else ["inverse", "--method", "shoot"]
    count = args.jobs * (20 if args.direct else 1)
    run([*job, "phiM=2"], 1)  # warms the compilation caches
    (one, table), (two, same) = (run([*job, f"phiM=1:3:{count}"], workers) for workers in (1, 2))
    print(f"{count} {job[0]} jobs: one worker {one:.1f} s, two {two:.1f} s, {one / two:.2f}x")
    print("the tables are", "identical" if table == same else "NOT identical")


if __name__ == "__main__":
    main()
