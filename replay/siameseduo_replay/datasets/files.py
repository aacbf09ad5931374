"""Streams from files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from siameseduo.errors import InputError
from siameseduo.tables import TableOptions, read_table
from siameseduo_replay.datasets.stream import Stream


def read_stream(path: Path, options: TableOptions | None = None, in_order: bool = False) -> Stream:
    """`in_order` says that the rows will be streamed as they lie, so their order matters."""
    table = read_table(path, options, warn_if_sorted=in_order)
    labels = table.labels or [None] * len(table.features)
    return Stream(
        path.name,
        table.names,
        table.features,
        labels,
        ids=table.ids or [str(row + 1) for row in range(len(labels))],
        sources=table.sources,
        times=table.times,
        named=table.named,
    )


def joined(name: str, parts: Sequence[Stream]) -> Stream:
    if any(part.names != parts[0].names for part in parts):
        raise InputError(f"{' and '.join(part.name for part in parts)} differ in their columns")
    features = np.vstack([part.features for part in parts])
    return Stream(name, parts[0].names, features, [each for part in parts for each in part.labels])


def _matching_columns(stream: Stream, starters: Stream) -> list[int]:
    """By name in any order, or by position if either file has no header."""
    if not (stream.named and starters.named) and len(stream.names) == len(starters.names):
        return list(range(len(stream.names)))
    spell = str if set(stream.names) == set(starters.names) else str.casefold
    wanted, given = list(map(spell, stream.names)), list(map(spell, starters.names))
    if unmatched := sorted(set(wanted) ^ set(given)):
        raise InputError(
            f"{stream.name} and its starters need the same features, but only one of them"
            f" has {unmatched[0]!r}"
        )
    return list(map(given.index, wanted))


def with_starters_from(stream: Stream, starters: Stream) -> Stream:
    points = starters.features[:, _matching_columns(stream, starters)]
    spellings = {name.casefold(): name for name in stream.classes}
    examples = [
        (point, spellings.get(label.casefold(), label))
        for point, label in zip(points, starters.labels, strict=True)
        if label is not None
    ]
    if not examples:
        raise InputError(f"{starters.name} has no labels: name their column with --label-column")
    return replace(stream, starters=examples)


def find(folder: Path | None, *names: str) -> Path | None:
    """The first of `names` in `folder`, or up to two folders below it."""
    if folder is None:
        return None
    found = (sorted(folder.glob("*/" * depth + name)) for name in names for depth in range(3))
    return next((paths[0] for paths in found if paths), None)


def released_stream(folder: Path | None, name: str) -> Stream | None:
    """A synthetic stream as its authors released it, if `folder` has it and its starters."""
    stems = name, f"{name.partition('-')[0]}-starters"
    rows, starters = (find(folder, f"{stem}.csv", f"{stem}.csv.gz") for stem in stems)
    if rows is None or starters is None:
        return None
    return replace(with_starters_from(read_stream(rows), read_stream(starters)), name=name)
