"""From the times at which signals came: which values make one row, and how long each stands."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from siameseduo.tables.times import Seconds

Codes = NDArray[np.int64]
_AT_ONCE = 1.0  # seconds within which changes that keep to no schedule are one moment


class Pace(NamedTuple):
    """The `align` and `join` that suit some signals, and whether they come only on change."""

    align: float
    join: float | None
    on_change: bool = False


def pace_of(sources: Codes, tags: Codes, times: Seconds, align: float | None = None) -> Pace:
    """Work out the pace of signals from the times of their values.

    Half the shortest schedule makes a row. Values are held if rows would else have holes.

    >>> times = np.array([0, 1, 60, 61, 120, 121, 180, 181.0])
    >>> pace_of(np.zeros(8, int), np.arange(8) % 2, times)
    Pace(align=30.0, join=None, on_change=False)
    """
    values = pd.DataFrame({"source": sources, "tag": tags, "time": times})
    values = values.drop_duplicates().sort_values("time", kind="stable")
    values["gap"] = values.groupby(["source", "tag"])["time"].diff()
    by_series = values.groupby(["source", "tag"])
    usual, gaps = by_series["gap"].median(), by_series["gap"]
    is_regular = (gaps.quantile(0.9) <= 1.5 * usual) & (gaps.quantile(0.1) >= usual / 1.5)
    if align is None:
        align = _rounded(usual[is_regular].min() / 2) if is_regular.any() else _AT_ONCE
    values = values.sort_values("source", kind="stable")
    values["row"] = row_numbers(values, align)
    rows = values.groupby(["source", "tag"])["row"]
    spanned, in_all = (
        rows.max() - rows.min() + 1,
        values.groupby("source")["row"].transform("nunique"),
    )
    is_lone = (rows.count() == 1) & (in_all.groupby([values["source"], values["tag"]]).max() > 3)
    has_holes = (rows.nunique() < 0.9 * spanned) | is_lone
    if not has_holes.any() or has_holes.mean() < 0.02:
        return Pace(align, None)
    rest = values["time"].max() - by_series["time"].max()
    longest = np.where(is_regular, 2.5 * usual, 2 * np.fmax(gaps.max(), rest))
    return Pace(align, _rounded(max(longest.max(), align)), not is_regular[has_holes].all())


def row_numbers(values: pd.DataFrame, align: float) -> Codes:
    """Give each value its row, as a worker's `align` would. They are sorted by source and time."""
    numbers, row, seen = [], -1, set[int]()
    own, start, latest = -1, 0.0, 0.0
    for source, tag, time in zip(
        *(values[n].tolist() for n in ("source", "tag", "time")), strict=True
    ):
        if source != own or time - start >= align or (tag in seen and time > latest):
            row, own, start = row + 1, source, time
            seen.clear()
        seen.add(tag)
        numbers.append(row)
        latest = time
    return np.array(numbers, np.int64)


def _rounded(seconds: float) -> float:
    return float(f"{seconds:.2g}")
