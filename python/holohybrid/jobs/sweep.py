"""Many direct or inverse jobs, gathered into one table and a phase diagram."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from numpy.typing import ArrayLike

from holohybrid.checks import whole
from holohybrid.errors import InputError, SolverError
from holohybrid.jobs.saved import Folder
from holohybrid.jobs.sweep_result import SweepResult
from holohybrid.progress import Progress, silent
from holohybrid.sweeps import pools, store
from holohybrid.sweeps.critical import sharp_kinds
from holohybrid.sweeps.job import Job, Outcome
from holohybrid.sweeps.plan import Word, plan
from holohybrid.sweeps.worker import execute

MOST_WORKERS = 512


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a sweep. `result` has the jobs that were finished."""

    def __init__(self, result: SweepResult) -> None:
        super().__init__()
        self.result = result


def sweep(
    job: str,
    *sources: Word | Iterable[Word],
    parameters: Mapping[str, ArrayLike] | None = None,
    seeds: int | Iterable[int] | None = None,
    critical: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    out: Folder | None = None,
    progress: Progress = silent,
    **options: Any,
) -> SweepResult:
    """Run `job`, "direct" or "inverse", for every combination of sources, parameters and seeds.

    `sources` are files, run folders, formulas "V=..." and ranges such as "phiM=0.8:1.4:13".
    Other keywords go to each job. Check `succeeded`: a job that fails raises nothing.

    parameters: more ranges, as arrays: phiM and phiQ, or the names in a formula.
    seeds: of inverse jobs; a count, or a list.
    critical: the parameter along which a direct sweep seeks critical points; by default the first.
    workers: how many local processes, of one thread each; by default one a core.
    scheduler: the address or the file of a Dask scheduler, whose workers run the jobs instead.
    out: a folder for all results. If it holds an earlier sweep, only what is missing is run.
    """
    began = time.perf_counter()
    if scheduler is not None and workers is not None:
        raise InputError("--scheduler takes no --workers: the cluster has its own")
    if workers is not None:
        workers = whole("the number of workers", workers, 1, MOST_WORKERS)
    planned = plan(job, sources, parameters or {}, seeds, critical, options)
    result = SweepResult(planned, None if out is None else Path(out))

    with ExitStack() as held:
        kept = None if result.folder is None else held.enter_context(store.opened(result.folder))
        result.withdraw()
        try:
            with ExitStack() as running:
                pool = (
                    pools.cluster(scheduler)
                    if scheduler is not None
                    else pools.local(workers or pools.cores())
                )
                start = cache(lambda: running.enter_context(pool))
                _gather("jobs", planned.jobs, start, kept, progress, result)
                if all(outcome.bad_input for outcome in result.outcomes.values()):
                    raise InputError(f"no job can run: {result.outcomes[planned.jobs[0]].error}")
                result.searches = _searches(result)
                _gather("critical points", result.searches, start, kept, progress, result)
        except KeyboardInterrupt:
            result.interrupted = True
        result.seconds = time.perf_counter() - began
        result.publish()
    if result.interrupted:
        raise Interrupted(result)
    return result


def _gather(
    stage: str,
    jobs: list[Job],
    start: Callable[[], pools.Submit],
    kept: store.Store | None,
    progress: Progress,
    result: SweepResult,
) -> None:
    """Give each job an outcome in `result`. The pool is started only if some job is missing."""
    for job in jobs:
        if kept and (summary := kept.finished(job)):
            result.outcomes[job] = Outcome(summary)
            result.reused.add(job)
    waiting = {start()(execute, job, kept): job for job in jobs if job not in result.outcomes}
    done: SimpleQueue[Future[Outcome]] = SimpleQueue()
    for future in waiting:
        future.add_done_callback(done.put)
    while waiting:
        progress(stage, len(jobs) - len(waiting), len(jobs), f"{len(waiting)} to go")
        with suppress(Empty):
            future = done.get(timeout=1)
            job = waiting.pop(future)
            outcome = _outcome(future)
            if kept and outcome.files is not None:
                kept.receive(job, outcome.files)
                outcome = Outcome(outcome.summary)
            result.outcomes[job] = outcome


def _outcome(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except CancelledError:
        return Outcome(error="the scheduler was lost, or cancelled it")
    except Exception as error:  # whatever befalls one job, the others go on
        cause = "" if isinstance(error, SolverError) else f"{type(error).__name__}: "
        return Outcome(error=cause + " ".join(str(error).split()))


def _searches(result: SweepResult) -> list[Job]:
    """One between any two neighbours whose sharp transitions differ."""
    if (name := result.plan.critical) is None:
        return []
    lines = defaultdict(list)
    for job in result.plan.jobs:
        if (result.outcomes[job].summary or {}).get("complete"):
            lines[tuple(value for key, value in job.parameters.items() if key != name)].append(job)

    def sharp(job: Job) -> list[str]:
        return sharp_kinds(each["kind"] for each in result.transitions(job))

    return [
        Job(
            "critical",
            low.source,
            low.parameters,
            {"along": name, "up_to": high.parameters[name], "engine": low.options["engine"]},
        )
        for line in lines.values()
        for low, high in pairwise(line)
        if sharp(low) != sharp(high)
    ]
