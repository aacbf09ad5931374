"""The one rule for running totals: how to know one, and its rise a second through resets and wraps.

The functions take any `total` with the fields of `Total`: that struct, or a record of `TOTAL`.
"""

from math import ceil, isfinite, isnan, log10, nan
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from siameseduo.learning.jit import kernel, shared

_BITS = (8, 15, 16, 24, 31, 32, 63, 64)
_PLAUSIBLE = 4  # times the latest rise
_RISES = 8  # fewer could be chance, or a machine that is warming
_FALL = 20  # a total restarts so seldom that a fall takes back this many rises
MOST_CREDIT = 200
DECIDED_AFTER = 200  # moves; a gauge that begins to climb later is in trouble, and no total


class Total(Struct, array_like=True, gc=False):
    """What is remembered of one running total. NaN stands for what is not known.

    >>> total = Total(65_000, time=0)
    >>> [rate(total, v, t) for t, v in enumerate([65_300, 64, 364, 290, 590, 0, 9000], 1)]
    [300.0, 300.0, 300.0, 290.0, 300.0, 0.0, nan]
    """

    value: float
    time: float
    last_rate: float = nan
    step: float = 0.0  # its latest rise
    pace: float = 0.0  # the same, a second
    before_fall: float = nan


# The same for a signal that may or may not be a total, with the evidence so far.
TOTAL = np.dtype(
    [
        *((name, "<f8") for name in Total.__struct_fields__),
        ("credit", "<i2"),  # rises, less _FALL for each fall
        ("moves", "<i2"),
        ("is_total", "u1"),
        ("is_begun", "u1"),
    ],
    align=True,
)


@shared
def rate(total: Any, value: float, time: float) -> float:
    """Take a total's next value, and give its rise a second, or NaN where that cannot be told."""
    seconds = time - total.time
    if seconds == 0:
        return float(total.last_rate)
    rise = found = value - total.value
    before_fall = total.before_fall
    if rise or seconds < 0:  # a meter that is off may say 0 for long
        total.before_fall = nan
    if seconds < 0:  # a late value is taken too: the next one spans the gap
        found = nan
    elif rise < 0:
        found, total.before_fall = _rise_through_fall(total, value, seconds), total.value
    elif value >= before_fall and rise > _most_rise(total, seconds):
        found = nan  # the fall was a glitch
    elif rise:
        total.step, total.pace = rise, rise / seconds
    total.value, total.time = value, time
    total.last_rate = found / seconds if isfinite(found / seconds) else nan
    return float(total.last_rate)


@shared
def weigh_move(total: Any, value: float, is_known: bool) -> None:
    """Decide whether the signal is a total, before `rate` takes the value.

    It is one after eight rises with no fall, and a gauge again once falls outweigh its rises. A dip
    that returns at once is a glitch, and counts neither way. One that `is_known` starts as a total.
    """
    if value == total.value:
        return
    change = 1 if value > total.value else -_FALL
    if value >= total.before_fall > 2 * total.value >= 0:
        change = _FALL
    total.credit = min(max(total.credit + change, -MOST_CREDIT), MOST_CREDIT)
    total.moves = min(total.moves + 1, DECIDED_AFTER)
    if total.credit < -_FALL:
        total.is_total = 0
    elif total.credit >= _RISES and (is_known or total.moves < DECIDED_AFTER):
        total.is_total = 1


@shared
def is_gauge(total: Any, is_known: bool) -> bool:
    """Whether that is settled for good, so that its moves need no more weighing."""
    return bool(total.moves >= DECIDED_AFTER and not (total.is_total or is_known))


@shared
def begin(total: Any, value: float, time: float, is_known: bool) -> None:
    """Start a zeroed record of `TOTAL` from its signal's first value."""
    total.value, total.time, total.last_rate, total.before_fall = value, time, nan, nan
    total.is_begun, total.is_total = 1, is_known


def judge_columns(rows: NDArray[Any]) -> tuple[list[int], list[int]]:
    """Of one source's rows in time order: the columns that are totals, and those that are gauges.

    >>> judge_columns(np.array([[minute // 2, minute % 7, 5] for minute in range(30)]))
    ([0], [1])
    """
    totals = np.zeros(rows.shape[1], TOTAL)
    _weigh_rows(totals, np.require(rows, float, ["C", "W"]))
    is_total, is_gauge = totals["credit"] >= _RISES, totals["credit"] < -_FALL
    return np.flatnonzero(is_total).tolist(), np.flatnonzero(is_gauge).tolist()


@kernel
def _weigh_rows(totals: NDArray[np.void], rows: NDArray[np.float64]) -> None:
    for row in range(len(rows)):
        for column in range(len(totals)):
            total: Any = totals[column]
            value = rows[row, column]
            if isnan(value):
                continue
            if not total.is_begun:
                begin(total, value, row, False)
            weigh_move(total, value, False)
            rate(total, value, row)


@shared
def _most_rise(total: Any, seconds: float) -> float:
    return float(_PLAUSIBLE * max(total.step, total.pace * seconds))


@shared
def _rise_through_fall(total: Any, value: float, seconds: float) -> float:
    """It started again from 0, or its register or dial wrapped: whichever fits better."""
    last, most, usual = total.value, _most_rise(total, seconds), total.pace * seconds
    best = value if 0 <= value <= most else nan
    for place in range(len(_BITS) + 1):
        dial = 10.0 ** ceil(log10(last)) if not place and 1 <= last < 1e18 else 0.0
        end = 2.0 ** _BITS[place - 1] if place else dial
        rise = end - last + value
        fits = 0.8 * end <= last <= end and 0 <= rise <= most
        if fits and not abs(best - usual) <= abs(rise - usual):
            best = rise
    return best
