"""What each kind of experiment measures. An array with one entry a run has the run first.

direct            the thermodynamics of the true V
runs, plain       the recipe from several seeds, with and without Gaussian localization
free              the same networks without Eq. (10)
solver            the solver networks alone, given the true V
chebyshev, noisy  the same networks on other nodes

Apart from `solver`, training sees only T and S; the true V serves to score it afterwards.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from holohybrid.arrays import Floats
from holohybrid.engines.branes import Engine
from holohybrid.errors import SolverError
from holohybrid.potentials.family import family
from holohybrid.potentials.piecewise import Potential
from holohybrid.progress import Progress
from holohybrid.reconstruct.ensemble import POINTS, Ensemble
from holohybrid.reconstruct.pinn.bundle import TrainingSet
from holohybrid.reconstruct.pinn.potential import FastPotential
from holohybrid.reconstruct.pinn.trained import Trained
from holohybrid.reconstruct.validation import validate
from holohybrid.study import gauge, variations
from holohybrid.study.plan import Effort, Experiment
from holohybrid.study.variations import STAGE
from holohybrid.thermo.curve import NoBranchError
from holohybrid.thermo.data import EquationOfState
from holohybrid.thermo.states import thermodynamics

DELTA = 3.0
ROWS = 400
PROBES = (0.5, 0.4, 0.25)  # the high, intermediate and low T of section 4.5
BRANES_FOR_NODES = 16  # few, since each has two or three times the usual nodes

Measured = dict[str, Any]


class Theory:
    """One member of the paper's family, and the experiments on it."""

    def __init__(self, phi_M: float, engine: Engine) -> None:
        self.engine, self.potential = engine, family(phi_M)
        self.solved = thermodynamics(self.potential, ROWS, engine=engine)
        self.states = self.solved.states
        self.data = EquationOfState.of(self.states.T, self.states.S)
        self.phi = np.linspace(0, self.solved.curves[-1].potential.phi_min or 0, POINTS)

    def truth(self) -> Measured:
        return {"phi": self.phi, "V_true": self.potential(self.phi)} | {
            "T_true": self.states.T,
            "S_true": self.states.S,
        }

    def direct(self) -> Measured:
        transition, at_T_c = self.solved.transitions[0], []
        for curve in self.solved.curves if transition.latent_heat else []:
            x = curve.grid(512)
            crossings = np.flatnonzero(np.diff(curve.log_T(x) > np.log(transition.T_c)))
            at_T_c += [*curve.coordinate.phi_H(x[crossings])]
        first = self.data[np.flatnonzero(self.states.branch == 1)]
        sampled = TrainingSet.choose(first, DELTA).rows
        hot = self.engine.branes(self.potential, [2e-3])
        return {
            "phi_H": self.states.phi_H,
            "branch": self.states.branch,
            "curvature": self.potential(self.states.phi_H) / -3,  # R = 20 V/3 at both ends
            "kind": transition.kind,
            "T_c": transition.T_c,
            "latent_heat": transition.latent_heat or 0.0,
            "phi_H_at_T_c": np.array(at_T_c),
            "curvature_at_T_c": self.potential(at_T_c) / -3,
            "T_sampled": sampled.T,
            "S_sampled": sampled.S,
            "first_stage": STAGE.branes,
            "linear_term": (hot.S / hot.T - np.pi**4 * hot.T**2)[0],  # of Eq. (9)
        }

    def runs(self, ensemble: Ensemble) -> Measured:
        seeds, kept = list(ensemble.networks), ensemble.fits[ensemble.kept]
        network, check = ensemble.networks[ensemble.kept], kept.validation
        delta_T = check.delta_T if check else None
        return {
            **self._scores(list(ensemble.networks.values()), STAGE.branes),
            **self._profiles(network),
            **self._recovered(kept.potential, 1.0),
            "kept": seeds.index(ensemble.kept),
            "converged": [seed in ensemble.converged for seed in seeds],
            "curve_error": [ensemble.curve_error(seed) or np.inf for seed in seeds],
            "delta_T": np.full(len(self.data), np.nan) if delta_T is None else delta_T,
            "parameters": network.parameters,
        }

    def varied(self, experiment: Experiment, effort: Effort, progress: Progress) -> Measured:
        branes = TrainingSet.choose(self.data, DELTA)
        shape = (True, DELTA, float(branes.phi_H.max()))

        def train(form: FastPotential, runs: int, **changes: Any) -> list[Trained]:
            return [
                variations.train(branes, form, seed, effort.varied_steps, progress, **changes)
                for seed in range(runs)
            ]

        if experiment.kind == "solver":
            return self._profiles(*train(variations.GivenPotential(*shape, self.potential), 1))
        if experiment.kind == "free":
            return self._free(train(variations.FreePotential(*shape), effort.varied_runs))
        sampling = variations.noisy if experiment.kind == "noisy" else variations.chebyshev
        changes = {"nodes": sampling(experiment.nodes), "count": BRANES_FOR_NODES}
        networks = train(FastPotential(*shape), effort.varied_runs, **changes)
        return self._scores(networks, BRANES_FOR_NODES)

    def _scores(self, networks: Sequence[Trained], branes: int) -> Measured:
        longest = max(network.steps for network in networks)
        V = np.array([network(self.phi) for network in networks])
        return {
            "V": V,
            "delta_V": np.abs(V / self.potential(self.phi) - 1),  # Eq. (20)
            "steps": [network.steps for network in networks],
            "losses": [[*n.history[:, 1], *[np.nan] * (longest - n.steps)] for n in networks],
            "published_loss": [gauge.published_loss(network, branes) for network in networks],
        }

    def _free(self, networks: Sequence[Trained]) -> Measured:
        """Keep the run of least curve error, and read N_UV and Delta from the maximum of its V."""
        found = []
        for i, network in enumerate(networks):
            with suppress(SolverError):
                potential, N = variations.theory_of(network, network.reach)
                unit = EquationOfState.of(self.data.T, self.data.S / N)
                found.append((validate(potential, unit, self.engine), i, N))
        check, kept, N = min(found, key=lambda each: each[0].rms) if found else (None, 0, np.nan)
        return {
            **self._scores(networks, STAGE.branes),
            **self._recovered(check.potential if check else None, N),
            "kept": kept,
            "kept_curve_error": check.rms if check else np.nan,
            "N_UV": N,
            "Delta": check.potential.delta if check else np.nan,
        }

    def _recovered(self, potential: Potential | None, N: float) -> dict[str, Floats]:
        """The equation of state of a recovered V; empty if that is no theory or has no branes."""
        if potential is not None:
            with suppress(NoBranchError):
                states = thermodynamics(potential, ROWS, engine=self.engine).states
                return {"T": states.T, "S": N * states.S}
        return {"T": np.empty(0), "S": np.empty(0)}

    def _profiles(self, network: Trained) -> Measured:
        """Sigma~, A~ and phi of three branes that it trained on, as (brane, field, u)."""
        u, T = np.linspace(0, 1, 101), network.rows.T[: STAGE.branes]
        rows = [int(np.argmin(np.abs(T - probe))) for probe in PROBES]
        states = [np.argmin(np.abs(self.states.S - S)) for S in network.rows.S[rows]]
        true = [
            self.engine.profile(self.potential, phi_H, u) for phi_H in self.states.phi_H[states]
        ]
        return {
            "u": u,
            "T_probed": T[rows],
            "profiles": gauge.tilded_fields(network, u)[3:, 0, rows].movedim(0, 1).numpy(),
            "profiles_true": [[each.Sigma, each.A, each.phi] for each in true],
        }
