"""What a worker does with a job, on this machine or on a cluster."""

import shutil
import threading
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import holohybrid
from holohybrid.errors import InputError, SolverError
from holohybrid.files import folders, runs
from holohybrid.files.tables import write_table
from holohybrid.sweeps import critical
from holohybrid.sweeps.job import Input, Job, Outcome, Template
from holohybrid.sweeps.pools import use_one_thread
from holohybrid.sweeps.store import Store, emptied
from holohybrid.thermo.states import Thermodynamics

_alone = threading.Lock()  # a Dask worker may have many threads, and Matplotlib bears only one


def execute(job: Job, store: Store | None) -> Outcome:
    """Run a job. It works in the sweep's folder if it can see it, and else sends its files back."""
    with _alone, TemporaryDirectory(prefix="holohybrid-") as scratch:
        use_one_thread()
        seen = store if store is not None and store.visible else None
        # A cluster's worker may still be at this job, for a sweep that was interrupted.
        with folders.held(seen.bench(job) if seen else Path(scratch)) as bench:
            folder = emptied(bench / "result")
            try:
                _run(job, bench, folder, whole=store is not None)
            except (InputError, SolverError) as error:
                shutil.rmtree(bench, ignore_errors=True)
                told = _retold(str(error), job, bench)
                return Outcome(error=told, bad_input=isinstance(error, InputError))
            summary = runs.read_summary(folder)
            if seen:
                seen.publish(job, folder)
            elif store is not None:
                files = {path.name: path.read_bytes() for path in folders.contents(folder)}
                return Outcome(summary, files=files)
            return Outcome(summary)


def _run(job: Job, bench: Path, folder: Path, whole: bool) -> None:
    """Write the summary into `folder`, and with `whole` the job's other files too."""
    if job.version != holohybrid.__version__:
        raise SolverError(f"the worker has HoloHybrid {holohybrid.__version__}, not {job.version}")
    if job.command == "critical":
        runs.write_summary(folder, _search(job))
        return
    inputs = _inputs(job)
    copies = {name: each.write(bench / "inputs" / name) for name, each in inputs.items()}
    source = copies.pop("source", job.model)
    trains = whole and job.options.get("method") == "pinn"
    checkpoints = {"out": bench / "training", "resume": True} if trains else {}
    result = getattr(holohybrid, job.command)(source, **job.options | copies | checkpoints)
    originals = {name: each.label for name, each in inputs.items() if name in result.settings}
    result = replace(result, source=job.model, settings=result.settings | originals)
    if whole and (job.command == "inverse" or result.reference is not None):
        result.write(folder)
        return
    if whole:  # a direct job's picture would take far longer than its physics
        runs.save_potential(folder, result.potential)
        write_table(folder / "eos.csv", result.states.columns())
    runs.write_summary(folder, result.summary())


def _search(job: Job) -> dict[str, Any]:
    template, name = job.source, job.options["along"]
    assert isinstance(template, Template)

    def theory(value: float) -> Thermodynamics:
        model = template.at(job.parameters | {name: value})
        return holohybrid.direct(model, engine=job.options["engine"]).thermodynamics

    found = critical.locate(theory, job.parameters[name], job.options["up_to"])
    return {"source": job.model, "settings": job.options, "critical": [*map(asdict, found)]}


def _inputs(job: Job) -> dict[str, Input]:
    named = {"source": job.source, **job.options}
    return {name: each for name, each in named.items() if isinstance(each, Input)}


def _retold(message: str, job: Job, bench: Path) -> str:
    """A message about the worker's copies of files, told of the user's own."""
    for name, each in _inputs(job).items():
        copy = bench / "inputs" / name
        for path in (copy / Path(each.label).name, copy):
            message = message.replace(str(path), each.label)
    return message
