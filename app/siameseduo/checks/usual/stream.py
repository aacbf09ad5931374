"""The compiled loop over a batch of readings."""

from math import isnan

from siameseduo.checks.usual.describing import follow_deviations
from siameseduo.checks.usual.episodes import follow_signal, follow_source
from siameseduo.checks.usual.measures import advance, begin, begin_at_zero, take_measures, tick
from siameseduo.checks.usual.scores import (
    add_evidence,
    fade_echo,
    learn_noise,
    score_of,
    weigh_signal,
    weigh_stop,
    weigh_word,
)
from siameseduo.checks.usual.state import DAY, NO_NEWS, Bytes, Past, Records, Signal, Source
from siameseduo.checks.usual.states import (
    SETTLING,
    choose_partner,
    excuse_stop,
    follow_stops,
    has_dropped,
    pause_learning,
    should_run,
    stops_by_habit,
    take_mismatch,
)
from siameseduo.learning.jit import kernel
from siameseduo.signals.batch import Indices, Numbers
from siameseduo.signals.kinds import CONDITION, KIND, RISEN, STATE

UNFAMILIAR = 1.0  # the evidence at which a condition is in a state that the source seldom has


@kernel
def run_rows(
    sources: Records,
    signals: Records,
    pasts: Records,
    first: Indices,
    roles: Bytes,
    slots: Indices,
    times: Numbers,
    starts: Indices,
    values: Numbers,
    kinds: Bytes,
    alarms_per_day: float,
    start: int,
) -> int:
    """Judge and learn rows from `start` on, and stop at the first after which a source has news.

    Gives that row, or the number of rows if there is none.
    """
    for row in range(start, len(slots)):
        source: Source = sources[slots[row]]
        low, high, at = starts[row], starts[row + 1], first[slots[row]]
        own: Records = signals[at : at + high - low]
        past: Records = pasts[at : at + high - low]
        role: Bytes = roles[at : at + high - low]
        source.news = NO_NEWS
        fade_echo(source, tick(source, times[row]))
        _measure(source, own, past, role, values[low:high], kinds[low:high])
        source.score = score_of(source, _weigh(source, own, past, role, values[low:high]))
        learn_noise(source, alarms_per_day)
        follow_source(source, own, source.score)
        if source.is_open or source.episode_count or source.described:
            follow_deviations(source, own, past, role, values[low:high])
        if source.news:
            return row
    return len(slots)


@kernel
def _measure(
    source: Source, signals: Records, pasts: Records, roles: Bytes, values: Numbers, kinds: Bytes
) -> None:
    """Measure each signal by itself, and find the source's state."""
    dropped, unplanned, has_habit = 0, 0, stops_by_habit(source)
    for place in range(len(signals)):
        signal: Signal = signals[place]
        past: Past = pasts[place]
        if not isnan(values[place]):
            if kinds[place] & RISEN and source.is_warm:
                begin_at_zero(signal, past, kinds[place] & KIND, source)
            elif signal.kind != kinds[place] & KIND:
                begin(signal, past, kinds[place] & KIND, values[place])
            advance(signal, past, source.time, source.run_age >= source.unusual_age)
            if signal.kind != STATE or roles[place] & CONDITION:
                take_measures(signal, values[place])
                has_dropped(signal, has_habit)
            if roles[place] & CONDITION and weigh_signal(signal, 0, False) > UNFAMILIAR:
                source.unfamiliar_until = source.age + SETTLING
        dropped += signal.rest > 0
        unplanned += should_run(signal)
    follow_stops(source, dropped, unplanned, len(signals))
    if int(source.age / DAY) != source.day:
        source.day = int(source.age / DAY)
        for place in range(len(signals)):
            choose_partner(signals, pasts, roles, place)


@kernel
def _weigh(source: Source, signals: Records, pasts: Records, roles: Bytes, values: Numbers) -> int:
    """Add up the signals' evidence, and give their number. Each counts until its next is due."""
    source.evidence[:] = 0.0
    source.proven[:] = 0.0
    is_paging, source.out, watched = source.out > 0, 0, 0
    for place in range(len(signals)):
        signal: Signal = signals[place]
        if roles[place] & CONDITION or abs(source.time - signal.time) > 4 * signal.step:
            signal.fresh = signal.strength = 0.0
        else:
            watched += 1
        if not (isnan(values[place]) or roles[place] & CONDITION):
            lasting = 0.0
            if signal.kind == STATE:
                lasting = weigh_word(signal, int(values[place]))
            else:
                if signal.partner:
                    is_condition = bool(roles[signal.partner - 1] & CONDITION)
                    take_mismatch(signal, signals[signal.partner - 1], place, is_condition)
                if source.age < source.resting_until or (source.stop_age and is_paging):
                    pause_learning(signal, source.age - source.stop_age if source.stop_age else 0.0)
                if source.age < source.resting_until:
                    excuse_stop(signal)
                lasting = weigh_signal(signal, roles[place], source.age < source.unfamiliar_until)
                is_excused = source.age < max(source.resting_until, source.unfamiliar_until)
                if source.stop_age and should_run(signal) and not is_excused:
                    weigh_stop(signal, source.stop_age)
            if signal.is_out:
                follow_signal(signal, pasts[place], lasting, source.stop_age > 0)
        if signal.strength > 0:
            add_evidence(source, signal)
        source.out += signal.is_out
    return max(watched, 1)
