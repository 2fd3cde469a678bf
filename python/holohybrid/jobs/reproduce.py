"""The gravitational paper's study, from its experiments to its figures."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

import numpy as np

from holohybrid import engines
from holohybrid.errors import InputError
from holohybrid.files import folders, runs
from holohybrid.jobs.inverse import inverse
from holohybrid.jobs.reproduce_result import ReproduceResult
from holohybrid.jobs.saved import Folder
from holohybrid.progress import Progress, silent
from holohybrid.study import plan
from holohybrid.study.plan import Effort, Experiment, Record

EFFORT, RECORDS = "study.json", "records"


def reproduce(
    figures: str | int | Iterable[str | int] | None = None,
    *,
    quick: bool = False,
    engine: str = "auto",
    out: Folder | None = None,
    progress: Progress = silent,
) -> ReproduceResult:
    """Redo the paper's study, or the part of it that the `figures` need.

    They are named 1, 2, 4 to 15, "solver" and "nodes". `quick` gives every run a fixed, small
    number of steps. Files are written only if `out` names a folder; what that holds from an earlier
    call is used again, so only what is missing is done.
    """
    names, effort = plan.chosen(figures), plan.QUICK if quick else plan.FULL
    engines.choose(engine)
    folder = None if out is None else runs.check_free(out, resume=True)
    with folders.held(folder) if folder else nullcontext():
        records = _open(folder, effort) if folder else {}
        missing = [each for each in plan.needed(names) if each not in records]
        for number, each in enumerate(missing, start=1):
            report = _one_bar(f"{each.name} ({number} of {len(missing)})", progress)
            records[each] = _measure(each, effort, engine, folder, report)
            if folder:
                runs.write_arrays(_path(folder, each), records[each])
        result = ReproduceResult(names, effort, records)
        if folder:
            result.write(folder)
    return result


def _one_bar(name: str, progress: Progress) -> Progress:
    return lambda stage, done, total, status: progress(name, done, total, f"{stage}, {status}")


def _path(folder: Path, experiment: Experiment) -> Path:
    return folder / RECORDS / f"{experiment.name}.npz"


def _open(folder: Path, effort: Effort) -> dict[Experiment, Record]:
    """Begin a study in an empty folder, or read what one of the same effort has measured."""
    stamp = runs.as_json(asdict(effort))
    if not (folder / EFFORT).exists():
        runs.check_free(folder)
        folders.replace_text(folder / EFFORT, stamp)
    elif (folder / EFFORT).read_bytes() != stamp.encode():
        raise InputError(
            f"{folder} holds a study of another setting (see its {EFFORT}); "
            "add or drop --quick, or choose another --out"
        )
    (folder / RECORDS).mkdir(exist_ok=True)
    paths = {each: _path(folder, each) for each in plan.needed(plan.FIGURES)}
    try:
        return {each: runs.read_arrays(path) for each, path in paths.items() if path.exists()}
    except InputError as error:
        remedy = "if you delete it, it is made again"
        raise InputError(f"in {folder / RECORDS}, {error}; {remedy}") from None


def _measure(
    experiment: Experiment, effort: Effort, engine: str, folder: Path | None, progress: Progress
) -> Record:
    from holohybrid.study.experiments import Theory

    theory = Theory(experiment.phi_M, engines.choose(engine))
    if experiment.kind == "direct":
        found = theory.direct()
    elif experiment.kind in ("runs", "plain"):
        result = inverse(
            (theory.data.T, theory.data.S),
            refine=False,
            epochs=effort.steps,
            localize=experiment.kind == "runs",
            delta=3.0,
            device="cpu",
            runs=effort.runs,
            engine=engine,
            out=folder and folder / "runs" / experiment.name,
            resume=folder is not None,
            progress=progress,
        )
        assert result.ensemble is not None
        found = theory.runs(result.ensemble) | {"seconds": result.seconds}
    else:
        found = theory.varied(experiment, effort, progress)
    return {name: np.asarray(value) for name, value in (theory.truth() | found).items()}
