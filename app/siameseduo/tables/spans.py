"""The columns that say when each work order or incident began and ended."""

from collections.abc import Sequence

import pandas as pd

from siameseduo.errors import InputError
from siameseduo.messages.roles import words_of
from siameseduo.messages.values import NO_VALUE
from siameseduo.tables.lookup import find_column
from siameseduo.tables.options import TableOptions
from siameseduo.tables.times import Seconds, has_clock, is_clock, is_date, parse_times, with_clock

_WORDS = {
    "from": {"from", "start", "started", "begin", "began", "beginn", "startdate", "starttime"},
    "to": {"to", "end", "ended", "until", "finish", "finished", "ende", "enddate", "endtime"},
}
_USUAL = {"from": "start", "to": "end"}
_DATE_ALONE = r"\w+[-/. ]+\w+[-/., ]+\d+"
# What planning systems write for a date that is not known yet.
_NO_DATE = r"[-0/.: ]+|(?:.*\D)?9999(?:\D.*)?|99991231|#"


def read_spans(cells: pd.DataFrame, options: TableOptions) -> tuple[Seconds, Seconds]:
    """Read each row's start and end from `read_cells`: both included, and NaN where unknown."""
    starts = _moments(cells, "from", options.ranges_from_columns)
    ends = _moments(cells, "to", options.ranges_to_columns)
    if "%" not in (options.time_format or ""):  # so all of a last day
        ends = ends.mask(ends.str.fullmatch(_DATE_ALONE, na=False), ends + " 23:59:59.999")
    return parse_times(starts, options, require_zone=True), parse_times(
        ends, options, require_zone=True
    )


def _moments(cells: pd.DataFrame, role: str, given: Sequence[str]) -> "pd.Series[str]":
    titles, flag = list(cells.columns), f"--ranges-{role}-column"
    columns = [_known(cells.iloc[:, index].astype("str")) for index in range(len(titles))]
    if len(given) > 2:
        raise InputError(
            f"{flag} takes one column, or that of the dates and then that of the times"
        )
    chosen = [find_column(titles, name, flag) for name in given]
    clocks = [index for index, column in enumerate(columns) if is_clock(column)]
    worded = [i for i, title in enumerate(titles) if _WORDS[role].intersection(words_of(title))]
    if not chosen or chosen[0] in clocks:
        chosen = [_date_column(titles, columns, role, worded, bool(chosen)), *chosen]
    dates = columns[chosen[0]]
    dates = dates.mask(dates.str.fullmatch(_NO_DATE, na=False))
    if len(chosen) == 1 and not has_clock(dates):
        other = _WORDS["to" if role == "from" else "from"]
        beside = [i for i in clocks if i == chosen[0] + 1 and other.isdisjoint(words_of(titles[i]))]
        fitting = beside or [index for index in clocks if index in worded]
        if len(fitting) > 1:
            raise InputError(f"several columns could hold the time of day; give {flag} twice")
        chosen += fitting
    return with_clock(dates, columns[chosen[1]]) if chosen[1:] else dates


def _date_column(
    titles: list[str],
    columns: list["pd.Series[str]"],
    role: str,
    worded: list[int],
    has_clocks: bool,
) -> int:
    dated = [index for index, column in enumerate(columns) if is_date(column)]
    own = [index for index in worded if not is_clock(columns[index])]
    for name in (role, _USUAL[role]):
        if titles.count(name) > 1:
            raise InputError(f"two columns are named {name!r}")
        if exact := [index for index in own if titles[index] == name]:
            return exact[0]
    own = [index for index in own if index in dated] or own
    # One date may serve for both times of day.
    if len(fitting := own or (dated if worded or has_clocks else [])) == 1:
        return fitting[0]
    found = ", ".join(f"{titles[index]!r:.30}" for index in (fitting or range(len(titles)))[:12])
    flags = "--ranges-from-column and --ranges-to-column"
    raise InputError(f"ranges need a column {role!r}; it has {found}; name them with {flags}")


def _known(column: "pd.Series[str]") -> "pd.Series[str]":
    return column.mask(column.str.lower().isin(NO_VALUE))
