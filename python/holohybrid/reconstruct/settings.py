"""The choices that shape a reconstruction, checked once."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Literal

from holohybrid.checks import check_choice, whole
from holohybrid.errors import InputError

Delta = float | Literal["fit"] | None

MOST_RUNS = 100
_CHOICES = {
    "method": ("pinn", "shoot"),
    "preset": ("fast", "paper"),
    "device": ("auto", "cpu", "cuda"),
}


@dataclass(frozen=True)
class Settings:
    """See `holohybrid.inverse`."""

    method: str = "pinn"
    refine: bool = True
    preset: str = "fast"
    epochs: int | None = None
    localize: bool = True
    delta: Delta = None
    free_uv: bool = False
    device: str = "auto"
    seed: int = 0
    runs: int = 1
    uv_limit: float | None = None

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.runs)

    def __post_init__(self) -> None:
        for name, allowed in _CHOICES.items():
            check_choice(f"--{name}", getattr(self, name), allowed)
        keep = partial(object.__setattr__, self)  # the class is frozen
        keep("epochs", None if self.epochs is None else whole("--epochs", self.epochs, 1))
        keep("runs", whole("--runs", self.runs, 1, MOST_RUNS))
        keep("seed", whole("--seed", self.seed, 0, 2**63 - self.runs))
        if self.delta not in (None, "fit") and (
            isinstance(self.delta, str) or not 2 < (self.delta or 0) < 4
        ):
            raise InputError(f"Delta must be 'fit' or lie between 2 and 4, not {self.delta!r}")
        if self.uv_limit is not None and not 0 < self.uv_limit < math.inf:
            raise InputError(f"--uv-limit must be a positive number, not {self.uv_limit}")
        if self.uv_limit is not None and self.free_uv:
            raise InputError("--free-uv fits the UV value of S/T^3, so it takes no --uv-limit")
        if self.preset == "paper" and self.delta not in (None, 3):
            raise InputError("the paper preset is for Delta = 3 only")
        for_network = (self.refine, self.preset, self.epochs, self.localize, self.runs)
        if self.method == "shoot" and (
            for_network != (True, "fast", None, True, 1) or self.device == "cuda"
        ):
            raise InputError(
                "--method shoot has no network, so it takes none of --no-refine, --preset paper, "
                "--epochs, --no-localize, --runs and --device cuda"
            )
