"""What ten seeds in one batch cost, relative to one.

python benchmarks/ensemble.py [DEVICE] prints the times of both presets, for a fixed number of steps
and with the referee's checks. On a CPU the command itself does not batch.
"""

import sys
import time

import holohybrid
from holohybrid.progress import silent
from holohybrid.reconstruct.memory import Memory
from holohybrid.reconstruct.pinn import devices, fast, paper
from holohybrid.reconstruct.settings import Settings
from holohybrid.thermo.data import EquationOfState

device = devices.choose(sys.argv[1] if sys.argv[1:] else "auto")
states = holohybrid.direct("phiM=1", engine="builtin").states
data = EquationOfState.of(states.T, states.S)


def seconds(preset: str, steps: int, runs: int) -> float:
    rest = Settings(preset=preset, epochs=steps), range(runs), device, silent, Memory()
    began = time.perf_counter()
    paper.train(data, *rest) if preset == "paper" else fast.train(data, 3.0, *rest)
    return time.perf_counter() - began


budgets = {"fast": 60, "paper": 5000} if device.type == "cuda" else {"fast": 5, "paper": 30}
for name, budget in budgets.items():
    seconds(name, 1, 1)  # loads the libraries
    one, ten = seconds(name, budget, 1), seconds(name, budget, 10)
    where = devices.describe(device)
    print(f"{name}, {budget} steps on {where}: one {one:.1f} s, ten {ten:.1f} s, {ten / one:.1f}x")
