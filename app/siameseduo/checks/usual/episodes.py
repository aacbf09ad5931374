"""When a finding begins, is told again and ends.

An episode is a stretch in which a source's score is above half the line. When one passes the line,
the signals behind it go out: nothing more is learned of them until they are back where they were,
however long that takes. Once that is old news, a signal that is out gives evidence only by getting
much worse, so the score falls, the episode ends, and the next trouble is an episode of its own. The
finding stands while there is an episode, or any signal is out.
"""

from math import log1p

from siameseduo.checks.usual.bands import FARTHEST, learn_fault
from siameseduo.checks.usual.measures import expected
from siameseduo.checks.usual.schedule import mark_hour
from siameseduo.checks.usual.scores import learn_episode
from siameseduo.checks.usual.state import (
    CRITICAL,
    DAY,
    EVIDENCE,
    FOUND,
    HIGH,
    LOW,
    MINUTE,
    NOTICE,
    RARE,
    RECOVERED,
    VALUE,
    WARNING,
    Past,
    Records,
    Signal,
    Source,
)
from siameseduo.learning.jit import kernel
from siameseduo.signals.kinds import STATE

UNUSUAL = 0.5  # a score
GROWTH = 1.5  # an episode is told again when its score has grown so much
HOLD_SECONDS = 30.0  # or a fast source would have far more chances to alarm than a slow one
CRITICAL_SCORE = 10.0
CRITICAL_SECONDS = 15 * MINUTE
INVOLVED = 0.25  # of the strongest signal's evidence
NEWS_SECONDS = 30 * MINUTE  # for which a signal that has gone out counts in full
CLEAR_SECONDS = 12 * MINUTE
FAR = 0.25  # units
BACK = 1.2  # a signal is on its way back while its evidence is less

# The range of a signal that is out widens to its values within hours, and narrows within days.
WIDENING_SECONDS = 2400.0
NARROWING_DAYS = 0.6
WORSE_WEIGHT = 3.0


@kernel
def follow_signal(signal: Signal, past: Past, lasting: float, is_stopped: bool) -> None:
    """Follow a signal that is out: whether it is getting worse, and whether it is back."""
    mark_hour(signal, signal.out_seconds)
    _watch_for_worse(signal)
    if lasting > BACK or _is_still_far(signal):
        signal.calm_seconds = 0.0
        error = signal.value - expected(signal) - signal.offset
        signal.offset += error / min(signal.out_count + 1, 24)
        signal.scatter += (abs(error) - signal.scatter) / min(signal.out_count + 1, 24)
    elif signal.rest > 0 or is_stopped:
        signal.calm_seconds = 0.0  # it has not recovered when its shift ends, but when it runs
    elif signal.calm_seconds >= _clear_seconds(signal.step, signal.age):
        seconds = signal.out_seconds - signal.calm_seconds
        learn_fault(signal, past, seconds >= NEWS_SECONDS and signal.out_count > 3)
        signal.is_out, signal.out_seconds = 0, 0.0


@kernel
def follow_source(source: Source, signals: Records, score: float) -> None:
    """Set the source's news from its latest score."""
    if source.is_retold:
        source.episode_count, source.severity, source.told, source.is_retold = 0, NOTICE, 0.0, 0
    if score > UNUSUAL:
        is_over = source.severity > NOTICE and source.age - source.over_age > NEWS_SECONDS
        if score > 1 and is_over and source.age - source.over_age > 2 * source.step:
            end_episode(source)
        if not source.episode_count:
            _begin_episode(source)
        source.unusual_age = source.age
    else:
        source.run_age = source.age
        calm = source.age - source.unusual_age
        if source.episode_count and (
            not source.told or calm >= _clear_seconds(source.step, source.age)
        ):
            end_episode(source)
    if source.episode_count or score > UNUSUAL:
        _add_reading(source)
    if score > UNUSUAL and source.age - source.run_age >= HOLD_SECONDS:
        _tell(source, signals, score)
    elif source.out and not source.episode_count and source.age >= source.retell_age:
        _tell_again(source, signals)
    elif source.is_open and not (source.told or source.out):
        source.is_open, source.news = 0, RECOVERED


@kernel
def end_episode(source: Source) -> None:
    learn_episode(source, source.severity > NOTICE)
    source.episode_count, source.severity, source.told, source.top = 0, NOTICE, 0.0, 0.0


@kernel
def _begin_episode(source: Source) -> None:
    source.since, source.episode_age = source.time, source.age
    source.episode_peak[:] = 0.0


@kernel
def _add_reading(source: Source) -> None:
    source.episode_count += 1
    for kind in range(EVIDENCE):
        source.episode_peak[kind] = max(source.episode_peak[kind], source.evidence[kind])


@kernel
def _tell(source: Source, signals: Records, score: float) -> None:
    severity, has_spread = source.severity, False
    if score > 1:
        has_spread = _put_out(source, signals)
        lasted = source.age - source.episode_age + source.step
        is_grave = score >= CRITICAL_SCORE and lasted >= CRITICAL_SECONDS
        severity, source.over_age = max(severity, CRITICAL if is_grave else WARNING), source.age
    source.top = max(source.top, score)
    if has_spread or severity > source.severity or score > GROWTH * source.told:
        source.severity, source.told = severity, max(source.told, score)
        source.is_open, source.news = 1, FOUND
        if severity > NOTICE:
            source.paged_since, source.paged_age = source.since, source.episode_age
            source.paged_score, source.retell_age = source.told, source.age + NEWS_SECONDS


@kernel
def _tell_again(source: Source, signals: Records) -> None:
    """Whenever a fault has lasted twice as long, since it may outgrow one that was dismissed."""
    lasts = False
    for place in range(len(signals)):
        signal: Signal = signals[place]
        lasts = lasts or (signal.is_out > 0 and signal.calm_seconds == 0 and signal.was_outside > 0)
    if not lasts:
        return
    _begin_episode(source)
    _add_reading(source)
    source.since, source.episode_age = source.paged_since, source.paged_age
    source.severity, source.told, source.news = WARNING, source.paged_score, FOUND
    source.retell_age, source.is_retold = 2 * source.age - source.paged_age, 1


@kernel
def _put_out(source: Source, signals: Records) -> bool:
    """Whether any signal joins those that are out."""
    before, least = source.out, INVOLVED * _strongest(signals)
    least = max(least, BACK if source.severity > NOTICE else 0.0)
    for place in range(len(signals)):
        signal: Signal = signals[place]
        signal.is_new = not signal.is_out and signal.fresh >= least
        if signal.is_new:
            put_out(signal)
            source.out += 1
        elif signal.fresh >= least:
            _widen(signal)
    for place in range(len(signals) if source.out > 1 else 0):
        each: Signal = signals[place]
        each.has_company = each.is_out
    return bool(source.out > before)


@kernel
def _strongest(signals: Records) -> float:
    strongest = 0.0
    for place in range(len(signals)):
        signal: Signal = signals[place]
        strongest = max(strongest, signal.fresh)
    return strongest


@kernel
def put_out(signal: Signal) -> None:
    signal.is_out, signal.out_count, signal.has_company = 1, 0, 0
    mark_hour(signal, 0.0)
    signal.out_seconds = signal.calm_seconds = signal.scatter = 0.0
    signal.offset = signal.value - expected(signal)
    signal.out_low = min(signal.value, -signal.edges[RARE, VALUE, LOW])
    signal.out_high = max(signal.value, signal.edges[RARE, VALUE, HIGH])
    if signal.kind == STATE:
        signal.out_low = signal.out_high = signal.value


@kernel
def _watch_for_worse(signal: Signal) -> None:
    """Once it is old news, its evidence is by how much it has added to the way that it was out."""
    value, usual, unit = signal.value, expected(signal), signal.units[RARE, VALUE]
    if signal.out_seconds <= NEWS_SECONDS or signal.out_count < 2:
        _widen(signal)
        return
    if signal.kind == STATE:
        if value > signal.out_high:  # words are numbered as they first come
            signal.out_seconds, signal.out_high = 0.0, value
        else:
            signal.fresh = 0.0
        return
    above = (value - signal.out_high) / (max(signal.out_high - usual, 0.0) + unit)
    below = (signal.out_low - value) / (max(usual - signal.out_low, 0.0) + unit)
    worse = log1p(min(max(0.0, above, below), FARTHEST))
    signal.fresh = min(signal.strength, WORSE_WEIGHT * worse)
    widening = signal.step / (signal.step + WIDENING_SECONDS)
    narrowing = signal.step / (signal.step + NARROWING_DAYS * DAY)
    signal.out_high += (max(value, usual) - signal.out_high) * (
        widening if above > 0 else narrowing
    )
    signal.out_low += (min(value, usual) - signal.out_low) * (widening if below > 0 else narrowing)


@kernel
def _is_still_far(signal: Signal) -> bool:
    """Whether it has yet to come half of the way back to its range, whatever its evidence."""
    low, high = -signal.edges[RARE, VALUE, LOW], signal.edges[RARE, VALUE, HIGH]
    room = FAR * signal.units[RARE, VALUE]
    is_high = signal.steady - high > max((signal.out_high - high) / 2, room)
    return bool(is_high or low - signal.steady > max((low - signal.out_low) / 2, room))


@kernel
def _widen(signal: Signal) -> None:
    signal.out_low = min(signal.out_low, signal.value)
    signal.out_high = max(signal.out_high, signal.value)


@kernel
def _clear_seconds(step: float, age: float) -> float:
    return max(min(CLEAR_SECONDS, age / 16), 1.5 * step)
