"""A sweep's folder. A job's folder appears under jobs/ in one rename, whole or not at all."""

import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holohybrid.files import folders, runs
from holohybrid.sweeps.job import Job

MARK, JOBS, UNFINISHED, SIZES = "sweep.id", "jobs", "unfinished", "sizes.json"


@dataclass(frozen=True)
class Store:
    """`token` is in the folder's mark, so a worker can tell it from another at the same path."""

    root: Path
    token: str

    @property
    def visible(self) -> bool:
        try:
            return (self.root / MARK).read_text("utf-8") == self.token
        except OSError:
            return False

    def finished(self, job: Job) -> dict[str, Any] | None:
        """The job's summary, if all its files are still there."""
        folder = self.root / JOBS / job.name
        try:
            sizes = dict(json.loads((folder / SIZES).read_bytes()))
            whole = all((folder / name).stat().st_size == size for name, size in sizes.items())
            return runs.read_summary(folder) if whole else None
        except (OSError, ValueError, TypeError):
            return None

    def bench(self, job: Job) -> Path:
        """Where the job works, and finds its checkpoints after an interruption."""
        return self.root / UNFINISHED / job.name

    def publish(self, job: Job, folder: Path) -> None:
        """Move a complete folder from the job's bench into place."""
        sizes = {path.name: path.stat().st_size for path in folders.contents(folder)}
        runs.write_json(folder / SIZES, sizes)
        target = self.root / JOBS / job.name
        target.parent.mkdir(exist_ok=True)
        shutil.rmtree(target, ignore_errors=True)
        folder.rename(target)
        shutil.rmtree(self.bench(job), ignore_errors=True)

    def receive(self, job: Job, files: dict[str, bytes]) -> None:
        """Store what a worker sent, which could not see this folder."""
        folder = emptied(self.bench(job) / "received")
        for name, content in files.items():
            (folder / Path(name).name).write_bytes(content)
        self.publish(job, folder)


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


@contextmanager
def opened(root: Path) -> Iterator[Store]:
    """Hold a new or empty folder, or that of an earlier sweep."""
    if not (root / MARK).is_file():
        runs.check_free(root)
    with folders.held(root):
        store = Store(root.absolute(), uuid.uuid4().hex)
        folders.replace_text(root / MARK, store.token)
        try:
            yield store
        finally:
            with suppress(OSError):  # it holds unfinished jobs, or there were none
                (root / UNFINISHED).rmdir()
            if folders.contents(root) == [root / MARK]:  # a refused sweep leaves nothing
                (root / MARK).unlink()
