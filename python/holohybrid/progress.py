"""How numerical code reports progress without printing."""

from collections.abc import Callable

# Called with the stage's name, the steps done, the most that the stage can take, and a status.
Progress = Callable[[str, int, int, str], None]


def silent(stage: str, done: int, total: int, status: str) -> None:
    """Ignore progress."""


def with_label(label: str, progress: Progress) -> Progress:
    """`progress`, with the label before the name of each stage."""
    return lambda stage, done, total, status: progress(f"{label}: {stage}", done, total, status)
