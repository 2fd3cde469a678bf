"""Networks from several seeds: which one to keep, and how far the others lie from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.engines.branes import Engine
from holohybrid.errors import SolverError
from holohybrid.reconstruct.fits import Fit, of_network
from holohybrid.thermo.data import UNSCALED, EquationOfState, Scale

if TYPE_CHECKING:
    from holohybrid.reconstruct.pinn.trained import Trained

POINTS = 501


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Both mappings are by seed. `fits` lacks any seed whose V defines no theory."""

    networks: Mapping[int, "Trained"]
    fits: Mapping[int, Fit]

    @classmethod
    def refereed(
        cls,
        networks: Mapping[int, "Trained"],
        data: EquationOfState,
        engine: Engine,
        scale: Scale = UNSCALED,
    ) -> Self:
        fits, failures = {}, []
        for seed, network in networks.items():
            try:
                fits[seed] = of_network(network, data, engine, scale)
            except SolverError as error:
                failures.append(error)
        if not fits:
            raise failures[0]
        return cls(networks, fits)

    def curve_error(self, seed: int) -> float | None:
        """The rms over the input rows, or None if that seed's V has no black branes."""
        check = self.fits[seed].validation if seed in self.fits else None
        return None if check is None else check.rms

    @cached_property
    def kept(self) -> int:
        """The seed whose V reproduces the input best."""
        return min(self.fits, key=lambda seed: self.curve_error(seed) or np.inf)

    @property
    def converged(self) -> list[int]:
        return [seed for seed, fit in self.fits.items() if fit.converged]

    @cached_property
    def phi(self) -> Floats:
        return np.linspace(0, self.fits[self.kept].potential.phi_max, POINTS)

    @cached_property
    def V(self) -> dict[int, Floats]:
        return {seed: network(self.phi) for seed, network in self.networks.items()}

    @cached_property
    def spread(self) -> Floats | None:
        """The standard deviation of V among the converged seeds, over |V| of the kept one."""
        if len(self.converged) < 2:
            return None
        values = [self.V[seed] for seed in self.converged]
        return np.std(values, axis=0, ddof=1) / np.abs(self.V[self.kept])
