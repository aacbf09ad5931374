"""The pass over readings that times each signal's lapses: since it last came, and last moved.

A lapse is raised once it is `MARGIN` times the longest that is usual for its signal.
"""

from math import isnan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from siameseduo.checks.presence import silence
from siameseduo.checks.presence.records import (
    ACCEPTED,
    DAY,
    FROZEN,
    HOUR,
    LEAST_WAIT,
    MARGIN,
    MINUTE,
    MISSING,
    NOTICE,
    SLIP,
    USUAL,
    WARNING,
    WEEK,
)
from siameseduo.learning.jit import kernel
from siameseduo.signals import kinds
from siameseduo.signals.batch import Indices, Numbers

# Why `follow_rows` stopped.
DONE, AT_REST, AT_CHANGE = range(3)
# A lapse's `doubt`.
SETTLED, AFTER_MUTE, ON_TRIAL, AFTER_ACCEPTANCE = 0, 1, 9, 10

_HALF_LIFE = 4 * WEEK  # of a signal's longest lapse
_ONE_OFF = WEEK + DAY  # with no lapse half as long; then the longest is forgotten
_MOST_COUNT = 250
_LEAST_VALUES, _LEAST_MOVES = 8, 48  # before a signal has habits
_LEAST_ABSENT, _LEAST_STILL, _LEAST_STILL_IF_REPEATING = 3, 5, 12  # readings
_LEAST_STILL_FOR = 30 * MINUTE
_BOUND_VISITS = 12  # to its very lowest or highest value; fewer could be chance
_CALM_SPELL = 75 * MINUTE
_SHORTEST_NIGHT = 4 * HOUR
_ROUTINE_NOTICE = HOUR
_STOP_MEMORY = 12 * HOUR
_LONGEST_STOP = 3 * WEEK


@kernel
def follow_rows(
    sources: NDArray[np.void],
    signals: NDArray[np.void],
    first: Indices,
    roles: NDArray[np.uint8],
    is_timed: NDArray[np.bool_],
    silent_after: float,
    frozen_after: float,
    detect: bool,
    slots: Indices,
    times: Numbers,
    starts: Indices,
    raw: Numbers,
    found: NDArray[np.uint8],
    begin: int,
    rest: int,
) -> tuple[int, int]:
    """Follow rows from `begin`, until one needs Python: before a rest, or after a change.

    `rest` is how the rest before the row `begin` was judged, or -1 if it has not been.
    `is_timed` marks, by position, the signals that `frozen_after` is for.
    """
    for row in range(begin, len(slots)):
        source: Any = sources[slots[row]]
        time, base, width = times[row], first[slots[row]], starts[row + 1] - starts[row]
        gap = time - source.time if source.readings else 0.0
        level = rest if row == begin else -1
        is_long = gap > 0 and (gap >= silent_after or silence.is_rest(source, gap))
        if is_long and level < 0 and not source.is_muted:
            return row, AT_REST
        if gap < 0:
            _set_back(source, signals[base : base + width], source.step - gap)
        is_break = source.is_muted or level == WARNING
        elapsed = _take_reading(source, gap, time, level)

        has_changed, is_stopped = False, False
        movers = off = stalled = missing = frozen = 0
        for place in range(width):
            signal: Any = signals[base + place]
            at, role = starts[row] + place, roles[base + place]
            absence, stillness = signal.lapses[MISSING], signal.lapses[FROZEN]
            before = absence.level, stillness.level
            kind = found[at] & kinds.KIND
            if role & kinds.IGNORED:
                absence.level = stillness.level = USUAL
                continue
            if signal.is_begun:
                _take_value(signal, raw[at], kind, time, elapsed, source.is_stopped)
            elif kind:
                _begin(signal, raw[at], time)
            is_judged = detect and not role & kinds.CONDITION
            if is_judged and isnan(raw[at]):
                _judge_absence(signal, role, time, source.has_stalled)
            if frozen_after and is_timed[base + place]:
                _time_stillness(signal, time, frozen_after, is_break)
            elif is_judged and stillness.readings >= _LEAST_STILL and kind:
                _judge_stillness(signal, kind, time, source.has_stalled)
            has_changed |= kind == kinds.STATE and raw[at] >= signal.words
            has_changed |= before != (absence.level, stillness.level)
            missing += NOTICE <= absence.level <= WARNING
            frozen += NOTICE <= stillness.level <= WARNING
            is_off = _is_off(signal, time)
            movers += signal.resolution > 0
            stalled += absence.length > absence.longest or stillness.length > stillness.longest > 0
            off += is_off
            is_stopped |= is_off and role & kinds.CONDITION != 0
        source.is_stopped = is_stopped or (off > 0 and 8 * off >= movers)
        source.has_stalled = stalled >= max(movers / 3, min(movers, 2))
        # The counts differ too when a signal was forgotten, or an acceptance undone.
        if has_changed or missing != source.raised[MISSING] or frozen != source.raised[FROZEN]:
            return row, AT_CHANGE
    return len(slots), DONE


@kernel
def _take_reading(source: Any, gap: float, time: float, rest: int) -> float:
    """Learn the gap before a reading, and give the part of it for which the source was sending."""
    elapsed = source.step
    if not source.readings:
        source.first, source.patience = time, DAY + SLIP  # one reading shows no pace
    elif gap > 0 and not source.is_muted:
        if rest < 0:
            silence.learn_gap(source, gap, time)
            elapsed = gap
        silence.learn_step(source, gap if rest != WARNING else source.step or gap, time)
    source.readings += gap != 0 or not source.readings
    source.time, source.is_muted = time, False
    return float(elapsed) if gap else 0.0


@kernel
def _set_back(source: Any, signals: Any, seconds: float) -> None:
    source.first -= seconds
    source.allowance_until -= seconds
    for gap in source.gaps:
        gap.end -= seconds
    for rest in source.rests:
        rest.start -= seconds
    for signal in signals:
        if signal.is_begun:
            for lapse in signal.lapses:
                lapse.first, lapse.since = lapse.first - seconds, lapse.since - seconds


@kernel
def _begin(signal: Any, value: float, time: float) -> None:
    """Take a signal's first value. If it was resumed as frozen, it stays so until it moves."""
    absence, stillness = signal.lapses[MISSING], signal.lapses[FROZEN]
    absence.first, absence.since, absence.level = time, time, USUAL
    stillness.since = stillness.since if stillness.level else time
    signal.value = signal.low = signal.high = signal.average = value
    signal.is_begun = True


@kernel
def _take_value(
    signal: Any, value: float, kind: int, time: float, elapsed: float, is_stopped: bool
) -> None:
    """Go on with a signal's two lapses, or end them. NaN is a reading that lacks the signal."""
    absence, stillness = signal.lapses[MISSING], signal.lapses[FROZEN]
    signal.on_for = min(
        max(signal.on_for + (-elapsed / 8 if _says_off(signal) else elapsed), 0), 3 * DAY
    )
    _lengthen(absence, elapsed, is_stopped)
    if isnan(value):
        return
    gap = absence.length
    is_due = absence.readings <= 1 or abs(gap - signal.last_gap) <= gap / 4
    signal.beat += (is_due - signal.beat) / min(absence.count + 1, 32)
    signal.last_gap = gap
    is_next = absence.readings <= 1
    _lengthen(stillness, elapsed if is_next else gap * (absence.level == USUAL), is_stopped)
    _end(absence, time, is_stopped, True)
    if value == signal.value:
        signal.has_repeated = True
        return
    if not signal.resolution:  # until now, its machine may have stood with nothing to show it
        stillness.first, stillness.length = time, 0.0
    _end(stillness, time, is_stopped, not signal.is_at_bound)
    _take_move(signal, value, kind)


@kernel
def _take_move(signal: Any, value: float, kind: int) -> None:
    """Learn the signal's range, and whether it has come to a bound, at which it may rest."""
    move, rounded = abs(value - signal.value), np.float32(value)
    signal.resolution = min(signal.resolution, move) if signal.resolution else move
    signal.average += (rounded - signal.average) / (signal.lapses[FROZEN].count + 1.0)
    signal.is_at_bound = value == 0
    for side, past in enumerate((signal.low - rounded, rounded - signal.high)):
        if past >= 0 and kind != kinds.TOTAL:
            signal.visits[side] = 1 if past else min(signal.visits[side] + 1, _BOUND_VISITS)
            signal.is_at_bound |= signal.visits[side] == _BOUND_VISITS or value in (1.0, 100.0)
    signal.value, signal.low, signal.high = value, min(signal.low, value), max(signal.high, value)


@kernel
def _lengthen(lapse: Any, seconds: float, is_stopped: bool) -> None:
    """While the machine stands, time counts only for a signal that is known to go on regardless."""
    if not is_stopped or lapse.keeps_on >= 0.7:
        lapse.length += seconds
        lapse.readings = min(lapse.readings + (seconds > 0), 60_000)
    if is_stopped:
        lapse.keeps_on *= max(1 - seconds / _STOP_MEMORY, 0.0)


@kernel
def _end(lapse: Any, time: float, is_stopped: bool, is_telling: bool) -> None:
    """The signal came, or moved. Learn from the lapse, unless it was trouble."""
    if lapse.level != USUAL or lapse.doubt:
        is_telling &= _was_a_habit(lapse)
    if is_telling and lapse.length:
        _learn(lapse, time - lapse.first)
    if is_stopped:
        lapse.keeps_on = min(lapse.keeps_on + lapse.usual / _STOP_MEMORY, 1.0)
    lapse.since, lapse.length, lapse.readings, lapse.level = time, 0.0, 0, USUAL


@kernel
def _learn(lapse: Any, age: float) -> None:
    lapse.count = min(lapse.count + 1, _MOST_COUNT)
    lapse.usual += (lapse.length - lapse.usual) / lapse.count
    if 2 * lapse.length >= lapse.longest:
        lapse.longest_at, lapse.runner_up = age, 0.0
    elif age - lapse.longest_at > _ONE_OFF and lapse.runner_up:
        lapse.longest, lapse.longest_at, lapse.runner_up = lapse.runner_up, age, 0.0
    else:
        lapse.runner_up = max(lapse.runner_up, lapse.length)
    fading = max(1 - 0.69 * lapse.length / _HALF_LIFE, 0.9)
    lapse.longest = max(lapse.longest * fading, lapse.length)


@kernel
def _was_a_habit(lapse: Any) -> bool:
    """Whether to learn from a lapse that was raised, or that followed a mute or an acceptance."""
    if lapse.doubt:
        # Once accepted, a signal is on trial until it has kept to its habits for a while.
        is_on_trial = AFTER_MUTE < lapse.doubt <= ON_TRIAL
        is_long = lapse.length > MARGIN * lapse.longest
        lapse.doubt = ON_TRIAL if is_on_trial and is_long else lapse.doubt - 1
        if is_on_trial or lapse.level != WARNING:
            return bool(is_on_trial)
    is_long = lapse.length >= _SHORTEST_NIGHT
    if lapse.level == NOTICE:
        is_habit = is_long or lapse.raised_at > 0
    else:
        is_habit = is_long and _recurs(lapse)
    lapse.raised_at = max(lapse.since - lapse.first, 1.0)
    return bool(is_habit)


@kernel
def _recurs(lapse: Any) -> bool:
    """Whether it began a day or a week after the latest one that was raised."""
    apart = lapse.since - lapse.first - lapse.raised_at
    return bool(lapse.raised_at and min(abs(apart - DAY), abs(apart - WEEK)) <= SLIP)


@kernel
def _judge_absence(signal: Any, role: int, time: float, has_company: bool) -> None:
    lapse = signal.lapses[MISSING]
    wait = max(MARGIN * lapse.longest, LEAST_WAIT)
    if lapse.length <= wait or lapse.readings < _LEAST_ABSENT or lapse.count < _LEAST_VALUES:
        return
    if signal.is_routine and lapse.level == NOTICE:
        if lapse.length > wait + _ROUTINE_NOTICE:
            lapse.level, lapse.doubt = ACCEPTED, AFTER_ACCEPTANCE
        return
    has_few_levels = role & kinds.IS_STATE or signal.high - signal.low < 20 * signal.resolution
    is_sent_on_change = not signal.has_repeated and (signal.beat < 0.6 or has_few_levels)
    if is_sent_on_change and (lapse.count < _MOST_COUNT or lapse.length < max(MARGIN * wait, DAY)):
        return
    _raise(lapse, time, has_company, False)


@kernel
def _judge_stillness(signal: Any, kind: int, time: float, has_company: bool) -> None:
    absence, lapse = signal.lapses[MISSING], signal.lapses[FROZEN]
    if kind == kinds.STATE or signal.is_at_bound or lapse.count < _LEAST_MOVES:
        return
    always_moved = lapse.usual <= max(3.5 * absence.usual, 10 * MINUTE)
    wait = max(MARGIN * lapse.longest, _LEAST_STILL_FOR)
    if not always_moved or lapse.length <= wait:
        return
    if lapse.readings < _LEAST_STILL_IF_REPEATING and lapse.longest > absence.longest:
        return
    _raise(lapse, time, has_company, _may_be_calm(signal, kind) and lapse.length < MARGIN * wait)


@kernel
def _may_be_calm(signal: Any, kind: int) -> bool:
    """Whether a coarse signal could be standing still only because little is going on."""
    absence, lapse = signal.lapses[MISSING], signal.lapses[FROZEN]
    if kind == kinds.TOTAL or lapse.longest <= max(2.5 * absence.usual, absence.longest):
        return False
    keeps_low = signal.average - signal.low < (signal.high - signal.low) / 8
    is_by_floor = keeps_low and signal.value - signal.low < 2.5 * signal.resolution
    is_near_0 = signal.low >= 0 and signal.value < min(20 * signal.resolution, signal.average)
    has_calm_spells = lapse.longest > max(_CALM_SPELL, _LEAST_STILL_IF_REPEATING * absence.usual)
    is_young = lapse.since < lapse.first + WEEK
    return bool(is_by_floor or is_near_0 or has_calm_spells or is_young or _recurs(lapse))


@kernel
def _time_stillness(signal: Any, time: float, wait: float, is_break: bool) -> None:
    """By `frozen_after`: a signal that once moved has not. A mute or outage restarts it."""
    lapse = signal.lapses[FROZEN]
    if lapse.level == USUAL and signal.resolution:
        if is_break:
            lapse.since = time
        if time - lapse.since >= wait:
            lapse.level = WARNING


@kernel
def _raise(lapse: Any, time: float, has_company: bool, is_in_doubt: bool) -> None:
    """As a notice, while it is in doubt or could be the signal's first night or weekend.

    A signal that has gone on day and night takes no weekend off unless others do too.
    """
    if lapse.level < WARNING and lapse.doubt <= AFTER_MUTE:
        is_nightly = lapse.longest >= _SHORTEST_NIGHT
        until = silence.first_night_ends(lapse.first, lapse.since)
        if is_nightly or has_company:
            until = silence.first_rest_ends(lapse.first, lapse.since, is_nightly)
        lapse.level = NOTICE if time < until or is_in_doubt else WARNING


@kernel
def _is_off(signal: Any, time: float) -> bool:
    """Whether a signal that is often on has gone off, as flow goes to 0 when a pump stops."""
    is_recent = time - signal.lapses[FROZEN].since < _LONGEST_STOP
    return bool(_says_off(signal) and signal.on_for > 0 and is_recent)


@kernel
def _says_off(signal: Any) -> bool:
    if signal.words:
        return bool(signal.off_words >> int(signal.value) & 1)
    return bool(signal.value == 0)
