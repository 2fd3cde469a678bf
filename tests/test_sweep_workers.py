"""Sweeps whose workers, or which themselves, are killed. All processes here are real."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from pathlib import Path

import distributed
import psutil
import pytest
import threadpoolctl

import holohybrid
from holohybrid.files.tables import write_table
from holohybrid.sweeps import pools

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and /proc")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def running(*arguments, **options):
    with subprocess.Popen([sys.executable, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def finished(folder):
    return len(list(folder.glob("jobs/*")))


def workers_of(pid):
    return [p for p in psutil.Process(pid).children() if "spawn_main" in " ".join(p.cmdline())]


def test_a_job_that_kills_its_worker_fails_alone():
    with pools.local(2) as submit:
        futures = [submit(time.sleep, 0.5), submit(os._exit, 1), submit(abs, -3)]
        with pytest.raises(holohybrid.SolverError, match="died 2 times"):
            futures[1].result()
        assert (futures[0].result(), futures[2].result()) == (None, 3)


def test_a_local_worker_has_one_thread(monkeypatch):
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
    for name in names:
        monkeypatch.setenv(name, "2")
    with pools.local(1) as submit:
        assert [submit(os.getenv, name).result() for name in names] == ["1"] * 3


def test_a_sweep_outlives_a_killed_worker_then_ctrl_c_then_its_own_death(tmp_path):
    """It is started by a script with no `__main__` guard, and then as the command."""
    out, script, values = tmp_path / "out", tmp_path / "study.py", "phiM=2:3:40"
    call = f"holohybrid.sweep('direct', {values!r}, workers=1, out={str(out)!r})"
    script.write_text(f"import holohybrid\n{call}\n")
    with running(script) as process:
        until(lambda: finished(out) >= 2)
        with pytest.raises(holohybrid.InputError, match="another run"):
            holohybrid.sweep("direct", values, out=out)
        (worker,) = workers_of(process.pid)
        worker.kill()
        count = finished(out)
        until(lambda: finished(out) > count + 1)
        (worker,) = workers_of(process.pid)
    until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)

    count = finished(out)
    words = ["-m", "holohybrid", "sweep", "direct", values, "--workers", 1, "--out", out]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with running(*words, start_new_session=True, **pipes) as process:
        until(lambda: finished(out) > count + 1)
        os.killpg(process.pid, signal.SIGINT)
        printed, complaints = process.communicate(timeout=180)
    assert process.returncode == 1
    assert "Interrupted" in printed
    assert "Traceback" not in complaints
    jobs = json.loads((out / "summary.json").read_bytes())["jobs"]
    assert jobs["ok"] > count
    assert jobs["ok"] + jobs["missing"] == 40

    count = finished(out)
    result = holohybrid.sweep("direct", values, workers=1, out=out)
    assert result.succeeded
    assert len(result.reused) == count < 40


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, in a working directory of their own."""
    home, quiet = tmp_path / "node", {"stderr": subprocess.DEVNULL}
    home.mkdir()
    file = home / "scheduler.json"
    shared = ["--scheduler-file", file, *LOOPBACK]
    with ExitStack() as stack:
        scheduler = ["-m", "distributed.cli.dask_scheduler", "--port", 0, *shared]
        head = stack.enter_context(running(*scheduler, cwd=home, **quiet))
        worker = ["-m", "distributed.cli.dask_worker", "--no-nanny", "--nthreads", 1, *shared]
        worker += ["--local-directory", home]
        environment = os.environ | {"NUMBA_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
        workers = [
            stack.enter_context(running(*worker, cwd=home, env=environment, **quiet))
            for _ in range(2)
        ]
        until(file.exists)
        client = stack.enter_context(distributed.Client(scheduler_file=str(file), timeout=180))
        client.wait_for_workers(2, timeout=180)
        yield client, head, workers, file


def test_dask_loses_nothing_with_a_worker_killed_and_no_shared_folder(
    cluster, tmp_path, monkeypatch
):
    client, _, workers, file = cluster
    monkeypatch.chdir(tmp_path)
    out = Path("/proc/self/cwd/out")  # another folder for each worker, as on a node's own disk
    address = {pid: at for at, pid in client.run(os.getpid).items()}[workers[0].pid]
    held = []

    def kill_one(stage, done, total, status):
        if done >= 3 and not held:
            held.extend(client.processing()[address])
            if held:
                workers[0].kill()

    result = holohybrid.sweep(
        "direct", "phiM=1:1.5:16", scheduler=client.scheduler.address, out=out, progress=kill_one
    )
    assert held
    assert address not in client.nthreads()
    assert workers[0].wait(60) == -signal.SIGKILL
    assert result.succeeded
    assert result.critical_points[0].parameters["phiM"] == pytest.approx(1.087843, abs=1e-6)
    assert not (file.parent / "out").exists()
    for row in (0, 15):
        alone = holohybrid.direct(tmp_path / "out" / result.table["folder"][row])
        assert alone.transitions[0].T_c == pytest.approx(result.table["T_c"][row], rel=1e-11)

    # The one that is left: on a file that only the client has, into a folder that both can see.
    V = holohybrid.direct("phiM=1").potential
    phi = [0.005 * i for i in range(330)]
    write_table(tmp_path / "V.csv", {"phi": phi, "V": V(phi)})
    result = holohybrid.sweep("direct", "V.csv", scheduler=str(file), out="seen")
    assert result.table["T_c"] == pytest.approx([0.3958944], rel=1e-6)
    assert finished(tmp_path / "seen") == 1

    def threads():
        import numba

        pools = threadpoolctl.threadpool_info()
        return {numba.config.NUMBA_NUM_THREADS, *(pool["num_threads"] for pool in pools)}

    assert list(client.run(threads).values()) == [{1}]


def test_no_job_waits_for_a_scheduler_that_died_while_it_fetched_a_result(cluster):
    client, scheduler, _, file = cluster
    client.close()
    pid = scheduler.pid

    class Fatal:
        def __reduce__(self):  # the worker calls this to send the result
            os.kill(pid, signal.SIGKILL)
            return int, ()

    with pools.cluster(str(file)) as submit:
        for task in (Fatal, int):  # the second is submitted after the loss
            with pytest.raises(CancelledError):
                submit(task).result(timeout=60)
