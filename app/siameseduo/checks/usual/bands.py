"""A signal's two bands for each measure, and how they are learned.

Values are learned in blocks of some hours. The RARE band is what all but a few of the last
BLOCKS kept to, so no spike or sentinel moves it. The UNSEEN band is the record of the last few
weeks. While a signal is young both look back over most of its life, but never to its very start,
so that wild first readings are soon forgotten.
"""

from math import exp, inf
from typing import Any

from siameseduo.checks.usual.state import (
    BLOCKS,
    DAY,
    HIGH,
    HOUR,
    JUMP,
    LEVEL,
    LOW,
    MEASURES,
    RARE,
    RARE_MEASURES,
    RESIDUAL,
    SPANS,
    UNSEEN,
    VALUE,
    Past,
    Signal,
)
from siameseduo.learning.jit import kernel, shared

RARE_SHARE = 0.15  # of the blocks may pass each edge
BLOCK_HOURS = 8.0
BLOCK_READINGS = 10.0
BLOCK_SHARE = 0.11  # of a young signal's age, at most
SPAN_DAYS = 8.0
SPAN_SHARE = 0.55
ROUNDING = 1e-6  # of a signal's size; a smaller change is none
TINY = 1e-14
FARTHEST = 30.0  # units; a signal that was constant would else give endless evidence

# A unit is the band's width, and more. An average can keep to a very narrow band, so its unit has a
# share of the width of what it averages: a change that is tiny beside that raises nothing. A rare
# band's has a share of the record's width, and of the values'. Both grow for signals that burst.
AVERAGED = (VALUE, VALUE, VALUE, VALUE, RESIDUAL, VALUE, JUMP)  # by measure
UNIT_SHARES = (0.0, 0.12, 0.0, 0.0, 0.2, 0.1, 0.1)
WIDTH_SHARES = (0.3, 0.0, 0.15, 0.2)
SEEN_SHARE = 0.2
BURSTS = 3.0  # standard deviations of the signal's moves, in the width of what is averaged
SPIKINESS = 4.0  # and in a rare band's unit

# A young signal has yet to show its daily range, and one with few values its noise.
YOUTH = 7.0
YOUTH_DAYS = 1.2
CHANCE = 100.0

# By measure, the most that one fault moves a band: in units, and for one that lasted, as a share of
# the way to it. A spike is then known when it comes again. LEVEL's is counted from its rare band,
# so a fault that lasts stays outside it however often it comes.
WIDENING = (8.0, 0.5, 8.0, 8.0, 0.5, 1.0, 1.0)
LASTING_SHARES = (0.5, 0.3, 1.0, 1.0, 1.0, 1.0, 1.0)
# What several signals come back from so early is as likely a habit as a fault. For a signal on its
# own, that holds for the first day.
EARLY_DAYS = 3.5


@shared
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def ranked(values: Any, count: int, rank: int) -> float:
    """Of the first `count` values, the one with `rank` above it. Faster than sorting so few."""
    found = inf
    for index in range(count):
        above = 0
        for other in range(count):
            above += values[other] > values[index]
        if above <= rank:
            found = min(found, values[index])
    return found


@kernel
def near(signal: Signal, measure: int, taken: float, units: float) -> float:
    """Cut off so many units beyond the measure's records."""
    room = units * signal.units[UNSEEN, measure]
    low, high = -signal.edges[UNSEEN, measure, LOW], signal.edges[UNSEEN, measure, HIGH]
    return clamp(taken, low - room, high + room)


@kernel
def is_flat(signal: Signal, unit: float) -> bool:
    return bool(unit <= 4 * ROUNDING * abs(signal.average) + 100 * TINY)


@kernel
def forget_measure(signal: Signal, past: Past, measure: int) -> None:
    past.learned[measure] = 0
    for side in range(2):
        signal.extremes[measure, side] = -inf
        for span in range(SPANS):
            past.records[measure, side, span] = -inf
        for block in range(BLOCKS * (measure < RARE_MEASURES)):
            past.blocks[measure, side, block] = -inf
        for band in range(2):
            signal.edges[band, measure, side] = signal.units[band, measure] = inf


@kernel
def is_block_over(signal: Signal, is_calm: bool) -> bool:
    """It runs on while the source is unusual, so that the start of a fault is not learned."""
    seconds = min(BLOCK_HOURS * HOUR, BLOCK_SHARE * signal.age) * (1 if is_calm else 2)
    readings = min(BLOCK_READINGS, 3 + BLOCK_SHARE * signal.count)
    return bool(signal.block_seconds >= seconds and signal.block_count >= readings)


@kernel
def learn_block(signal: Signal, past: Past) -> None:
    is_new_span = signal.age - past.span_age >= min(SPAN_DAYS * DAY, SPAN_SHARE * signal.age)
    if is_new_span:
        past.span, past.span_age = (past.span + 1) % SPANS, signal.age
    for measure in range(MEASURES):
        if signal.extremes[measure, HIGH] > -inf:
            past.learned[measure] = min(past.learned[measure] + 1, BLOCKS)
        for side in range(2):
            extreme = signal.extremes[measure, side]
            record = -inf if is_new_span else past.records[measure, side, past.span]
            past.records[measure, side, past.span] = max(record, extreme)
            if measure < RARE_MEASURES:
                past.blocks[measure, side, past.block] = extreme
            signal.extremes[measure, side] = -inf
    past.block = (past.block + 1) % BLOCKS
    signal.block_seconds, signal.block_count = 0.0, 0
    set_bands(signal, past)


@kernel
def learn_fault(signal: Signal, past: Past, has_lasted: bool) -> None:
    """Note that a fault has been seen, now that it is over, but hardly what it was like."""
    early = (EARLY_DAYS if signal.has_company else 1.0) * DAY
    is_habit = has_lasted and signal.age - signal.changed_age - signal.out_seconds < early
    for side in range(2):
        extreme = signal.extremes[VALUE, side]
        if is_habit:
            signal.extremes[LEVEL, side] = extreme
            continue
        for measure in range(MEASURES):
            _limit_widening(signal, measure, side, LASTING_SHARES[measure] if has_lasted else 1.0)
        if extreme > signal.extremes[VALUE, side] and not has_lasted:
            signal.wildest[side] = max(signal.wildest[side], extreme)
    set_bands(signal, past)


@kernel
def set_bands(signal: Signal, past: Past) -> None:
    youth = YOUTH * exp((signal.changed_age - signal.age) / (YOUTH_DAYS * DAY))
    signal.caution = 1 + youth * min(signal.age / (3 * HOUR), 1.0) + CHANCE / signal.count
    signal.width = value_width = _median_width(past, VALUE)
    for measure in range(MEASURES):
        is_known = past.learned[measure] >= (2 if measure <= JUMP else 6)
        for side in range(2):
            _set_edges(signal, past, measure, side, is_known)
        rare = signal.edges[RARE, measure, LOW] + signal.edges[RARE, measure, HIGH]
        unseen = signal.edges[UNSEEN, measure, LOW] + signal.edges[UNSEEN, measure, HIGH]
        signal.units[RARE, measure] = max(rare, SEEN_SHARE * unseen)
        signal.units[UNSEEN, measure] = unseen
        if UNIT_SHARES[measure] > 0:
            averaged = AVERAGED[measure]
            width = value_width if averaged == VALUE else _median_width(past, averaged)
            share = UNIT_SHARES[measure] * width
            share += BURSTS * UNIT_SHARES[measure] * signal.move_variance**0.5
            signal.units[RARE, measure] += share
            signal.units[UNSEEN, measure] += share
        elif measure in (VALUE, JUMP, RESIDUAL):
            signal.units[RARE, measure] += SPIKINESS * signal.move_variance**0.5
            signal.units[RARE, measure] += WIDTH_SHARES[measure] * signal.width


@kernel
def _limit_widening(signal: Signal, measure: int, side: int, share: float) -> None:
    band = RARE if measure == LEVEL else UNSEEN
    edge, unit = signal.edges[band, measure, side], signal.units[band, measure]
    outside, most = signal.extremes[measure, side] - edge, WIDENING[measure] * unit
    has_scale = UNIT_SHARES[measure] > 0 or not is_flat(signal, unit)
    if has_scale and outside > 0 and (share < 1 or outside > most):
        signal.extremes[measure, side] = edge + min(most, share * outside)


@kernel
def _median_width(past: Past, measure: int) -> float:
    rank = past.learned[measure] // 2
    low = ranked(past.blocks[measure, LOW], BLOCKS, rank)
    return max(low + ranked(past.blocks[measure, HIGH], BLOCKS, rank), 0.0)


@kernel
def _set_edges(signal: Signal, past: Past, measure: int, side: int, is_known: bool) -> None:
    record = float(signal.extremes[measure, side])
    for span in range(SPANS):
        record = max(record, past.records[measure, side, span])
    rare = record
    if measure < RARE_MEASURES:
        rare = ranked(past.blocks[measure, side], BLOCKS, int(past.learned[measure] * RARE_SHARE))
    if not (is_known and rare > -inf):
        rare = inf
    margin = ROUNDING * abs(signal.average) + TINY
    signal.edges[RARE, measure, side] = rare + margin
    signal.edges[UNSEEN, measure, side] = max(rare, record) + margin
