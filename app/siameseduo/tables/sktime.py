"""Reads sktime's .ts files, in which the time-series archives come."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from siameseduo.errors import InputError
from siameseduo.tables.grid import Grid, Row, check_size, gather

_TIMED_VALUE = re.compile(r"\([^()]*,([^(),]*)\)")


def read_ts(lines: Iterable[str]) -> Grid:
    """Each case becomes a row: its channels end to end, named `channel.step`."""
    numbered = ((number, line.strip()) for number, line in enumerate(lines, 1))
    content = ((number, line) for number, line in numbered if line and line[0] not in "#%")
    tags: dict[str, list[str]] = {}
    for number, line in content:
        tag, *values = line.lower().split()
        if tag == "@data":
            break
        if not tag.startswith("@"):
            raise InputError(f"line {number} comes before @data and is not a tag")
        tags[tag] = values
    labelled = ["true"] in (tags.get("@classlabel", [])[:1], tags.get("@targetlabel", [])[:1])
    timed = tags.get("@timestamps") == ["true"]

    def cases() -> Iterator[tuple[int, list[list[str]]]]:
        for number, line in content:
            parts = (_TIMED_VALUE.sub(r"\1", line) if timed else line).split(":")
            label = [[parts.pop()]] if labelled else []
            yield number, [part.split(",") for part in parts] + label

    remaining = cases()
    first = next(remaining, None)
    if first is None:
        raise InputError("it has no cases after @data")
    shape = [len(channel) for channel in first[1]]
    check_size(0, sum(shape))

    def rows() -> Iterator[Row]:
        for number, channels in chain([first], remaining):
            if [len(channel) for channel in channels] != shape:
                raise InputError(
                    f"the series on line {number} differ in number or length from those on line "
                    f"{first[0]}, and a model needs the same features in every reading"
                )
            yield number, list(chain.from_iterable(channels))

    steps = shape[:-1] if labelled else shape
    names = [f"dim_{index}.{step}" for index, size in enumerate(steps) for step in range(size)]
    label = len(names) if labelled else None
    names += ["label"] * labelled
    return Grid(names, *gather(rows(), len(names)), label=label, decimal=".")
