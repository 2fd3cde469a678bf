"""Run folders: claiming one, and its versioned files. Nothing here is pickled."""

import itertools
import json
import os
import platform
import re
import sys
import tomllib
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import holohybrid
from holohybrid.errors import InputError
from holohybrid.potentials.piecewise import Potential

FORMAT_VERSION = 1
PARENT = Path("runs")  # of the folders that are named automatically
POTENTIAL, WEIGHTS, INPUT, SUMMARY = "potential.toml", "weights.npz", "input.csv", "summary.json"


def check_free(folder: str | os.PathLike[str]) -> Path:
    """Refuse a folder that holds anything or cannot be made, before any work is spent."""
    path = Path(folder)
    try:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{path} already exists and is not empty; choose another --out")
        parent = next(p for p in [path.absolute(), *path.absolute().parents] if p.exists())
    except OSError as error:
        raise InputError(f"cannot use the folder {path}: {error.strerror}") from None
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"cannot write to {parent}; choose another --out")
    return path


def claim(folder: str | os.PathLike[str]) -> Path:
    path = check_free(folder)
    path.mkdir(parents=True, exist_ok=True)
    return path


def claim_new(parent: Path, command: str, source: str) -> Path:
    """Make a folder named after the job, numbered if that name is taken."""
    label = Path(source).stem if os.path.exists(source) else source
    label = "formula" if label.startswith("V") and "=" in label else label.replace("=", "")
    name = "-".join([command, *re.findall(r"[\w.]+", label)])[:80]
    parent.mkdir(exist_ok=True)
    for number in itertools.count(1):
        path = parent / (name if number == 1 else f"{name}-{number}")
        try:
            path.mkdir()
            break
        except FileExistsError:
            continue
    return path


def write_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    """Write this last: a folder that has it is complete."""
    versions = {"holohybrid": holohybrid.__version__, "python": platform.python_version()}
    loaded = [name for name in ("numpy", "scipy", "numba", "torch") if name in sys.modules]
    versions |= {name: sys.modules[name].__version__ for name in loaded}
    whole = {"format_version": FORMAT_VERSION, **summary, "versions": versions}
    (folder / SUMMARY).write_text(json.dumps(whole, indent=2) + "\n", encoding="utf-8")


def read_summary(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(_finished(folder / SUMMARY).read_bytes()))
    except (json.JSONDecodeError, UnicodeError, TypeError):
        raise InputError(f"{SUMMARY} is damaged") from None


def write_arrays(path: Path, arrays: Mapping[str, ArrayLike]) -> None:
    np.savez(path, allow_pickle=False, format_version=FORMAT_VERSION, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    _finished(path)
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        version = int(arrays["format_version"])
    except (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
        raise InputError(f"{path.name} is damaged") from None
    _check_version(path, version)
    return arrays


def save_potential(folder: Path, potential: Potential) -> None:
    """Write every digit, as TOML, which Julia's standard library reads too."""
    entries = {"format_version": FORMAT_VERSION, **asdict(potential), "exact": None}
    lines = [
        f"{name} = {np.asarray(value).tolist()}\n".replace("], ", "],\n")
        for name, value in entries.items()
        if value is not None
    ]
    (folder / POTENTIAL).write_text("".join(lines), encoding="utf-8")


def load_potential(folder: Path) -> Potential:
    path = _finished(folder / POTENTIAL)
    try:
        entries = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        _check_version(path, int(entries["format_version"]))
        breaks, centres, coefficients = (
            np.array(entries[name], dtype=float) for name in ("breaks", "centres", "coefficients")
        )
        phi_min = float(entries["phi_min"]) if "phi_min" in entries else None
        # The compiled engine does not check its indices.
        (pieces,), (rows, terms) = centres.shape, coefficients.shape
        if not (
            breaks.shape == (pieces + 1,)
            and rows == pieces > 0
            and terms > 2
            and np.isfinite([*breaks, *centres, *coefficients.flat]).all()
            and (np.diff(breaks) >= 0).all()
            and (breaks[0], centres[0], *coefficients[0, :2]) == (0, 0, -3, 0)
            and -2 < coefficients[0, 2] < 0
            and (phi_min is None or phi_min in centres[1:])
        ):
            raise ValueError
        return Potential(breaks, centres, coefficients, phi_min, float(entries["delta_error"]))
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, OverflowError, RecursionError):
        raise InputError(f"{POTENTIAL} is damaged") from None


def _finished(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"this is not the folder of a finished run: it has no {path.name}")
    return path


def _check_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(f"{path.name} has format {version}, which needs a newer HoloHybrid")
