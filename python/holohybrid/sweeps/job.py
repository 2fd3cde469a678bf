"""One job, complete in itself: it carries its input files, so that any machine can run it."""

import hashlib
import json
import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import holohybrid
from holohybrid.errors import InputError, about
from holohybrid.files import runs
from holohybrid.files.tables import check_size
from holohybrid.potentials.formula import substitute


@dataclass(frozen=True, eq=False)
class Input:
    """A file or a run's folder, read once. What is hashed is therefore what is run."""

    label: str
    files: dict[str, bytes]
    is_folder: bool

    @classmethod
    def read(cls, given: str | os.PathLike[str]) -> "Input":
        path, label = Path(given), os.fspath(given)
        try:
            parts = [path]
            if path.is_dir():
                parts = [
                    p for name in (runs.POTENTIAL, runs.WEIGHTS) if (p := path / name).exists()
                ]
            for part in parts:
                with about(part):
                    check_size(part)
            return cls(label, {part.name: part.read_bytes() for part in parts}, path.is_dir())
        except OSError as error:
            raise InputError(f"cannot read {label}: {error.strerror}") from None

    @property
    def size(self) -> int:
        return sum(map(len, self.files.values()))

    @cached_property
    def identity(self) -> list[object]:
        return [self.label, {k: hashlib.sha256(v).hexdigest() for k, v in self.files.items()}]

    def write(self, folder: Path) -> Path:
        """Make a copy, and return the path that stands for the original."""
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in self.files.items():
            (folder / name).write_bytes(content)
        return folder if self.is_folder else folder / next(iter(self.files))


@dataclass(frozen=True)
class Template:
    """A formula with named parameters, or with no formula the paper's family."""

    formula: str | None = None

    def at(self, parameters: dict[str, float]) -> str:
        """The model, as `direct` takes it."""
        if self.formula is None:
            return " ".join(f"{name}={value!r}" for name, value in parameters.items())
        return f"V={substitute(self.formula, parameters)}"


@dataclass(frozen=True, eq=False)
class Job:
    """`command` is "direct", "inverse", or "critical": a search along a parameter."""

    command: str
    source: Input | Template
    parameters: dict[str, float]
    options: dict[str, Any]
    version: str = field(default_factory=lambda: holohybrid.__version__)

    @cached_property
    def model(self) -> str:
        if isinstance(self.source, Input):
            return self.source.label
        return self.source.at(self.parameters)

    @cached_property
    def name(self) -> str:
        """Of its folder: a hint for people, and a hash of everything that the result depends on."""
        hint = " ".join(f"{name}{value:g}" for name, value in self.parameters.items())
        source: object = self.model
        if isinstance(self.source, Input):
            hint, source = Path(self.source.label).stem, self.source
        if self.options.get("seed"):
            hint += f" seed{self.options['seed']}"
        words = "_".join([self.command, *re.findall(r"[\w.+-]+", hint, re.ASCII)])
        return f"{words[:60]}-{digest([self.version, self.command, source, self.options])[:16]}"


@dataclass(frozen=True)
class Outcome:
    """A job's summary, or why it has none. `files` come from a worker that cannot store them."""

    summary: dict[str, Any] | None = None
    error: str = ""
    bad_input: bool = False
    files: dict[str, bytes] | None = None


def digest(value: object) -> str:
    def plain(item: object) -> object:
        if isinstance(item, Input):
            return item.identity
        if isinstance(item, np.ndarray | np.generic | range):
            return np.asarray(item).tolist()
        raise InputError(f"a sweep's options are numbers, text, arrays or paths, not {item!r:.60}")

    return hashlib.sha256(json.dumps(value, sort_keys=True, default=plain).encode()).hexdigest()
