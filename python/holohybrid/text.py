"""How results are laid out as text. It imports nothing heavy, since the command line uses it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Line = tuple[str, str]  # a label, and its text


def labelled(lines: Iterable[tuple[str, object]], notes: Iterable[str] = ()) -> str:
    """Labels in one column and their texts in the next, and then a line for each note."""
    every = [*lines, *(("note", note) for note in notes)]
    return "\n".join(f"{label:<15} {text}" for label, text in every)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A line for each row of cells, with each column as wide as its widest cell."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def abridged(columns: Mapping[str, Any], ends: int = 4) -> str:
    """The first and last rows of equally long columns of numbers, under their names."""
    count = len(next(iter(columns.values())))
    shown = [i for i in range(count) if i < ends or i >= count - ends]
    rows = [[f"{column[i]:.6g}" for column in columns.values()] for i in shown]
    if count > len(shown):
        rows.insert(ends, ["..."] * len(columns))
    return "\n".join([*aligned([[*columns], *rows]), f"({count} rows)"])


def first_few(texts: Sequence[str], most: int) -> list[str]:
    return [*texts[:most], f"and {len(texts) - most} more"] if len(texts) > most else [*texts]


def intervals(spans: Iterable[tuple[float, float]], digits: int, between: str = ", ") -> str:
    return between.join(f"[{low:.{digits}g}, {high:.{digits}g}]" for low, high in spans)
