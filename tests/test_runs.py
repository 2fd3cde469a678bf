"""Runs that survive: checkpoints, interruptions, kills, full disks and locks."""

import itertools
import json
import multiprocessing
import os
import resource
import shlex
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from holohybrid import InputError, cli, direct, inverse, scaling, validate
from holohybrid.files import checkpoints, folders, runs
from holohybrid.files.sources import read_source

TABLE = Path(__file__).parent / "reference" / "phiM_5.csv"
SAVED = Path(__file__).parent / "saved_checkpoint"
OPTIONS = {"refine": False, "epochs": 4}
COMMAND = ["inverse", str(TABLE), "--no-refine", "--epochs", "4"]


def interrupt_at(step):
    def progress(stage, done, total, status):
        if done == step:
            raise KeyboardInterrupt

    return progress


def steps_saved(folder):
    return len(runs.read_arrays(folder / runs.CHECKPOINT)["seed0.losses"])


def command(arguments, where, fault, *details):
    """In a process of its own: the command, with a checkpoint at every step, and one fault."""
    os.chdir(where)
    sys.argv, checkpoints.INTERVAL = ["holohybrid", *arguments], 0
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with open("errors.txt", "w") as sys.stderr:
        fault(*details)
        cli.main()


def at_sync(number, action, *details):
    """Act when that file is written but not yet in place: 1-5 are checkpoints, 8 the summary."""
    count, sync = itertools.count(1), os.fsync

    def watched(file):
        sync(file)
        if next(count) == number:
            action(*details)

    os.fsync = watched


def fill_the_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))


@pytest.fixture
def run_with(tmp_path):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["pytest", "holohybrid.jobs.inverse", "holohybrid.reconstruct.pinn.recipes"]
    )

    def run(arguments, *fault):
        process = context.Process(target=command, args=(arguments, tmp_path, at_sync, *fault))
        process.start()
        process.join()
        return process.exitcode, (tmp_path / "errors.txt").read_text()

    return run


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    inverse(TABLE, out=folder, **OPTIONS)
    return folder


def assert_resumes(folder, unbroken, from_step):
    steps = []
    inverse(TABLE, out=folder, resume=True, progress=lambda *p: steps.append(p[1]), **OPTIONS)
    assert steps == list(range(from_step + 1, 5))
    assert {path.name for path in folder.iterdir()} == {path.name for path in unbroken.iterdir()}
    for name in ("potential.toml", "loss.csv", "eos.csv"):
        assert (folder / name).read_bytes() == (unbroken / name).read_bytes()


@pytest.mark.parametrize(("sync", "saved"), [(3, 2), (8, 4)], ids=["training", "summary"])
def test_a_kill_in_the_middle_of_a_write_loses_nothing(run_with, tmp_path, unbroken, sync, saved):
    status, _ = run_with([*COMMAND, "--out", "run"], sync, signal.raise_signal, signal.SIGKILL)
    assert status == -signal.SIGKILL
    with pytest.raises(InputError, match=r"unfinished.*--resume"):
        validate(tmp_path / "run")
    assert_resumes(tmp_path / "run", unbroken, saved)


@pytest.mark.parametrize(("sync", "saved"), [(2, 2), (6, 4)], ids=["training", "tables"])
def test_a_full_disk_leaves_the_last_good_checkpoint(run_with, tmp_path, unbroken, sync, saved):
    status, errors = run_with([*COMMAND, "--out", "run"], sync, fill_the_disk)
    assert (status, errors.count("\n")) == (1, 1)
    assert "File too large" in errors
    assert errors.endswith("--out run --resume\n")
    assert_resumes(tmp_path / "run", unbroken, saved)


def test_ctrl_c_saves_and_names_the_command_that_continues(run_with, tmp_path):
    status, errors = run_with(COMMAND, 3, signal.raise_signal, signal.SIGINT)
    folder = Path("runs/inverse-phiM_5")
    again = shlex.split(errors.split("To continue: ")[1])
    assert (status, again) == (1, ["holohybrid", *COMMAND, "--out", str(folder), "--resume"])
    assert steps_saved(tmp_path / folder) == 3


def test_an_interruption_saves_the_steps_since_the_last_write(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "INTERVAL", 1e9)
    with pytest.raises(KeyboardInterrupt):
        inverse(TABLE, out=tmp_path, resume=True, progress=interrupt_at(3), **OPTIONS)
    assert steps_saved(tmp_path) == 3
    with pytest.raises(InputError, match="add --resume"):
        inverse(TABLE, out=tmp_path, **OPTIONS)


def test_a_finished_run_is_resumed_without_a_change(unbroken):
    before = {path: path.read_bytes() for path in unbroken.iterdir()}
    result = inverse(TABLE, out=unbroken, resume=True, device="cpu", **OPTIONS)
    assert {path: path.read_bytes() for path in unbroken.iterdir()} == before
    np.testing.assert_array_equal(result.V, runs.load_potential(unbroken)(result.phi))


def test_other_data_or_settings_are_refused(unbroken):
    data = read_source(TABLE)
    with pytest.raises(InputError, match="seed was 0 and is now 1"):
        inverse(TABLE, out=unbroken, resume=True, seed=1, **OPTIONS)
    for rows in [(data.T, data.S * (1 - 1e-7)), (data.T[1:], data.S[1:])]:
        with pytest.raises(InputError, match="another equation of state"):
            inverse(rows, out=unbroken, resume=True, **OPTIONS)
    with pytest.raises(InputError, match="needs --out"):
        inverse(TABLE, resume=True)


def test_a_folder_has_one_writer_at_a_time(run_with, tmp_path):
    folder = runs.claim(tmp_path / "run")
    status, errors = run_with([*COMMAND, "--out", "run", "--resume"], 0, None)
    assert (status, "another run is writing" in errors) == (2, True)
    with ThreadPoolExecutor(1) as other:
        with pytest.raises(InputError, match="another run is writing"):
            other.submit(direct, "phiM=5", out=folder).result()
        runs.write_summary(folder, {})
        assert other.submit(runs.check_free, folder, resume=True).result() == folder


def test_a_save_that_fails_lets_go_of_its_folder(tmp_path, monkeypatch):
    def full(folder, summary):
        raise OSError("No space left on device")

    L, X = np.repeat([8, 16, 32], 12), np.tile(np.linspace(-2, 2, 12), 3)
    result = scaling((L, 1 + X / L, np.tanh(X), 0.01), fix={"c2": 0}, plain=True)
    monkeypatch.setattr(runs, "write_summary", full)
    with pytest.raises(OSError, match="No space"):
        result.save(tmp_path)
    with ThreadPoolExecutor(1) as other:
        assert other.submit(runs.check_free, tmp_path, resume=True).result() == tmp_path


@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_damage_to_a_checkpoint_is_named_or_harmless(tmp_path_factory, place, mask):
    folder, content = tmp_path_factory.mktemp("damaged"), (SAVED / runs.CHECKPOINT).read_bytes()
    i = int(place * len(content))
    rest = bytes([content[i] ^ mask]) + content[i + 1 :] if mask else b""
    (folder / runs.CHECKPOINT).write_bytes(content[:i] + rest)

    def states(folder):
        checkpoint = checkpoints.Checkpoint(None, read_source(TABLE), {})
        try:
            checkpoint.read(folder)
        except InputError as error:
            return str(error)
        return {name: array.tobytes() for name, array in checkpoint.states[0].items()}

    assert states(folder) in ("checkpoint.npz is damaged", states(SAVED))


def test_a_newer_or_foreign_folder_is_refused_and_left_alone(tmp_path):
    def refused(cause):
        before = folders.contents(tmp_path)
        with pytest.raises(InputError, match=cause):
            inverse(TABLE, out=tmp_path, resume=True, **OPTIONS)
        assert folders.contents(tmp_path) == before

    (tmp_path / "mine.txt").write_text("keep")
    refused("has no checkpoint")
    np.savez(tmp_path / runs.CHECKPOINT, format_version=runs.FORMAT_VERSION + 1)
    refused("checkpoint.npz has format 2, which needs a newer")
    (tmp_path / runs.SUMMARY).write_text(json.dumps({"format_version": 2}))
    refused("summary.json has format 2")
    (tmp_path / runs.SUMMARY).write_text("{")
    refused("summary.json is damaged")


def test_a_checkpoint_in_format_1_still_resumes(tmp_path):
    """The file is never to be made anew: it stands for those that users hold."""
    shutil.copy(SAVED / runs.CHECKPOINT, tmp_path)
    saved = runs.read_arrays(SAVED / runs.CHECKPOINT)["seed0.losses"]
    result = inverse(TABLE, out=tmp_path, resume=True, refine=False, epochs=14)
    losses = result.network.history[:, 1]
    assert (len(saved), losses[:12].tolist()) == (12, saved.tolist())
    assert losses[-1] < losses[-2] < saved[-1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"units": "GeV"}, "units was MeV and is now GeV"),
        ({"covariance": 0.5 + 0.5 * np.eye(40)}, "another equation of state"),
    ],
)
def test_rows_that_are_read_another_way_do_not_resume(change, cause, tmp_path):
    """A finished folder is not written again, so it would pass for the result of the new rows."""
    rows = read_source(TABLE).thinned(40)

    def open_with(**options):
        data = read_source((rows.T, rows.S, rows.S / 100), **{"units": "MeV"} | options)
        with checkpoints.opened(tmp_path, True, data, {}) as checkpoint:
            checkpoint.write()

    open_with()
    open_with()
    with pytest.raises(InputError, match=cause):
        open_with(**change)
