"""Time whole `holohybrid inverse` commands, and score them.

    python benchmarks/commands.py [--seeds 5] SOURCE[@TRUE_MODEL]... [-- options of inverse]

A table needs its true model after @ to be scored. Peak memory is read on Linux and macOS.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from holohybrid.files.sources import read_model


def run(source: str, model: str, seed: int, options: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "holohybrid", "inverse", source, "--engine", "builtin"]
        command += ["--seed", str(seed), "--out", scratch, *options]
        began = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        usage = os.wait4(child.pid, 0)[2]
        seconds = time.perf_counter() - began
        summary = json.loads(Path(scratch, "summary.json").read_bytes())
        phi, V = np.loadtxt(Path(scratch, "potential.csv"), delimiter=",", skiprows=1).T
    true = read_model(model)
    error = np.abs(V / true(phi) - 1)[phi <= (true.phi_min or np.inf)]
    last = summary.get("refined") or summary["network"]
    scored = last["delta_V"] or {"rms": np.sqrt(np.mean(error**2)), "max": error.max()}
    return {
        "converged": summary["converged"],
        "rms dV": scored["rms"],
        "max dV": scored["max"],
        "curve error": last["curve_error"]["rms"],
        "steps": last["steps"],
        "seconds": seconds,
        "MB": usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--seeds", type=int, default=1)
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args, options = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    for given in args.sources:
        source, _, model = given.partition("@")
        runs = [run(source, model or source, seed, options) for seed in range(args.seeds)]
        parts = []
        for name in runs[0]:
            values = [each[name] for each in runs]
            spread = f" [{min(values):.3g}, {max(values):.3g}]" if len(runs) > 1 else ""
            parts.append(f"{name} {np.median(values):.3g}{spread}")
        print(f"{source}:", ", ".join(parts), flush=True)


if __name__ == "__main__":
    main()
