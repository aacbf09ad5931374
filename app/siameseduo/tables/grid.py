"""A file's cells as columns of text: what every format is read into."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from siameseduo.errors import InputError

MAX_COLUMNS = 20_000
MAX_CELLS = 100_000_000
_CELLS_AT_ONCE = 200_000

Row = tuple[int, Sequence[str | None]]
"""A line number and its cells."""


@dataclass
class Grid:
    """A file's cells as named columns of text, with the line that each row came from."""

    names: list[str]
    columns: list[pa.ChunkedArray]
    """Trimmed text, with null for an empty cell."""
    lines: NDArray[np.int64]
    named: bool = True
    label: int | None = None
    """The column that the format itself marks as the class."""
    decimal: str | None = None
    """The decimal mark, where the format fixes it."""
    separator: str = ""
    is_long: bool = False
    """Whether the format itself gives one value a line."""
    notes: list[str] = field(default_factory=list)


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}")
    if rows * columns > MAX_CELLS:
        raise InputError(f"it has more than {MAX_CELLS:,} cells, which is the limit")


def trimmed(column: pa.Array) -> pa.Array:
    text = pc.utf8_trim(column, " \t\r\n\0\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}")
    return pc.if_else(pc.equal(text, ""), None, text)


def gather(rows: Iterable[Row], width: int) -> tuple[list[pa.ChunkedArray], NDArray[np.int64]]:
    """Turn rows of at most `width` cells into columns, holding few as Python objects at a time."""
    check_size(0, width)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    lines = [np.empty(0, np.int64)]
    count, remaining = 0, iter(rows)
    while block := list(islice(remaining, max(256, _CELLS_AT_ONCE // max(width, 1)))):
        count += len(block)
        check_size(count, width)
        lines.append(np.array([line for line, _ in block], np.int64))
        across = zip_longest(*(cells for _, cells in block))
        for chunk in chunks:
            chunk.append(trimmed(pa.array(next(across, [None] * len(block)), pa.string())))
    return [pa.chunked_array(chunk, pa.string()) for chunk in chunks], np.concatenate(lines)


def distinct(names: Iterable[str]) -> list[str]:
    """Number repeated names, as loggers write them: the second `Temp` becomes `Temp (2)`."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 or not name else f"{name} ({seen[name]})")
    return result


def as_text(value: object) -> str | None:
    """A typed cell as text that reads back to the same value."""
    if value is None or isinstance(value, str):
        return value
    return str(value).lower() if isinstance(value, bool) else str(value)
