"""Find a table's column of times, and read it."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from siameseduo.errors import InputError
from siameseduo.messages import roles
from siameseduo.tables.lookup import Columns
from siameseduo.tables.times import (
    Seconds,
    has_clock,
    is_clock,
    is_date,
    times_and_doubt,
    with_clock,
)


class FoundTimes(NamedTuple):
    """A table's times, with the errors that only the caller can tell the weight of."""

    seconds: Seconds | None = None
    unreadable: InputError | None = None  # why a column that looks like times gave none
    no_zone: InputError | None = None  # they were taken as UTC


def read_times(columns: Columns) -> FoundTimes:
    """Take the column that a flag names, or else the first that looks like times and reads so."""
    options, failure = columns.options, None
    if options.time_column is not None:
        named = [] if (index := columns.named("time")) is None else [index]
    else:
        named = _by_name(columns)
    candidates = chain(named, () if options.time_column else _by_course(columns))
    for index in candidates:
        clock = _clock_beside(columns, index)
        cells = columns.series(index)
        if clock is not None:
            pair = cells, columns.series(clock)
            cells = with_clock(*(pair if is_clock(pair[1]) else pair[::-1]))
        try:
            times, no_zone = times_and_doubt(cells, options)
        except InputError as error:
            failure = failure or error
            if has_clock(cells):  # a flag settles it, and another column may be another time
                break
        else:
            if index not in named:
                note = f"took column {columns.titles[index]!r} as the times"
                columns.grid.notes.append(f"{note}; --time-column names another, or none")
            columns.take("time", index), columns.take("clock", clock)
            return FoundTimes(None if np.isnan(times).all() else times, no_zone=no_zone)
    if failure and (options.time_column or options.time_format or options.timezone):
        raise failure
    return FoundTimes(unreadable=failure)


def _by_name(columns: Columns) -> list[int]:
    timed = (i for i in columns.unclaimed() if roles.role_of(columns.titles[i]) == roles.TIME)
    return [index for index in timed if not columns.folded[index].endswith("ed_at")]


def _by_course(columns: Columns) -> Iterator[int]:
    for index in columns.unclaimed():
        first = columns.grid.columns[index][:1].to_pylist()[0] or ""
        if columns.folded[index] == "labelled_at" or not re.search(
            r"\d{10}|\d[-/. ]\w+[-/., ]+\d", first
        ):
            continue
        cells = columns.series(index).dropna()
        numbers = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        is_moment = roles.is_moment(columns.titles[index], numbers[0], None)
        is_rising = roles.is_epoch(numbers[0]) and bool((numbers[1:] >= numbers[:-1]).all())
        is_amount = roles.is_amount(columns.titles[index])
        if cells.nunique() > 2 and (is_date(cells) or is_moment or (is_rising and not is_amount)):
            yield index


def _clock_beside(columns: Columns, chosen: int) -> int | None:
    """The time of day beside a column of dates, or the other way about."""
    own = columns.series(chosen)
    for index in (chosen + 1, chosen - 1):
        if index in columns.free:
            dates, clocks = sorted([own, columns.series(index)], key=is_clock)
            if is_clock(clocks) and not (is_clock(dates) or has_clock(dates)):
                return index
    return None
