"""Operating states and load: what a signal should be, given what the source is doing.

A signal's partner is the condition, or else the signal, whose hourly means best predict its own.
It is expected on a curve through the partner's value, as it is now or as it has been for the last
hours, since heat lags. A source that has a habit of stopping at odd times may stop.
"""

from math import inf, isnan, nan

from siameseduo.checks.usual.bands import clamp, forget_measure, near
from siameseduo.checks.usual.measures import SMOOTHING, averaged, expected
from siameseduo.checks.usual.schedule import mark_hour
from siameseduo.checks.usual.state import (
    CALM,
    DAY,
    HIGH,
    HOUR,
    KNOTS,
    LOW,
    MEASURES,
    MISMATCH,
    RECENT,
    SUDDEN,
    UNSEEN,
    VALUE,
    WEEK_HOURS,
    Bytes,
    Past,
    Records,
    Signal,
    Source,
)
from siameseduo.learning.jit import kernel
from siameseduo.signals.kinds import CONDITION

FEWEST_HOURS = 20
CLOSE_FIT = 0.8  # the share of a signal's variance that a new partner must explain
LOOSE_FIT = 0.6  # and that an old one must
NEIGHBOURS = 48  # signals on each side that are tried, so that the cost stays linear

NOTHING = 0.1  # of what was expected; a signal below that has dropped to nothing
STOP_MEMORY = 21 * DAY
STOPPED_SHARE = 0.025  # of its time, in two stops at least, makes stopping a habit
SETTLING = 3 * HOUR  # that a machine is given to warm up, or to follow a condition


@kernel
def choose_partner(signals: Records, pasts: Records, roles: Bytes, place: int) -> None:
    """A partner stays while it fits, since the mismatch's band holds only for that one."""
    signal: Signal = signals[place]
    past: Past = pasts[place]
    if signal.is_out or roles[place] & CONDITION or not signal.kind:
        return
    fit = _fit(past, pasts[signal.partner - 1]) if signal.partner else 0.0
    chosen = signal.partner if fit >= LOOSE_FIT else 0
    # What a partner leaves unexplained, which a better one must halve.
    least = _cost(fit, roles[chosen - 1]) / 2 if chosen else 1 - CLOSE_FIT
    for other in range(len(signals)):
        if roles[other] & CONDITION or 0 < abs(other - place) <= NEIGHBOURS:
            cost = _cost(_fit(past, pasts[other]), roles[other])
            if cost < least - 1e-3:
                chosen, least = other + 1, cost
    if chosen != signal.partner:
        forget_measure(signal, past, MISMATCH)
        signal.partner, signal.mismatch, signal.disagrees = chosen, 0.0, 0
    if signal.partner:
        _draw_curve(signal, past, pasts[signal.partner - 1])


@kernel
def take_mismatch(signal: Signal, partner: Signal, place: int, is_condition: bool) -> None:
    """Of two signals that part, only the one that has moved is to blame."""
    now, lagged = _predict(signal, partner.steady), _predict(signal, partner.lagged)
    is_known = partner.age - partner.changed_age > DAY and not isnan(now + lagged)
    is_trusted = signal.is_out or not partner.is_out
    if not (is_known and is_trusted) or signal.time - partner.time > 4 * partner.step:
        signal.mismatch = 0.0
        return
    signal.predicted = clamp(signal.steady, min(now, lagged), max(now, lagged))
    taken = near(signal, MISMATCH, signal.steady - signal.predicted, 10.0)
    signal.mismatch = averaged(signal, MISMATCH, signal.mismatch, taken, 1 / SMOOTHING)
    signal.disagrees = near(signal, MISMATCH, taken, 0.25) != taken
    low, high = -signal.edges[UNSEEN, MISMATCH, LOW], signal.edges[UNSEEN, MISMATCH, HIGH]
    is_vouched_for = partner.partner not in (0, place + 1) and not partner.disagrees
    usual = expected(signal)
    has_moved = abs(signal.steady - usual) >= abs(signal.predicted - usual)
    if (
        is_condition
        or is_vouched_for
        or has_moved
        or signal.is_out
        or low <= signal.mismatch <= high
    ):
        signal.measures[MISMATCH] = signal.mismatch


@kernel
def has_dropped(signal: Signal, has_habit: bool) -> bool:
    """Whether it has fallen to nothing when it was expected to run, and has not risen since."""
    if abs(signal.value) >= min(signal.rest, signal.edges[UNSEEN, VALUE, HIGH] / 2):
        usual = expected(signal) if has_habit or isnan(signal.usual) else signal.usual_low
        is_nothing = abs(signal.value) < NOTHING * usual and usual > 4 * signal.jitter + 1e-12
        signal.rest = NOTHING * usual if is_nothing else 0.0
    return bool(signal.rest > 0)


@kernel
def should_run(signal: Signal) -> bool:
    """Whether it has dropped to nothing in an hour in which its schedule has it running."""
    return bool(0 < signal.rest < signal.usual_low <= signal.usual_high)


@kernel
def stops_by_habit(source: Source) -> bool:
    least = STOPPED_SHARE * min(source.age, STOP_MEMORY)
    return bool(source.stops > 1.3 and source.stopped_seconds > least)


@kernel
def follow_stops(source: Source, dropped: int, unplanned: int, signals: int) -> None:
    """A stop is when several signals drop to nothing together. One alone is a fault."""
    kept = 1 - min(source.step / STOP_MEMORY, 1.0)
    source.stops, source.stopped_seconds = kept * source.stops, kept * source.stopped_seconds
    if dropped >= max(2, signals / 3 - 1):
        if not source.stop_age:
            source.stop_age = source.age
        source.unplanned_seconds += source.step * (unplanned >= 2)
        if source.age < source.resting_until or stops_by_habit(source):
            source.resting_until = source.age + SETTLING
    elif source.stop_age:
        seconds, source.unplanned_seconds, source.stop_age = source.unplanned_seconds, 0.0, 0.0
        if seconds > 0.75 * HOUR:
            source.stops += 1
            source.stopped_seconds += min(seconds, 12 * HOUR)


@kernel
def pause_learning(signal: Signal, seconds: float) -> None:
    """What a machine does while it stands says nothing of how it runs."""
    signal.block_seconds = 0.0
    mark_hour(signal, seconds)


@kernel
def excuse_stop(signal: Signal) -> None:
    """Of a source at rest, only a value that is too high is judged or learned."""
    signal.evidence[SUDDEN] = signal.evidence[RECENT] = signal.missed = signal.shift = (
        signal.mismatch
    ) = 0.0
    signal.level = signal.average
    for measure in range(MEASURES):
        if measure != VALUE or signal.value < signal.average:
            signal.measures[measure] = nan


@kernel
def _cost(fit: float, role: int) -> float:
    return (1 - fit) / (2 if role & CONDITION else 1)


@kernel
def _fit(past: Past, other: Past) -> float:
    """The share of the variance of one signal's calm hourly means that the other's explain."""
    count = sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    for hour in range(WEEK_HOURS):
        is_calm = 1.0 * ((past.marks[hour] == CALM) & (other.marks[hour] == CALM))
        x, y = is_calm * other.means[hour], is_calm * past.means[hour]
        count, sum_x, sum_y = count + is_calm, sum_x + x, sum_y + y
        sum_xx, sum_xy, sum_yy = sum_xx + x * x, sum_xy + x * y, sum_yy + y * y
    xx, yy = count * sum_xx - sum_x * sum_x, count * sum_yy - sum_y * sum_y
    if count < FEWEST_HOURS or xx <= 1e-11 * count * sum_xx or yy <= 1e-11 * count * sum_yy:
        return 0.0
    xy = count * sum_xy - sum_x * sum_y
    return (xy / xx) * (xy / yy)


@kernel
def _draw_curve(signal: Signal, past: Past, other: Past) -> None:
    """A knot for each equal part of the partner's range in which there was a calm hour."""
    low, high = inf, -inf
    for hour in range(WEEK_HOURS):
        if past.marks[hour] == CALM and other.marks[hour] == CALM:
            low, high = min(low, other.means[hour]), max(high, other.means[hour])
    signal.knot_count = 0
    for knot in range(KNOTS):
        count = sum_x = sum_y = 0.0
        for hour in range(WEEK_HOURS):
            part = min(KNOTS * (other.means[hour] - low) / (high - low), KNOTS - 0.5)
            is_calm = (past.marks[hour] == CALM) & (other.marks[hour] == CALM)
            weight = 1.0 * (is_calm & (knot <= part) & (part < knot + 1))
            count += weight
            sum_x, sum_y = sum_x + weight * other.means[hour], sum_y + weight * past.means[hour]
        if count:
            signal.knots[0, signal.knot_count] = sum_x / count
            signal.knots[1, signal.knot_count] = sum_y / count
            signal.knot_count += 1


@kernel
def _predict(signal: Signal, load: float) -> float:
    """NaN for a load well outside those that the curve was drawn from."""
    last = signal.knot_count - 1
    room = (signal.knots[0, last] - signal.knots[0, 0]) / 4
    if not signal.knots[0, 0] - room <= load <= signal.knots[0, last] + room:
        return nan
    knot = 1
    while knot < last and load > signal.knots[0, knot]:
        knot += 1
    x, y = signal.knots[0, knot - 1], signal.knots[1, knot - 1]
    return float(y + (signal.knots[1, knot] - y) * (load - x) / (signal.knots[0, knot] - x))
