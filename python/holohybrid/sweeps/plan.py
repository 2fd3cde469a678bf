"""From what the user asks for to a list of jobs. All that can be refused early is refused here."""

import inspect
import itertools
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from numpy.typing import ArrayLike

import holohybrid
from holohybrid.checks import whole
from holohybrid.errors import InputError
from holohybrid.files.sources import FORMULA
from holohybrid.reconstruct.settings import Settings
from holohybrid.sweeps.job import Input, Job, Template
from holohybrid.sweeps.ranges import check_count, values_of

Word = str | os.PathLike[str]

MOST_INPUT = 1_000_000_000  # bytes, in all
_NAME = r"[^\W\d]\w*"
_OURS = ("out", "progress", "resume")  # the sweep sets these for each job


@dataclass(frozen=True, eq=False)
class Plan:
    """`axes` has the values of each parameter. Critical points are sought along `critical`."""

    command: str
    title: str
    axes: dict[str, list[float]]
    seeds: list[int] | None
    critical: str | None
    jobs: list[Job]

    @property
    def swept(self) -> list[str]:
        """The parameters that vary, with the diagram's axis first."""
        names = [name for name, values in self.axes.items() if len(values) > 1]
        return sorted(names, key=lambda name: name != self.critical)


def plan(
    command: str,
    words: Iterable[Word | Iterable[Word]],
    parameters: Mapping[str, ArrayLike],
    seeds: int | Iterable[int] | None,
    critical: str | None,
    options: Mapping[str, Any],
) -> Plan:
    if command not in ("direct", "inverse"):
        raise InputError(f"a sweep runs direct or inverse jobs, not {command!r}")
    paths, formulas, typed = _sorted_words(words)
    given = [*typed, *parameters.items()]
    spelt = (lambda name: name) if formulas else _family_name
    axes = {spelt(name): values_of(name, values) for name, values in given}
    if len(axes) < len(given):
        raise InputError("a parameter is given twice; list all its values once, as in a=1,2,3:5:9")
    if axes and (paths or len(formulas) > 1):
        raise InputError("parameters belong to one formula, or to the family; files take none")
    if not (paths or formulas or "phiM" in axes):
        raise InputError(
            'nothing to sweep; give phiM=VALUES, "V=..." with its parameters, or files'
        )
    templates = [Template(text) for text in formulas] or ([] if paths else [Template()])
    shared = _options(command, options)
    chosen = _seeds(seeds, shared)
    variants: list[dict[str, Any]] = [shared | {"seed": seed} for seed in chosen or ()] or [shared]
    check_count(len([*paths, *templates]) * len(variants) * math.prod(map(len, axes.values())))
    for variant in variants if command == "inverse" else ():
        Settings(**{f.name: variant[f.name] for f in fields(Settings) if f.name in variant})

    sources: list[Input | Template] = [*_inputs(paths), *templates]
    points = [dict(zip(axes, point, strict=True)) for point in itertools.product(*axes.values())]
    every = (Job(command, *each) for each in itertools.product(sources, points, variants))
    jobs = list({job.name: job for job in every}.values())
    title = f"{len(sources)} sources"
    if len(sources) == 1:
        title = f"V={formulas[0]}" if formulas else paths[0] if paths else "the paper's family"
    along = _search_axis(command, axes, critical and spelt(critical))
    return Plan(command, title, axes, chosen, along, jobs)


def _sorted_words(
    words: Iterable[Word | Iterable[Word]],
) -> tuple[list[str], list[str], list[tuple[str, ArrayLike]]]:
    """The files, the formulas, and each NAME=VALUES."""
    paths, formulas = [], []
    typed: list[tuple[str, ArrayLike]] = []
    for word in _flat(words):
        if os.path.exists(word):
            paths.append(word)
        elif start := FORMULA.match(word):
            formulas.append(word[start.end() :].strip())
        elif re.match(rf"\s*{_NAME}\s*=", word):
            parts = re.split(rf"(?<![\w.])({_NAME})\s*=", word)
            typed += zip(parts[1::2], parts[2::2], strict=True)
        else:
            raise InputError(f'{word!r} is no file or folder, nor NAME=VALUES, nor "V=..."')
    return paths, formulas, typed


def _flat(words: Iterable[Word | Iterable[Word]]) -> Iterator[str]:
    for word in words:
        if isinstance(word, str | os.PathLike):
            yield os.fspath(word)
        elif isinstance(word, Iterable):
            yield from _flat(word)
        else:
            raise InputError(f"a sweep takes text and paths, and not a {type(word).__name__}")


def _family_name(name: str) -> str:
    if not re.fullmatch(r"phi_?[MQ]", name, re.IGNORECASE):
        raise InputError(f'{name} is neither phiM nor phiQ, and no formula "V=..." is given')
    return f"phi{name[-1].upper()}"


def _inputs(paths: list[str]) -> Iterator[Input]:
    total = 0
    for each in map(Input.read, paths):
        total += each.size
        if total > MOST_INPUT:
            raise InputError(f"the files exceed the limit of {MOST_INPUT // 10**9} GB in all")
        yield each


def _options(command: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Every keyword of the job's own function, with each file that it names read."""
    keywords = inspect.signature(getattr(holohybrid, command)).parameters.values()
    known = {k.name: k for k in keywords if k.kind is k.KEYWORD_ONLY and k.name not in _OURS}
    if unknown := sorted(options.keys() - known.keys()):
        raise InputError(f"{command} has no option {', '.join(unknown)}")
    values = {name: options.get(name, keyword.default) for name, keyword in known.items()}
    for name, value in values.items():
        takes_path = "Path" in str(known[name].annotation)
        if isinstance(value, os.PathLike) or (takes_path and isinstance(value, str)):
            values[name] = Input.read(value)
    return values


def _seeds(seeds: int | Iterable[int] | None, options: Mapping[str, Any]) -> list[int] | None:
    """A count means that many, from the option `seed` up."""
    if seeds is None:
        return None
    if "seed" not in options:
        raise InputError("a direct job has nothing random in it, so it takes no seeds")
    if not isinstance(seeds, Iterable):
        first, count = whole("--seed", options["seed"], 0), whole("--seeds", seeds, 1)
        check_count(count)
        seeds = range(first, first + count)
    if not (chosen := [whole("a seed", seed, 0) for seed in seeds]):
        raise InputError("give at least one seed")
    return chosen


def _search_axis(command: str, axes: Mapping[str, list[float]], asked: str | None) -> str | None:
    swept = [name for name, values in axes.items() if len(values) > 1 and command == "direct"]
    if asked is not None and asked not in swept:
        raise InputError(f"--critical needs a direct sweep with two or more values of {asked}")
    return asked or next(iter(swept), None)
