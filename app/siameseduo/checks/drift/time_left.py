"""When a signal will reach its bound, from its last two weeks of hourly means.

Each function takes those hours newest first, turned so that the bound lies above and is at 0.
"""

from math import inf, isnan, nan, sqrt
from typing import Any

import numpy as np

from siameseduo.checks.drift.meanings import STOCK
from siameseduo.checks.drift.records import CRITICAL, NONE, WARNING
from siameseduo.learning.jit import kernel
from siameseduo.signals import kinds
from siameseduo.signals.batch import Numbers
from siameseduo.times import DAY

WARNING_DAYS, CRITICAL_DAYS, _CLEAR_DAYS = 7, 1, 14
_WEEK = 168  # hours
_WINDOWS = 30, 48, 72, 120, _WEEK  # hours; under 25, one step would pass for a steady pace
# How many standard errors a pace must be, in each. What is no stock can rise for days by chance.
_SURE_STOCK, _SURE_OTHER = (9.0, 8.0, 6.0, 5.0, 4.0), 8.0
_BLUR = 900.0  # seconds; hourly means can tell no time more closely
_RANGE = 1.5  # standard errors on each side, so that the range holds four truths in five
_MOVED = 0.05  # of the time left; a smaller change in the forecast is not told
_UNKNOWN = nan, nan, nan


@kernel
def update(signal: Any, meaning: Any, role: int, hours: Numbers, time: float, age: float) -> bool:
    """Bring a signal's time left up to date, and say whether the change is worth telling.

    The newest hour's mean stands for `age` seconds before `time`.
    """
    was, is_stock = signal.urgency, bool(meaning.flags & STOCK)
    urgency, bound, left = NONE, nan, _UNKNOWN
    for sign, bounds in ((1, meaning.ceilings), (-1, meaning.floors)):
        is_past = sign * (hours[0] - bounds[0]) >= 0
        ahead = bounds[1] if is_past else bounds[0]
        if isnan(ahead) or role & (kinds.ONLY_DOWN if sign > 0 else kinds.ONLY_UP):
            continue
        own = sign * (hours - ahead)
        found = _shortened(forecast(own, is_stock), age)
        is_told = was and not urgency and (signal.bound == bounds[0] or signal.bound == bounds[1])
        if found[0] <= WARNING_DAYS * DAY:
            urgency = CRITICAL if found[0] <= CRITICAL_DAYS * DAY else WARNING
        elif is_told and (is_past or _lingers(own)):
            urgency, found = was, (0.0, 0.0, 0.0) if own[0] >= 0 else found
        else:
            continue
        bound, left = ahead, found
    if not urgency:
        signal.urgency = signal.accepted_urgency = NONE
        return bool(was)
    if not was and not signal.severity:
        signal.since = time
    before = max(signal.left[0] - (time - signal.told_at), 0.0)
    has_moved = abs(left[0] - before) > _MOVED * left[0] or left[0] < 0.8 * signal.left[0]
    has_moved |= isnan(left[0]) != isnan(signal.left[0]) or bound != signal.bound
    if urgency <= was and not has_moved:
        return False
    signal.urgency, signal.bound = max(urgency, was), bound
    signal.latest, signal.told_at = hours[0], time
    signal.left[0], signal.left[1], signal.left[2] = left
    return True


@kernel
def _shortened(left: tuple[float, float, float], age: float) -> tuple[float, float, float]:
    if isnan(left[0]):
        return left
    least, most = left[1] - age - _BLUR, left[2] - age + _BLUR
    return max(left[0] - age, 60.0), max(least, 0.0), max(most, _BLUR)


@kernel
def forecast(hours: Numbers, is_stock: bool) -> tuple[float, float, float]:
    """The seconds left: the likeliest, the least and the most. NaN unless it moves steadily."""
    if not hours[0] < 0:
        return _UNKNOWN
    rush = _rush(hours) if is_stock else nan
    if rush > 0:
        seconds = -hours[0] / rush * 3600
        return seconds, seconds / 1.3, seconds * 1.3
    pace, spread, window = _steady_pace(hours, is_stock)
    if not pace > 0 or _is_tooth(hours, pace):
        return _by_peaks(hours) if is_stock else _UNKNOWN
    day = _last_day(hours, pace)
    likeliest = _crossing(day, pace, 0.0)
    ahead = max(likeliest / DAY, 1 / 24)
    # The pace is known only so well, and the days to come will differ from it as those past did.
    error = _RANGE * max(spread * sqrt(24 / window + 1 / ahead), 0.02 * pace)
    lead = error * ahead
    least = _crossing(day, pace, lead)
    return (
        likeliest,
        least,
        max(_crossing(day, pace, -lead), likeliest / max(1 - error / pace, 0.3)),
    )


@kernel
def _steady_pace(hours: Numbers, is_stock: bool) -> tuple[float, float, int]:
    """The rise a day, its spread, and the hours that show it best.

    Each hour is compared with the same hour a day before, so a daily rhythm drops out.
    """
    best, found = 0.0, (nan, nan, 0)
    count, total, squares, oldest, window = 0, 0.0, 0.0, 0, 0
    for back in range(_WINDOWS[-1]):
        rise = hours[back] - hours[back + 24]
        if not isnan(rise):
            count, total, squares, oldest = count + 1, total + rise, squares + rise * rise, back
        is_long = oldest >= (25 if is_stock else 60) and count >= 4
        if back + 1 < _WINDOWS[window]:
            continue
        if is_long and total > 0:
            pace = total / count
            spread = sqrt(max(squares / count - pace * pace, (0.01 * pace) ** 2))
            sure = pace / spread * sqrt((oldest + 1) / 24)
            needed = _SURE_STOCK[window] if is_stock else _SURE_OTHER
            if sure > max(best, needed):
                best, found = sure, (pace, spread, oldest + 1)
        window += 1
    return found


@kernel
def _rush(hours: Numbers) -> float:
    """The rise an hour, if it has lately been steady and far faster than it ever used to be."""
    for block in (6, 3, 1):
        least, most, usual, known = inf, -inf, 0.0, 0
        for at in range(0, 4 * block, block):
            rise = hours[at] - hours[at + block]
            least, most = (-inf, inf) if isnan(rise) else (min(least, rise), max(most, rise))
        if not least > 0.5 * most > 0:
            continue
        for back in range(72, len(hours) - 4 * block):
            rise = hours[back] - hours[back + 4 * block]
            if not isnan(rise):
                usual, known = max(usual, rise), known + 1
        whole = hours[0] - hours[4 * block]
        if known >= 24 and whole > 3 * usual:
            return float(whole / (4 * block))
    return nan


@kernel
def _is_tooth(hours: Numbers, pace: float) -> bool:
    """Whether it has climbed as high and as fast before, and was emptied in good time."""
    floor, peak, depth, at_peak = inf, -inf, 0.0, 0
    for back in range(len(hours)):
        is_fall = back >= 26 and hours[back] - floor > 1.5 * pace and hours[back] > peak
        # A fall that the next day makes good is a daily rhythm, and no emptying.
        if is_fall and hours[back] > _span(hours, back - 26, back - 2)[1]:
            peak, depth, at_peak = hours[back], hours[back] - floor, back
        if hours[back] < floor:
            floor = hours[back]
    if not depth or -peak < 0.1 * (depth - peak):
        return False
    then = peak - hours[at_peak + 24] if at_peak + 24 < len(hours) else nan
    return bool(hours[0] < peak + min(depth, -peak) / 2 and not pace > 2 * then)


@kernel
def _by_peaks(hours: Numbers) -> tuple[float, float, float]:
    """Saw-teeth fill a disk only as fast as their peaks and troughs rise, week on week."""
    (low, peak), (low_before, peak_before) = _span(hours, 0, _WEEK), _span(hours, _WEEK, 2 * _WEEK)
    rise, low_rise = peak - peak_before, low - low_before
    if isnan(hours[2 * _WEEK - 24]) or peak >= 0 or not 0 < rise / 2 < low_rise < 2 * rise:
        return _UNKNOWN
    for start in range(0, 2 * _WEEK, _WEEK):  # it climbs by little and little, and drops at once
        climb = drop = 0.0
        for back in range(start, start + _WEEK - 2):
            move = hours[back] - hours[back + 2]
            climb, drop = move if move > climb else climb, -move if -move > drop else drop
        if drop <= max(rise / 4, 5 * climb):
            return _UNKNOWN
    seconds = -peak / rise * 7 * DAY
    return seconds, seconds / 2, seconds * 2


@kernel
def _span(values: Numbers, start: int, end: int) -> tuple[float, float]:
    """The least and the most of those that are not NaN."""
    least, most = inf, -inf
    for at in range(start, min(end, len(values))):
        least = values[at] if values[at] < least else least
        most = values[at] if values[at] > most else most
    return least, most


@kernel
def _last_day(hours: Numbers, pace: float) -> Numbers:
    """The last day's hours without their noise: its rhythm is the mean of three days'."""
    day, miss, weight = np.empty(24), 0.0, 0.0
    for hour in range(24):
        total, count = 0.0, 0
        for days in range(3):
            value = hours[hour + 24 * days]
            if not isnan(value):
                total, count = total + value + days * pace, count + 1
        day[hour] = total / count if count else nan
        if hour < 3 and not isnan(hours[hour]):
            miss, weight = miss + (hours[hour] - day[hour]) / 2**hour, weight + 1 / 2**hour
    for hour in range(24):
        day[hour] += miss / weight
    return day


@kernel
def _crossing(day: Numbers, pace: float, lead: float) -> float:
    """The seconds until that day, raised by `lead` and repeated ever higher, first reaches 0."""
    skipped = max(int(min(-(_span(day, 0, 24)[1] + lead) / pace, 1e6)) - 1, 0)
    last, last_at = day[0] + lead + skipped * pace, 0
    for ahead in range(1, 4 * 24):
        value = day[-ahead % 24] + lead + (skipped + (ahead + 23) // 24) * pace
        if value >= 0:
            between = max(-last / (value - last), 0.0) if last < 0 else 0.0
            return float(3600 * (24 * skipped + last_at + between * (ahead - last_at)))
        if not isnan(value):
            last, last_at = value, ahead
    return inf


@kernel
def _lingers(hours: Numbers) -> bool:
    """Whether a signal that was heading for its bound is still at it, or may still be coming."""
    lowest, highest = _span(hours, 0, len(hours))
    if hours[0] > -0.05 * (max(highest, 0.0) - lowest):
        return True
    for days in (1, 3, 7):
        if (hours[0] - hours[24 * days]) / days * _CLEAR_DAYS > -hours[0]:
            return True
    return isnan(hours[24]) and isnan(hours[72]) and hours[0] >= highest
