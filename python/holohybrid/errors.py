"""The two exceptions that the command turns into one line."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message is one line that names the cause; the command exits with status 2."""


class SolverError(RuntimeError):
    """Valid input on which the numerics cannot proceed; the command exits with status 1."""


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Begin any InputError with its subject, such as a file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None
