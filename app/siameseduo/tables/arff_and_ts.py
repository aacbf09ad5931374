"""The formats of the machine-learning archives: Weka's ARFF and sktime's .ts."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import arff

from siameseduo.errors import InputError
from siameseduo.tables.grid import Grid, Row, as_text, check_size, distinct, gather

_DATE_ATTRIBUTE = re.compile(r"""(?i)^(\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)date\b.*""")
_KEYWORD = re.compile(r"^\s*(@\w+)\s+")
_TIMED_VALUE = re.compile(r"\([^()]*,([^(),]*)\)")


def read_arff(lines: Iterable[str]) -> Grid:
    line_number = 0

    def prepared() -> Iterator[str]:
        """The library knows no dates, and no tab after a keyword."""
        nonlocal line_number
        for line in lines:
            line_number += 1
            yield _KEYWORD.sub(r"\1 ", _DATE_ATTRIBUTE.sub(r"\1string", line))

    try:
        content = arff.load(prepared(), return_type=arff.DENSE_GEN)
        attributes = content["attributes"]
        rows = ((line_number, [as_text(value) for value in row]) for row in content["data"])
        columns, numbers = gather(rows, len(attributes))
    except InputError:
        raise
    except (arff.ArffException, ValueError, OverflowError) as error:
        cause = type(error).__name__ if "%" in getattr(error, "message", "") else error
        raise InputError(f"line {line_number} is not valid ARFF: {cause}") from error
    names = distinct(name for name, _ in attributes)
    is_nominal = bool(attributes) and isinstance(attributes[-1][1], list)
    label = len(names) - 1 if is_nominal else None
    return Grid(names, columns, numbers, label=label, decimal=".")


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
