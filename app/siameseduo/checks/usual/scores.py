"""From a reading's measures to its score, where 1 is the line between a notice and a warning.

A measure that lies d units outside a band gives the evidence log(1 + d). There are five kinds:

    RARE      outside what is common, summed over the measures and the signals
    UNSEEN    outside the records
    SUDDEN    jumps, which count only where several signals make them together
    RECENT    outside the last day's range, which likewise takes more than one signal
    DEEPEST   the one strongest signal's, so that a thousand healthy ones do not drown it

Each kind is divided by a bar, which grows with the number of signals and with how high that kind
commonly peaks on this source. The score is about the highest of these ratios.
"""

from math import exp, inf, log1p

from siameseduo.checks.usual.bands import FARTHEST, YOUTH_DAYS, clamp, is_flat, ranked
from siameseduo.checks.usual.measures import SLOW_STEP
from siameseduo.checks.usual.state import (
    ALARMS,
    DAY,
    DEEPEST,
    EVIDENCE,
    HIGH,
    HOUR,
    JUMP,
    LEVEL,
    LOW,
    MEASURES,
    MISMATCH,
    MOTION,
    PEAKS,
    RARE,
    RECENT,
    RESIDUAL,
    SHIFT,
    SUDDEN,
    UNSEEN,
    VALUE,
    Signal,
    Source,
)
from siameseduo.learning.jit import kernel
from siameseduo.signals.kinds import ONLY_DOWN, ONLY_UP, TOTAL

# By measure.
RARE_WEIGHTS = (0.5, 0.35, 1.9, 0.4, 0.0, 0.0, 0.0)
UNSEEN_WEIGHTS = (7.5, 2.7, 0.1, 0.1, 2.7, 6.0, 4.2)
SUDDEN_WEIGHT = 0.5  # in a signal's strength
MISSED_WEIGHT = 2.0  # of a daily job that has not run
STOP = 2.0  # the evidence of each signal in a stop that is off schedule
NEW_WORD = 15.0  # and of a word that a state never had
MOST_UNITS = 1000.0
MOST_GAIN = 1.5  # in LEVEL's weight, where a signal's width is mostly noise
OTHERS = 0.1  # what evidence counts for beside a stronger piece
UNPROVEN = 0.6  # a score from evidence that may not page is squashed from here

# By kind of evidence. A bar is FLOORS + BARS * signals ** BREADTHS, and a share of the noise.
FLOORS = (0.0, 0.0, 1.6, 3.0, 0.0)
BARS = (0.9, 1.35, 0.55, 0.1, 2.7)
BREADTHS = (0.6, 0.2, 0.5, 0.33, 0.15)
NOISE_SHARES = (0.5, 1.2, 1.2, 1.0, 0.6)
ECHO_SHARES = (0.7, 0.0, 0.4, 0.1, 0.7)  # a burst like one that has just paged is the same trouble
ECHO_HOURS = 10.0
NOISE_HOURS = (1.0, 6.0, 1.0, 1.0, 6.0)  # the length of a block
NOISE_RANKS = (0.25, 0.15, 0.25, 0.25, 0.15)  # the share of blocks that peak higher than the noise
MOST_NOISE = 4.0  # times the rest of the bar
RECORDS_DAYS = 1.5  # younger records are often broken, however calm the source
SUDDEN_YOUTH = 2.0
CROWD = 0.05  # the chance evidence of each signal past the 64th
DIAL_DAYS = 14.0


@kernel
def weigh_signal(signal: Signal, role: int, is_unfamiliar: bool) -> float:
    """Add its measures to its block, and set its evidence. Gives that of what still lasts."""
    outside = 0
    for measure in range(MEASURES):
        taken = signal.measures[measure]
        signal.extremes[measure, HIGH] = max(signal.extremes[measure, HIGH], taken)
        signal.extremes[measure, LOW] = max(signal.extremes[measure, LOW], -taken)
        low, high = -signal.edges[RARE, measure, LOW], signal.edges[RARE, measure, HIGH]
        outside += (taken > high) | (taken < low)
    missed = MISSED_WEIGHT * signal.missed if not role & ONLY_UP else 0.0
    signal.evidence[RARE] = signal.proven[RARE] = 0.0
    signal.evidence[UNSEEN] = signal.proven[UNSEEN] = missed
    if is_unfamiliar or role & (ONLY_UP if signal.measures[JUMP] < 0 else ONLY_DOWN):
        signal.evidence[SUDDEN] = signal.evidence[RECENT] = 0.0
    lasting = missed
    for measure in range(MEASURES if outside and signal.is_warm else 0):
        evidence = _weigh_measure(signal, measure, role, is_unfamiliar)
        lasting = lasting if measure == JUMP else max(lasting, evidence)
    signal.was_outside = _is_outside(signal, VALUE) or _is_outside(signal, JUMP)
    signal.was_outside = signal.was_outside or _is_outside(signal, RESIDUAL)
    sudden = SUDDEN_WEIGHT * max(signal.evidence[SUDDEN], signal.evidence[RECENT])
    signal.fresh = signal.strength = signal.evidence[RARE] + signal.evidence[UNSEEN] + sudden
    return lasting


@kernel
def weigh_stop(signal: Signal, stop_age: float) -> None:
    """Add the evidence of a signal that has stopped with its source, which it has no habit of."""
    signal.evidence[UNSEEN] += STOP
    signal.proven[UNSEEN] += STOP if stop_age >= 7 * DAY else 0.0
    signal.fresh = signal.strength = signal.strength + STOP


@kernel
def weigh_word(signal: Signal, word: int) -> float:
    """A word that a state did not have on its first day is unusual until it is accepted."""
    evidence = 0.0
    if not signal.words >> word & 1:
        if signal.age < DAY:
            signal.words |= 1 << word
        evidence = NEW_WORD if signal.is_warm else 0.0
    signal.value = signal.steady = word
    signal.evidence[:] = 0.0
    signal.fresh = signal.strength = signal.evidence[UNSEEN] = evidence
    signal.proven[RARE], signal.proven[UNSEEN] = 0.0, evidence if signal.age >= DAY else 0.0
    return evidence


@kernel
def add_evidence(source: Source, signal: Signal) -> None:
    """Add as much of a signal's evidence as has not been told."""
    share = signal.fresh / signal.strength
    for band in range(2):
        source.evidence[band] += share * signal.evidence[band]
        source.proven[band] += share * signal.proven[band]
    deep = share * (signal.evidence[RARE] + signal.evidence[UNSEEN])
    source.evidence[DEEPEST] = max(source.evidence[DEEPEST], deep)
    deep = share * (signal.proven[RARE] + signal.proven[UNSEEN])
    source.proven[DEEPEST] = max(source.proven[DEEPEST], deep)
    for kind in range(SUDDEN, RECENT + 1):
        source.evidence[kind] += signal.evidence[kind]
        if source.evidence[kind] > 1.1 * log1p(FARTHEST):  # more than any one signal gives
            source.proven[kind] = source.evidence[kind]


@kernel
def score_of(source: Source, signals: int) -> float:
    full = proven = 0.0
    for kind in range(EVIDENCE):
        evidence = source.evidence[kind]
        source.peak[kind] = max(source.peak[kind], evidence)
        if evidence > BARS[kind] / 20:
            bar = _bar(source, kind, signals)
            full = _joined(full, evidence / bar)
            proven = _joined(proven, source.proven[kind] / bar)
    full /= 1 + source.line
    if full > UNPROVEN:  # it nears 1 and never gets there, so that such scores still rank
        full = 1 - (1 - UNPROVEN) * UNPROVEN / full
    return float(max(proven / (1 + source.line), full))


@kernel
def learn_noise(source: Source, alarms_per_day: float) -> None:
    """As each kind's block ends, learn how high that kind of evidence commonly peaks."""
    for kind in range(EVIDENCE * source.is_warm):
        seconds = max(min(NOISE_HOURS[kind] * HOUR, source.age / 8), 10 * source.step)
        if kind in (UNSEEN, DEEPEST) and source.age < RECORDS_DAYS * DAY:
            source.peak[kind] = 0.0
        elif source.age - source.block_ages[kind] >= seconds:
            source.peaks[kind, source.blocks[kind] % PEAKS] = source.peak[kind]
            source.blocks[kind] += 1
            source.block_ages[kind], source.peak[kind] = source.age, 0.0
            count = min(source.blocks[kind], PEAKS)
            rank = int(NOISE_RANKS[kind] * count + 1)
            source.noise[kind] = ranked(source.peaks[kind], count, rank) if count > 3 else 0.0
            if kind == RARE:
                _set_line(source, alarms_per_day)


@kernel
def learn_episode(source: Source, has_paged: bool) -> None:
    for kind in range(EVIDENCE * has_paged):
        source.echo[kind] = max(source.echo[kind], source.episode_peak[kind])
    score, oldest = source.top * (1 + source.line), 0
    if score > 1:
        for place in range(ALARMS):
            oldest = place if source.alarm_ages[place] < source.alarm_ages[oldest] else oldest
        source.alarm_scores[oldest], source.alarm_ages[oldest] = score, source.age


@kernel
def fade_echo(source: Source, seconds: float) -> None:
    for kind in range(EVIDENCE):
        faded = source.echo[kind] * ECHO_HOURS * HOUR / (ECHO_HOURS * HOUR + seconds)
        source.echo[kind] = faded if faded > 1e-3 else 0.0


@kernel
def _is_outside(signal: Signal, measure: int) -> bool:
    taken = signal.measures[measure]
    high, low = signal.edges[RARE, measure, HIGH], -signal.edges[RARE, measure, LOW]
    return bool(taken > high or taken < low)


@kernel
def _weigh_measure(signal: Signal, measure: int, role: int, is_unfamiliar: bool) -> float:
    if not _is_outside(signal, measure):
        return 0.0
    side = HIGH if signal.measures[measure] > signal.edges[RARE, measure, HIGH] else LOW
    if role & (ONLY_UP + ONLY_DOWN if measure == MOTION else ONLY_UP if side == LOW else ONLY_DOWN):
        return 0.0
    rare, unseen = _evidence(signal, measure, side, 0.0)
    signal.evidence[RARE] += rare
    signal.evidence[UNSEEN] = _joined(signal.evidence[UNSEEN], unseen)
    whole = rare + unseen
    if _is_proven(signal, measure, side) and (measure == MISMATCH or not is_unfamiliar):
        # What has come slowly is for the drift check to raise, which keeps one event open for it.
        creep = min(signal.creep * (2 * side - 1), signal.units[UNSEEN, VALUE])
        if creep > 0 and measure not in (JUMP, MOTION) and not signal.is_out:
            rare, unseen = _evidence(signal, measure, side, creep)
        # A lone value that has been seen before is as likely a glitch as a fault.
        signal.proven[RARE] += rare if signal.was_outside or signal.step >= SLOW_STEP else 0.0
        signal.proven[UNSEEN] = _joined(signal.proven[UNSEEN], unseen)
    return whole


@kernel
def _evidence(signal: Signal, measure: int, side: int, excused: float) -> tuple[float, float]:
    """RARE and UNSEEN, with the measure taken to be `excused` less far out."""
    rare = RARE_WEIGHTS[measure] * _distance(signal, RARE, measure, side, excused)
    unseen = UNSEEN_WEIGHTS[measure] * _distance(signal, UNSEEN, measure, side, excused)
    if measure == LEVEL:
        unseen *= clamp(signal.width / signal.units[UNSEEN, LEVEL], 1.0, MOST_GAIN)
    return rare, unseen


@kernel
def _is_proven(signal: Signal, measure: int, side: int) -> bool:
    """Evidence may not page if a rhythm that has not yet been seen could explain it."""
    age = signal.age - signal.changed_age
    if measure in (RESIDUAL, SHIFT):
        return bool(age >= 7 * DAY)
    if signal.kind == TOTAL and side == LOW and not signal.was_outside:
        return False  # a total that starts again loses some of one rise
    has_jumped = signal.age - signal.jump_age <= max(3 * signal.step, 600.0)
    return bool(has_jumped or signal.is_out or not HOUR < age < DAY)


@kernel
def _distance(signal: Signal, band: int, measure: int, side: int, excused: float) -> float:
    taken = signal.measures[measure] if side == HIGH else -signal.measures[measure]
    edge, unit = signal.edges[band, measure, side], signal.units[band, measure]
    if measure <= LEVEL:  # as far as the schedule leaves the usual levels, so may the signal
        usual = signal.usual_high if side == HIGH else -signal.usual_low
        noise = signal.edges[RARE, measure, side] - signal.edges[RARE, LEVEL, side]
        edge = max(edge, usual + noise)
    outside = taken - edge - excused
    if not outside > 0:
        return 0.0
    if measure <= LEVEL:  # how far it has been on one side says nothing of the other
        own, centre = signal.edges[band, measure, side], signal.average * (2 * side - 1)
        unit = min(unit, max(own - centre, 0.0) + signal.width / 2 + signal.move_variance**0.5)
        if signal.rest > 0 and measure == VALUE and side == LOW and own < 0:
            unit = min(unit, -own)  # a signal that was never near zero is a whole unit from it
    units = FARTHEST if is_flat(signal, unit) else min(outside / unit, MOST_UNITS)
    return log1p(units / signal.caution)


@kernel
def _joined(one: float, other: float) -> float:
    return max(one, other) + OTHERS * min(one, other)


@kernel
def _bar(source: Source, kind: int, signals: int) -> float:
    bar = FLOORS[kind] + BARS[kind] * signals ** BREADTHS[kind]
    if kind != DEEPEST:  # among very many signals, chance evidence grows with their number
        bar += CROWD * max(signals - 64, 0)
    if kind == UNSEEN:  # after n readings, a healthy signal breaks a record at about 2 in n of them
        bar += signals / source.count
    if kind in (SUDDEN, RECENT) and source.age < 7 * DAY:
        bar *= 1 + SUDDEN_YOUTH * exp(-source.age / (YOUTH_DAYS * DAY))
    # One signal's own records already say how restless it is.
    noise = source.noise[kind] * (1 - 1 / signals if kind in (UNSEEN, DEEPEST) else 1.0)
    noise = min(noise, MOST_NOISE * bar)  # faults that keep coming must not become the noise
    bar += NOISE_SHARES[kind] * noise + ECHO_SHARES[kind] * source.echo[kind]
    return float(bar)


@kernel
def _set_line(source: Source, alarms_per_day: float) -> None:
    """Raise it until the last two weeks would have had no more alarms than the dial allows."""
    start, oldest = source.age - DAY * max(DIAL_DAYS, 4 / alarms_per_day), inf
    for place in range(ALARMS):
        oldest = min(oldest, source.alarm_ages[place])
        if source.alarm_ages[place] < start:
            source.alarm_scores[place] = 0.0
    allowed = alarms_per_day * max((source.age - max(start, oldest)) / DAY, 1.0)
    source.line = 0.0
    if allowed < ALARMS:  # with room to spare, since trouble that is growing passes an old line
        source.line = max(ranked(source.alarm_scores, ALARMS, max(int(allowed) - 2, 0)) - 1, 0.0)
