"""How training hands over its state, and takes it back, without touching files."""

from collections.abc import Mapping

import numpy as np

State = Mapping[str, np.ndarray]  # all that one seed needs in order to go on, on any device


class Memory:
    """The latest state of each seed. `files.checkpoints` has one that outlives the process."""

    def __init__(self) -> None:
        self.states: dict[int, State] = {}

    def keep(self, states: Mapping[int, State]) -> None:
        """Take over these states. The caller must not change their arrays afterwards."""
        self.states.update(states)


def prefixed(prefix: str, state: State) -> dict[str, np.ndarray]:
    return {f"{prefix}.{name}": array for name, array in state.items()}


def under(prefix: str, state: State) -> dict[str, np.ndarray]:
    """The inverse of `prefixed`."""
    start = f"{prefix}."
    return {name.removeprefix(start): a for name, a in state.items() if name.startswith(start)}
