"""A trained pair of networks, and the potential that it stands for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from holohybrid.arrays import Floats
from holohybrid.errors import InputError, SolverError
from holohybrid.potentials.approximation import approximate
from holohybrid.potentials.piecewise import Potential
from holohybrid.reconstruct.pinn.bundle import TrainingSet
from holohybrid.reconstruct.pinn.potential import FastPotential, PaperPotential
from holohybrid.thermo.data import EquationOfState


@dataclass(frozen=True, eq=False)
class Trained:
    """Weights on the CPU. Call it to evaluate V_PINN, at any phi."""

    form: FastPotential | PaperPotential
    potential_weights: Tensor
    solver_weights: Tensor
    rows: EquationOfState  # those that it trained on
    reach: float  # the largest phi in the solver's branes
    history: Floats  # rows of (step, loss)
    steps: int
    restarts: int
    device: str = "cpu"
    branes: TrainingSet | None = None  # of the fast recipe; it is not stored

    def __call__(self, phi: ArrayLike) -> Floats:
        points = torch.from_numpy(np.array(phi, dtype=float))
        return self.form(self.potential_weights, points.ravel()).reshape(points.shape).numpy()

    def potential(self) -> Potential:
        """V_PINN in the form that the direct solver takes, a little past the last brane."""
        end = max(1.15 * self.reach, 0.1)
        while True:
            try:
                return approximate(self, end, self.form.delta)
            except InputError as error:  # such as a flat spot in an ill-trained V
                if (end := 0.9 * end) < 0.05:
                    raise SolverError(f"the network's potential is no theory: {error}") from None

    @property
    def preset(self) -> str:
        return "fast" if isinstance(self.form, FastPotential) else "paper"

    def facts(self) -> dict[str, Any]:
        """For the summary. The paper's NN-V need not obey Eq. (10), so its values are given."""
        facts: dict[str, Any] = {
            name: getattr(self, name) for name in ("parameters", "steps", "restarts", "device")
        }
        if isinstance(self.form, PaperPotential):
            C0, C1, C2 = self.form.misses(self.potential_weights).tolist()
            facts["at_phi_0"] = {"V": C0 - 3, "dV": C1, "d2V": C2 - 3}
        return facts

    @property
    def parameters(self) -> int:
        return self.potential_weights.numel() + self.solver_weights.numel()

    def to_arrays(self) -> dict[str, ArrayLike]:
        return {
            "preset": self.preset,
            "localize": self.form.localize,
            "delta": self.form.delta,
            "phi_range": getattr(self.form, "phi_range", np.nan),
            "potential": self.potential_weights.numpy(),
            "solver": self.solver_weights.numpy(),
            "T": self.rows.T,
            "S": self.rows.S,
            "lines": self.rows.lines,
            "reach": self.reach,
            "history": self.history,
            "steps": self.steps,
            "restarts": self.restarts,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Trained":
        localize = bool(arrays["localize"])
        return cls(
            FastPotential(localize, float(arrays["delta"]), float(arrays["phi_range"]))
            if arrays["preset"] == "fast"
            else PaperPotential(localize),
            torch.from_numpy(arrays["potential"]),
            torch.from_numpy(arrays["solver"]),
            EquationOfState(arrays["T"], arrays["S"], arrays["lines"]),
            float(arrays["reach"]),
            arrays["history"],
            int(arrays["steps"]),
            int(arrays["restarts"]),
        )
