"""The checkpoint of an inverse run: what it was asked, and how far each seed has trained."""

import hashlib
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from holohybrid.errors import InputError, about
from holohybrid.files import folders, runs
from holohybrid.reconstruct.memory import Memory, State, prefixed, under
from holohybrid.thermo.data import EquationOfState

INTERVAL = 5.0  # seconds between writes
SAME_ROWS = 1e-9  # a model's rows differ in their last digits from one machine to another
FREE_TO_CHANGE = ("device",)
OTHER_ERRORS = "other_errors"  # only their sizes are kept, and an older checkpoint has none


class Checkpoint(Memory):
    """A memory that writes itself to its folder, if it has one."""

    def __init__(self, folder: Path | None, data: EquationOfState, settings: Mapping[str, Any]):
        super().__init__()
        self.folder, self.finished, self.earlier_seconds = folder, False, 0.0
        self._rows = {"T": data.T, "S": data.S}
        if (errors := data.errors) is not None:
            others = errors.log_T, errors.slope, errors.covariance
            sizes = [0.0 if each is None else np.linalg.norm(each) for each in others]
            self._rows |= {"errors": errors.log_S, OTHER_ERRORS: np.array(sizes)}
        self._settings = runs.as_json({**settings, "units": data.unit or "Lambda"})
        self._opened, self._written, self.unsaved = time.perf_counter(), -np.inf, False

    def keep(self, states: Mapping[int, State]) -> None:
        self.unsaved = True
        super().keep(states)
        if time.perf_counter() - self._written >= INTERVAL:
            self.write()

    def write(self) -> None:
        if self.folder is None or self.finished:
            return
        arrays = prefixed("rows", self._rows) | {
            "settings": np.array(self._settings),
            "seconds": np.array(self.earlier_seconds + time.perf_counter() - self._opened),
            "seeds": np.array([*self.states], dtype=np.int64),
        }
        for seed, state in self.states.items():
            arrays |= prefixed(f"seed{seed}", state)
        runs.write_arrays(self.folder / runs.CHECKPOINT, arrays | {"digest": _digest(arrays)})
        self._written, self.unsaved = time.perf_counter(), False

    def read(self, folder: Path) -> None:
        """Take up the states in `folder`, which must be those of the same rows and settings."""
        arrays = runs.read_arrays(folder / runs.CHECKPOINT)
        del arrays["format_version"]
        if str(arrays.pop("digest", None)) != _digest(arrays):
            raise InputError(f"{runs.CHECKPOINT} is damaged")
        then, now = json.loads(str(arrays["settings"])), json.loads(self._settings)
        changes = [
            f"{name} was {value} and is now {now[name]}"
            for name, value in then.items()
            if name not in FREE_TO_CHANGE and now.get(name, value) != value
        ]
        if changes:
            raise InputError(f"it was started with other settings: {', '.join(changes)}")
        rows = under("rows", arrays)
        if (rows.keys() ^ self._rows.keys()) - {OTHER_ERRORS} or not all(
            column.shape == self._rows[name].shape
            and np.allclose(column, self._rows[name], SAME_ROWS, 0)
            for name, column in rows.items()
        ):
            raise InputError("it was started with another equation of state")
        self.states = {seed: under(f"seed{seed}", arrays) for seed in arrays["seeds"].tolist()}
        self.earlier_seconds = float(arrays["seconds"])
        self.finished = (folder / runs.SUMMARY).exists()


@contextmanager
def opened(
    folder: Path | None, resume: bool, data: EquationOfState, settings: Mapping[str, Any]
) -> Iterator[Checkpoint]:
    """Hold the folder for one run, and save its latest state if anything cuts that run short."""
    checkpoint = Checkpoint(folder, data, settings)
    if folder is None:
        yield checkpoint
        return
    with folders.held(folder):
        if resume and folders.contents(folder):
            with about(f"cannot resume {folder}"):
                if (folder / runs.SUMMARY).exists():
                    runs.read_summary(folder)
                if not (folder / runs.CHECKPOINT).exists():
                    raise InputError(f"it has no {runs.CHECKPOINT}")
                checkpoint.read(folder)
        else:
            runs.check_free(folder)
        try:
            yield checkpoint
        except InputError:
            if not checkpoint.states:  # nothing to resume, and the folder is free for a second try
                (folder / runs.CHECKPOINT).unlink(missing_ok=True)
            raise
        finally:
            if checkpoint.unsaved:
                with suppress(OSError):  # the last good one stays, and the first error is told
                    checkpoint.write()


def _digest(arrays: State) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
