"""Holding a folder against other runs, and replacing a file in one step."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from holohybrid.errors import InputError

LOCK, PARTIAL = ".lock", ".partial"
PATIENCE = 0.3  # seconds; another process may hold the lock only to see whether it is free


@contextmanager
def held(folder: Path, new: bool = False) -> Iterator[Path]:
    """Make the folder if need be, and keep other processes and threads from holding it.

    The system drops the lock when its process dies. Holds within one thread may nest. A folder that
    was made here and is left empty goes again. With `new`, one that exists is a FileExistsError.
    """
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=not new)
    lock = FileLock(folder.resolve() / LOCK, timeout=PATIENCE, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is writing to {folder}; choose another --out") from None
    try:
        yield folder
    finally:
        with suppress(OSError):
            if lock.lock_counter == 1 and not contents(folder):
                (folder / LOCK).unlink()
                for path in made:
                    path.rmdir()
        lock.release()


def contents(folder: Path) -> list[Path]:
    """What a folder holds, apart from its lock and what a killed `replacing` left."""
    return [path for path in folder.iterdir() if path.name != LOCK and path.suffix != PARTIAL]


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once the whole of it is on the disk."""
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def replace_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
