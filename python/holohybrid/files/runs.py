"""Run folders: claiming one, and its versioned files. Nothing here is pickled."""

import itertools
import json
import os
import platform
import re
import sys
import tomllib
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import holohybrid
from holohybrid.errors import InputError
from holohybrid.files import folders
from holohybrid.potentials.piecewise import Potential

FORMAT_VERSION = 1
PARENT = Path("runs")  # of the folders that are named automatically
POTENTIAL, WEIGHTS, INPUT, SUMMARY = "potential.toml", "weights.npz", "input.csv", "summary.json"
CHECKPOINT = "checkpoint.npz"

_claims: dict[Path, ExitStack] = {}


def check_free(folder: str | os.PathLike[str], resume: bool = False) -> Path:
    """Refuse a folder that is in use or cannot be made, before any work is spent.

    It must also be empty, unless a run is to `resume` in it.
    """
    path = Path(folder)
    try:
        if (path / folders.LOCK).exists():
            with folders.held(path):
                pass
        if path.exists() and (not path.is_dir() or (folders.contents(path) and not resume)):
            if _unfinished(path):
                raise InputError(f"{path} holds an unfinished run; add --resume to continue it")
            raise InputError(f"{path} already exists and is not empty; choose another --out")
        parent = next(p for p in [path.absolute(), *path.absolute().parents] if p.exists())
    except OSError as error:
        raise InputError(f"cannot use the folder {path}: {error.strerror}") from None
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"cannot write to {parent}; choose another --out")
    return path


def claim(folder: str | os.PathLike[str], new: bool = False) -> Path:
    """Hold an empty folder until `write_summary` or `release`, or until the process ends."""
    path = Path(folder) if new else check_free(folder)
    with ExitStack() as hold:
        check_free(hold.enter_context(folders.held(path, new)))  # a run may have ended meanwhile
        _claims.setdefault(path.resolve(), ExitStack()).push(hold.pop_all())
    return path


def release(folder: Path) -> None:
    _claims.pop(folder.resolve(), ExitStack()).close()


def claim_new(parent: Path, command: str, source: str) -> Path:
    """Claim a folder named after the job, numbered if that name is taken."""
    label = Path(source).stem if os.path.exists(source) else source
    label = "formula" if label.startswith("V") and "=" in label else label.replace("=", "")
    name = "-".join([command, *re.findall(r"[\w.]+", label)])[:80]
    for number in itertools.count(1):
        path = parent / (name if number == 1 else f"{name}-{number}")
        try:
            claim(path, new=True)
            break
        except FileExistsError:
            if not parent.is_dir():
                raise
    return path


def as_json(entries: Mapping[str, Any], indent: int | None = None) -> str:
    """The entries may be NumPy's numbers, as a caller's settings often are."""
    return json.dumps(dict(entries), indent=indent, default=lambda number: number.item())


def write_json(path: Path, entries: Mapping[str, Any]) -> None:
    folders.replace_text(path, as_json(entries, indent=2) + "\n")


def write_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    """Write this last: a folder that has it is complete, and the claim on it ends."""
    versions = {"holohybrid": holohybrid.__version__, "python": platform.python_version()}
    loaded = [name for name in ("numpy", "scipy", "numba", "torch") if name in sys.modules]
    versions |= {name: sys.modules[name].__version__ for name in loaded}
    whole = {"format_version": FORMAT_VERSION, **summary, "versions": versions}
    write_json(folder / SUMMARY, whole)
    release(folder)


def read_summary(folder: Path) -> dict[str, Any]:
    path = _finished(folder / SUMMARY)
    try:
        summary = dict(json.loads(path.read_bytes()))
        version = int(summary["format_version"])
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise InputError(f"{SUMMARY} is damaged") from None
    _check_version(path, version)
    return summary


def write_arrays(path: Path, arrays: Mapping[str, ArrayLike]) -> None:
    with folders.replacing(path) as file:
        np.savez(file, allow_pickle=False, format_version=FORMAT_VERSION, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    _finished(path)
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        version = int(arrays["format_version"])
    except Exception:  # zipfile and NumPy raise a dozen kinds, by where the damage lies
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
    folders.replace_text(folder / POTENTIAL, "".join(lines))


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


def _unfinished(folder: Path) -> bool:
    return (folder / CHECKPOINT).exists() and not (folder / SUMMARY).exists()


def _finished(path: Path) -> Path:
    if not path.is_file():
        if _unfinished(path.parent):
            raise InputError("this run is unfinished; repeat its command with --resume")
        raise InputError(f"this is not the folder of a finished run: it has no {path.name}")
    return path


def _check_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(f"{path.name} has format {version}, which needs a newer HoloHybrid")
